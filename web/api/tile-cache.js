// The terrain tiles of one surface in one world, and the requests for them. It has no timers; call `want`.

import { keyOf, MAX_IN_VIEW } from "../logic/tiles.js";
import { messageOf } from "../logic/wording.js";
import { Backoff } from "./backoff.js";

/** @import { Address } from "../logic/tiles.js" */
/** @import { Tile } from "./types.js" */

/**
 * Gives null if the tile still has that ETag.
 * @typedef {(address: Address, etag: string | null, signal: AbortSignal) => Promise<Tile | null>} FetchTile
 */

/**
 * @typedef {object} Slot
 * @property {Tile | null} tile
 * @property {string | null} version The terrain's, when the tile was last found to be current.
 * @property {number} turn Rises with each answer. It is 0 until the first.
 * @property {Backoff} backoff
 * @property {string} [error] Why its last request failed.
 * @property {AbortController} [request] The one in flight.
 */

/** 96 MiB of pixels. */
export const MAX_TILES = 2 * MAX_IN_VIEW;
/** A browser opens six connections to a host, and paths must not wait behind terrain. */
export const MAX_REQUESTS = 4;
/** After a failure, no tile is asked for this long. The one that failed waits twice as long each time. */
const REST_MS = 1000;
const RETRIES = { firstMs: REST_MS, longestMs: 30_000 };

export class TileCache {
  /** Whether all that was last wanted is here and current. */
  complete = false;
  /** Whether all that was last wanted is here, if only from an older version. */
  covered = false;
  /** @type {string | null} Why some tile that was last wanted is missing or outdated. */
  error = null;

  #fetch;
  #onChange;
  /** @type {Map<string, Slot>} The least recently wanted first. */
  #slots = new Map();
  #turns = 0;
  #nowMs = 0;
  #restUntilMs = -Infinity;

  /**
   * @param {FetchTile} fetch
   * @param {() => void} onChange Called when an image has arrived.
   */
  constructor(fetch, onChange) {
    this.#fetch = fetch;
    this.#onChange = onChange;
  }

  /**
   * An outdated image stays until its successor is here. Do not keep it: it is closed when it leaves the cache.
   * @param {Address} address
   */
  imageAt(address) {
    return this.#slots.get(keyOf(address))?.tile?.image ?? null;
  }

  /**
   * Fetches the tiles that are missing or of another version, and cancels requests for any others.
   * @param {Address[]} addresses The most urgent first.
   * @param {string} version
   * @param {number} nowMs
   */
  want(addresses, version, nowMs) {
    this.#nowMs = nowMs;
    const wanted = new Map(addresses.map((address) => [this.#touch(keyOf(address)), address]));
    for (const [key, slot] of this.#slots) {
      if (wanted.has(slot)) continue;
      slot.request?.abort();
      slot.request = undefined;
      // A quick zoom passes many tiles that never arrive, and they must not push out those that stand in.
      if (!slot.tile) this.#slots.delete(key);
    }
    this.#shrinkTo(MAX_TILES);

    const due = [...wanted].filter(([slot]) => slot.version !== version);
    this.complete = due.length === 0;
    this.covered = due.every(([slot]) => slot.tile);
    this.error = due.find(([slot]) => slot.error)?.[0].error ?? null;
    if (nowMs < this.#restUntilMs) return;
    // Holes go first. Then tiles take turns, or a world that keeps changing would only ever refresh its middle.
    const ready = due.filter(([slot]) => !slot.request && nowMs >= slot.backoff.untilMs).sort(([a], [b]) => a.turn - b.turn);
    const inFlight = [...wanted.keys()].filter(({ request }) => request).length;
    for (const [slot, address] of ready.slice(0, MAX_REQUESTS - inFlight)) this.#load(address, slot, version);
  }

  /** Cuts short the waits after failures. */
  retryNow() {
    this.#restUntilMs = -Infinity;
    for (const { backoff } of this.#slots.values()) backoff.untilMs = -Infinity;
  }

  /** Cancels every request, and frees every image. */
  clear() {
    this.#shrinkTo(0);
  }

  /** @param {string} key */
  #touch(key) {
    const slot = this.#slots.get(key) ?? { tile: null, version: null, turn: 0, backoff: new Backoff(RETRIES) };
    this.#slots.delete(key);
    this.#slots.set(key, slot);
    return slot;
  }

  /** @param {number} size */
  #shrinkTo(size) {
    for (const [key, { tile, request }] of this.#slots) {
      if (this.#slots.size <= size) return;
      request?.abort();
      this.#slots.delete(key);
      tile?.image.close();
    }
  }

  /**
   * @param {Address} address
   * @param {Slot} slot
   * @param {string} version
   */
  async #load(address, slot, version) {
    const request = new AbortController();
    slot.request = request;
    try {
      const tile = await this.#fetch(address, slot.tile?.etag ?? null, request.signal);
      // Decoding cannot be cancelled.
      if (request.signal.aborted) return tile?.image.close();
      [slot.version, slot.error] = [version, undefined];
      slot.backoff.succeed();
      if (tile) {
        slot.tile?.image.close();
        slot.tile = tile;
        this.#onChange();
      }
    } catch (error) {
      if (request.signal.aborted) return;
      slot.error = messageOf(error);
      slot.backoff.fail(this.#nowMs);
      this.#restUntilMs = this.#nowMs + REST_MS;
    }
    slot.turn = ++this.#turns;
    slot.request = undefined;
  }
}
