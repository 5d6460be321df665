// The table of clips and rejections, with its search and filters. More rows are fetched as it is scrolled.

import { byId, element, get, isSame, measure, say } from "./common.js";

const form = byId("query");
const body = byId("rows");

let entries = [];
let hasMore = false;
let query = new URLSearchParams(); // the one that `entries` answer
let loadingMore = null;
export let measures = [];
let chosen = null;

/** Fill the filters with the values that this dataset has, and keep what the user chose. */
export function offerChoices(overview) {
  for (const [name, choices] of Object.entries(overview.choices)) {
    const options = choices.map(([value, number]) => new Option(`${value} (${number.toLocaleString("en")})`, value));
    replaceOptions(form.elements[name], 1, options);
    form.elements[name].hidden = !choices.length;
  }
  measures = overview.columns.map(measure);
  replaceOptions(
    form.elements.sort,
    2,
    measures.map(({ title, sort }) => new Option(title, sort)),
  );
}

function replaceOptions(select, fixed, options) {
  const value = select.value;
  select.replaceChildren(...[...select.options].slice(0, fixed), ...options);
  select.value = value;
  if (select.selectedIndex < 0) select.selectedIndex = 0;
}

/** Set one filter. A dataset may have more speakers than the menu lists. */
export function filterBy(name, value) {
  const select = form.elements[name];
  if (![...select.options].some((option) => option.value === value)) select.add(new Option(value, value));
  select.value = value;
  select.dispatchEvent(new Event("input", { bubbles: true }));
}

/** Run the query. With `keepPlace`, as many rows come back as were there before. */
export async function load({ keepPlace = false } = {}) {
  const wanted = keepPlace ? entries.length : 0;
  const scrolled = keepPlace ? byId("scroller").scrollTop : 0;
  const asked = new URLSearchParams(new FormData(form));
  const page = await get(`api/entries?${asked}`);
  query = asked;
  entries = [];
  body.replaceChildren();
  byId("measure").textContent = shownMeasure()?.title ?? "";
  append(page);
  while (hasMore && entries.length < wanted) await loadMore();
  byId("scroller").scrollTop = scrolled;
}

function loadMore() {
  const asked = query;
  loadingMore ??= get(`api/entries?${asked}&start=${entries.filter(stillFits).length}`)
    .then((page) => asked === query && append(page))
    .finally(() => (loadingMore = null));
  return loadingMore;
}

/** A corrected entry stays in the table, but the server may no longer count it when it numbers the next page. */
function stillFits(entry) {
  const isCorrected = Object.values(entry.changes ?? {}).some(Boolean);
  return { corrected: isCorrected, uncorrected: !isCorrected }[query.get("show")] ?? true;
}

function append(page) {
  const known = new Set(entries.map((entry) => entry.number)); // a correction may have shifted the results
  const added = page.entries.filter((entry) => !known.has(entry.number));
  entries.push(...added);
  body.append(...added.map(tableRow));
  hasMore = page.has_more && added.length > 0;
  byId("total").textContent = `${page.total.toLocaleString("en")} found`;
}

export function first() {
  return entries[0] ?? null;
}

export function find(entry) {
  return entries.find((other) => isSame(other, entry)) ?? null;
}

/** The entry after or before this one, or null at the end. */
export async function neighbour(entry, step) {
  const place = entries.indexOf(find(entry));
  if (place < 0) return first();
  if (place + step >= entries.length && hasMore) await loadMore();
  return entries[place + step] ?? null;
}

export function highlight(entry) {
  chosen = entry;
  body.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const row = body.rows[entries.indexOf(find(entry))];
  row?.setAttribute("aria-current", "true");
  row?.scrollIntoView({ block: "nearest" });
}

/** Show an entry's new state. It keeps its place, even if the query would no longer find it. */
export function update(entry) {
  const place = entries.indexOf(find(entry));
  if (place < 0) return;
  entries[place] = entry;
  body.rows[place].replaceWith(tableRow(entry));
}

function shownMeasure() {
  return measures.find(({ sort }) => sort === query.get("sort")) ?? measures[0];
}

function tableRow(entry) {
  const id = element("span", "id", element("bdi", "", entry.id || entry.source));
  const heading = element("div", "heading", id, ...chips(entry));
  const excerpt = element("div", "excerpt", element("bdi", "", entry.excerpt ?? entry.rejection.detail));
  const value = shownMeasure()?.of(entry) ?? "";
  const row = element("tr", "", element("td", "", heading, excerpt), element("td", "", value));
  row.classList.toggle("dropped", entry.changes?.action === "drop");
  if (isSame(entry, chosen)) row.setAttribute("aria-current", "true");
  return row;
}

function chips({ changes = {}, rejection, warnings = [], minor_warnings = [], oddities = [] }) {
  const labels = [];
  if (changes.action) labels.push(["changed", changes.action === "drop" ? "dropped" : "kept"]);
  if (changes.text || changes.speaker) labels.push(["changed", "corrected"]);
  const isExplained = rejection?.reason === "dropped_by_hand" && changes.action === "drop";
  if (rejection && !isExplained) labels.push(["bad", rejection.reason]);
  for (const flag of [...warnings, ...oddities, ...minor_warnings]) {
    if (flag !== rejection?.reason) labels.push([minor_warnings.includes(flag) ? "minor" : "alert", flag]);
  }
  return labels.map(([tone, label]) => element("span", `chip ${tone}`, label));
}

export function listen({ onQuery, onChoose }) {
  let timer;
  form.addEventListener("input", (event) => {
    clearTimeout(timer);
    timer = setTimeout(onQuery, event.target.name === "search" ? 200 : 0);
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  body.addEventListener("click", (event) => {
    const row = event.target.closest("tr");
    if (row) onChoose(entries[row.sectionRowIndex]);
  });
  const nearTheEnd = ([end]) => {
    if (end.isIntersecting && hasMore) loadMore().catch((error) => say(error.message, "bad"));
  };
  new IntersectionObserver(nearTheEnd, { root: byId("scroller"), rootMargin: "600px" }).observe(byId("end-of-rows"));
}
