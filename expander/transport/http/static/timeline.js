// The recent decisions of all replicas, newest first.

import { byId, el, render } from "./dom.js";
import { decisionRow, keyOf } from "./decision.js";
import { Folds } from "./folds.js";
import { empty } from "./parts.js";
import { getSummaries, refreshNow } from "./server.js";
import { noteCall } from "./trial.js";
import { count, number } from "./words.js";

const OLDER_AT_ONCE = 30;
const SEARCH_HINT = " Try a pod, a group, an error code, a time in UTC such as 14:05, or a number such as #7.";

const filter = byId("decision-filter");
const folds = new Folds(draw);
let wanted = 10;
let fetched;
let shown = [];

filter.addEventListener("input", refreshNow);

export async function refreshTimeline() {
  const [length, sought] = [wanted, filter.value.trim()];
  // One more than is shown tells whether a row that was pushed out still follows on.
  const reply = await getSummaries(length + 1, sought);
  if (sought !== fetched?.sought) shown = [];
  fetched = { ...reply, length, sought };
  noteCall(reply.newestCall);
  draw();
  return true;
}

function draw() {
  const { decisions, total, foundCount, length, sought } = fetched;
  const newest = decisions.slice(0, length);
  const current = new Set(newest.map(keyOf));
  // A row that is being read stays, even once newer ones have pushed it out.
  const focused = document.activeElement?.closest("li.decision")?.dataset.key;
  const kept = shown.filter((each) => !current.has(keyOf(each)) && (folds.isOpen(keyOf(each)) || keyOf(each) === focused));
  shown = [...newest, ...kept];
  filter.hidden = !total && !filter.value;
  if (!total && !shown.length) {
    render(byId("timeline"), empty("No decisions yet", "The autoscaler calls only when pods are pending."));
    return;
  }
  const hasOlder = foundCount > length;
  const followsOn = (each) => hasOlder && keyOf(each) === keyOf(decisions[length]);
  const row = (each) => decisionRow(folds, each, draw);
  render(
    byId("timeline"),
    sought ? el("p.hint", `${number(foundCount)} of ${count(total, "decision")} found.`, foundCount ? null : SEARCH_HINT) : null,
    el("ol.decisions", newest.map(row), kept.map((each) => [!followsOn(each) && gap(each, hasOlder), row(each)])),
    hasOlder && showMore("Show older decisions"),
  );
}

function gap(below, canBeFilled) {
  const content = canBeFilled ? showMore("Show the decisions in between") : "The next decision is no longer kept.";
  return el("li.gap.muted", { "data-key": `above ${keyOf(below)}` }, content);
}

function showMore(label) {
  const onclick = async () => {
    const firstNew = fetched.length;
    wanted = firstNew + OLDER_AT_ONCE;
    await refreshNow();
    byId("timeline").querySelectorAll("summary")[firstNew]?.focus({ preventScroll: true });
  };
  return el("button.link.more", { type: "button", onclick }, label);
}
