// The page's copy of the recent decisions. A record can be large, so only new ones are fetched.

import { getDecisions } from "./server.js";

/** Ids start again with each process, so the time is part of a record's identity. */
export const recordKey = (record) => `${record.replica} ${record.id} ${record.time}`;

export class Journal {
  #wanted = 10;
  #records = []; // up to one more than is wanted, which tells that there are older ones
  #fetchedFor = 0;

  get records() {
    return this.#records.slice(0, this.#fetchedFor);
  }

  get hasOlder() {
    return this.#records.length > this.#fetchedFor;
  }

  wantOlder() {
    this.#wanted = this.#fetchedFor + 30;
  }

  async refresh() {
    const wanted = this.#wanted;
    const extended = wanted === this.#fetchedFor && (await this.#withNewer());
    const records = extended || (await getDecisions(wanted + 1));
    if (wanted < this.#fetchedFor) return; // overtaken by a request for older ones
    this.#records = records.slice(0, wanted + 1);
    this.#fetchedFor = wanted;
  }

  /** Null if what the server has does not lead on from what we have. */
  async #withNewer() {
    const older = this.#records;
    const [known] = older;
    if (!known) return null;
    let newest = await getDecisions(1);
    const gap = (newest[0]?.id ?? 0) - known.id;
    if (gap < 0 || gap >= this.#wanted) return null;
    if (gap > 0) newest = await getDecisions(gap + 1);
    const index = newest.findIndex((record) => recordKey(record) === recordKey(known));
    return index < 0 ? null : [...newest.slice(0, index), ...older];
  }
}
