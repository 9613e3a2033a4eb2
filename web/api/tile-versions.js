// Which version each tile of one world had at which times, and the requests that find out. It has no timers; call `want`.

import { keyOf, rangeOf } from "../logic/tiles.js";
import { messageOf } from "../logic/wording.js";
import { Backoff } from "./backoff.js";
import { RETRIES } from "./tile-cache.js";

/** @import { Address, Need, TileRange } from "../logic/tiles.js" */
/** @import { TileRow } from "./types.js" */

/** @typedef {{version: string, sinceMs: number, untilMs: number}} Spell A tile's version, up to just before `untilMs`. */

/** @typedef {(range: TileRange, timeMs: number, signal: AbortSignal) => Promise<TileRow[]>} List */

export const MAX_ADDRESSES = 2048;
export const MAX_SPELLS = 64;
const MAX_REQUESTS = 2;

export class TileVersions {
  /** @type {string | null} Why some version that was last wanted is not known. */
  error = null;

  #list;
  /** @type {Map<string, Spell[]>} The tile that was listed longest ago comes first, and so does its newest spell. */
  #spells = new Map();
  /** @type {Map<string, AbortController>} By level and time. */
  #requests = new Map();
  #backoff = new Backoff(RETRIES);
  #nowMs = 0;

  /** @param {List} list */
  constructor(list) {
    this.#list = list;
  }

  /**
   * @param {Address} address
   * @param {number} timeMs
   */
  at(address, timeMs) {
    return this.#spells.get(keyOf(address))?.find(({ sinceMs, untilMs }) => sinceMs <= timeMs && timeMs < untilMs);
  }

  /**
   * Lists the tiles whose versions are not known, and cancels requests for any other level or time.
   * @param {Need[]} needs The most urgent first.
   * @param {number} nowMs
   */
  want(needs, nowMs) {
    this.#nowMs = nowMs;
    /** @type {Map<string, Need>} */
    const unknown = new Map();
    for (const { addresses, timeMs } of needs) {
      for (const address of addresses.filter((address) => !this.at(address, timeMs))) {
        const key = `${address.z} ${timeMs}`;
        if (!unknown.has(key)) unknown.set(key, { addresses: [], timeMs });
        unknown.get(key)?.addresses.push(address);
      }
    }
    for (const key of this.#requests.keys()) if (!unknown.has(key)) this.#cancel(key);
    if (unknown.size === 0) this.error = null;
    if (nowMs < this.#backoff.untilMs) return;
    for (const [key, need] of unknown) {
      if (this.#requests.size < MAX_REQUESTS && !this.#requests.has(key)) this.#load(key, need);
    }
  }

  /**
   * Takes the word of a picture, whose tile has changed since it was listed.
   * @param {Address} address
   * @param {number} timeMs
   * @param {string} version
   */
  correct(address, timeMs, version) {
    this.#note(address, { version, sinceMs: timeMs, untilMs: timeMs + 1 });
  }

  /** @param {number} fromMs What is known of this time and later may no longer be true, nor may an answer on its way. */
  forgetFrom(fromMs) {
    for (const key of this.#requests.keys()) this.#cancel(key);
    for (const [key, spells] of this.#spells) {
      const earlier = spells.filter(({ sinceMs }) => sinceMs < fromMs);
      this.#spells.set(key, earlier.map((spell) => ({ ...spell, untilMs: Math.min(spell.untilMs, fromMs) })));
    }
  }

  /** Cuts short the wait after a failure. */
  retryNow() {
    this.#backoff.untilMs = -Infinity;
  }

  /** @param {string} key */
  #cancel(key) {
    this.#requests.get(key)?.abort();
    this.#requests.delete(key);
  }

  /**
   * @param {string} key
   * @param {Need} need
   */
  async #load(key, { addresses, timeMs }) {
    const request = new AbortController();
    this.#requests.set(key, request);
    try {
      const range = rangeOf(addresses);
      const rows = await this.#list(range, timeMs, request.signal);
      if (request.signal.aborted) return;
      for (const { x, y, version, sinceMs = -Infinity, untilMs = Infinity } of rows) {
        const address = { z: range.z, x, y };
        // A row is cut at its world's run, which the time may lie outside of.
        if (sinceMs <= timeMs && timeMs < untilMs) this.#note(address, { version, sinceMs, untilMs });
        else this.correct(address, timeMs, version);
      }
      if (!addresses.every((address) => this.at(address, timeMs))) throw new Error("The server's list of tiles is not whole.");
      this.error = null;
      this.#backoff.succeed();
    } catch (error) {
      if (request.signal.aborted) return;
      this.error = messageOf(error);
      this.#backoff.fail(this.#nowMs);
    }
    this.#requests.delete(key);
  }

  /**
   * @param {Address} address
   * @param {Spell} spell It replaces those that it overlaps.
   */
  #note(address, spell) {
    const key = keyOf(address);
    const others = this.#spells.get(key)?.filter(({ sinceMs, untilMs }) => untilMs <= spell.sinceMs || spell.untilMs <= sinceMs);
    this.#spells.delete(key);
    this.#spells.set(key, [spell, ...(others ?? [])].slice(0, MAX_SPELLS));
    const [oldest] = this.#spells.keys();
    if (this.#spells.size > MAX_ADDRESSES) this.#spells.delete(oldest);
  }
}
