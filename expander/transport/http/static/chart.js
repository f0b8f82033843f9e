// Nodes by tier over the last day, stacked with the best tier at the bottom, and the holds marked below.

import { utc } from "./clock.js";
import { byId, el, render, svg } from "./dom.js";
import { empty, prose } from "./parts.js";
import { count, tierLabel } from "./words.js";

const DAY = 86400;
const SHORTEST_SPAN = 600;
const TICK_STEPS = [120, 300, 600, 1800, 3600, 7200, 14400, 21600];
const MOST_TICKS = 6;
const WIDTH = 1000;

export function showChart({ now, lastDay: { tiers, samples }, fallback, autoscalerStatus, sizesAsOf }) {
  render(byId("fallback"), fallback.sentences.length > 0 && el("p.hint", prose(fallback.sentences.join(" "))));
  if (!samples.length) {
    render(byId("chart"), empty("No sizes yet", "They come from the autoscaler's status."));
    return;
  }
  const start = Math.max(now - DAY, Math.min(samples[0].time, now - SHORTEST_SPAN));
  const x = (time) => (WIDTH * (Math.min(Math.max(time, start), now) - start)) / (now - start);
  const isCurrent = autoscalerStatus === "current";
  const knownUntil = isCurrent ? now : (sizesAsOf ?? samples.at(-1).time);
  const spans = samples.map((sample, index) => ({ ...sample, end: samples[index + 1]?.time ?? now }));
  const known = spans.map((span) => ({ ...span, time: Math.min(span.time, knownUntil), end: Math.min(span.end, knownUntil) }));
  const series = [...tiers.map(tierLabel), "other groups"]
    .map((name, index) => ({ name, index, tone: index < tiers.length ? `series-${index}` : "series-other" }))
    .filter(({ index }) => spans.some(({ nodes, held }) => nodes[index] || held.includes(index)));
  const most = Math.max(1, ...spans.map(({ nodes }) => sum(nodes)));
  render(
    byId("chart"),
    !isCurrent && el("p.hint", `Sizes are unknown since ${utc(knownUntil)}, as the autoscaler's status is missing or stale.`),
    el("ul.legend", series.map((each) => legendItem(each, isCurrent && spans.at(-1)))),
    el("p.axis", count(most, "node")),
    plot("svg.areas", most, { role: "img", "aria-label": describe(series, spans) }, [
      series.map((each) => area(each, known, x, most)),
      !isCurrent && svg("rect.unknown", { x: x(knownUntil), width: WIDTH - x(knownUntil), height: most }, svg("title", "unknown")),
    ]),
    timeAxis(start, now, x),
    series.map((each) => holdStrip(each, heldPeriods(each, spans), x)),
  );
}

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const clockTime = (seconds) => utc(seconds).slice(11, 16);

function plot(selector, height, attributes, shapes) {
  return svg(selector, { viewBox: `0 0 ${WIDTH} ${height}`, preserveAspectRatio: "none", ...attributes }, shapes);
}

function legendItem({ name, index, tone }, current) {
  return el(`li.${tone}`, `${name}: `, el("span.muted", current ? `${count(current.nodes[index], "node")} now` : "unknown"));
}

function describe(series, spans) {
  const range = ({ name, index }) => {
    const sizes = spans.map(({ nodes }) => nodes[index]);
    return `${name} had between ${Math.min(...sizes)} and ${Math.max(...sizes)}`;
  };
  return `Nodes by tier: ${series.map(range).join("; ") || "none"}`;
}

function area({ name, index, tone }, spans, x, most) {
  const edge = (layers) =>
    spans.flatMap(({ time, end, nodes }) => [time, end].map((at) => `${x(at).toFixed(1)},${most - sum(nodes.slice(0, layers))}`));
  return svg(`polygon.${tone}`, { points: [...edge(index + 1), ...edge(index).reverse()].join(" ") }, svg("title", name));
}

function timeAxis(start, now, x) {
  const step = TICK_STEPS.find((each) => (now - start) / each <= MOST_TICKS) ?? TICK_STEPS.at(-1);
  const labels = [];
  for (let time = Math.ceil(start / step) * step; time < now; time += step) {
    const share = x(time) / WIDTH;
    if (share > 0.06 && share < 0.84) labels.push(svg("text", { x: `${100 * share}%`, y: 14, "text-anchor": "middle" }, clockTime(time)));
  }
  return svg("svg.times", { "aria-hidden": "true" }, labels, svg("text", { x: "100%", y: 14, "text-anchor": "end" }, "now"));
}

function heldPeriods({ index }, spans) {
  const periods = [];
  for (const { time, end } of spans.filter(({ held }) => held.includes(index))) {
    if (periods.at(-1)?.end === time) periods.at(-1).end = end;
    else periods.push({ time, end });
  }
  return periods;
}

function holdStrip({ name }, periods, x) {
  if (!periods.length) return null;
  const words = ({ time, end }) => `from ${clockTime(time)} to ${clockTime(end)} UTC`;
  // A short hold is drawn a little wider than it was, or it could not be seen.
  const mark = (period) => {
    const width = Math.max(x(period.end) - x(period.time), 4);
    return svg("rect", { x: Math.min(x(period.time), WIDTH - width), width, height: 1 }, svg("title", words(period)));
  };
  const label = `Holds in ${name}: ${periods.slice(-10).map(words).join(", ")}`;
  return el("div.held", el("p.axis", `Holds in ${name}`), plot("svg.strip", 1, { role: "img", "aria-label": label }, periods.map(mark)));
}
