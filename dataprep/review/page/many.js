// Doing one thing to many clips, once the user has confirmed their count.

import { addStep } from "./changes.js";
import { byId, capitalized, complain, count, say } from "./common.js";
import { holdUntil } from "./keys.js";
import { inTurn, post } from "./server.js";
import { overview } from "./state.js";

const dialog = byId("confirm");
const form = dialog.querySelector("form");
const { answer, yes, no } = form.elements;

let asked = null; // the action, the selection and its count
let onDone;

// Each has the words of its question, and either `changes` for the cells or a `send` of its own.
const ACTIONS = {
  drop: {
    title: (clips) => `Drop ${clips}`,
    text: "They leave the dataset at Apply.",
    changes: () => ({ action: "drop" }),
    done: (clips) => `Dropped ${clips}.`,
  },
  keep: {
    title: (clips) => `Keep ${clips}`,
    text: "No limit will leave them out.",
    changes: () => ({ action: "keep" }),
    done: (clips) => `Kept ${clips}.`,
  },
  fine: {
    title: (clips) => `Mark ${clips} as fine`,
    text: "They are no longer left to do. This replaces a drop or a keep, and the limits still hold for them.",
    changes: () => ({ action: "fine" }),
    done: (clips) => `Marked ${clips} as fine.`,
  },
  reset: {
    title: (clips) => `Reset ${clips}`,
    text: "All their corrections are taken back.",
    changes: () => ({ action: "", text: "", speaker: "" }),
    done: (clips) => `Reset ${clips}.`,
  },
  speaker: {
    title: (clips) => `Set the speaker of ${clips}`,
    text: "",
    field: "Speaker",
    changes: (speaker) => ({ speaker }),
    done: (clips, speaker) => `Gave ${clips} to ${speaker}.`,
  },
  subset: {
    title: (clips) => `Save ${clips} as a subset`,
    text: "The subset is a manifest beside the dataset's own, which the loader reads. It holds the kept ones.",
    field: "Name",
    async send(confirmed, name) {
      const { clips, path } = await post("api/subset", { ...confirmed, name });
      return `Saved ${count(clips, "clip")} in ${path}.`;
    },
  },
};

/** The dialog opens before the count is known, so that no key that is meant for it reaches a clip. */
export function ask(name, selection, { about = "", suggested = "" } = {}) {
  const action = ACTIONS[name];
  asked = { action, selection, about };
  byId("confirm-field").hidden = !action.field;
  byId("confirm-field").firstChild.textContent = action.field ?? "";
  Object.assign(answer, { value: suggested, required: Boolean(action.field) });
  answer.setAttribute("list", name === "speaker" ? "speaker-names" : "");
  showError("");
  countClips(asked);
  dialog.showModal();
  answer.select();
}

async function countClips(question) {
  question.counted = null;
  show(question);
  try {
    question.counted = await inTurn(() => post("api/count", question.selection));
    if (question === asked) show(question);
  } catch (error) {
    showError(error.message);
  }
}

function show({ action, counted, about }) {
  const number = action.send ? counted?.kept : counted?.clips;
  const title = action.title(counted ? count(number, "clip") : "the clips");
  byId("confirm-title").textContent = `${title}?`;
  const rejected = counted && counted.clips - counted.kept;
  const facts = [
    about && `These are all the clips of ${about}.`,
    counted ? `They last ${counted.length}.` : "Counting…",
    rejected && `The selection includes ${count(rejected, "rejected clip")}.`,
  ];
  byId("confirm-text").textContent = [...facts, action.text].filter(Boolean).join(" ");
  yes.textContent = title;
  yes.disabled = !number;
  if (number && !action.field) yes.focus();
  showMerge();
}

function showMerge() {
  const name = answer.value.trim();
  const known = asked.action === ACTIONS.speaker && overview.choices.speaker.find(([other]) => other === name);
  byId("confirm-note").hidden = !known || name === asked.about;
  byId("confirm-note").textContent = known ? `This merges them with the ${count(known[1], "clip")} of ${name}.` : "";
}

function showError(message) {
  byId("confirm-error").hidden = !message;
  byId("confirm-error").textContent = message && capitalized(message);
}

async function send({ action, selection, counted }, typed) {
  const confirmed = { selection, fingerprint: counted.fingerprint };
  if (action.send) return action.send(confirmed, typed);
  const { step, state } = await post("api/save_many", { ...confirmed, changes: action.changes(typed) });
  addStep(step);
  await onDone(state).catch(complain);
  return `${action.done(count(counted.clips, "clip"), typed)} Undo takes that back.`;
}

async function submit(question, typed) {
  try {
    say(await inTurn(() => send(question, typed)), "good");
  } catch (error) {
    dialog.showModal();
    showError(error.message);
    countClips(question);
    throw error;
  }
}

export function listen(handler) {
  onDone = handler;
  answer.addEventListener("input", showMerge);
  no.addEventListener("click", () => dialog.close());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const typed = answer.value.trim();
    if (answer.required && !typed) return;
    dialog.close();
    say("Saving…");
    holdUntil(submit(asked, typed));
  });
}
