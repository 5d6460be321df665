// The table of clips and rejections. It holds a stretch of the results, and fetches more beside the rows that it has.

import { withUnsaved } from "./changes.js";
import { byId, count, element, hasAudio, isSame } from "./common.js";
import * as selection from "./selection.js";
import { address, get } from "./server.js";
import { measures, versionOf } from "./state.js";

const PAGE = 100;
const MOST_REFRESHED = 500; // on each side of the chosen entry
const body = byId("rows");

let entries = []; // as the server gave them
let beyond = { earlier: 0, later: 0 };
let chosen = null;
export let query = null; // the one that `entries` answer
export let version = null; // of the dataset and the table, as far as the rows show them

function ask(asked, at, before, after) {
  const entry = at ? { id: at.id, checksum: at.checksum ?? "", number: at.number } : {};
  return get(address("window", { ...asked, ...entry, before, after }));
}

/** Run a query. The results start around `at`, if that is given, whether or not it fits. */
export async function load(asked, at = null) {
  const page = await ask(asked, at, PAGE, PAGE);
  query = asked;
  replace(page);
  byId("scroller").scrollTop = 0;
  return page.state;
}

/** Take in what has changed elsewhere. The chosen entry stays, unless the dataset has lost it. */
export async function refresh() {
  const at = chosen;
  const place = Math.max(placeOf(at), 0);
  const [before, after] = [place, entries.length - place].map((rows) => Math.min(Math.max(rows, PAGE), MOST_REFRESHED));
  const page = await ask(query, at, before, after);
  const wouldLoseChosen = chosen !== at && !page.entries.some((entry) => isSame(entry, chosen));
  if (!wouldLoseChosen) withoutScrolling(() => replace(page));
}

/** The user's own changes leave the rows where they are, but count. */
export async function refreshTotal() {
  showTotal(await ask(query, null, 0, 0));
}

export async function extend(step) {
  if (!hasBeyond(step)) return;
  const isLater = step > 0;
  const page = await ask(query, entries.at(isLater ? -1 : 0), isLater ? 0 : PAGE, isLater ? PAGE : 0);
  if (page.state.dataset_version !== version.dataset_version) return refresh();
  const added = isLater ? page.entries.slice(1) : page.entries.slice(0, -1);
  entries = isLater ? [...entries, ...added] : [...added, ...entries];
  beyond = isLater ? { ...beyond, later: page.later } : { ...beyond, earlier: page.earlier };
  withoutScrolling(() => {
    body[isLater ? "append" : "prepend"](...added.map(tableRow));
    showTotal(page);
  });
}

function replace(page) {
  ({ entries, state: version } = page);
  beyond = { earlier: page.earlier, later: page.later };
  byId("measure").replaceChildren(element("bdi", "", shownMeasure()?.title ?? ""));
  body.replaceChildren(...entries.map(tableRow));
  showTotal(page);
}

function showTotal({ total }) {
  byId("total").textContent = `${total.toLocaleString("en")} found`;
  byId("earlier").hidden = !beyond.earlier;
  byId("earlier").textContent = `Show more of the ${count(beyond.earlier, "row")} before these`;
  selection.setTotal(total);
}

function withoutScrolling(change) {
  const top = () => body.rows[placeOf(chosen)]?.getBoundingClientRect().top;
  const was = top();
  change();
  byId("scroller").scrollTop += top() - was || 0;
}

export function isBehind(state) {
  return versionOf(version) !== versionOf(state);
}

/** The rows are up to date with a save of our own only if they were with the table that it replaced. */
export function noteSave({ state, replaced_version }) {
  if (!isBehind({ ...state, table_version: replaced_version })) version = state;
}

function placeOf(entry) {
  return entries.findIndex((other) => isSame(other, entry));
}

/** The entry itself, or the one that is so many rows from it. Null if the table has no such row. */
export function find(entry, step = 0) {
  const place = placeOf(entry);
  const found = place < 0 ? null : entries[place + step];
  return found ? withUnsaved(found) : null;
}

