// The chosen clip: why it needs a look, its text beside what was heard, and the fields that correct it.

import { byId, element, isSame, withCode } from "./common.js";
import { filterBy, measures } from "./list.js";
import * as player from "./player.js";

const fields = { text: byId("text"), speaker: byId("speaker") };
const untouched = { text: "", speaker: "" }; // what each field held before the user typed

let shown = null;

export function current() {
  return shown;
}

export function hasAudio(entry = shown) {
  return entry !== null && entry.checksum !== null;
}

/** Show an entry, or nothing. If it is already shown, it plays on, and what the user is typing stays. */
export function show(entry, { mayPlay = false } = {}) {
  const isNew = !isSame(entry, shown);
  const typing = isNew ? {} : typedValues();
  shown = entry;
  byId("chosen").hidden = !entry;
  byId("nothing-chosen").hidden = Boolean(entry);
  byId("nothing-chosen").textContent = "Nothing fits this search.";
  for (const part of document.querySelectorAll(".with-audio")) part.hidden = !hasAudio();
  if (!hasAudio()) player.unload();
  if (!entry) return;

  byId("clip-id").textContent = entry.id || entry.source;
  byId("clip-source").textContent = placeInSource(entry);
  byId("problems").replaceChildren(...problems(entry));
  if (!hasAudio()) return;
  if (isNew) player.load(entry, { mayPlay });
  showComparison(entry);
  showEditor(entry, typing);
  byId("facts").replaceChildren(...facts(entry));
}

/** The corrections that the user has typed and not yet saved. */
export function draft() {
  const changes = {};
  for (const [column, typed] of Object.entries(typedValues())) {
    // Going back to the corpus's own words takes the correction back. Once it is applied, those are not known here.
    const isOriginal = column === "text" && shown.row.text_origin !== "corrected" && typed.trim() === shown.own_text;
    changes[column] = isOriginal ? "" : typed.trim();
  }
  return changes;
}

/** Forget what was typed, except in a field that has changed again since `typed` was noted. */
export function discard(typed = typedValues()) {
  for (const [column, value] of Object.entries(typed)) {
    if (fields[column].value === value) fields[column].value = untouched[column];
  }
}

export function typedValues() {
  const edited = Object.entries(fields).filter(([column, field]) => field.value !== untouched[column]);
  return hasAudio() ? Object.fromEntries(edited.map(([column, field]) => [column, field.value])) : {};
}

/** Put the caret after the text, or select the speaker, and insert what the user has typed already. */
export function edit(column, typed) {
  const field = fields[column];
  field.focus();
  field.setSelectionRange(column === "text" ? field.value.length : 0, field.value.length);
  if (typed && !field.readOnly) field.setRangeText(typed, field.selectionStart, field.selectionEnd, "end");
}

export function useHeard() {
  if (hasAudio() && shown.other_text && !fields.text.readOnly) fields.text.value = shown.other_text;
}

export function setReadOnly(isReadOnly) {
  for (const field of Object.values(fields)) field.readOnly = isReadOnly;
  for (const button of document.querySelectorAll("#editor button, #use-heard")) button.disabled = isReadOnly;
}

function placeInSource({ source, row }) {
  const parts = [source];
  if (row?.source_start != null && row.source_end != null) {
    parts.push(`${row.source_start.toFixed(2)} to ${row.source_end.toFixed(2)} s`);
  }
  if (row?.source_channel != null) parts.push(`channel ${row.source_channel}`);
  return parts.join(", ");
}

function problems({ rejection, changes, is_pending, warnings = [], minor_warnings = [], meanings, oddities = [] }) {
  const items = [];
  const add = (tone, headline, ...text) => items.push(element("li", tone, element("b", "", headline), " ", ...text));
  const made = changes ? describe(changes) : "";
  if (made || is_pending) {
    add("changed", made || "Corrections taken back.", is_pending ? "Saved, and not yet applied to the dataset." : "");
  }
  if (rejection && !(rejection.reason === "dropped_by_hand" && changes?.action === "drop")) {
    const advice = element("p", "", ...withCode(`${rejection.meaning} ${rejection.remedy}`));
    add("bad", `Rejected as ${rejection.reason}:`, element("bdi", "", rejection.detail), advice);
  }
  const addWarning = (tone, code) => {
    if (code !== rejection?.reason) add(tone, `${code}:`, ...withCode(meanings[code] ?? ""));
  };
  for (const code of warnings) addWarning("alert", code);
  if (oddities.length) add("alert", "Unlike the other clips:", `${oddities.join(", ")}.`);
  for (const code of minor_warnings) addWarning("minor", code);
  return items;
}

function describe({ action, text, speaker }) {
  const parts = [{ drop: "Dropped.", keep: "Kept, whatever the limits." }[action]];
  parts.push(text && "Text corrected.", speaker && "Speaker corrected.");
  return parts.filter(Boolean).join(" ");
}

function showComparison({ differences }) {
  byId("comparison").hidden = !differences;
  if (!differences) return;
  const marked = (words) => words.flatMap(([word, differs]) => [differs ? element("mark", "", word) : word, " "]);
  const [written, heard] = differences;
  byId("written").replaceChildren(...marked(written));
  byId("heard").replaceChildren(...marked(heard));
}

function showEditor({ changes, row, own_text }, typing) {
  const saved = { text: changes.text || own_text, speaker: changes.speaker || row.speaker || "" };
  for (const [column, field] of Object.entries(fields)) {
    const isBeingTyped = column in typing;
    if (!isBeingTyped && field.value !== saved[column]) field.value = saved[column];
    untouched[column] = isBeingTyped ? saved[column] : field.value; // a field may change line breaks
  }
  byId("before").hidden = !own_text || saved.text === own_text;
  byId("own-text").textContent = own_text;
  byId("drop").setAttribute("aria-pressed", changes.action === "drop");
  byId("keep").setAttribute("aria-pressed", changes.action === "keep");
}

function facts(entry) {
  const { row, columns, rejection } = entry;
  const all = [
    ...measures.map(({ title, of }) => [title, of(entry)]),
    ...columns,
    ["Split", rejection ? null : row.split],
    ["Speaker", row.speaker && filterButton("speaker", row.speaker)],
    ["Language", row.language],
    ["Label", row.label],
    ["Text origin", row.text_origin],
    ["Recorded as", row.source_format && `${row.source_format}, ${row.source_rate / 1000} kHz`],
    ...Object.entries(row.extra),
  ];
  const fact = ([title, value]) => element("div", "", element("dt", "", title), element("dd", "", value));
  return all.filter(([, value]) => value).map(fact);
}

function filterButton(name, value) {
  const button = element("button", "link", value);
  button.title = `Show only this ${name}`;
  button.addEventListener("click", () => filterBy(name, value));
  return button;
}
