// The server's time, since the browser's may be wrong, and the elements that tick with it.

import { el, render } from "./dom.js";

let offset = 0;
let stoppedAt = null;

const steadySeconds = () => performance.now() / 1000;
const now = () => stoppedAt ?? steadySeconds() + offset;

export function setServerTime(seconds) {
  offset = seconds - steadySeconds();
  stoppedAt = null;
}

/** A page that shows an old moment must not count down from it. */
export function stopAt(seconds) {
  stoppedAt = seconds;
  tick();
}

export function countdown(until) {
  return el("span", { role: "timer", "data-until": until }, timeLeft(until));
}

export function age(since) {
  const datetime = new Date(since * 1000).toISOString();
  return el("time", { datetime, title: datetime, "data-since": since }, timeSince(since));
}

export function utc(seconds) {
  return `${new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

export function tick() {
  for (const each of document.querySelectorAll("[data-until]")) render(each, timeLeft(each.dataset.until));
  for (const each of document.querySelectorAll("[data-since]")) render(each, timeSince(each.dataset.since));
}

function timeLeft(until) {
  const seconds = Math.max(0, Math.ceil(until - now()));
  const hours = Math.floor(seconds / 3600);
  const minutes = Math.floor(seconds / 60) % 60;
  if (hours >= 48) return `${Math.floor(hours / 24)}d ${hours % 24}h`;
  return `${hours ? `${hours}h ` : ""}${minutes}m ${String(seconds % 60).padStart(2, "0")}s`;
}

function timeSince(since) {
  const seconds = Math.max(0, now() - since);
  const [unit, length] = [["d", 86400], ["h", 3600], ["m", 60]].find(([, size]) => seconds >= size) ?? ["s", 1];
  return `${Math.floor(seconds / length)}${unit} ago`;
}
