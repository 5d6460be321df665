// Talking to the server.

import { byId, complain } from "./common.js";

export class Unreachable extends Error {}

export function address(name, values) {
  return `api/${name}?${new URLSearchParams(values)}`;
}

export function clipAddress(name, { id, checksum }, track = "") {
  return address(name, track ? { id, checksum, track } : { id, checksum });
}

export async function get(address, options = {}) {
  let response;
  try {
    response = await fetch(address, options);
  } catch {
    byId("offline").hidden = false;
    throw new Unreachable("the server does not answer.");
  }
  byId("offline").hidden = true;
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export function post(address, body = null) {
  return get(address, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
}

let last = Promise.resolve();

/** Whatever reads or changes the corrections takes its turn, so that each answer holds all that was saved before. */
export function inTurn(work) {
  const done = last.then(work);
  last = done.catch(() => {});
  return done;
}

/** For work that a later request makes pointless, as while a line is dragged. */
export function latestOnly() {
  let latest;
  return (work) => {
    const request = (latest = {});
    inTurn(() => request === latest && work()).catch(complain);
  };
}
