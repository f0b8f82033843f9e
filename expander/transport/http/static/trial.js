// "Try a change": replays the recent decisions under the edited configuration, and shows what differs.

import { utc } from "./clock.js";
import { podList } from "./decision.js";
import { byId, el, render } from "./dom.js";
import { boxOf, configuration, discardEdits, follow, selectLine, undoDiscard } from "./editors.js";
import { Folds } from "./folds.js";
import { notice, problemNote } from "./parts.js";
import { postReplay } from "./server.js";
import { stepList } from "./steps.js";
import { count, number, place, shortenIds, someOf } from "./words.js";

const form = byId("trial-form");
const folds = new Folds(draw);
let trial = null; // {tried, groupCount, result, error}; running while it has neither of the last two
let inForce;
let groupCount;
let newestCall = 0;

export function enableTrial() {
  form.addEventListener("submit", run);
  form.addEventListener("input", draw);
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run(event);
  });
  byId("trial-reset").addEventListener("click", discardEdits);
  byId("trial-undo").addEventListener("click", undoDiscard);
  for (const id of ["trial-reset", "trial-undo"]) byId(id).addEventListener("click", clear);
}

/** A result holds only for the text that was tried, and against the revision that was in force. */
export function showTrial(status) {
  const wasReplaced = follow(status.latest, status.missing);
  if (wasReplaced || status.active?.revision !== inForce) trial = null;
  inForce = status.active?.revision;
  groupCount = status.groupCount;
  draw();
}

export function noteCall(time) {
  newestCall = time;
  draw();
}

function clear() {
  trial = null;
  draw();
}

async function run(event) {
  event.preventDefault();
  if (trial && !trial.result && !trial.error) return;
  const started = (trial = { tried: configuration(), groupCount });
  draw();
  try {
    started.result = await postReplay(started.tried);
  } catch (error) {
    started.error = error;
  }
  draw();
  byId("trial-result").scrollIntoView({ block: "nearest" });
}

function draw() {
  const result = trial?.result;
  const change = result && changeSince(trial);
  render(byId("trial-verdict"), change ? notice("plain", "This result is old.", `${change} Try again.`) : null, trial && verdict(trial, change));
  render(
    byId("trial-details"),
    result && folds.list("ul", "problems", [...result.problems, ...result.notes], (each) => el("li", problemWithLink(each))),
    result && folds.list("ol.decisions", "changes", result.changes, changeRow),
    result?.changed > result?.changes.length && el("p.muted", `Only the newest ${result.changes.length} are listed.`),
  );
}

function changeSince(past) {
  if (JSON.stringify(past.tried) !== JSON.stringify(configuration())) return "You have edited it since.";
  if (!past.result.valid) return null;
  if (newestCall > past.result.newestCall) return "A call has arrived since.";
  return groupCount !== past.groupCount && "The node groups have changed since.";
}

function verdict({ result, error }, isOld) {
  if (error) return notice("bad", "It could not be tried:", `${error.message}.`);
  if (!result) return notice("plain", "Trying…");
  const [tone, title, ...more] = findings(result);
  const explanation = more.filter(Boolean).join(" ");
  return isOld ? el("p.muted", `It was: ${title} ${explanation}`) : notice(tone, title, explanation);
}

/** A tone, a title and some sentences. */
function findings({ valid, total, changed, skipped, problems, unchecked }) {
  if (!valid) return ["bad", "This configuration is invalid.", "It would be rejected."];
  const left = skipped.length > 0 && `${count(skipped.length, "decision")} could not be replayed: ${skipped[0].reason}.`;
  const title = `${unchecked ? "Not fully checked" : "Valid"}${problems.length ? `, with ${count(problems.length, "warning")}` : ""}.`;
  const tone = problems.length || unchecked ? "warn" : changed || !total ? "info" : "good";
  if (!total) return [tone, title, unchecked, left || "This replica has made no decision to try it on."];
  return [tone, `${title} ${changed ? number(changed) : "None"} of ${count(total, "recent decision")} would change.`, unchecked, left];
}

function problemWithLink(problem) {
  const where = place(problem);
  if (!problem.line || !boxOf(problem.key)) return problemNote(problem, where && ` in ${where}`);
  const onclick = () => selectLine(problem.key, problem.line);
  return problemNote(problem, " in ", el("button.link", { type: "button", onclick }, where));
}

function podsOf({ pods, otherPods }) {
  const total = pods.reduce((sum, each) => sum + each.count, otherPods);
  const names = pods.flatMap(({ namespace, names }) => names.map((name) => `${namespace}/${name}`));
  return names.length ? someOf(names, 2, total) : count(total, "pod");
}

function changeRow(change) {
  const { id, time, before, after, why, steps } = change;
  const key = `${id} ${time}`;
  const named = (ids) => (ids.length ? el("code", someOf(ids)) : "no group");
  const summary = [
    el("span.choice", named(before), el("span.muted", " becomes "), named(after)),
    el("time", { datetime: time }, utc(Date.parse(time) / 1000)),
    el("span.demand.muted", `#${id}, for ${podsOf(change)}`),
  ];
  const body = () =>
    el(
      "div.explanation",
      podList(folds, key, change),
      folds.list("ul.reasons", `${key} why`, why, (reason) => el("li", shortenIds(reason)), { first: 4 }),
      stepList(folds, key, steps),
    );
  return el("li.decision", { "data-key": key }, folds.disclosure(key, summary, body));
}
