// The pictures of terrain tiles, each kept under its version, and the requests for them. It has no timers; call `want`.

import { MAX_IN_VIEW } from "../logic/tiles.js";
import { messageOf } from "../logic/wording.js";
import { Backoff } from "./backoff.js";

/** @import { Picture } from "../logic/tiles.js" */

/**
 * A picture that is wanted. What `load` gives has another key if the tile has changed since its version was listed.
 * @typedef {{key: string, load: (signal: AbortSignal) => Promise<{key: string, picture: Picture}>}} Order
 */

/** 96 MiB of pixels. Only what is on screen or wanted may exceed it. */
export const MAX_TILES = 2 * MAX_IN_VIEW;
/** A browser opens six connections to a host, and paths must not wait behind terrain. */
export const MAX_REQUESTS = 4;
/** After a failure, no tile is asked for this long. The one that failed waits twice as long each time. */
const REST_MS = 1000;
export const RETRIES = { firstMs: REST_MS, longestMs: 30_000 };

export class TileCache {
  /** @type {Map<string, Picture>} */
  #pictures = new Map();
  /** @type {WeakMap<Picture, number>} The round in which each was last wanted or on screen. */
  #used = new WeakMap();
  #round = 0;
  /** @type {Map<string, Order>} What was last wanted and is not here, the most urgent first. */
  #missing = new Map();
  /** @type {Map<string, AbortController>} */
  #requests = new Map();
  /** @type {Map<string, {error: string, backoff: Backoff}>} */
  #failures = new Map();
  #nowMs = 0;
  #restUntilMs = -Infinity;

  /** Why some picture that was last wanted is missing. */
  get error() {
    return this.#failures.values().next().value?.error ?? null;
  }

  /**
   * Its image is closed when it leaves the cache, so whoever keeps it has to name it to every `want`.
   * @param {string} key
   */
  get(key) {
    return this.#pictures.get(key);
  }

  /**
   * Fetches the pictures that are missing, and frees those that have gone unused for longest.
   * @param {Order[]} orders The most urgent first.
   * @param {Picture[]} onScreen
   * @param {number} nowMs
   */
  want(orders, onScreen, nowMs) {
    this.#nowMs = nowMs;
    this.#round++;
    for (const picture of [...onScreen, ...orders.flatMap(({ key }) => this.get(key) ?? [])]) this.#used.set(picture, this.#round);
    this.#missing = new Map(orders.filter(({ key }) => !this.get(key)).map((order) => [order.key, order]));
    for (const key of this.#failures.keys()) if (!this.#missing.has(key)) this.#failures.delete(key);
    this.#shrink();
    this.#start();
  }

  /** Cuts short the waits after failures. */
  retryNow() {
    this.#restUntilMs = -Infinity;
    for (const { backoff } of this.#failures.values()) backoff.untilMs = -Infinity;
  }

  /** Cancels every request, and frees every image. */
  clear() {
    for (const request of this.#requests.values()) request.abort();
    for (const { image } of this.#pictures.values()) image?.close();
    for (const map of [this.#requests, this.#pictures, this.#missing, this.#failures]) map.clear();
  }

  #shrink() {
    const excess = this.#pictures.size - MAX_TILES;
    if (excess <= 0) return;
    const all = [...this.#pictures].map(([key, picture]) => ({ key, picture, round: this.#used.get(picture) ?? 0 }));
    const spare = all.filter(({ round }) => round < this.#round).sort((a, b) => a.round - b.round);
    for (const { key, picture } of spare.slice(0, excess)) {
      this.#pictures.delete(key);
      picture.image?.close();
    }
  }

  /** A request that is no longer wanted may finish, unless another needs its turn. Cancelling costs a connection. */
  #start() {
    if (this.#nowMs < this.#restUntilMs) return;
    const dueMs = (/** @type {Order} */ { key }) => this.#failures.get(key)?.backoff.untilMs ?? -Infinity;
    const ready = [...this.#missing.values()].filter((order) => !this.#requests.has(order.key) && this.#nowMs >= dueMs(order));
    ready.sort((a, b) => Number(this.#failures.has(a.key)) - Number(this.#failures.has(b.key)));
    const unwanted = [...this.#requests.keys()].filter((key) => !this.#missing.has(key));
    for (const order of ready) {
      if (this.#requests.size >= MAX_REQUESTS) {
        const key = unwanted.pop();
        if (key === undefined) return;
        this.#requests.get(key)?.abort();
        this.#requests.delete(key);
      }
      this.#load(order);
    }
  }

  /** @param {Order} order */
  async #load({ key, load }) {
    const request = new AbortController();
    this.#requests.set(key, request);
    try {
      const { key: actual, picture } = await load(request.signal);
      // Decoding cannot be cancelled.
      if (request.signal.aborted) return picture.image?.close();
      if (this.get(actual)) picture.image?.close();
      else this.#pictures.set(actual, picture);
      this.#used.set(picture, this.#round);
      this.#missing.delete(key);
      this.#failures.delete(key);
    } catch (error) {
      if (request.signal.aborted) return;
      const backoff = this.#failures.get(key)?.backoff ?? new Backoff(RETRIES);
      backoff.fail(this.#nowMs);
      if (this.#missing.has(key)) this.#failures.set(key, { error: messageOf(error), backoff });
      this.#restUntilMs = this.#nowMs + REST_MS;
    }
    this.#requests.delete(key);
    // The next need not wait for a frame.
    this.#start();
  }
}
