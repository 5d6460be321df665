// Plays a clip, and shows the position on its waveform and spectrogram.

import { byId, capitalized, withCode } from "./common.js";
import { clipAddress, get } from "./server.js";

const audio = byId("audio");
const pictures = byId("pictures");
const track = byId("track");

let shown = null;

export function load(clip, { mayPlay }) {
  shown = clip;
  offerTracks(clip.row.tracks ?? []);
  byId("no-audio").hidden = true;
  byId("waveform").removeAttribute("d");
  byId("spectrogram").classList.add("loading");
  byId("spectrogram").src = clipAddress("spectrogram", clip, track.value);
  byId("top-frequency").textContent = `${clip.row.sample_rate / 2000} kHz`;
  audio.src = clipAddress("audio", clip, track.value);
  showPosition();
  drawWaveform(clip);
  if (mayPlay && byId("autoplay").checked) play();
}

// The chosen track stays chosen from clip to clip.
function offerTracks(names) {
  const chosen = track.value;
  track.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
  track.hidden = !names.length;
}

export function unload() {
  shown = null;
  audio.pause();
}

export function pause() {
  audio.pause();
}

export function toggle() {
  if (audio.paused) play();
  else audio.pause();
}

export function replay() {
  audio.currentTime = 0;
  play();
}

export function skip(seconds) {
  seek(audio.currentTime + seconds);
}

function play() {
  // The promise fails when the next clip interrupts this one. Real failures come as an "error" event.
  if (shown) audio.play().catch(() => {});
}

function length() {
  return shown ? shown.row.num_samples / shown.row.sample_rate : 0;
}

function seek(seconds) {
  audio.currentTime = Math.min(Math.max(seconds, 0), length());
  showPosition();
}

async function drawWaveform(clip) {
  try {
    const columns = await get(clipAddress("waveform", clip, track.value));
    if (clip !== shown) return;
    // A quiet clip is enlarged, but not so far that silence looks like sound.
    const scale = 0.92 / Math.max(0.03, ...columns.flat().map(Math.abs));
    const point = (place, value) => `${(place + 0.5) / columns.length},${-value * scale}`;
    const top = columns.map(([, highest], place) => point(place, highest));
    const bottom = columns.map(([lowest], place) => point(place, lowest)).reverse();
    byId("waveform").setAttribute("d", `M${[...top, ...bottom].join("L")}Z`);
  } catch (error) {
    if (clip === shown) showFailure(capitalized(error.message));
  }
}

function showFailure(message) {
  byId("no-audio").replaceChildren(...withCode(message));
  byId("no-audio").hidden = false;
}

function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

function showPosition() {
  byId("playhead").style.left = `${(100 * audio.currentTime) / length()}%`;
  byId("time").textContent = `${clock(audio.currentTime)} / ${clock(length())}`;
  byId("play-label").textContent = audio.paused ? "Play" : "Pause";
  pictures.setAttribute("aria-valuemax", length().toFixed(1));
  pictures.setAttribute("aria-valuenow", audio.currentTime.toFixed(1));
}

function follow() {
  showPosition();
  if (!audio.paused) requestAnimationFrame(follow);
}

function seekToPointer(event) {
  const { left, width } = pictures.getBoundingClientRect();
  seek((length() * (event.clientX - left)) / width);
}

audio.addEventListener("play", follow);
audio.addEventListener("error", () => byId("no-audio").hidden && showFailure("The browser cannot play this clip."));
byId("spectrogram").addEventListener("load", (event) => event.target.classList.remove("loading"));
byId("play").addEventListener("click", toggle);
track.addEventListener("change", () => shown && load(shown, { mayPlay: true }));
byId("speed").addEventListener("change", (event) => {
  audio.playbackRate = audio.defaultPlaybackRate = Number(event.target.value);
});
pictures.addEventListener("pointerdown", (event) => {
  pictures.setPointerCapture(event.pointerId);
  seekToPointer(event);
});
pictures.addEventListener(
  "pointermove",
  (event) => pictures.hasPointerCapture(event.pointerId) && seekToPointer(event),
);
pictures.addEventListener("pointerup", play);
