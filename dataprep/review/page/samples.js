// Clips that play at a click, one at a time, for the views of limits and speakers.

import { button, byId, element, isSame, say } from "./common.js";
import { clipAddress } from "./server.js";

const audio = byId("sample-audio");
const clips = new WeakMap(); // by button
let playing = null;

export function sample(clip, ...content) {
  const made = button("", "sample", () => (isSame(clip, playing) ? stop() : play(clip)));
  made.append(...content);
  made.title = `Play ${clip.id}`;
  made.setAttribute("aria-pressed", isSame(clip, playing));
  clips.set(made, clip);
  return made;
}

export function excerptOf(clip) {
  return element("bdi", "excerpt", clip.excerpt || clip.id);
}

export function play(clip) {
  audio.src = clipAddress("audio", clip);
  audio.play().catch(() => {}); // it fails when the next one interrupts it
  mark(clip);
}

export function stop() {
  audio.pause();
  mark(null);
}

function mark(clip) {
  playing = clip;
  for (const one of document.querySelectorAll(".sample")) one.ariaPressed = isSame(clips.get(one), clip);
}

audio.addEventListener("ended", stop);
audio.addEventListener("error", () => {
  if (playing) say(`${playing.id} cannot be played. Its audio is missing, or was pruned.`, "bad");
  stop();
});
