// The revision in force and, if it is invalid, the latest one, with problems beside their lines.

import { byId, el, render } from "./dom.js";
import { Folds } from "./folds.js";
import { badge, empty, problemNote } from "./parts.js";
import { count, linesOf, place } from "./words.js";

// A long text shows only its start and the lines around its problems.
const LONG_TEXT_LINES = 80;
const START_LINES = 30;
const CONTEXT_LINES = 3;
const UNFOLDED_AT_ONCE = 500;

const unfolded = new Map();
const folds = new Folds(draw);
let current;

export function showConfiguration({ latest, active, missing }) {
  if (JSON.stringify({ latest, active, missing }) === JSON.stringify(current)) return;
  current = { latest, active, missing };
  draw();
}

function draw() {
  render(byId("revisions"), revisions(current));
}

function revisions({ latest, active, missing }) {
  if (!latest) {
    const advice = `${missing} You can draft one under “Try a change”.`;
    return empty("No configuration", advice);
  }
  const inForce = badge("good", "In force");
  if (latest.valid) return revision("active", latest, inForce);
  if (active && !active.valid) {
    const note = "There is no valid revision to keep, so its priorities are in force without its policy.";
    return revision("rejected", latest, badge("bad", "Priorities only"), note);
  }
  const note = active ? `This is the latest. Revision ${active.revision}, below, stays in force.` : "Nothing is in force.";
  return [revision("rejected", latest, badge("bad", "Rejected"), note), active && revision("active", active, inForce)];
}

function revision(role, { revision: name, documents, ...found }, label, note) {
  const problems = [...found.problems, ...found.notes];
  const texts = documents.map(({ key, text }) => ({ key, lines: linesOf(text) }));
  const isIn = (text, { key, line }) => key === text.key && line >= 1 && line <= text.lines.length;
  const unplaced = problems.filter((problem) => !texts.some((text) => isIn(text, problem)));
  const tally = ["error", "warning", "note"]
    .map((severity) => [problems.filter((problem) => problem.severity === severity).length, severity])
    .filter(([found]) => found)
    .map(([found, severity]) => count(found, severity));
  return el(
    `article.revision.${role}`,
    { "data-key": role },
    el("div.heading", el("h3", `Revision ${name}`), label, el("span.muted", tally.join(", ") || (found.unchecked ? "Not fully checked" : "No problems"))),
    [note, found.unchecked].map((each) => each && el("p.muted", each)),
    folds.list("ul.unplaced", role, unplaced, (problem) => el("li", problemNote(problem, place(problem) && ` in ${place(problem)}`))),
    texts.map((text) => listing(`${name} ${text.key}`, text, problems.filter((problem) => isIn(text, problem)))),
  );
}

function listing(id, { key, lines }, problems) {
  const starts = unfolded.get(id) ?? [];
  const isShown = (line) =>
    lines.length <= LONG_TEXT_LINES ||
    line <= START_LINES ||
    problems.some((problem) => Math.abs(problem.line - line) <= CONTEXT_LINES) ||
    starts.some((start) => line >= start && line < start + UNFOLDED_AT_ONCE);
  const rows = [];
  for (let line = 1; line <= lines.length; line++) {
    if (isShown(line)) {
      rows.push(sourceLine(line, lines[line - 1], problems.filter((problem) => problem.line === line)));
      continue;
    }
    const first = line;
    while (line < lines.length && !isShown(line + 1)) line++;
    rows.push(foldedLines(id, first, line));
  }
  return el("figure.listing", { tabindex: -1 }, key ? el("figcaption", key) : null, rows);
}

function sourceLine(line, text, problems) {
  const has = (severity) => problems.some((problem) => problem.severity === severity);
  const tone = has("error") ? ".bad" : has("warning") ? ".warn" : "";
  return el(
    `div.line${tone}`,
    { "data-key": line, "data-line": line },
    el("code", text),
    problems.map((problem) => problemNote(problem)),
  );
}

function foldedLines(id, first, last) {
  const onclick = ({ currentTarget }) => {
    currentTarget.parentElement.focus({ preventScroll: true });
    unfolded.set(id, [...(unfolded.get(id) ?? []), first]);
    draw();
  };
  return el("button.link.more", { type: "button", onclick }, `Show more (lines ${first} to ${last} are folded)`);
}
