// The last 30 days: a bar for each day, stacked by tier, with the sentences of `priority-expander report`.

import { byId, el, render, svg } from "./dom.js";
import { prose } from "./parts.js";
import { getReport } from "./server.js";
import { figure, tierLabel } from "./words.js";

const REFRESH_SECONDS = 60;
const BAR = 10;
const COLOURS = 5;

let fetchedAt = -Infinity;

/** It changes slowly, so it is asked for less often than the status. Returns whether it was. */
export async function refreshReport({ now, lastDay }) {
  if (now - fetchedAt < REFRESH_SECONDS) return false;
  fetchedAt = Infinity; // one request at a time
  const { since, until, sentences, tiers, total, days } = await getReport().finally(() => (fetchedAt = -Infinity));
  if (total?.nodeHours) fetchedAt = now;
  render(
    byId("report-body"),
    el("p.hint", prose(`From ${since} to ${until}.`)),
    sentences.map((each) => el("p", prose(each))),
    total?.nodeHours > 0 && chart(days, tiers, total, lastDay.tiers),
  );
  return true;
}

/** A tier has the colour that it has in the last day's chart. */
function chart(days, tiers, total, coloured) {
  const inMoney = total.cost !== null && !total.unpricedNodeHours;
  const amount = (usage) => (inMoney ? usage?.cost : usage?.nodeHours) ?? 0;
  const words = (value) => `${figure(value)}${inMoney ? "" : " node-hours"}`;
  const order = [...new Set([...coloured, ...Object.keys(tiers).filter(Boolean)])].slice(0, COLOURS);
  const series = Object.keys(tiers).map((name) => ({ name, tone: order.includes(name) ? `series-${order.indexOf(name)}` : "series-other" }));
  const label = (name) => (name ? tierLabel(name) : "other groups");
  const most = Math.max(...days.map((day) => amount(day.total))) || 1;

  function bar(day, position) {
    const place = { x: position * BAR + 1, width: BAR - 2 };
    if (!day.tiers) return svg("rect.unknown", { ...place, y: 0, height: 100 }, svg("title", `${day.day}: unknown`));
    let top = 100;
    const unknown = day.unknownHours >= 0.1 ? `, ${day.unknownHours} hours unknown` : "";
    return series.map(({ name, tone }) => {
      const height = (100 * amount(day.tiers[name])) / most;
      top -= height;
      return svg(`rect.${tone}`, { ...place, y: top, height }, svg("title", `${day.day}: ${label(name)} ${words(amount(day.tiers[name]))}${unknown}`));
    });
  }

  const totals = series.map(({ name }) => `${label(name)} ${words(amount(tiers[name]))}`);
  const frame = { viewBox: `0 0 ${days.length * BAR} 100`, preserveAspectRatio: "none", role: "img", "aria-label": `By day: ${totals.join("; ")}` };
  return [
    el(
      "ul.legend",
      series.map(({ name, tone }) => el(`li.${tone}`, `${label(name)}: `, el("span.muted", words(amount(tiers[name]))))),
      days.some((day) => !day.tiers) && el("li.unknown", "unknown"),
    ),
    days.length > 1 && [
      el("p.axis", `${inMoney ? "Cost: " : ""}${words(most)} in a day`),
      svg("svg.areas", frame, days.map(bar)),
      el("p.axis.ends", el("span", days[0].day), el("span", days.at(-1).day)),
    ],
  ];
}
