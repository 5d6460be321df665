// Saving. A change shows at once, and goes to the server meanwhile. One that fails stays in a notice.

import { button, byId, element, isSame, say } from "./common.js";
import { clipAddress, get, inTurn, post } from "./server.js";
import { state } from "./state.js";

const sending = []; // each has a clip, its changes, and what its cells are expected to hold
const failed = new Set();
const steps = JSON.parse(sessionStorage.getItem(location.pathname) ?? "[]"); // to undo, also after a reload
let handlers;

export function listen(given) {
  handlers = given;
  noteSteps();
}

export function isSending() {
  return sending.length > 0;
}

export function hasFailures() {
  return failed.size > 0;
}

/** An entry as the server gave it, with the changes that are still on their way. */
export function withUnsaved(entry) {
  const own = sending.filter(({ clip }) => isSame(clip, entry)).map(({ changes }) => changes);
  return own.length ? { ...entry, changes: Object.assign({}, entry.changes, ...own), is_sending: true } : entry;
}

export function save(clip, changes, expected) {
  if (state.read_only) return say(`${clip.id} was not saved: ${state.read_only}`, "bad");
  const change = { clip, changes, expected };
  sending.push(change);
  say("Saving…");
  handlers.onChange(clip);
  inTurn(() => send(change));
}

async function send(change) {
  const { clip, changes, expected } = change;
  try {
    const saved = await post(clipAddress("save", clip), { changes, expected });
    sending.shift();
    addStep(saved.step);
    say(`Saved in ${saved.state.table}: ${clip.id} ${described(changes)}.`, "good");
    handlers.onSaved(saved);
  } catch (error) {
    const current = await get(clipAddress("clip", clip)).catch(() => null);
    sending.shift();
    // The notice says what the table holds now, so saving again is a decision to replace it.
    showFailure({ ...change, expected: current?.changes ?? expected }, `${clip.id} was not saved: ${error.message}`);
    handlers.onChange(clip, current);
  }
}

function described({ action, text, speaker }) {
  if (action === "" && text === "" && speaker === "") return "is reset";
  const parts = [
    { drop: "is dropped", keep: "is kept", fine: "is fine", "": "is neither dropped nor kept" }[action],
    text !== undefined && (text ? `says “${text}”` : "has its own text"),
    speaker !== undefined && (speaker ? `is by ${speaker}` : "has its own speaker"),
  ];
  return parts.filter(Boolean).join(" and ");
}

function showFailure(change, message) {
  const notice = element("p", "notice bad", `${message} Your change: it ${described(change.changes)}.`);
  const settle = () => failed.delete(change) && notice.remove();
  notice.append(button("Save again", "", () => (settle(), save(change.clip, change.changes, change.expected))));
  notice.append(button("Discard", "", settle));
  failed.add(change);
  byId("unsaved").append(notice);
  say(message, "bad");
}

export function addStep(step) {
  steps.push(step);
  noteSteps();
}

/** Take back this tab's last save, of one clip or of many. Call it in turn. */
export async function undo() {
  if (hasFailures()) throw new Error("first save or discard the changes that were not saved.");
  if (!steps.length) throw new Error("nothing is left to undo in this tab.");
  const undone = await post("api/undo", steps.at(-1));
  steps.pop();
  noteSteps();
  return undone;
}

function noteSteps() {
  sessionStorage.setItem(location.pathname, JSON.stringify(steps));
  byId("undo").disabled = !steps.length;
}
