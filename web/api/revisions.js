// What the server last said about the state of its data. A revision means nothing, except that it differs from another.

/** @import { Filter, Place, RevisionsAnswer } from "./types.js" */

/**
 * The data that an answer is made from: what was recorded, or a surface's terrain. A filter without an instance reads
 * them all. All that was recorded also depends on the directives, which say who is hidden or erased.
 * @typedef {{history: Filter} | {terrain: Place} | "nothing"} Reads
 */

export class Revisions {
  /** @type {RevisionsAnswer | null} */
  #known = null;
  /** @type {(() => void)[]} */
  #listeners = [];

  /**
   * Changes when an answer that was made from this data may have become wrong. Ordinary play does not change it.
   * @param {Reads} reads
   */
  of(reads) {
    if (reads === "nothing" || !this.#known) return "";
    if ("terrain" in reads) return this.#known.terrain ?? "";
    const { history = {} } = this.#known;
    const { instance } = reads.history;
    return JSON.stringify(instance === undefined ? history : [history[instance]]);
  }

  /** @param {() => void} listener Called when anything that the page knows about players may no longer be shown. */
  onDirectives(listener) {
    this.#listeners.push(listener);
  }

  /** @param {RevisionsAnswer} answer */
  accept(answer) {
    const before = this.#known;
    this.#known = answer;
    if (answer.directives !== before?.directives) for (const listener of this.#listeners) listener();
  }
}