export function first() {
  return find(entries[0]);
}

export function hasBeyond(step) {
  return beyond[step > 0 ? "later" : "earlier"] > 0;
}

export function highlight(entry) {
  chosen = entry;
  body.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const row = body.rows[placeOf(entry)];
  row?.setAttribute("aria-current", "true");
  row?.scrollIntoView({ block: "nearest" });
}

/** Draw an entry's row again, as the server has it now if `latest` is given. */
export function update(entry, latest = null) {
  const place = placeOf(entry);
  if (place < 0) return;
  entries[place] = latest ?? entries[place];
  body.rows[place].replaceWith(tableRow(entries[place]));
}

export function showTicks() {
  entries.forEach((entry, place) => (body.rows[place].querySelector("input").checked = selection.has(entry)));
}

function shownMeasure() {
  return measures.find(({ sort }) => sort === query.sort) ?? measures[0];
}

function tableRow(saved) {
  const entry = withUnsaved(saved);
  const tick = Object.assign(element("input", ""), { type: "checkbox", tabIndex: -1, ariaLabel: `Select ${entry.id}` });
  Object.assign(tick, { checked: selection.has(entry), hidden: !hasAudio(entry) });
  const id = element("span", "id", element("bdi", "", entry.id || entry.source));
  const heading = element("div", "heading", id, ...chips(entry));
  const text = hasAudio(entry) ? (entry.changes.text || entry.own_text).slice(0, 200) : entry.rejection.detail;
  const excerpt = element("div", "excerpt", element("bdi", "", text));
  const cells = [[tick], [heading, excerpt], [shownMeasure()?.of(entry) ?? ""]];
  const row = element("tr", "", ...cells.map((content) => element("td", "", ...content)));
  row.classList.toggle("dropped", entry.changes?.action === "drop");
  if (isSame(entry, chosen)) row.setAttribute("aria-current", "true");
  return row;
}

function chips({ changes = {}, rejection, warnings = [], minor_warnings = [], oddities = [] }) {
  const labels = [];
  if (changes.action) labels.push(["changed", { drop: "dropped", keep: "kept", fine: "fine" }[changes.action]]);
  if (changes.text) labels.push(["changed", "corrected"]);
  if (changes.speaker) labels.push(["changed", `by ${changes.speaker}`]);
  const isOverruled = changes.action === "keep" || rejection?.reason === "dropped_by_hand";
  if (rejection && !isOverruled) labels.push(["bad", rejection.reason]);
  for (const flag of [...warnings, ...oddities, ...minor_warnings]) {
    if (flag !== rejection?.reason) labels.push([minor_warnings.includes(flag) ? "minor" : "alert", flag]);
  }
  return labels.map(([tone, label]) => element("span", `chip ${tone}`, label));
}

let lastTicked = null;

/** With Shift, all rows since the last tick follow this one. */
export function tick(entry, { shiftKey = false } = {}) {
  const places = [placeOf(entry), shiftKey && find(lastTicked) ? placeOf(lastTicked) : placeOf(entry)];
  selection.set(entries.slice(Math.min(...places), Math.max(...places) + 1), !selection.has(entry));
  lastTicked = entry;
}

export function listen({ onChoose, onWantMore }) {
  body.addEventListener("click", (event) => {
    const cell = event.target.closest("td");
    const entry = cell && find(entries[cell.parentElement.sectionRowIndex]);
    if (entry && cell.cellIndex === 0) tick(entry, event);
    else if (entry) onChoose(entry);
  });
  byId("earlier").addEventListener("click", () => onWantMore(-1));
  const nearTheEnd = ([end]) => end.isIntersecting && hasBeyond(1) && onWantMore(1);
  new IntersectionObserver(nearTheEnd, { root: byId("scroller"), rootMargin: "1200px" }).observe(byId("end-of-rows"));
}
