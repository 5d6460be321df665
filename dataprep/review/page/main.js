// What the user can do, and the keys and buttons that do it. Only the user moves the page to another clip.

import * as changes from "./changes.js";
import { byId, complain, count, hasAudio, notePlace, place, say } from "./common.js";
import * as filters from "./filters.js";
import * as keys from "./keys.js";
import * as limits from "./limits.js";
import * as list from "./list.js";
import * as many from "./many.js";
import * as panel from "./panel.js";
import * as player from "./player.js";
import * as samples from "./samples.js";
import * as selection from "./selection.js";
import { Unreachable, get, inTurn, post } from "./server.js";
import * as speakers from "./speakers.js";
import * as state from "./state.js";

const POLL_MILLISECONDS = { running: 500, otherwise: 3000 };
const TYPING_MILLISECONDS = 200;
const SKIP_SECONDS = 2;
const VIEWS = { clips: () => {}, limits: limits.show, speakers: speakers.show };

let view = "clips";

function display(entry, options) {
  panel.show(entry, options);
  list.highlight(entry);
  notePlace({ id: entry?.id, checksum: entry?.checksum, number: entry && String(entry.number) });
}

/** Save these changes to the chosen clip, together with whatever was typed. */
function change(wanted = {}) {
  const clip = panel.shown;
  if (!hasAudio(clip)) return;
  if (panel.isEmptied() && !clip.changes.text) say("A text cannot be emptied. Drop the clip instead.", "bad");
  const cells = { ...panel.draft(), ...wanted };
  panel.stopEditing();
  const differs = Object.entries(cells).some(([column, value]) => value !== clip.changes[column]);
  if (differs) changes.save(clip, cells, clip.changes);
}

/** Leaving a clip saves what was typed. */
function choose(entry) {
  change();
  display(list.find(entry), { mayPlay: true });
}

function move(step) {
  change();
  const neighbour = list.find(panel.shown) ? list.find(panel.shown, step) : list.first();
  if (neighbour) choose(neighbour);
  else if (list.hasBeyond(step)) keys.holdUntil(inTurn(() => list.extend(step)).then(() => move(step)));
}

function decide(action) {
  if (!hasAudio(panel.shown)) return say("This has no audio, so there is nothing to decide.");
  change({ action });
  move(1);
}

/** Show the chosen clip as the list has it now. */
function showAgain() {
  const latest = list.find(panel.shown);
  if (latest && latest !== panel.shown && !panel.isEditing()) panel.show(latest);
}

/** Catch up with other tabs, a spreadsheet, a new run, or a change to many clips. Call it in turn. */
async function takeIn(latest) {
  state.show(latest);
  if (changes.isSending()) return; // the last save comes here again
  const isNews = await state.refreshOverview();
  if (isNews) filters.offerChoices();
  if (!list.query) return;
  if (list.isBehind(latest)) {
    await list.refresh();
    if (!panel.shown) display(list.first());
    else if (!list.find(panel.shown)) say(`${panel.shown.id} is no longer in the dataset.`, "bad");
  } else if (isNews) await list.refreshTotal();
  showAgain();
  if (isNews) await VIEWS[view]();
}

async function catchUp() {
  await takeIn(await get("api/state"));
}

/** An unreachable server has its own notice, and must not replace a message about a change that was not saved. */
function inBackground(work) {
  return inTurn(work).catch((error) => error instanceof Unreachable || complain(error));
}

async function poll() {
  if (!document.hidden && state.overview) await inBackground(catchUp);
  setTimeout(poll, POLL_MILLISECONDS[state.state?.update.state] ?? POLL_MILLISECONDS.otherwise);
}

async function load(at = null) {
  try {
    state.show(await list.load(filters.query(), at));
  } catch (error) {
    if (!(error instanceof Unreachable)) filters.showError(error.message);
    throw error;
  }
  filters.showError("");
  filters.remember(list.query);
  selection.clear();
  display(list.find(at) ?? list.first());
}

let latestQuery;

function runQuery({ isTyping }) {
  change();
  const query = (latestQuery = {});
  const pause = new Promise((done) => setTimeout(done, isTyping ? TYPING_MILLISECONDS : 0));
  keys.holdUntil(pause.then(() => inTurn(() => query === latestQuery && load())));
}

async function undo() {
  const { restored, left, clip, state: latest } = await changes.undo();
  if (clip && !list.find(clip)) await list.load(list.query, clip);
  if (clip) display(list.find(clip));
  await takeIn(latest);
  const others = left ? ` ${count(left, "clip")} had been changed again, and stayed so.` : "";
  say(`Undid the change to ${clip?.id ?? count(restored, "clip")}.${others}`, left ? "bad" : "good");
}

