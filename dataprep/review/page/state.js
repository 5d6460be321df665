// What the server says about the dataset and its corrections as a whole: the header, the notices, and Apply.

import { byId, count, measure } from "./common.js";
import { get } from "./server.js";

export let state = null;
export let overview = null;
export let measures = [];
let overviewVersion = null;
let isStarting = false;

/** It changes whenever the dataset or its table does. */
export function versionOf({ dataset_version, table_version }) {
  return `${dataset_version} ${table_version}`;
}

export function show(latest) {
  const updateWas = state?.update.state;
  state = latest;
  showNotices();
  showApplyButton();
  showUpdate({ hasJustEnded: updateWas === "running" && state.update.state !== "running" });
  for (const field of document.querySelectorAll("#text, #speaker")) field.readOnly = Boolean(state.read_only);
  for (const one of document.querySelectorAll("#editor button, #use-heard")) one.disabled = Boolean(state.read_only);
}

/** Returns whether there was a newer one. */
export async function refreshOverview() {
  const version = versionOf(state);
  if (version === overviewVersion) return false;
  overview = await get("api/overview");
  overviewVersion = version;
  measures = overview.columns.map(measure);
  document.title = `${overview.name} (dataprep review)`;
  byId("name").textContent = overview.name;
  byId("size").textContent = overview.size;
  byId("speaker-names").replaceChildren(...overview.choices.speaker.map(([name]) => new Option(name, name)));
  return true;
}

function showNotices() {
  const { read_only, unmatched, undone, table } = state;
  notice("read-only", read_only && `Changes cannot be saved: ${read_only}`);
  notice(
    "unmatched",
    unmatched.count && `No clip fits ${count(unmatched.count, "row")} of ${table}: ${some(unmatched)}.`,
  );
  byId("undone").hidden = !undone.count;
  byId("undone-text").textContent =
    `Another program wrote over changes that were saved here, to ${count(undone.count, "clip")}: ${some(undone)}. ` +
    "A spreadsheet does that if it had the table open meanwhile.";
}

function notice(id, text) {
  byId(id).hidden = !text;
  if (text && byId(id).textContent !== text) byId(id).textContent = text; // a screen reader repeats every change
}

function some({ count, names }) {
  return names.join(", ") + (count > names.length ? ` and ${count - names.length} more` : "");
}

function showApplyButton() {
  const button = byId("apply");
  const isRunning = state.update.state === "running";
  button.disabled = !isRunning && (!state.has_changes || !state.can_apply);
  if (isRunning) button.textContent = "Applying…";
  else if (!state.has_changes) button.textContent = "Nothing to apply";
  else button.textContent = state.pending ? `Apply ${count(state.pending, "change")}` : "Apply changes";
}

/** The dialog opens before the server answers, so that no later key reaches a clip. */
export async function showStartOf(request) {
  isStarting = true;
  byId("update-title").textContent = "Starting…";
  byId("update-output").textContent = "";
  byId("update").showModal();
  try {
    show(await request.finally(() => (isStarting = false)));
  } catch (error) {
    byId("update").close();
    throw error;
  }
}

function showUpdate({ hasJustEnded }) {
  if (isStarting) return; // the state is still that of the update before
  const titles = {
    running: "Updating the dataset…",
    done: "The dataset is updated",
    failed: "The update failed. Your corrections are still saved.",
  };
  byId("update-title").textContent = titles[state.update.state] ?? "";
  if (byId("update-output").textContent !== state.update.output)
    byId("update-output").textContent = state.update.output;
  if (hasJustEnded && state.update.state === "failed" && !byId("update").open) byId("update").showModal();
}
