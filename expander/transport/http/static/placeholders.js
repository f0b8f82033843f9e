// Each open or recent placeholder: what it is for, and how it ended.

import { countdown, utc } from "./clock.js";
import { byId, el, render } from "./dom.js";
import { badge, facts, notice, prose } from "./parts.js";

const TONES = { ordered: "good", delivered: "good", moved: "good", covered: "good", withdrawn: "plain", shadow: "plain" };

export function showPlaceholders(status) {
  const { placeholders, moveBackWaits, moveBackProgress, placeholderSpending, placeholdersPaused } = status;
  byId("placeholders").hidden = !(placeholders.length || moveBackWaits || moveBackProgress || placeholderSpending);
  render(
    byId("placeholder-list"),
    placeholdersPaused && notice("warn", "Placeholders are paused.", prose(placeholderSpending)),
    moveBackProgress && el("p", moveBackProgress),
    moveBackWaits && notice("info", "Moving back waits.", prose(moveBackWaits)),
    placeholders.length > 0 && el("ul.holds", placeholders.map(placeholderRow)),
    placeholderSpending && !placeholdersPaused && el("p.muted", placeholderSpending),
  );
}

function placeholderRow({ name, why, until, ended, result, detail }) {
  return el(
    "li.hold",
    { "data-key": name },
    el(
      "div.heading",
      el("strong", name),
      result ? badge(TONES[result] ?? "warn", result) : badge("info", "at most ", countdown(until), " left"),
    ),
    facts([
      ["Purpose", prose(why)],
      ["Ended", result && [`${utc(ended)}. `, prose(detail)]],
    ]),
  );
}