function update(route, body) {
  state.showStartOf(inTurn(() => post(route, body))).catch(complain);
}

function showView(name) {
  change();
  player.pause();
  samples.stop();
  view = name;
  for (const tab of byId("views").children) {
    tab.setAttribute("aria-pressed", tab.value === name);
    byId(`${tab.value}-view`).hidden = tab.value !== name;
  }
  notePlace({ view: name === "clips" ? "" : name });
  inBackground(VIEWS[name]);
}

async function start() {
  state.show(await get("api/state"));
  await state.refreshOverview();
  filters.offerChoices();
  filters.restore();
  const at = place.has("number") ? { id: "", checksum: null, ...Object.fromEntries(place) } : null;
  showView(Object.hasOwn(VIEWS, place.get("view")) ? place.get("view") : "clips");
  await load(at && { ...at, number: Number(at.number) || 0 });
}

const BUTTONS = {
  next: () => move(1),
  previous: () => move(-1),
  save: () => move(1),
  "use-heard": panel.useHeard,
  fine: () => decide("fine"),
  drop: () => decide("drop"),
  keep: () => decide("keep"),
  reset: () => change({ action: "", text: "", speaker: "" }),
  undo() {
    change();
    keys.holdUntil(inTurn(undo));
  },
  apply() {
    change();
    if (changes.isSending() || !byId("apply").disabled) update("api/apply");
  },
  restore: () => inTurn(async () => takeIn(await post("api/settle", "restore"))).catch(complain),
  forget: () => inTurn(async () => takeIn(await post("api/settle", "forget"))).catch(complain),
  "show-help": () => byId("help").showModal(),
  back() {
    change();
    player.pause();
    document.body.classList.remove("on-clip");
    list.highlight(panel.shown);
  },
};

keys.listen({
  "Shift+Enter": player.replay,
  everywhere: { u: BUTTONS.undo, "?": BUTTONS["show-help"], "Shift+A": BUTTONS.apply },
  whileEditing: {
    Enter: BUTTONS.save,
    Escape: panel.stopEditing,
  },
  onClips: {
    ArrowDown: BUTTONS.next,
    ArrowUp: BUTTONS.previous,
    Enter: BUTTONS.next,
    " ": player.toggle,
    ArrowLeft: () => player.skip(-SKIP_SECONDS),
    ArrowRight: () => player.skip(SKIP_SECONDS),
    e: () => panel.edit("text"),
    s: () => panel.edit("speaker"),
    h: panel.useHeard,
    f: BUTTONS.fine,
    d: BUTTONS.drop,
    k: BUTTONS.keep,
    r: BUTTONS.reset,
    x: () => list.find(panel.shown) && list.tick(panel.shown),
    "*": selection.toggleAll,
    "/": () => byId("query").elements.search.select(),
  },
});

for (const [id, action] of Object.entries(BUTTONS)) byId(id).addEventListener("click", action);
for (const tab of byId("views").children) tab.addEventListener("click", () => showView(tab.value));
for (const action of byId("selection").querySelectorAll("[value]")) {
  action.addEventListener("click", () => {
    change();
    many.ask(action.value, selection.under(list.query));
  });
}

changes.listen({
  onChange(clip, latest) {
    list.update(clip, latest);
    showAgain();
  },
  onSaved(saved) {
    list.noteSave(saved);
    list.update(saved, saved);
    showAgain();
    state.show(saved.state);
    if (!changes.isSending()) inBackground(() => takeIn(state.state));
  },
});
list.listen({
  onChoose(entry) {
    choose(entry);
    document.body.classList.add("on-clip"); // a narrow screen shows either the list or the clip
  },
  onWantMore: (step) => inBackground(() => list.extend(step)),
});
many.listen(async (latest) => {
  selection.clear();
  await takeIn(latest);
});
speakers.listen((speaker) => {
  document.body.classList.remove("on-clip");
  showView("clips");
  filters.showOnly({ speaker });
});
selection.listen(list.showTicks);
filters.listen(runQuery);
limits.listen((limit) => update("api/limit", limit));

window.addEventListener("beforeunload", (event) => {
  if (Object.keys(panel.draft()).length || changes.isSending() || changes.hasFailures()) event.preventDefault();
});

await keys.holdUntil(inTurn(start));
poll();
