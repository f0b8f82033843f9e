// The text boxes of "Try a change". They follow the latest revision until the reader edits them.

import { byId, el, render } from "./dom.js";
import { linesOf } from "./words.js";

const KEYS = ["priorities", "policy"];

const boxes = new Map(); // by ConfigMap key; "" is a whole file
let latest;
let base;
let untouched = "{}";

export const boxOf = (key) => boxes.get(key);

/** The body of a replay request. An empty box stands for an absent key. */
export function configuration() {
  const all = [...boxes].map(([key, box]) => [key || "config", box.value]);
  const filled = all.filter(([, text]) => text.trim());
  return Object.fromEntries(filled.length ? filled : all.slice(0, 1));
}

export function follow(revision) {
  latest = revision;
  if (!boxes.size || (hasMovedOn() && JSON.stringify(configuration()) === untouched)) discardEdits();
  else describeBase();
}

export function discardEdits() {
  base = latest;
  const texts = new Map(base?.documents.map(({ key, text }) => [key, text]));
  const keys = texts.has("") ? [""] : KEYS;
  if (keys.join() !== [...boxes.keys()].join() || !boxes.size) createBoxes(keys);
  for (const [key, box] of boxes) {
    box.value = texts.get(key) ?? "";
    box.rows = Math.min(linesOf(box.value).length + 3, 24);
  }
  untouched = JSON.stringify(configuration());
  describeBase();
}

export function selectLine(key, line) {
  const box = boxes.get(key);
  const lines = box.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  box.focus();
  box.setSelectionRange(start, start + (lines[line - 1] ?? "").length);
  box.scrollTop = (line - 3) * parseFloat(getComputedStyle(box).lineHeight);
}

const hasMovedOn = () => latest?.revision !== base?.revision;

function createBoxes(keys) {
  const plain = { placeholder: "Not set", spellcheck: "false", autocapitalize: "off", wrap: "off" };
  boxes.clear();
  for (const key of keys) boxes.set(key, el("textarea", { id: `edit-${key}`, ...plain }));
  const labelled = ([key, box]) => [el("label", { for: box.id }, key || "Configuration file"), box];
  byId("editors").replaceChildren(...[...boxes].flatMap(labelled));
}

function describeBase() {
  render(
    byId("trial-base"),
    base && `Starts from revision ${base.revision}. `,
    hasMovedOn() && el("span.warn", "The configuration has changed since. Discard your edits to load it."),
  );
}
