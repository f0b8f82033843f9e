// The default tiers and each workload's, best first, with the live groups in them.

import { byId, el, render } from "./dom.js";
import { Folds } from "./folds.js";
import { groupRow } from "./groups.js";
import { badge, empty, heldBadge } from "./parts.js";
import { refreshNow, statusQuery } from "./server.js";
import { count, inWords, number } from "./words.js";

const MOST_TIERS = 12;

const filter = byId("group-filter");
const folds = new Folds(redraw);
let status;
let sought = "";
let openWorkloads = [];

filter.addEventListener("input", () => {
  statusQuery.find = filter.value.trim();
  refreshNow();
});

export function showTiers(latest) {
  status = latest;
  redraw();
}

/** The server sends only what is unfolded, so unfolding may need another answer. */
async function redraw() {
  draw();
  const limit = Math.max(folds.longestList, statusQuery.limit);
  if (limit === statusQuery.limit && `${openWorkloads}` === `${statusQuery.workloads}`) return;
  Object.assign(statusQuery, { limit, workloads: openWorkloads });
  await refreshNow();
}

function draw() {
  const [main, ...workloads] = status.ladders;
  sought = status.asked.find;
  openWorkloads = [];
  filter.hidden = !(main && status.groupCount) && !filter.value;
  if (!main) {
    render(byId("ladders"), empty("No tiers", "They appear once a valid configuration is in force."));
    return;
  }
  const found = `${number(status.foundCount)} of ${count(status.groupCount, "group")} found.`;
  render(
    byId("ladders"),
    el("div.hints", hints(), sought ? el("p", found) : null),
    el("div.ladder", workloads.length > 0 && el("h3", "Default ", el("span.muted", "for pods of no workload")), tierList(main)),
    folds.list("ul.workloads", "workloads", workloads, workloadRow),
    status.neverCount > 0 && el("div.never", el("h3", "Never used"), groupList("never", status.never, status.neverCount)),
  );
}

function hints() {
  const unsure = Math.max(...status.ladders.map((ladder) => ladder.groupsLackingLabels));
  return [
    !status.groupCount && "No node groups are known yet. They appear with the autoscaler's status or its first call.",
    status.autoscalerStatus !== "current" && "Sizes are unknown, as the autoscaler's status is missing or stale.",
    unsure > 0 && `${count(unsure, "group")} may belong higher: labels arrive only with the autoscaler's calls.`,
  ].map((hint) => hint && el("p", hint));
}

function workloadRow(ladder) {
  const summary = [
    el("h3", `Workload ${ladder.workload}`),
    status.groupCount > 0 && el("span.muted", destination(ladder)),
    ladder.waits && badge("plain", "Waits for its tiers"),
  ];
  const body = () => {
    openWorkloads.push(ladder.workload);
    return status.asked.workloads.includes(ladder.workload) ? tierList(ladder) : el("p.muted", "Loading…");
  };
  const key = JSON.stringify(["workload", ladder.workload]);
  const startsOpen = !sought && !status.ladders[0].tierCount;
  return el("li.ladder", { "data-key": key }, folds.disclosure(key, summary, body, { startsOpen }));
}

function destination({ next }) {
  if (!next) return "None of its groups can grow";
  if (next.lastResort) return `Last resort: ${inWords(next.ids, next.count)}`;
  return next.tier ? `First choice: ${tierName(next.tier)}` : "Uses the groups in no tier";
}

const tierName = (name) => name.replace(/^tier /, "");
const targetOf = (tier) => tier.classes.reduce((sum, each) => sum + each.target, 0);
const knowsSizes = (tier) => tier.classes.every((each) => each.target !== null);
const limitsOf = ({ upTo, upToResources }) =>
  [upTo !== null && number(upTo), ...Object.entries(upToResources).map(([name, most]) => `${most} ${name}`)]
    .filter(Boolean)
    .join(", ");

function choiceBadge({ lastResort }) {
  return lastResort ? badge("warn", "Last resort") : badge("good", "First choice");
}

function tierList(ladder) {
  const key = (name) => JSON.stringify([ladder.workload, name]);
  const choice = ladder.tiers.find((tier) => tier.name === ladder.next?.tier && tier.groupCount);
  const drawTier = (tier) => tierRow(key(tier.position), tier, tier === choice && ladder.next);
  const options = { first: MOST_TIERS, total: ladder.tierCount, pinned: (tier) => tier === choice };
  return [
    !ladder.tierCount && !sought && el("p.muted", "There are no tiers, so all groups rank alike."),
    folds.list("ol.tiers", key("tiers"), ladder.tiers, drawTier, options),
    ladder.otherGroupCount > 0 && otherGroups(key("others"), ladder),
  ];
}

function tierRow(key, tier, next) {
  const isHeld = tier.classes.every((each) => each.hold);
  const size = [knowsSizes(tier) && count(targetOf(tier), "node"), limitsOf(tier) && `upTo ${limitsOf(tier)}`];
  return el(
    `li.tier.${next && !next.lastResort ? "good" : isHeld ? "warn" : "plain"}`,
    { "data-key": key },
    el("span.marker", tier.position),
    el(
      "div.heading",
      el("strong", tierName(tier.name)),
      next && choiceBadge(next),
      tier.full && badge("plain", "Full"),
      tier.classes.filter((each) => each.hold).map((each) => holdBadge(each, tier)),
      el("span.muted.total", size.filter(Boolean).join(", ")),
    ),
    tier.classes.some((each) => each.weight !== null) && split(tier),
    tier.groupCount ? groupList(key, tier.groups, tier.groupCount, tier.classes) : el("p.muted", "No known group is in this tier."),
  );
}

function holdBadge({ name, hold }, tier) {
  return heldBadge(tier.classes.length > 1 ? `${name} held` : "Held", hold);
}

function split({ classes }) {
  const whole = classes.reduce((sum, each) => sum + each.weight, 0) || 1;
  const share = ({ name, weight, target }) =>
    `${name} ${Math.round((100 * weight) / whole)}%${target === null ? "" : ` (${count(target, "node")})`}`;
  return el("p.muted", `Split: ${classes.map(share).join(", ")}`);
}

function otherGroups(key, ladder) {
  if (ladder.waits) return el("p.muted", `Not used for it: ${count(ladder.otherGroupCount, "other group")}.`);
  const isChoice = ladder.next?.tier === null && ladder.tierCount > 0;
  return el(
    "div.tier.plain.others",
    el("span.marker", { "aria-hidden": "true" }, "–"),
    el(
      "div.heading",
      el("strong", "In no tier"),
      isChoice ? choiceBadge(ladder.next) : ladder.tierCount > 0 && el("span.muted", "used last"),
    ),
    groupList(key, ladder.otherGroups, ladder.otherGroupCount),
  );
}

function groupList(key, groups, total, classes = []) {
  const rowKey = (group) => key + group.id;
  const row = (group) => groupRow(folds, rowKey(group), group, classes);
  return folds.list("ul.groups", key, groups, row, { total, pinned: (group) => folds.isOpen(rowKey(group)) });
}
