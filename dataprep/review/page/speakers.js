// The view of the speakers. Naming, merging and dropping one are corrections to all of its clips.

import { button, byId, count, element } from "./common.js";
import * as many from "./many.js";
import { excerptOf, sample } from "./samples.js";
import { address, get, latestOnly } from "./server.js";

const PAGE = 50;
const request = latestOnly();

let most = PAGE;
let onShowClips;

export async function show() {
  const search = byId("speaker-search").value;
  const { total, speakers } = await get(address("speakers", { search, most }));
  byId("speaker-count").textContent = count(total, "speaker");
  byId("speakers-note").textContent =
    total || search
      ? "To merge two speakers, give one the other's name."
      : "No clip has a speaker. Find them with --speakers, or select clips in the list and give them one.";
  byId("voices").replaceChildren(...speakers.map(card));
  byId("more-speakers").hidden = speakers.length >= total;
}

function card({ name, kept, size, share, samples, likest }) {
  const ask = (action, suggested) => () => many.ask(action, { query: { speaker: name } }, { about: name, suggested });
  const bar = element("div", "share", element("div", ""));
  bar.firstChild.style.width = `${100 * share}%`;
  const actions = element("div", "controls", button("Name…", "", ask("speaker", name)));
  if (kept) actions.append(button("Drop…", "", ask("drop")));
  actions.append(button("Show clips", "", () => onShowClips(name)));
  const title = element("h3", "", element("bdi", "", name));
  const about = element("div", "about", title, element("p", "quiet", kept ? size : "No clip is kept"), bar, actions);

  const other = ({ name: otherName, cosine, sample: clip }) =>
    element(
      "div",
      "alike",
      sample(clip, element("bdi", "excerpt", otherName), element("b", "", cosine.toFixed(2))),
      Object.assign(button("Merge…", "", ask("speaker", otherName)), { title: `Merge into ${otherName}` }),
    );
  const group = (heading, rows) => element("div", "", element("h4", "", heading), ...rows);
  const made = element("article", kept ? "" : "dropped", about);
  made.append(group("Samples", samples.map((clip) => sample(clip, excerptOf(clip)))));
  if (likest.length) made.append(group("The likest voices, from −1 to 1", likest.map(other)));
  return made;
}

function showUpTo(speakers) {
  most = speakers;
  request(show);
}

export function listen(handler) {
  onShowClips = handler;
  byId("speaker-search").addEventListener("input", () => showUpTo(PAGE));
  byId("more-speakers").addEventListener("click", () => showUpTo(most + PAGE));
}
