// Each hold: which groups are skipped, why, for how long, and what will end it.

import { utc } from "./clock.js";
import { byId, el, render } from "./dom.js";
import { Folds } from "./folds.js";
import { badge, facts, groupName, heldBadge, prose } from "./parts.js";
import { refreshNow, statusQuery } from "./server.js";
import { inWords, shortenIds, someOf, tierLabel } from "./words.js";

const END_OF_MOVING_HOLD = "It ends when that time is up, or with `priority-expander release --move-back`.";

const folds = new Folds(async () => {
  statusQuery.limit = Math.max(folds.longestList, statusQuery.limit);
  await refreshNow();
});

export function showHolds({ holds, holdCount }) {
  byId("holds").hidden = !holdCount;
  render(byId("hold-list"), folds.list("ul.holds", "holds", holds, holdRow, { first: 4, total: holdCount }));
}

function holdRow(hold) {
  const { kind, name, manual, groups } = hold;
  const isOfMoving = kind === "move-back";
  const isOneGroup = groups.count === 1 && groups.ids[0] === name;
  return el(
    "li.hold",
    { "data-key": JSON.stringify([kind, name, manual]) },
    el(
      "div.heading",
      el("strong", isOneGroup ? groupName(name) : subject(hold)),
      manual && badge("info", "By hand"),
      heldBadge("", hold),
    ),
    facts([
      ["Groups", !isOneGroup && !isOfMoving && (groupsOf(groups) || "none just now")],
      [manual ? "Reason" : "Cause", causeOf(hold)],
      ["Since", utc(hold.failingSince ?? hold.since)],
      ["End", isOfMoving ? prose(END_OF_MOVING_HOLD) : hold.ends && prose(hold.ends)],
    ]),
  );
}

function groupsOf({ ids, count }) {
  return count > ids.length ? [`${someOf(ids, ids.length, count)}. `, el("a", { href: "#tiers" }, "Tiers"), " has them all."] : inWords(ids);
}

function subject({ kind, name }) {
  if (kind === "move-back") return "Moving back";
  if (kind === "class") return tierLabel(name) === name ? `class ${name}` : tierLabel(name);
  return [kind === "labels" ? "groups with the labels " : "groups that match ", el("code", name)];
}

function causeOf({ kind, group, cause }) {
  return kind === "class" && group ? `${shortenIds(group)}: ${cause}` : cause;
}
