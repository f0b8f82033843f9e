// Numbers, names and places as the page writes them.

const GCE_GROUP_URL = /https:\/\/[\w.-]+\/compute\/\w+\/projects\/[\w.:-]+\/(?:zones|regions)\/([\w-]+)\/instanceGroup\w*\/([\w-]+)/g;
const EKS_GROUP_UUID = /\b(eks-[\w-]{1,200}?-[0-9a-f]{4})[0-9a-f]{4}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/g;

export const number = (value) => value.toLocaleString("en");

/** Node-hours or money, as the server's sentences write them. */
export const figure = (value) => (value > 0 && value < 0.005 ? "under 0.01" : value.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 }));

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** A GCE group's id is a URL, of which the zone and the name are enough. An EKS group's ends in a UUID. */
export const shortenIds = (text) => text.replace(GCE_GROUP_URL, "$1/$2").replace(EKS_GROUP_UUID, "$1…");

/** `total` is for a list that the server has cut short. */
export function someOf(ids, most = 2, total = ids.length) {
  const named = ids.slice(0, most).map(shortenIds);
  return total > named.length ? `${named.join(", ")} and ${number(total - named.length)} more` : named.join(", ");
}

/** "a, b and c", or "40 groups (such as a)", for use in a sentence. */
export function inWords(ids, total = ids.length) {
  if (total > ids.length) return `${count(total, "group")} (such as ${shortenIds(ids[0])})`;
  if (total < 2) return someOf(ids);
  return `${someOf(ids.slice(0, -1), total)} and ${shortenIds(ids.at(-1))}`;
}

export function duration(seconds) {
  const whole = Math.round(seconds);
  return whole < 60 ? `${whole}s` : `${Math.floor(whole / 60)}m${whole % 60 ? ` ${whole % 60}s` : ""}`;
}

/** Under `priorities`, a tier and its class are named by a bare number. */
export const tierLabel = (name) => (/^-?\d+$/.test(name) ? `priority ${name}` : name);

export const place = ({ key, line }) => [key, line && `line ${line}`].filter(Boolean).join(" ");

export const linesOf = (text) => text.replace(/(\r\n|\r|\n)$/, "").split(/\r\n|\r|\n/);
