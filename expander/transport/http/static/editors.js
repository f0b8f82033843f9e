// The text boxes of "Try a change". They follow the latest revision until the reader edits them.

import { byId, el, render } from "./dom.js";
import { keep, recall } from "./storage.js";
import { linesOf } from "./words.js";

const KEYS = ["priorities", "policy"];
const MOST_ROWS = 20;

// A draft is {revision, original, texts}. The last two are by ConfigMap key, where "" is a whole file.
let { draft = null, discarded = null } = recall("drafts") ?? {};
const boxes = new Map();
let latest;
let whyEmpty;

export const boxOf = (key) => boxes.get(key);

/** The body of a replay request. An empty box stands for an absent key. */
export function configuration() {
  const all = Object.entries(draft.texts).map(([key, text]) => [key || "config", text]);
  const filled = all.filter(([, text]) => text.trim());
  return Object.fromEntries(filled.length ? filled : all.slice(0, 1));
}

/** Returns whether the revision's text replaced the one in the boxes. */
export function follow(revision, missing) {
  latest = revision;
  whyEmpty = missing;
  // A revision that is the draft itself, or the text that the draft started from, is nothing to catch up with.
  const next = draftOf(latest);
  if (draft && hasMovedOn() && [draft.texts, draft.original].some((texts) => areAlike(texts, next.original))) {
    draft = { ...next, texts: draft.texts };
    save();
  }
  const replaces = !draft || (hasMovedOn() && !isEdited());
  if (replaces) load(next);
  else if (!boxes.size) load(draft);
  else describe();
  return replaces;
}

export function discardEdits() {
  if (isEdited()) discarded = draft;
  load(draftOf(latest));
}

/** Edits made since the discard change places with it, so that neither is lost. */
export function undoDiscard() {
  const restored = discarded;
  discarded = isEdited() ? draft : null;
  load(restored);
  [...boxes.values()][0].focus({ preventScroll: true });
}

export function selectLine(key, line) {
  const box = boxes.get(key);
  const lines = box.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  box.focus();
  box.setSelectionRange(start, start + (lines[line - 1] ?? "").length);
  box.scrollTop = (line - 3) * parseFloat(getComputedStyle(box).lineHeight);
}

const hasMovedOn = () => (latest?.revision ?? null) !== draft.revision;
const isEdited = () => !areAlike(draft.texts, draft.original);
// Editors add and remove the last line end as they save.
const trimmed = (texts) => JSON.stringify(Object.entries(texts).map(([key, text]) => [key, text.trimEnd()]));
const areAlike = (one, other) => trimmed(one) === trimmed(other);

function draftOf(revision) {
  // A text box knows only one kind of line end.
  const written = new Map(revision?.documents.map(({ key, text }) => [key, text.replace(/\r\n?/g, "\n")]));
  const original = Object.fromEntries((written.has("") ? [""] : KEYS).map((key) => [key, written.get(key) ?? ""]));
  return { revision: revision?.revision ?? null, original, texts: { ...original } };
}

function load(next) {
  draft = next;
  const keys = Object.keys(draft.texts);
  if (JSON.stringify(keys) !== JSON.stringify([...boxes.keys()])) {
    boxes.clear();
    byId("editors").replaceChildren(...keys.flatMap(createEditor));
  }
  for (const [key, box] of boxes) {
    box.value = draft.texts[key];
    box.rows = Math.min(linesOf(box.value).length + 3, MOST_ROWS);
    numberLines(box);
  }
  save();
}

function createEditor(key) {
  const plain = { placeholder: "Not set", spellcheck: "false", autocapitalize: "off", wrap: "off" };
  const box = el("textarea", { id: `edit-${key}`, ...plain });
  const numbers = el("pre.line-numbers", { "aria-hidden": "true" });
  box.addEventListener("scroll", () => (numbers.scrollTop = box.scrollTop));
  box.addEventListener("input", () => {
    draft.texts[key] = box.value;
    numberLines(box);
    save();
  });
  boxes.set(key, box);
  return [el("label", { for: box.id }, key || "Configuration file"), el("div.editor", numbers, box)];
}

function numberLines(box) {
  const numbers = box.previousElementSibling;
  render(numbers, box.value.split("\n").map((_, index) => index + 1).join("\n"));
  numbers.scrollTop = box.scrollTop;
}

function save() {
  const isKept = keep("drafts", { draft: isEdited() ? draft : null, discarded });
  window.onbeforeunload = isEdited() && !isKept ? (event) => event.preventDefault() : null;
  describe();
}

function describe() {
  const unreadable = latest?.documents[0]?.unreadable;
  byId("trial-undo").hidden = !discarded;
  render(
    byId("trial-base"),
    draft.revision && `Starts from revision ${draft.revision}. `,
    whyEmpty && el("span.warn", `${whyEmpty} `),
    unreadable && el("span.warn", `The file cannot be read: ${unreadable} `),
    hasMovedOn() && el("span.warn", "The configuration has changed since. Discard your edits to load it."),
  );
}
