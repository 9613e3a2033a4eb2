// What the server last said about the state of its data. A revision means nothing, except that it differs from another.

/** @import { Filter, Place, RevisionsAnswer } from "./types.js" */

/**
 * The data that an answer is made from: what was recorded up to some time, or a surface's terrain. A filter without an
 * instance reads them all. What was recorded also depends on the directives, which say who is hidden or erased.
 * Zones and alerts name players too, and so do the same.
 * @typedef {{history: Filter & {to?: number}} | {terrain: Place} | "zones" | "alerts" | "nothing"} Reads
 */

const POLL_GAP_MS = 1000;

export class Revisions {
  /** The server's first word is on its way. An answer that is fetched before it could not be tied to a revision. */
  awaited = false;

  /** @type {RevisionsAnswer | null} */
  #known = null;
  /** @type {{place: Place, version: string} | null} */
  #terrain = null;
  /** @type {(() => void)[]} */
  #listeners = [];

  /**
   * Changes when an answer that was made from this data may have become wrong. Ordinary play does not change it.
   * @param {Reads} reads
   */
  of(reads) {
    if (reads === "nothing") return "";
    if (typeof reads === "string") return JSON.stringify([this.#known?.[reads], this.#known?.history?.whole]);
    if ("terrain" in reads) {
      const { place, version = "" } = this.#terrain ?? {};
      return place?.instanceId === reads.terrain.instanceId && place.surface === reads.terrain.surface ? version : "";
    }
    if (!this.#known?.history) return "";
    const { whole, older, recent, recentFromMs } = this.#known.history;
    const { instance, to = Infinity } = reads.history;
    const own = (/** @type {Record<string, string>} */ all) =>
      Object.entries(all).filter(([id]) => instance === undefined || id === instance);
    // Once its time is no longer recent, an answer is fetched one last time for the late events that it may have missed.
    return JSON.stringify([whole, own(older), own(recent).map((entry) => (to < recentFromMs ? entry[0] : entry))]);
  }

  /** @param {() => void} listener Called when anything that the page knows about players may no longer be shown. */
  onDirectives(listener) {
    this.#listeners.push(listener);
  }

  /** @param {RevisionsAnswer} answer */
  accept(answer) {
    const changed = !this.awaited && answer.directives !== this.#known?.directives;
    this.#known = answer;
    if (changed) for (const listener of this.#listeners) listener();
  }

  /**
   * Terrain's revision comes with the summary of the surface on view.
   * @param {{place: Place, version: string} | null} terrain
   */
  acceptTerrain(terrain) {
    this.#terrain = terrain;
  }

  /**
   * Asks the server each second. A request that waited for a change would take one of the six connections that all
   * tabs share. Each timer is set after an answer, since a browser slows a chain of timers in a hidden tab to a minute.
   * @param {() => Promise<RevisionsAnswer>} ask
   * @param {AbortSignal} signal Ends it.
   */
  async follow(ask, signal) {
    this.awaited = true;
    while (!signal.aborted) {
      // Whatever changes while the server is away shows in its next answer.
      const answer = await ask().catch(() => null);
      if (answer && !signal.aborted) this.accept(answer);
      this.awaited = false;
      await new Promise((resolve) => setTimeout(resolve, POLL_GAP_MS));
    }
  }
}
