// The top of the page: what needs attention, worst first.

import { byId, el, render } from "./dom.js";
import { groupsOf } from "./ladders.js";
import { badge, notice } from "./parts.js";
import { count, shortenIds, someOf } from "./words.js";

const ALL_PASS = "Every option passes through, so the autoscaler still grows the cluster.";

export function showNotices(status) {
  document.title = `${status.replica} · priority-expander`;
  render(byId("replica"), "Replica ", el("code", status.replica), status.shadow && badge("info", "Shadow mode"));
  const alarms = [configuration(status), failover(status), status.needsStatus && missingStatus(status)];
  render(byId("notices"), alarms.some(Boolean) ? alarms : allClear(status), shadow(status));
}

function configuration({ latest, active }) {
  if (!latest) return notice("warn", "There is no configuration.", ALL_PASS);
  if (latest.valid) return null;
  let consequence = `No configuration is in force. ${ALL_PASS}`;
  if (active) {
    consequence = active.valid
      ? `Revision ${active.revision} stays in force.`
      : "Only its priorities are in force; its policy is ignored.";
  }
  return notice("bad", `Revision ${latest.revision} is invalid.`, consequence, " ", problemsLink("See why"));
}

function failover({ ladders }) {
  const classes = ladders.flatMap((ladder) => ladder.tiers).flatMap((tier) => tier.classes).filter((each) => each.hold);
  const groups = ladders.flatMap(groupsOf).filter((group) => group.hold);
  const holds = [...classes, ...groups].map((each) => each.hold);
  if (!holds.length) return null;
  const names = [...new Set(classes.length ? classes.map((each) => each.name) : groups.map((group) => group.id))];
  const newest = holds.reduce((one, other) => (other.since > one.since ? other : one));
  return notice(
    "warn",
    `Failover: ${someOf(names, 3)} ${names.length === 1 ? "is" : "are"} held out.`,
    `${shortenIds(newest.group)} failed: ${newest.cause}`,
  );
}

function missingStatus({ autoscalerStatus }) {
  if (autoscalerStatus === "current") return null;
  return notice(
    "warn",
    "The autoscaler's status is missing or stale.",
    "Until it is back, no failure is noticed, holds run out, upTo does not apply and split draws by weight.",
  );
}

function allClear({ active }) {
  const warnings = active.problems.length;
  return notice(
    "good",
    `Revision ${active.revision} is in force.`,
    "Nothing is held out. ",
    warnings > 0 && problemsLink(`See ${count(warnings, "warning")}`),
  );
}

function shadow(status) {
  return (
    status.shadow &&
    notice("info", "Shadow mode.", "This page shows what would be chosen. The autoscaler gets every option back.")
  );
}

const problemsLink = (text) => el("a", { href: "#configuration" }, text);
