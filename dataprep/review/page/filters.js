// The search, the filters and the order of the list.

import { byId, notePlace, offer, place } from "./common.js";
import { measures, overview } from "./state.js";

const form = byId("query");
const { elements } = form;
const NO_FILTERS = { search: "", show: "", split: "", speaker: "", warning: "", reason: "", where: "" };
const DEFAULTS = { ...NO_FILTERS, sort: "attention" };

let condition = ""; // as it was last entered, since half of one means nothing
let onChange;
let examples = {};

export function query() {
  const values = Object.fromEntries(Object.keys(DEFAULTS).map((name) => [name, elements[name].value]));
  return { ...values, where: condition, reverse: elements.reverse.checked };
}

/** Note the query that the list answers. */
export function remember(answered) {
  notePlace({ ...answered, sort: answered.sort === DEFAULTS.sort ? "" : answered.sort });
}

export function restore() {
  for (const name of Object.keys(DEFAULTS)) if (place.has(name)) setField(name, place.get(name));
  elements.reverse.checked = place.has("reverse");
  if (![...elements.sort.options].some(({ value }) => value === place.get("sort"))) elements.sort.value = DEFAULTS.sort;
}

function setField(name, value) {
  const field = elements[name];
  const isOffered = !field.options || name === "sort" || [...field.options].some((option) => option.value === value);
  if (!isOffered) field.add(new Option(value, value)); // a dataset may have more speakers than the menu lists
  field.value = value;
  if (name === "where") condition = value;
}

/** Set these filters, and clear the others. */
export function showOnly(values) {
  for (const [name, value] of Object.entries({ ...NO_FILTERS, ...values })) setField(name, value);
  onChange({ isTyping: false });
}

export function showError(message) {
  byId("query-error").hidden = !message;
  byId("query-error").textContent = message;
  if (message && condition) elements.where.focus(); // to mend it, and so that no letter of that is a command
}

/** Fill the menus with the values that the dataset has. */
export function offerChoices() {
  for (const [name, choices] of Object.entries(overview.choices)) {
    const options = choices.map(([value, number]) => new Option(`${value} (${number.toLocaleString("en")})`, value));
    offer(elements[name], 1, options);
    elements[name].hidden = elements[name].length === 1;
  }
  offer(elements.sort, 2, measures.map(({ title, sort }) => new Option(title, sort)));
}

/** Offer each column for the condition, with this clip's value to start from. */
export function offerColumns({ row, measures: numbers = {}, columns = [] }) {
  if (!row) return;
  const fields = ["language", "label", "text_origin", "speaker_origin", ...columns.map(([name]) => name)];
  const corpusColumn = (name) => (name in row ? `extra.${name}` : name);
  examples = {
    ...Object.fromEntries(overview.measures.map((name) => [name, numbers[name] ?? 0])),
    ...Object.fromEntries(fields.filter((name) => row[name] != null).map((name) => [name, row[name]])),
    ...Object.fromEntries(Object.entries(row.extra).map(([name, cell]) => [corpusColumn(name), cell])),
  };
  offer(byId("add-column"), 1, Object.keys(examples).map((name) => new Option(name, name)));
}

function clause(column, value) {
  const name = /^[a-z_][\w.]*$/i.test(column) ? column : `\`${column}\``;
  const quote = ['"', "'"].find((mark) => !String(value).includes(mark));
  if (typeof value === "number") return `${name} >= ${Math.floor(value * 100) / 100}`;
  if (typeof value === "boolean") return `${name} == ${value}`;
  if (typeof value === "string" && quote) return `${name} == ${quote}${value}${quote}`;
  return `${name} is not missing`;
}

function addColumn(select) {
  const typed = elements.where.value.trim();
  const before = /\bor\b/i.test(typed) ? `(${typed})` : typed;
  setField("where", [before, clause(select.value, examples[select.value])].filter(Boolean).join(" and "));
  select.value = "";
  elements.where.focus();
}

export function listen(handler) {
  onChange = handler;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", ({ target }) => {
    if (target.id === "add-column") addColumn(target);
    else if (target === elements.where && target.value.trim()) return;
    else if (target === elements.where) condition = "";
    onChange({ isTyping: target === elements.search });
  });
  elements.where.addEventListener("change", ({ target }) => {
    if (target.value === condition) return;
    condition = target.value;
    onChange({ isTyping: false });
  });
}
