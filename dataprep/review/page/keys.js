// The keyboard. Two rules keep a key from meaning something other than what was intended:
//
// - A key acts at once on the clip that is shown. While that clip has yet to arrive, keys wait, and then act in order.
// - A letter is a command only while no field, menu or button has the focus.

import { byId, capitalized, say } from "./common.js";

let commands = {};
let waits = 0;
const held = [];

export function listen(given) {
  commands = given;
}

/** Hold keys and clicks back until `work` has put another clip on show. If it fails, they are forgotten. */
export async function holdUntil(work) {
  setWaits(waits + 1);
  try {
    await work;
  } catch (error) {
    say(capitalized(error.message.split("\n")[0]) + (held.length ? " The keys after that were ignored." : ""), "bad");
    held.length = 0;
  }
  setWaits(waits - 1);
  while (held.length && !waits) replay(held.shift());
}

function setWaits(number) {
  waits = number;
  for (const id of ["panel", "scroller", "selection"]) byId(id).inert = waits > 0;
}

function commandFor(event, target) {
  const { key, shiftKey } = event;
  const leave = () => target.blur();
  if (isShortcut(event) || document.querySelector("dialog[open]")) return null;
  if (key === "Enter" && shiftKey) return commands["Shift+Enter"];
  if (target.matches("#text, #speaker")) return commands.whileEditing[key];
  if (target.matches("#query input:not([type=checkbox])") && ["Enter", "ArrowDown"].includes(key)) return leave;
  if (target.matches("input, select, button")) return key === "Escape" && leave;
  if (event.repeat && !key.startsWith("Arrow")) return () => {}; // a held key must not drop clip after clip
  const name = key === "A" && shiftKey ? "Shift+A" : key.length === 1 ? key.toLowerCase() : key;
  return commands.everywhere[name] ?? (!byId("clips-view").hidden && commands.onClips[name]);
}

function isShortcut(event) {
  return (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
}

// The browser does nothing for a key that was held back, so these do what it would have done in a field.
const EDITS = {
  Backspace: () => document.execCommand("delete"),
  Delete: () => document.execCommand("forwardDelete"),
  ArrowLeft: (how) => getSelection().modify(how, "left", "character"),
  ArrowRight: (how) => getSelection().modify(how, "right", "character"),
  Home: (how) => getSelection().modify(how, "backward", "lineboundary"),
  End: (how) => getSelection().modify(how, "forward", "lineboundary"),
};

function canWait(event) {
  const { key } = event;
  if (isShortcut(event)) return key === "a";
  return key.length === 1 || key in EDITS || ["Enter", "Escape", "Tab", "ArrowUp", "ArrowDown"].includes(key);
}

function replay(event) {
  const target = document.activeElement;
  const command = commandFor(event, target);
  if (command) command();
  else if (event.key === "Tab") tabFrom(target, event.shiftKey ? -1 : 1);
  else if (target.matches("button") && ["Enter", " "].includes(event.key)) target.click();
  else if (!target.matches("textarea, input")) return;
  else if (isShortcut(event)) target.select();
  else if (event.key.length === 1) document.execCommand("insertText", false, event.key);
  else EDITS[event.key]?.(event.shiftKey ? "extend" : "move");
}

function tabFrom(target, step) {
  const controls = [...document.querySelectorAll("input, select, textarea, button:enabled")];
  const visible = controls.filter((control) => control.offsetParent);
  const next = visible.at((visible.indexOf(target) + step) % visible.length);
  next.focus();
  if (next.matches("input")) next.select();
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const isForTheClip = !event.target.closest("#query, dialog") || held.length > 0;
  const mustWait = waits > 0 && isForTheClip && canWait(event);
  const command = mustWait ? () => event.repeat || held.push(event) : commandFor(event, event.target);
  if (command) {
    event.preventDefault();
    command();
  }
});

// A control that has been used gives the keyboard back, so that Space plays and does not press it again.
document.addEventListener("click", (event) => event.target.closest("button, [type=checkbox]")?.blur(), true);
for (const select of document.querySelectorAll("select")) {
  select.addEventListener("pointerdown", () => select.addEventListener("change", () => select.blur(), { once: true }));
}
