// Numbers, names and places as the page writes them.

const GCE_GROUP_URL = /https:\/\/[\w.-]+\/compute\/\w+\/projects\/[\w.:-]+\/(?:zones|regions)\/([\w-]+)\/instanceGroup\w*\/([\w-]+)/g;

export const number = (value) => value.toLocaleString("en");

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** A GCE group's id is a URL, of which only the zone and the name tell it from the next. */
export const shortenIds = (text) => text.replace(GCE_GROUP_URL, "$1/$2");

export function someOf(ids, most = 2) {
  const named = ids.slice(0, most).map(shortenIds).join(", ");
  return ids.length > most ? `${named} and ${number(ids.length - most)} more` : named;
}

export const place = ({ key, line }) => [key, line && `line ${line}`].filter(Boolean).join(" ");

export const linesOf = (text) => text.replace(/(\r\n|\r|\n)$/, "").split(/\r\n|\r|\n/);
