// Keeps the page fresh, and says so when it cannot: the server is out of reach, or wants its token.

import { showChart } from "./chart.js";
import { setServerTime, stopAt, tick, utc } from "./clock.js";
import { showConfiguration } from "./configuration.js";
import { byId, render } from "./dom.js";
import { showHolds } from "./holds.js";
import { showMoving } from "./moving.js";
import { showNotices } from "./notices.js";
import { showOutages } from "./outages.js";
import { notice } from "./parts.js";
import { showPlaceholders } from "./placeholders.js";
import { refreshReport } from "./report.js";
import { CallFailed, Unauthorized, getStatus, hasToken, setRefresh, setToken } from "./server.js";
import { showTiers } from "./tiers.js";
import { refreshTimeline } from "./timeline.js";
import { enableTrial, showTrial } from "./trial.js";

// Each draws its part of index.html from the status.
const SECTIONS = [showNotices, showHolds, showMoving, showPlaceholders, showTiers, showChart, showOutages, showConfiguration, showTrial];

const SHORTEST_PAUSE_MS = 3000;
const LONGEST_PAUSE_MS = 15000;
const TICK_MS = 500;

const signIn = byId("sign-in");
let lastHeard = null;
let underWay = Promise.resolve();
let queued = null;
let pause = SHORTEST_PAUSE_MS;
let timer;

/** One refresh runs at a time, and all who ask meanwhile share the next. */
function refresh() {
  queued ??= underWay.then(() => {
    queued = null;
    return (underWay = refreshOnce());
  });
  return queued;
}

async function refreshOnce() {
  clearTimeout(timer);
  try {
    await load();
    render(byId("connection"));
  } catch (error) {
    if (error instanceof Unauthorized) return askForToken();
    stopAt(lastHeard);
    if (error instanceof CallFailed) showUnreachable(error);
    else showFault(error);
  }
  timer = setTimeout(() => document.hidden || refresh(), pause);
}

async function load() {
  const asked = performance.now();
  const status = await getStatus();
  // In a large cluster the status takes a while, and one tab should not take over a tenth of the replica's time.
  pause = Math.min(Math.max(10 * (performance.now() - asked), SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
  const isFirst = lastHeard === null;
  lastHeard = status.now;
  setServerTime(status.now);
  for (const show of SECTIONS) show(status);
  for (const link of document.querySelectorAll("nav a")) link.hidden = byId(link.hash.slice(1)).hidden;
  setSignedIn(true);
  // Nothing waits for the report, so a slow one cannot make the rest old.
  const report = refreshSection("report", refreshReport(status));
  await refreshSection("decisions", refreshTimeline());
  // The browser looked for the address's section while it was still hidden.
  if (isFirst) report.then(() => byId(location.hash.slice(1))?.scrollIntoView());
}

/** A section that makes a request of its own also tells of its own failure. `refreshing` gives whether it asked. */
async function refreshSection(id, refreshing) {
  const place = byId(id).querySelector(".failure");
  try {
    if (await refreshing) render(place);
  } catch (error) {
    if (!(error instanceof CallFailed)) reportError(error);
    render(place, notice("bad", `This section is not up to date: ${error.message}.`, "Still trying."));
  }
}

function showUnreachable(error) {
  const shown = lastHeard ? `This is how things stood at ${utc(lastHeard)}. ` : "";
  render(byId("connection"), notice("bad", `Cannot reach the server: ${error.message}.`, shown, "Still trying."));
}

function showFault(error) {
  reportError(error);
  render(byId("connection"), notice("bad", "The page could not show the server's answer.", "After an upgrade, reload it."));
}

function setSignedIn(isSignedIn) {
  signIn.hidden = isSignedIn;
  for (const part of document.querySelectorAll("main, nav")) part.hidden = !isSignedIn;
}

function askForToken() {
  render(byId("connection"));
  render(byId("token-error"), hasToken() && "That token was not accepted.");
  setToken("");
  setSignedIn(false);
  byId("token").focus();
}

signIn.addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(byId("token").value.trim());
  signIn.reset();
  refresh();
});
// A hidden tab stops asking, since the replica has an autoscaler to answer.
document.addEventListener("visibilitychange", () => {
  if (!document.hidden && (signIn.hidden || hasToken())) refresh();
});
setRefresh(refresh);
enableTrial();
setInterval(tick, TICK_MS);
refresh();
