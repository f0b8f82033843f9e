// Small pieces that several sections share. A tone is "good", "warn", "bad", "info" or "plain".

import { countdown, utc } from "./clock.js";
import { el } from "./dom.js";
import { shortenIds } from "./words.js";

const MARKED = /("[^"]*"|`[^`"]+`|\b20\d\d-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\dZ)/;
const SEVERITIES = { error: ["bad", "Error"], warning: ["warn", "Warning"], note: ["info", "Note"] };

export const badge = (tone, ...content) => el(`span.badge.${tone}`, ...content);

export function heldBadge(title, { until, atLeast }) {
  return badge("warn", title && `${title} · `, atLeast && "at least ", countdown(until), " left");
}

export function notice(tone, title, ...explanation) {
  return el(`p.notice.${tone}`, el("strong", title), " ", ...explanation);
}

export function empty(title, ...advice) {
  return el("div.empty", el("p", el("strong", title)), el("p.muted", ...advice));
}

/** One of the server's sentences, whose times and `code` are written for a terminal. Quoted text is the user's. */
export const prose = (text) => marked(shortenIds(text));

/** As `prose`, with whole ids. A mistake in a pattern may lie in the very part that would be left out. */
export function marked(text) {
  const dress = (part, index) => {
    if (index % 2 === 0 || part.startsWith('"')) return part;
    return part.startsWith("`") ? el("code", part.slice(1, -1)) : el("time", { datetime: part }, utc(Date.parse(part) / 1000));
  };
  return text.split(MARKED).map(dress);
}

export const groupName = (id) => el("code.name", { title: id }, shortenIds(id));

export function problemNote({ severity, message }, ...place) {
  const [tone, label] = SEVERITIES[severity];
  return el(`p.problem.${tone}`, el("strong", label, ...place, ": "), marked(message));
}

/** A list of terms, from pairs. A pair without a value is left out. */
export function facts(pairs) {
  return el("dl.facts", pairs.filter(([, value]) => value).map(([term, value]) => [el("dt", term), el("dd", value)]));
}
