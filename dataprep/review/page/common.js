// Building elements, and naming things. Text goes into the page only as text nodes, never as HTML.

export const byId = (id) => document.getElementById(id);

export function element(name, className, ...children) {
  const made = document.createElement(name);
  made.className = className;
  made.append(...children);
  return made;
}

export function button(label, className, onClick) {
  const made = element("button", className, label);
  made.type = "button";
  made.addEventListener("click", onClick);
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
export function measure({ name, unit, sort, worst }) {
  const digits = (value) => (Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
  const { title, format } = TITLES.get(name) ?? { title: name, format: (value) => `${digits(value)} ${unit}`.trim() };
  const of = ({ measures = {} }) => (Object.hasOwn(measures, name) ? format(measures[name]) : "");
  return { name, title, sort, worst, format, of };
}

/** The line at the foot of the page. Its tone is "good", "bad" or none. */
export function say(message, tone = "") {
  byId("status").textContent = message;
  byId("status").className = tone;
}

export function capitalized(message) {
  return message[0].toUpperCase() + message.slice(1);
}

export function complain(error) {
  say(capitalized(error.message), "bad");
}

export function hasAudio(entry) {
  return Boolean(entry) && entry.checksum !== null;
}

/** Whether two entries are the same. Numbers change when the dataset is published again, and clips do not. */
export function isSame(first, second) {
  if (!first || !second || first.id !== second.id || first.checksum !== second.checksum) return false;
  return first.checksum !== null || first.number === second.number;
}

/** Keep what the user has chosen. The first `fixed` options stay. */
export function offer(select, fixed, options) {
  const [chosen] = select.selectedOptions;
  const labels = (some) => JSON.stringify(some.map(({ text, value }) => [text, value]));
  if (chosen?.index >= fixed && !options.some(({ value }) => value === chosen.value)) {
    options = [...options, new Option(chosen.value, chosen.value)];
  }
  if (labels(options) === labels([...select.options].slice(fixed))) return; // or an open menu would close
  select.replaceChildren(...[...select.options].slice(0, fixed), ...options);
  if (chosen) select.value = chosen.value;
}

/** The page's address holds the view, the filters and the chosen clip, so that a reload loses none of them. */
export const place = new URLSearchParams(location.hash.slice(1));

let placeTimer;

export function notePlace(values) {
  for (const [name, value] of Object.entries(values)) value ? place.set(name, value) : place.delete(name);
  // Browsers refuse to change the address very often, and a held key would.
  if (!placeTimer) history.replaceState(null, "", `#${place}`);
  placeTimer ??= setTimeout(() => {
    placeTimer = null;
    history.replaceState(null, "", `#${place}`);
  }, 400);
}
