// The paths around the playhead. The window is bounded, and is fetched again before playback runs out of it.

import { Held } from "./held.js";
import { fetchPaths } from "./pages.js";

/** @import { ApiClient } from "./client.js" */
/** @import { Coverage, Filter, Session } from "./types.js" */

/**
 * @typedef {object} Need
 * @property {Filter} filter
 * @property {number} timeMs The playhead.
 * @property {number} trailMs How far behind it trails reach.
 * @property {number} speed 0 while paused.
 * @property {number} latestMs The newest time of which history is complete.
 */

/** @typedef {{fromMs: number, toMs: number, tolerance: number}} Range */

/**
 * @typedef {object} Paths
 * @property {Session[]} sessions
 * @property {Range} range What `sessions` is complete for.
 * @property {boolean} truncated There was more at the playhead than the page holds.
 */

/** A window reaches this much viewing time ahead, and the next is fetched when `LOW_WATER_MS` of it is left. */
const AHEAD_MS = 8000;
const LOW_WATER_MS = 4000;
/** A window that reached the present can only grow as time passes, so it is used for longer. */
const PRESENT_LOW_WATER_MS = 1500;
/** Room on both sides, so that steps and short scrubs need no request. */
const MARGIN_MS = 120_000;
const REFETCH_GAP_MS = 1000;
const SCRUB_GAP_MS = 150;

export class PathWindow {
  #api;
  /** @type {Held<Paths & Coverage>} */
  #held;
  #key = "";
  /** @type {{range: Range, timeMs: number, latestMs: number, localMs: number} | null} The last window that was chosen. */
  #chosen = null;

  /**
   * @param {Pick<ApiClient, "paths" | "revisions">} api
   * @param {() => void} onChange
   */
  constructor(api, onChange) {
    this.#api = api;
    this.#held = new Held(api.revisions, onChange);
  }

  get sessions() {
    return this.#held.value?.sessions ?? [];
  }

  get range() {
    return this.#held.value?.range ?? null;
  }

  /** The server could not reach or read some data. */
  get partial() {
    return this.#held.value?.partial ?? false;
  }

  get lacks() {
    return this.#held.value?.lacks;
  }

  get truncated() {
    return this.#held.value?.truncated ?? false;
  }

  get error() {
    return this.#held.error;
  }

  /**
   * Whether `sessions` says where everyone in the filter was at this time.
   * @param {Filter} filter
   * @param {number} timeMs
   */
  covers(filter, timeMs) {
    return keyOf(filter) === this.#key && holds(this.range, timeMs, timeMs);
  }

  /**
   * Fetches what is missing. Cheap enough to call on every frame.
   * @param {Need} need
   * @param {number} localMs A steady local clock.
   */
  async update(need, localMs) {
    const { filter } = need;
    const about = keyOf(filter);
    if (!this.#chosen || about !== this.#key || this.#mustMove(need, this.#chosen, localMs)) {
      this.#held.cancel();
      this.#key = about;
      this.#chosen = { range: rangeFor(need), timeMs: need.timeMs, latestMs: need.latestMs, localMs };
    }
    const { range, timeMs, localMs: detail } = this.#chosen;
    const ask = (/** @type {AbortSignal} */ signal) => this.#fetch(filter, range, timeMs, signal);
    await this.#held.keep({ about, detail, reads: { history: { ...filter, to: range.toMs } }, ask }, localMs);
  }

  /**
   * @param {Need} need
   * @param {{range: Range, latestMs: number, localMs: number}} chosen
   * @param {number} localMs
   */
  #mustMove(need, chosen, localMs) {
    const { filter, timeMs, trailMs, speed } = need;
    const lowWaterMs = this.range?.toMs === chosen.latestMs ? PRESENT_LOW_WATER_MS : LOW_WATER_MS;
    const enough = holds(this.range, timeMs - trailMs, ahead(need, speed * lowWaterMs));
    const exact = (this.range?.tolerance ?? 0) <= toleranceAt(speed);
    const coming = holds(chosen.range, timeMs, timeMs);
    // A renewal of a window that the playhead has left would replace the one that it is in.
    if (coming && ((enough && exact) || this.#held.busy)) return false;
    return localMs - chosen.localMs >= (this.covers(filter, timeMs) ? REFETCH_GAP_MS : SCRUB_GAP_MS);
  }

  /**
   * @param {Filter} filter
   * @param {Range} range
   * @param {number} timeMs
   * @param {AbortSignal} signal
   */
  async #fetch(filter, range, timeMs, signal) {
    const query = { ...filter, from: range.fromMs, to: range.toMs, tolerance: range.tolerance || undefined };
    const { more, ...answer } = await fetchPaths(this.#api, query, signal);
    // Sessions come in order of their start, so a cut answer is still complete up to the last start in it.
    const completeToMs = more ? (answer.sessions.at(-1)?.startMs ?? -Infinity) - 1 : Infinity;
    const truncated = completeToMs <= timeMs;
    return { ...answer, truncated, range: truncated ? range : { ...range, toMs: Math.min(range.toMs, completeToMs) } };
  }
}

/** @param {Need} need */
function rangeFor(need) {
  const { timeMs, trailMs, speed } = need;
  const toMs = ahead(need, Math.max(MARGIN_MS, speed * AHEAD_MS));
  return { fromMs: timeMs - trailMs - MARGIN_MS, toMs, tolerance: toleranceAt(speed) };
}

/**
 * @param {Need} need
 * @param {number} byMs
 */
function ahead({ timeMs, latestMs }, byMs) {
  return Math.max(timeMs, Math.min(latestMs, timeMs + byMs));
}

/**
 * From 100× on a player crosses tiles in every frame, and detail below one tile cannot be seen.
 * @param {number} speed
 */
function toleranceAt(speed) {
  return speed >= 100 ? 1 : 0;
}

/** @param {Filter} filter */
function keyOf(filter) {
  return JSON.stringify([filter.instance, filter.surface, filter.player]);
}

/**
 * @param {Range | null} range
 * @param {number} fromMs
 * @param {number} toMs
 */
function holds(range, fromMs, toMs) {
  return range !== null && range.fromMs <= fromMs && toMs <= range.toMs;
}
