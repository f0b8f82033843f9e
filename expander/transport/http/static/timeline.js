// Recent decisions, each opening to its steps.

import { age, utc } from "./clock.js";
import { byId, el, render } from "./dom.js";
import { Folds } from "./folds.js";
import { Journal, recordKey } from "./journal.js";
import { badge, empty, facts } from "./parts.js";
import { nameList, stepList } from "./steps.js";
import { count, number, someOf } from "./words.js";

const OUTCOME_BADGES = {
  "no-match": ["warn", "No tier matched"],
  "no-config": ["warn", "No configuration"],
  "invalid-config": ["bad", "Invalid configuration"],
  wait: ["warn", "Waiting"],
  error: ["bad", "Internal error"],
};
const STEP_BADGES = { failover: "Failover", "last-resort": "Last resort" };

const journal = new Journal();
const folds = new Folds(draw);
let shown = [];

export async function refreshTimeline() {
  await journal.refresh();
  draw();
}

function draw() {
  // A row that is being read stays, even once newer ones have pushed it out.
  const current = new Set(journal.records.map(recordKey));
  const focused = document.activeElement?.closest("li.decision")?.dataset.key;
  const isBeingRead = (key) => !current.has(key) && (folds.isOpen(key) || key === focused);
  shown = [...journal.records, ...shown.filter((record) => isBeingRead(recordKey(record)))];
  if (!shown.length) {
    const advice = "The autoscaler calls only when pods are pending, and it may be calling another replica.";
    render(byId("timeline"), empty("No decisions yet", advice));
    return;
  }
  render(
    byId("timeline"),
    el("ol.decisions", shown.map(decisionRow)),
    journal.hasOlder && el("button.link.more", { type: "button", onclick: showOlder }, "Show older decisions"),
  );
}

async function showOlder() {
  const length = journal.records.length;
  journal.wantOlder();
  await refreshTimeline().catch(() => {}); // the next refresh tries again, and reports a failure
  byId("timeline").querySelectorAll("summary")[length]?.focus({ preventScroll: true });
}

const idsOf = (choices) => choices.map((choice) => choice.nodeGroupId);
const secondsOf = (record) => Date.parse(record.time) / 1000;

function decisionRow(record) {
  const key = recordKey(record);
  const notable = Object.keys(STEP_BADGES).filter((name) => record.steps.some(({ step }) => step === name));
  const summary = [
    el("span.choice", record.options.length ? el("code", someOf(idsOf(record.options))) : "No group"),
    record.outcome in OUTCOME_BADGES && badge(...OUTCOME_BADGES[record.outcome]),
    notable.map((name) => badge("warn", STEP_BADGES[name])),
    record.source === "http" && badge("plain", "What-if"),
    record.shadow && badge("info", "Shadow"),
    age(secondsOf(record)),
  ];
  return el("li.decision", { "data-key": key }, folds.disclosure(key, summary, () => details(key, record)));
}

function details(key, record) {
  const caller = record.source === "http" ? "An HTTP caller" : "The autoscaler";
  const chosen = idsOf(record.options);
  const milliseconds = number(Math.round(record.durationSeconds * 1e4) / 10);
  return el(
    "div.explanation",
    el("p", `${caller} offered ${count(record.offered.length, "group")}.`),
    stepList(folds, key, record.steps),
    facts([
      [record.shadow ? "Would choose" : "Reply", chosen.length ? nameList(folds, `${key} reply`, chosen) : "no group"],
      ["Revision", record.revision ?? "none"],
      ["Decision", `#${record.id} at ${utc(secondsOf(record))}, in ${milliseconds} ms`],
    ]),
  );
}
