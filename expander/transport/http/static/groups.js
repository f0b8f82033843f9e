// One node group in a tier. `classes` are those of that tier.

import { utc } from "./clock.js";
import { el } from "./dom.js";
import { badge, facts, groupName, heldBadge, prose } from "./parts.js";
import { count, duration, number, place, shortenIds } from "./words.js";

const classHold = (group, classes) => classes.find((each) => each.name === group.tier)?.hold;
const isAtMaximum = (group) => group.target !== null && group.target >= group.maxSize;

export function groupRow(folds, key, group, classes) {
  const troubles = [group.hold?.cause, (!group.hold || group.hold.manual) && group.failure];
  const cause = troubles.filter(Boolean).map((each) => el("span.cause", each));
  const summary = [groupName(group.id), state(group, classes), size(group), cause];
  return el("li.group", { "data-key": key }, folds.disclosure(key, summary, () => details(group, classes)));
}

function state(group, classes) {
  const failing = group.failure && badge("warn", "Failing");
  if (group.hold) return group.hold.manual ? [heldBadge("Held by hand", group.hold), failing] : heldBadge("Held", group.hold);
  if (failing) return failing;
  if (group.scaleUp === "InProgress") return badge("info", "Growing");
  if (classHold(group, classes)) return badge("plain", "Held with its class");
  return isAtMaximum(group) && badge("plain", "At its maximum");
}

function size({ target, maxSize, bootSeconds }) {
  if (target === null) return null;
  return el(
    "span.size",
    bootSeconds !== null && el("span.boot", `boots in ${duration(bootSeconds)}`),
    el("progress", { value: target, max: maxSize || 1, "aria-hidden": "true" }),
    el("span", { title: "Target size / maximum size" }, `${number(target)} / ${number(maxSize)}`),
  );
}

function details(group, classes) {
  const period = (hold) => `from ${utc(hold.since)} until ${hold.atLeast ? "at least " : ""}${utc(hold.until)}`;
  const shared = classHold(group, classes);
  return facts([
    ["Id", el("code", group.id)],
    ["Class", group.tier],
    ["Rule", group.line ? `${group.rule} (${place(group)})` : group.rule],
    ["Size", group.target !== null && `targets ${count(group.target, "node")} of at most ${number(group.maxSize)}`],
    ["Scale-up", group.scaleUp],
    ["Boot time", group.bootSeconds === null ? "not measured yet" : duration(group.bootSeconds)],
    ["Held", group.hold && [`${period(group.hold)}. `, prose(group.hold.ends)]],
    ["Class held", shared && `${period(shared)}, because of ${shortenIds(shared.group)}: ${shared.cause}`],
  ]);
}
