// Calls to the API. Paths are relative, so that the page works behind a path prefix.

import { keep, recall } from "./storage.js";

const READ_TIMEOUT_SECONDS = 10;
const REPLAY_TIMEOUT_SECONDS = 120;
const MOST_CHANGES = 30;

export class CallFailed extends Error {}
export class Unauthorized extends CallFailed {}

let token = recall("token") ?? "";

export const hasToken = () => token !== "";

export function setToken(value) {
  token = value;
  keep("token", value);
}

/** The part of the status that the page shows. Sections widen it as the reader unfolds them. */
export const statusQuery = { limit: 12, find: "", workloads: [] };

let refresh;
export const setRefresh = (action) => (refresh = action);
/** Resolves once the page shows an answer that was asked for after this call. */
export const refreshNow = () => refresh();

export async function getStatus() {
  const asked = { ...statusQuery };
  const query = new URLSearchParams({ limit: asked.limit, find: asked.find });
  for (const name of ["", ...asked.workloads]) query.append("workload", name);
  return { ...(await call(`v1/status?${query}`, READ_TIMEOUT_SECONDS)), asked };
}

export const getSummaries = (limit, find) => call(`v1/summaries?${new URLSearchParams({ limit, find })}`, READ_TIMEOUT_SECONDS);

export const getReport = () => call("v1/report", READ_TIMEOUT_SECONDS);

export async function getRecord(id) {
  return (await call(`v1/decisions?brief=true&id=${id}`, READ_TIMEOUT_SECONDS)).decisions[0];
}

export function postReplay(configuration) {
  return call(`v1/replay?against=active&limit=${MOST_CHANGES}`, REPLAY_TIMEOUT_SECONDS, configuration);
}

async function call(path, timeoutSeconds, body) {
  const headers = {};
  // A header holds bytes, and the server reads them as UTF-8.
  if (token) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`;
  if (body) headers["Content-Type"] = "application/json";
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    body: JSON.stringify(body),
    headers,
    cache: "no-store",
    signal: AbortSignal.timeout(timeoutSeconds * 1000),
  }).catch((error) => {
    const isLate = error.name === "TimeoutError";
    throw new CallFailed(isLate ? `no answer in ${timeoutSeconds} s` : "the connection failed");
  });
  if (response.status === 401) throw new Unauthorized("the token was not accepted");
  const reply = await response.json().catch(() => null);
  if (!response.ok) throw new CallFailed(reply?.error ?? `HTTP ${response.status}`);
  if (reply === null) throw new CallFailed("the answer was not JSON");
  return reply;
}
