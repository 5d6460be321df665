// The chosen clip: why it needs a look, its text beside what was heard, and the fields that correct it.

import { button, byId, element, hasAudio, isSame, withCode } from "./common.js";
import { offerColumns, showOnly } from "./filters.js";
import * as player from "./player.js";
import { measures } from "./state.js";

const fields = { text: byId("text"), speaker: byId("speaker") };
const untouched = { text: "", speaker: "" }; // what each field held before the user typed

export let shown = null;

/** Show an entry, or nothing. If it is already shown, it plays on. */
export function show(entry, { mayPlay = false } = {}) {
  const isNew = !isSame(entry, shown);
  shown = entry;
  byId("chosen").hidden = !entry;
  byId("nothing-chosen").hidden = Boolean(entry);
  byId("nothing-chosen").textContent = "Nothing fits this search.";
  for (const part of document.querySelectorAll(".with-audio")) part.hidden = !hasAudio(entry);
  if (!hasAudio(entry)) player.unload();
  if (!entry) return;

  byId("clip-id").textContent = entry.id || entry.source;
  byId("clip-source").textContent = placeInSource(entry);
  byId("problems").replaceChildren(...problems(entry));
  if (!hasAudio(entry)) return;
  if (isNew) player.load(entry, { mayPlay });
  showComparison(entry);
  showEditor(entry);
  offerColumns(entry);
  byId("facts").replaceChildren(...facts(entry));
}

/** Nothing may change under the user's hands. If their change clashes with another, saving it says so. */
export function isEditing() {
  return Object.values(fields).includes(document.activeElement) || Object.keys(draft()).length > 0;
}

/** The corrections that the user has typed and not yet saved. The corpus's own words take a correction back. */
export function draft() {
  const edited = hasAudio(shown) ? Object.entries(fields) : [];
  return Object.fromEntries(
    edited
      .filter(([column, field]) => field.value !== untouched[column])
      .map(([column, field]) => [column, field.value.trim() === shown[`own_${column}`] ? "" : field.value.trim()]),
  );
}

export function isEmptied() {
  return "text" in draft() && !fields.text.value.trim();
}

export function stopEditing() {
  for (const [column, field] of Object.entries(fields)) {
    field.value = untouched[column];
    field.blur();
  }
}

/** Put the caret after the text, or select the speaker. */
export function edit(column) {
  // Without fields, a button takes the letters that follow, so that none of them is a command. Enter goes on.
  if (!hasAudio(shown)) return byId("next").focus();
  const field = fields[column];
  field.focus();
  field.setSelectionRange(column === "text" ? field.value.length : 0, field.value.length);
}

export function useHeard() {
  if (hasAudio(shown) && shown.other_text && !fields.text.readOnly) fields.text.value = shown.other_text;
  edit("text");
}

function placeInSource({ source, row }) {
  const parts = [source];
  if (row?.source_start != null && row.source_end != null) {
    parts.push(`${row.source_start.toFixed(2)} to ${row.source_end.toFixed(2)} s`);
  }
  if (row?.source_channel != null) parts.push(`channel ${row.source_channel}`);
  return parts.join(", ");
}

function problems(entry) {
  const { rejection, changes, warnings = [], minor_warnings = [], meanings, oddities = [] } = entry;
  const items = [];
  const add = (tone, headline, ...text) => items.push(element("li", tone, element("b", "", headline), " ", ...text));
  const made = changes ? describe(changes) : "";
  const onceSaved = entry.is_pending ? "Saved, and not yet applied to the dataset." : "";
  const progress = entry.is_sending ? "Saving…" : onceSaved;
  if (made || progress) add("changed", made || "Corrections taken back.", progress);
  if (changes?.speaker && entry.row.speaker_origin === "model") {
    add("changed", "This names the voice:", `at Apply, the other clips of ${entry.row.speaker} get that name too.`);
  }
  if (rejection && rejection.reason !== "dropped_by_hand" && changes?.action !== "keep") {
    const advice = element("p", "", ...withCode(`${rejection.meaning} ${rejection.advice} `));
    if (rejection.command) advice.append(element("code", "", rejection.command), `. ${rejection.effect}`);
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
  const parts = [{ drop: "Dropped.", keep: "Kept, whatever the limits.", fine: "Heard, and fine." }[action]];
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

function showEditor({ changes, row, own_text, own_speaker }) {
  fields.text.value = changes.text || own_text;
  fields.speaker.value = changes.speaker || own_speaker;
  for (const [column, field] of Object.entries(fields)) untouched[column] = field.value; // it may change line breaks
  fields.text.placeholder =
    row.text_origin === "corrected" ? "No text, unless the pipeline transcribes it at Apply" : "This clip has no text";
  fields.speaker.placeholder = row.speaker_embedding ? "Found at Apply" : "";
  byId("before").hidden = !own_text || !changes.text;
  byId("own-text").textContent = own_text;
  for (const action of ["drop", "keep", "fine"]) byId(action).setAttribute("aria-pressed", changes.action === action);
}

function facts(entry) {
  const { row, columns, rejection } = entry;
  const speaker = entry.changes.speaker || entry.own_speaker;
  const all = [
    ...measures.map(({ title, of }) => [title, of(entry)]),
    ...columns,
    ["Split", rejection ? null : row.split],
    ["Speaker", speaker && button(speaker, "link", () => showOnly({ speaker }))],
    ["Language", row.language],
    ["Label", row.label],
    ["Text origin", row.text_origin],
    ["Recorded as", row.source_format && `${row.source_format}, ${row.source_rate / 1000} kHz`],
    ...Object.entries(row.extra),
  ];
  const fact = ([title, value]) => element("div", "", element("dt", "", title), element("dd", "", value));
  return all.filter(([, value]) => value).map(fact);
}
