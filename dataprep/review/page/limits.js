// The view in which a limit is chosen by ear.

import { byId, count, element, notePlace, offer, place } from "./common.js";
import { excerptOf, play, sample } from "./samples.js";
import { address, get, latestOnly } from "./server.js";
import { measures, overview, state } from "./state.js";

const [column, bound, value, line] = ["limit-column", "limit-bound", "limit-value", "line"].map(byId);
const request = latestOnly();

let histogram = null;

const measure = () => measures.find(({ name }) => name === column.value);
const key = () => `${bound.value}_${column.value}`;
const asked = () => ({ column: column.value, bound: bound.value });
const valueAt = (share) => histogram.low + share * (histogram.high - histogram.low);

export async function show() {
  const isNew = !column.length;
  offer(column, 0, measures.map(({ name, title }) => new Option(title, name)));
  if (!measures.length) return;
  if (isNew) {
    if (measures.some(({ name }) => name === place.get("column"))) column.value = place.get("column");
    bound.value = ["min", "max"].includes(place.get("bound")) ? place.get("bound") : likeliestBound();
    value.value = place.get("limit") ?? "";
  }
  const wanted = key();
  const loaded = await get(address("histogram", asked()));
  if (wanted !== key()) return;
  histogram = loaded;
  value.value ||= overview.limits[key()] ?? rounded(valueAt(bound.value === "min" ? 0.1 : 0.9));
  drawBars();
  drawLine();
  await showCut({ mayPlay: false });
}

function likeliestBound() {
  const set = ["min", "max"].find((side) => `${side}_${column.value}` in overview.limits);
  return { high: "max", low: "min" }[measure().worst] ?? set ?? "min";
}

/** With enough digits for a hundred steps across the plot. */
function rounded(exact) {
  const digits = Math.ceil(-Math.log10((histogram.high - histogram.low) / 100));
  return Number(exact.toFixed(Math.min(Math.max(digits, 0), 20)));
}

function drawBars() {
  const { bars } = histogram;
  const most = Math.max(...bars, 1);
  const bar = (clips) => {
    const made = element("div", "");
    made.style.height = clips ? `max(3px, ${(100 * clips) / most}%)` : "0";
    return made;
  };
  byId("bars").replaceChildren(...bars.map(bar));
  byId("bars").dataset.most = `The highest bar has ${count(most, "clip")}`;
  byId("axis").replaceChildren(...ticks());
}

/** A few round numbers. */
function* ticks() {
  const { low, high } = histogram;
  const power = 10 ** Math.floor(Math.log10((high - low) / 8));
  const step = power * [1, 2, 5, 10].find((factor) => power * factor >= (high - low) / 8);
  for (let multiple = Math.ceil(low / step); multiple * step <= high; multiple += 1) {
    const tick = element("span", "", String(rounded(multiple * step)));
    tick.style.left = `${(100 * (multiple * step - low)) / (high - low)}%`;
    yield tick;
  }
}

function drawLine() {
  const share = (value.valueAsNumber - histogram.low) / (histogram.high - histogram.low);
  const percent = 100 * Math.min(Math.max(share, 0), 1);
  if (document.activeElement !== line) line.value = 10 * percent;
  line.ariaValueText = value.value;
  byId("plot").style.setProperty("--line-at", `${percent}%`);
  byId("limits-view").dataset.bound = bound.value;
  const current = overview.limits[key()];
  byId("set-limit").textContent = `Set select.${key()} = ${value.value}`;
  byId("set-limit").disabled = !state.can_apply || value.value === "" || value.valueAsNumber === current;
  byId("remove-limit").textContent = `Remove the limit of ${current}`;
  byId("remove-limit").hidden = current === undefined || !state.can_apply;
  notePlace({ ...asked(), limit: value.value });
}

async function showCut({ mayPlay }) {
  if (value.value === "") return;
  const [shown, wanted] = [measure(), key()];
  const { kept, left_out, later_steps } = await get(address("cut", { ...asked(), value: value.valueAsNumber }));
  if (wanted !== key()) return;
  const percent = Math.floor((1000 * kept.seconds) / (kept.seconds + left_out.seconds || 1)) / 10;
  byId("keeps").textContent = `Keeps ${kept.length} (${percent}%), in ${count(kept.clips, "clip")}.`;
  const notes = [
    histogram.missing && `The plot lacks ${count(histogram.missing, "clip")} without a value.`,
    histogram.beyond && `Its outer bars include ${count(histogram.beyond, "clip")} beyond its range.`,
    later_steps.length && `This is before ${later_steps.map((step) => `select.${step}`).join(" and ")}.`,
  ];
  byId("keeps-note").textContent = notes.filter(Boolean).join(" ");
  for (const [id, title, side] of [["kept-side", "Kept", kept], ["left-out-side", "Left out", left_out]]) {
    const samples = side.nearest.map((clip) => sample(clip, element("b", "", shown.of(clip)), excerptOf(clip)));
    byId(id).firstChild.textContent = `${title}: ${count(side.clips, "clip")}, ${side.length}`;
    byId(id).lastChild.replaceChildren(...samples);
  }
  const [nearest] = [...kept.nearest, ...left_out.nearest];
  if (mayPlay && nearest && !byId("limits-view").hidden) play(nearest);
}

function moved({ mayPlay }) {
  if (!histogram) return;
  drawLine();
  request(() => showCut({ mayPlay }));
}

function startAgain() {
  histogram = null;
  value.value = "";
  byId("set-limit").disabled = byId("remove-limit").hidden = true;
  request(show);
}

export function listen(onSet) {
  column.addEventListener("change", () => {
    bound.value = likeliestBound();
    startAgain();
  });
  bound.addEventListener("change", startAgain);
  value.addEventListener("input", () => moved({ mayPlay: false }));
  line.addEventListener("input", () => {
    if (histogram) value.value = rounded(valueAt(line.value / 1000));
    moved({ mayPlay: false });
  });
  line.addEventListener("change", () => moved({ mayPlay: true }));
  byId("set-limit").addEventListener("click", () => onSet({ ...asked(), value: value.valueAsNumber }));
  byId("remove-limit").addEventListener("click", () => onSet({ ...asked(), value: null }));
}
