// The top of the page: what needs attention, worst first.

import { utc } from "./clock.js";
import { byId, el, render } from "./dom.js";
import { badge, marked, notice, prose } from "./parts.js";
import { count, place } from "./words.js";

const ALL_PASS = "Every option passes through, so the autoscaler still grows the cluster.";
const ALARMS = [cutOff, configuration, story, missingStatus, warnings];

export function showNotices(status) {
  document.title = `${status.replica} · priority-expander`;
  render(byId("replica"), "Replica ", el("code", status.replica), status.shadow && badge("info", "Shadow mode"));
  const alarms = ALARMS.map((alarm) => alarm(status));
  render(byId("notices"), alarms.some(Boolean) ? alarms : allClear(status), shadow(status));
}

function configuration({ latest, active, missing }) {
  if (!latest) return notice("warn", "There is no configuration.", missing, " ", ALL_PASS);
  if (latest.valid) return null;
  let consequence = `No configuration is in force. ${ALL_PASS}`;
  if (active) {
    consequence = active.valid
      ? `Revision ${active.revision} stays in force.`
      : "Only its priorities are in force; its policy is ignored.";
  }
  return notice("bad", `Revision ${latest.revision} is invalid.`, consequence, " ", problemsLink("See why"));
}

function cutOff({ cutOffSince, latest }) {
  if (cutOffSince === null) return null;
  const source = latest?.documents[0]?.key === "" ? "its configuration file" : "the API server";
  return notice(
    "bad",
    `This replica has not reached ${source}${cutOffSince ? ` since ${utc(cutOffSince)}` : " yet"}.`,
    "It still answers from what it last knew, but it may have missed edits and failures. Its log says why.",
  );
}

function story({ story: { tone, sentences } }) {
  if (tone === "plain") return null;
  const [headline, ...rest] = sentences.map(prose);
  return el(`div.notice.story.${tone}`, el("p", el("strong", headline)), el("ul.sentences", rest.map((each) => el("li", each))));
}

function missingStatus({ needsStatus, autoscalerStatus }) {
  if (!needsStatus || autoscalerStatus === "current") return null;
  return notice(
    "warn",
    "The autoscaler's status is missing or stale.",
    "Until it is back, no failure is noticed, holds run out, upTo does not apply and split draws by weight.",
  );
}

function warnings({ latest }) {
  if (!latest?.valid || !latest.problems.length) return null;
  const [first] = latest.problems;
  const title = `Revision ${latest.revision} is in force, with ${count(latest.problems.length, "warning")}.`;
  const { message } = first;
  const sentence = first.line ? `In ${place(first)}, ${message}` : message[0].toUpperCase() + message.slice(1);
  return notice("warn", title, marked(sentence), " ", problemsLink("See the configuration"));
}

function allClear({ active, autoscalerStatus }) {
  return notice("good", `Revision ${active.revision} is in force.`, autoscalerStatus === "current" ? "No group is held or failing." : "No group is held.");
}

function shadow(status) {
  return (
    status.shadow &&
    notice("info", "Shadow mode.", "This page shows what would be chosen. The autoscaler gets every option back.")
  );
}

const problemsLink = (text) => el("a", { href: "#configuration" }, text);
