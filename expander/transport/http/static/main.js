// Keeps the page fresh, and says so when it cannot: the server is out of reach, or wants its token.

import { setServerTime, tick, utc } from "./clock.js";
import { showConfiguration } from "./configuration.js";
import { byId, render } from "./dom.js";
import { follow } from "./editors.js";
import { showLadders } from "./ladders.js";
import { showNotices } from "./notices.js";
import { notice } from "./parts.js";
import { Unauthorized, getStatus, hasToken, setToken } from "./server.js";
import { refreshTimeline } from "./timeline.js";
import { enableTrial } from "./trial.js";

const REFRESH_MS = 3000;
const TICK_MS = 500;

const signIn = byId("sign-in");
let lastHeard = null;
let isRefreshing = false;
let timer;

async function refresh() {
  if (isRefreshing) return;
  clearTimeout(timer);
  isRefreshing = true;
  try {
    await load();
    render(byId("connection"));
  } catch (error) {
    if (error instanceof Unauthorized) return askForToken();
    showUnreachable(error);
  } finally {
    isRefreshing = false;
  }
  timer = setTimeout(() => document.hidden || refresh(), REFRESH_MS);
}

async function load() {
  const status = await getStatus();
  lastHeard = status.now;
  setServerTime(status.now);
  showNotices(status);
  showLadders(status);
  showConfiguration(status);
  follow(status.latest);
  setSignedIn(true);
  await refreshTimeline();
}

function showUnreachable(error) {
  const shown = lastHeard ? `This is how things stood at ${utc(lastHeard)}. ` : "";
  render(byId("connection"), notice("bad", `Cannot reach the server: ${error.message}.`, shown, "Still trying."));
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
enableTrial();
setInterval(tick, TICK_MS);
refresh();
