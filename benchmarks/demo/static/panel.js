// Draws the demo's panel, and keeps the page below in step with the simulated clock.

import { stopAt, utc } from "../static/clock.js";
import { byId, el, render, svg } from "../static/dom.js";
import { refreshNow } from "../static/server.js";

const PAUSE_MS = 1000;
const RUNS = [
  { key: "builtIn", name: "Built-in", tone: "built-in" },
  { key: "ours", name: "Ours", tone: "ours" },
];
const ROWS = {
  "Bill so far": (run) => run.bill.toFixed(2),
  "Cost of an hour": (run) => run.hourly.toFixed(2),
  "On-demand nodes": (run) => run.on_demand_nodes,
  "Spot nodes": (run) => run.spot_nodes,
  "Pending pods": (run) => run.pending_pods,
  "Pod restarts": (run) => run.restarts,
};
const ENDING = "The simulation is over, and its clock has stopped. Open a decision below, or try a change.";

const button = byId("demo-pause");
const clockTime = (seconds) => utc(seconds).slice(11, 16);
let shown;

async function follow() {
  if (!document.hidden) await refresh("progress");
  setTimeout(follow, PAUSE_MS);
}

async function refresh(route, method = "GET") {
  const progress = await fetch(`demo/${route}`, { method, cache: "no-store" })
    .then((reply) => reply.json())
    .catch(() => null);
  if (!progress) {
    render(byId("demo-state"), "The demo has stopped");
    button.hidden = true;
  } else if (shown && shown.run !== progress.run) {
    location.reload(); // The page does not expect time to go backwards.
  } else if (progress.now) {
    draw((shown = progress));
    await refreshNow();
    stopAt(progress.now); // Between its refreshes, the page would count real seconds.
  }
}

function draw(progress) {
  const { now, ends, chapters, isPaused } = progress;
  const current = chapters.findLast((each) => each.at);
  const isOver = now >= ends;
  render(byId("demo-clock"), clockTime(now));
  render(byId("demo-state"), isOver ? "The end" : isPaused ? "Paused" : current.title);
  render(button, isPaused ? "Play" : "Pause");
  button.hidden = isOver;
  render(byId("demo-chapters"), chapters.map((each) => chapter(each, each === current && !isOver)));
  render(byId("demo-now"), isOver ? ENDING : current.text);
  render(byId("demo-bills"), bills(progress));
  render(byId("demo-chart"), chart(progress));
}

function chapter({ title, at }, isCurrent) {
  const tone = isCurrent ? "info" : at ? "good" : "plain";
  return el(`li.badge.${tone}`, { "aria-current": isCurrent && "step" }, at ? `${clockTime(at)} ${title}` : title);
}

function bills(progress) {
  const row = ([name, cell]) => el("tr", el("th", { scope: "row" }, name), RUNS.map(({ key }) => el("td", cell(progress[key]))));
  return [
    el("thead", el("tr", el("td"), RUNS.map(({ name }) => el("th", { scope: "col" }, name)))),
    el("tbody", Object.entries(ROWS).map(row)),
  ];
}

function chart({ now, begins, ends, outage: [since, until], hourly }) {
  const most = Math.max(1, ...hourly.flatMap((each) => RUNS.map(({ key }) => each[key])));
  const line = ({ key, tone }) => svg(`polyline.${tone}`, { points: hourly.map((each) => `${each.time - begins},${100 * (1 - each[key] / most)}`).join(" ") });
  const frame = { viewBox: `0 0 ${ends - begins} 100`, preserveAspectRatio: "none", role: "img", "aria-label": "The cost of an hour in both runs, over time" };
  return [
    el("ul.legend", RUNS.map(({ name, tone }) => el(`li.${tone}`, name)), el("li.outage", "No spot")),
    el("p.axis", `Cost of an hour: ${most.toFixed(2)}`),
    svg("svg.areas", frame, svg("rect.outage", { x: since - begins, width: Math.max(0, Math.min(now, until) - since), height: 100 }), RUNS.map(line)),
    el("p.axis.ends", el("span", clockTime(begins)), el("span", clockTime(ends))),
  ];
}

button.addEventListener("click", () => refresh(shown.isPaused ? "play" : "pause", "POST"));
follow();
