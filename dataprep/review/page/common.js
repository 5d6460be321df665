// Talking to the server, and building elements. Text goes into the page only as text nodes, never as HTML.

export const byId = (id) => document.getElementById(id);

export function element(name, className, ...children) {
  const made = document.createElement(name);
  made.className = className;
  made.append(...children);
  return made;
}

/** Our own advice, with the parts between backticks set as code. */
export function withCode(advice) {
  return advice.split("`").map((part, number) => (number % 2 ? element("code", "", part) : part));
}

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

// What every clip has. Any other column goes by the name that a limit gives it.
const TITLES = new Map([
  ["duration", { title: "Length", format: (value) => `${value.toFixed(1)} s` }],
  ["chars_per_second", { title: "Speaking rate", format: (value) => `${value.toFixed(1)} chars/s` }],
  ["rms_db", { title: "Level", format: (value) => `${value.toFixed(1)} dB` }],
  ["peak_db", { title: "Peak", format: (value) => `${value.toFixed(1)} dB` }],
  ["clipped_share", { title: "Clipped", format: (value) => `${(value * 100).toFixed(2)}%` }],
]);

/** One of the dataset's numbers. `of` gives an entry's value as text, which is empty where it has none. */
export function measure({ name, unit, sort }) {
  const digits = (value) => (Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
  const { title, format } = TITLES.get(name) ?? { title: name, format: (value) => `${digits(value)} ${unit}`.trim() };
  const of = ({ measures = {} }) => (Object.hasOwn(measures, name) ? format(measures[name]) : "");
  return { title, sort, of };
}

/** The line at the foot of the page. Its tone is "good", "bad" or none. */
export function say(message, tone = "") {
  byId("status").textContent = message;
  byId("status").className = tone;
}

/** Whether two entries are the same. Numbers change when the dataset is published again, and clips do not. */
export function isSame(first, second) {
  if (!first || !second || first.id !== second.id || first.checksum !== second.checksum) return false;
  return first.checksum !== null || first.number === second.number;
}

export function clipAddress(name, clip) {
  return `api/${name}?${new URLSearchParams({ id: clip.id, checksum: clip.checksum })}`;
}

export async function get(address, options = {}) {
  let response;
  try {
    response = await fetch(address, options);
  } catch {
    byId("offline").hidden = false;
    throw new Error("the server does not answer.");
  }
  byId("offline").hidden = true;
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export function post(address, body = null) {
  return get(address, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
}
