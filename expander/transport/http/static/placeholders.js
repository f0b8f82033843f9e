// The open hedges and probes. Those that have ended, and the many of moving back, are folded away.

import { countdown, utc } from "./clock.js";
import { byId, el, render } from "./dom.js";
import { Folds } from "./folds.js";
import { badge, facts, notice, prose } from "./parts.js";

const TONES = { ordered: "good", delivered: "good", moved: "good", covered: "good", finished: "good", withdrawn: "plain", shadow: "plain" };

const folds = new Folds(() => showPlaceholders(shown));
let shown;

export function showPlaceholders(status) {
  const { placeholders, placeholderSpending, placeholdersPaused } = (shown = status);
  const isShown = ({ purpose, result }) => !result && purpose !== "move-back";
  const [open, rest] = [placeholders.filter(isShown), placeholders.filter((each) => !isShown(each))];
  const ended = rest.filter((each) => each.result).length;
  const summary = [rest.length > ended && `${rest.length - ended} open for moving back`, ended && `${ended} ended lately`];
  byId("placeholders").hidden = !(placeholders.length || placeholderSpending);
  render(
    byId("placeholder-list"),
    placeholdersPaused && notice("warn", "Placeholders are paused.", prose(placeholderSpending)),
    open.length > 0 && folds.list("ul.holds", "open", open, placeholderRow, { first: 2 }),
    rest.length > 0 && folds.disclosure("rest", summary.filter(Boolean).join(", "), () => el("ul.holds", rest.map(placeholderRow))),
    placeholderSpending && !placeholdersPaused && el("p.muted", placeholderSpending),
  );
}

function placeholderRow({ name, purpose, why, until, ended, result, detail }) {
  // How long a trial has left is told by its hold. The probe's own deadline is later.
  const state = purpose === "probe" ? ["trial"] : ["at most ", countdown(until), " left"];
  return el(
    "li.hold",
    { "data-key": name },
    el(
      "div.heading",
      el("strong", name),
      result ? badge(TONES[result] ?? "warn", result) : badge("info", ...state),
    ),
    facts([
      ["Purpose", prose(why)],
      ["Ended", result && [`${utc(ended)}. `, prose(detail)]],
    ]),
  );
}
