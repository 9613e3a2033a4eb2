// What was recorded around the playhead. The window is bounded, and is fetched again before playback runs out of it.

import { DETAILED_SPEED } from "../logic/playback-clock.js";
import { Held } from "./held.js";
import { ApiError } from "./http.js";

/** @import { Revisions } from "./revisions.js" */
/** @import { Coverage, Filter } from "./types.js" */

/**
 * @typedef {object} Need
 * @property {Filter} filter
 * @property {number} timeMs The playhead.
 * @property {number} trailMs How far behind it the picture reaches.
 * @property {number} speed 0 while paused.
 * @property {number} latestMs The newest time of which history is complete.
 */

/** @typedef {{fromMs: number, toMs: number, tolerance: number}} Range */

/**
 * Fetches a range, and says for which times its answer is `complete`.
 * @template T
 * @typedef {(need: Need, range: Range, signal: AbortSignal)
 *   => Promise<Coverage & {items: T[], complete: {fromMs: number, toMs: number}}>} Fetch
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
const TOO_LARGE = 422;
const MAX_TOLERANCE = 16;

/** @template T */
export class PlayheadWindow {
  #fetchRange;
  /** @type {Held<Coverage & {items: T[], range: Range, truncated: boolean}>} */
  #held;
  #key = "";
  /** @type {{range: Range, need: Need, localMs: number} | null} The last window that was chosen. */
  #chosen = null;

  /**
   * @param {Revisions} revisions
   * @param {() => void} onChange
   * @param {Fetch<T>} fetchRange
   */
  constructor(revisions, onChange, fetchRange) {
    this.#fetchRange = fetchRange;
    this.#held = new Held(revisions, onChange);
  }

  get items() {
    return this.#held.value?.items ?? [];
  }

  /** What `items` is complete for. */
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

  /** There was more at the playhead than the page holds. */
  get truncated() {
    return this.#held.value?.truncated ?? false;
  }

  get error() {
    return this.#held.error;
  }

  /**
   * Whether `items` has all that the filter asks for at this time.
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
      this.#chosen = { range: rangeFor(need), need, localMs };
    }
    const { range, need: then, localMs: detail } = this.#chosen;
    const ask = (/** @type {AbortSignal} */ signal) => this.#fetch(then, range, signal);
    await this.#held.keep({ about, detail, reads: { history: { ...filter, to: range.toMs } }, ask }, localMs);
  }

  /**
   * @param {Need} need
   * @param {{range: Range, need: Need, localMs: number}} chosen
   * @param {number} localMs
   */
  #mustMove(need, chosen, localMs) {
    const { filter, timeMs, trailMs, speed } = need;
    const lowWaterMs = this.range?.toMs === chosen.need.latestMs ? PRESENT_LOW_WATER_MS : LOW_WATER_MS;
    const enough = holds(this.range, timeMs - trailMs, ahead(need, speed * lowWaterMs));
    const exact = (this.range?.tolerance ?? 0) <= toleranceAt(speed);
    const coming = holds(chosen.range, timeMs, timeMs);
    // A renewal of a window that the playhead has left would replace the one that it is in.
    if (coming && ((enough && exact) || this.#held.busy)) return false;
    return localMs - chosen.localMs >= (this.covers(filter, timeMs) ? REFETCH_GAP_MS : SCRUB_GAP_MS);
  }

  /**
   * @param {Need} need
   * @param {Range} range
   * @param {AbortSignal} signal
   * @returns {Promise<Coverage & {items: T[], range: Range, truncated: boolean}>}
   */
  async #fetch(need, range, signal) {
    const aheadMs = range.toMs - need.timeMs;
    const fetched = await this.#fetchRange(need, range, signal).catch((error) => {
      if (error instanceof ApiError && error.status === TOO_LARGE && aheadMs > MARGIN_MS) return null;
      throw error;
    });
    // Days of a busy surface may be more than the server answers at once.
    if (!fetched) return this.#fetch(need, { ...range, toMs: need.timeMs + aheadMs / 4 }, signal);
    const { complete, ...answer } = fetched;
    const truncated = complete.toMs <= need.timeMs;
    const toMs = truncated ? range.toMs : Math.min(range.toMs, complete.toMs);
    return { ...answer, truncated, range: { ...range, fromMs: complete.fromMs, toMs } };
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
 * From 100× on a player crosses tiles in every frame, and detail below one tile cannot be seen. In a timelapse they
 * cross the whole view, and hours of their paths have to be light.
 * @param {number} speed
 */
function toleranceAt(speed) {
  return speed >= 100 ? Math.min(Math.ceil(speed / DETAILED_SPEED), MAX_TOLERANCE) : 0;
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
