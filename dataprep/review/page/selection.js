// Which clips are ticked: a few, or all that match but a few.

import { byId, count, hasAudio } from "./common.js";

const named = new Map(); // the few, each as its id and checksum
let isAll = false;
let total = 0;
let onChange;

const keyOf = ({ id, checksum }) => `${checksum} ${id}`;

export function listen(handler) {
  onChange = handler;
  byId("select-all").addEventListener("click", toggleAll);
  byId("select-none").addEventListener("click", clear);
}

export function has(entry) {
  return hasAudio(entry) && named.has(keyOf(entry)) !== isAll;
}

export function set(entries, isSelected) {
  for (const entry of entries.filter(hasAudio)) {
    if (isSelected === isAll) named.delete(keyOf(entry));
    else named.set(keyOf(entry), [entry.id, entry.checksum]);
  }
  changed();
}

export function toggleAll() {
  isAll = !isAll;
  named.clear();
  changed();
}

export function clear() {
  isAll = false;
  named.clear();
  changed();
}

export function setTotal(found) {
  total = found;
  showBar();
}

/** As the server takes it. */
export function under(query) {
  return { clips: [...named.values()], query: isAll ? query : null };
}

function changed() {
  showBar();
  onChange();
}

function showBar() {
  const all = `All ${total.toLocaleString("en")} that match${named.size ? `, except ${named.size}` : ""}`;
  byId("selection").hidden = !isAll && !named.size;
  byId("selected").textContent = isAll ? all : `${count(named.size, "clip")} selected`;
  Object.assign(byId("select-all"), { checked: isAll, indeterminate: named.size > 0 });
}
