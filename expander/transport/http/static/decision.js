// One decision: whose pods, how many nodes, and why. Its steps are fetched when it is opened.

import { age, utc } from "./clock.js";
import { el } from "./dom.js";
import { badge, facts } from "./parts.js";
import { getRecord } from "./server.js";
import { droppedList, nameList, stepList } from "./steps.js";
import { count, number, shortenIds, someOf } from "./words.js";

const TONES = {
  warn: ["No tier matched", "No configuration", "Waiting", "Failover", "Last resort", "Diverted"],
  bad: ["Invalid configuration", "Internal error"],
  info: ["Placeholder", "Shadow"],
};
const MOST_RECORDS_KEPT = 50;

const records = new Map(); // by key; undefined while one is on its way, and null if the replica has forgotten it

/** Not its id, which only the process that decided knows. */
export const keyOf = ({ replica, time }) => `${replica} ${time}`;

export function decisionRow(folds, decision, redraw) {
  const key = keyOf(decision);
  const { options, optionCount, labels } = decision;
  const summary = [
    el("span.choice", optionCount ? el("code", someOf(idsOf(options), 2, optionCount)) : "No group"),
    labels.map((label) => badge(Object.keys(TONES).find((tone) => TONES[tone].includes(label)) ?? "plain", label)),
    age(decision.time),
    el("span.demand.muted", decision.demand),
  ];
  const body = () => details(folds, key, decision, recordOf(decision, redraw));
  return el("li.decision", { "data-key": key }, folds.disclosure(key, summary, body));
}

const idsOf = (choices) => choices.map((choice) => choice.nodeGroupId);

function recordOf(decision, redraw) {
  if (decision.id === null) return null;
  const key = keyOf(decision);
  if (!records.has(key)) {
    if (records.size >= MOST_RECORDS_KEPT && !document.querySelector("#timeline .steps")) records.clear();
    records.set(key, undefined);
    const onRecord = (record) => {
      const isTheSame = record && Math.abs(Date.parse(record.time) / 1000 - decision.time) < 0.01;
      records.set(key, isTheSame ? record : null);
      redraw();
    };
    getRecord(decision.id).then(onRecord, () => records.delete(key)); // the next refresh tries again
  }
  return records.get(key);
}

function details(folds, key, decision, record) {
  const caller = decision.source === "http" ? "An HTTP caller" : "The autoscaler";
  const chosen = idsOf((record ?? decision).options);
  const duration = record && `, in ${number(Math.round(record.durationSeconds * 1e4) / 10)} ms`;
  return el(
    "div.explanation",
    podList(folds, key, decision),
    el("p", `${caller} offered ${count(decision.offeredCount, "group")}.`),
    decision.rules.map((each) => el("p.rule", shortenIds(each))),
    decision.leftBestTier && el("p.why", shortenIds(decision.leftBestTier)),
    decision.diverted && el("p.why", shortenIds(decision.diverted)),
    record ? stepList(folds, key, record.steps) : record === null && droppedList(folds, key, decision.dropped),
    facts([
      [decision.shadow ? "Would choose" : "Reply", chosen.length ? nameList(folds, `${key} reply`, chosen) : "no group"],
      ["Revision", decision.revision ?? "none"],
      ["Replica", decision.replica],
      ["Decision", `${decision.id === null ? "" : `#${decision.id} at `}${utc(decision.time)}${duration ?? ""}`],
    ]),
    record === null && el("p.muted", "This is a summary. That replica's log has the whole decision."),
  );
}

export function podList(folds, key, { pods, otherPods }) {
  const ownerItem = ({ namespace, owner, count: total, names }) =>
    el(
      "li",
      `${count(total, "pod")} `,
      owner && ["of ", el("code", owner), " "],
      "in ",
      el("code", namespace),
      el("span.muted", `: ${someOf(names, names.length, total)}`),
    );
  return [
    pods.length > 0 && folds.list("ul.pods", `${key} pods`, pods, ownerItem, { first: 5 }),
    otherPods > 0 && el("p.muted", `And ${count(otherPods, "other pod")}.`),
  ];
}
