// The terrain of one surface in one world, at any time: its summary, its tiles' versions, and how to get their pictures.

import { keyOf, PRESENT, UNCHARTED } from "../logic/tiles.js";
import { Held } from "./held.js";
import { ApiError } from "./http.js";
import { TileVersions } from "./tile-versions.js";

/** @import { Address, Need } from "../logic/tiles.js" */
/** @import { ApiClient } from "./client.js" */
/** @import { Order, TileCache } from "./tile-cache.js" */
/** @import { Bounds, Place, TerrainSummary } from "./types.js" */

/** @typedef {TerrainSummary & {place: Place, bounds: Bounds}} Chart What there is now, which takes in all that there was. */

/** @typedef {Pick<ApiClient, "terrain" | "tiles" | "tile" | "revisions">} TerrainApi */

/** Chunks that arrive on time do not come in the strict order of their times. */
const DISORDER_MS = 120_000;

export class WorldTerrain {
  /** @type {Chart | null} Null if the world has no terrain here, or the server has not yet said. */
  chart = null;
  /** @type {Held<TerrainSummary | false>} False for a world that the server does not know. */
  summary;
  versions;

  #api;
  #cache;
  #place;
  #world;
  #doubts = 0;

  /**
   * @param {TerrainApi} api
   * @param {TileCache} cache
   * @param {Place} place
   * @param {string | undefined} world The latest, if none is given.
   */
  constructor(api, cache, place, world) {
    this.#api = api;
    this.#cache = cache;
    this.#place = place;
    this.#world = world;
    this.summary = new Held(api.revisions, () => this.#accept());
    this.versions = new TileVersions(async (range, timeMs, signal) => (await api.tiles(this.#at(timeMs), range, signal)).tiles);
  }

  get error() {
    return this.versions.error ?? this.summary.error;
  }

  /**
   * Keeps the summary current. It is how the page learns of changes, so it goes by its age.
   * @param {number} maxAgeMs
   * @param {number} localMs
   */
  keep(maxAgeMs, localMs) {
    const ask = (/** @type {AbortSignal} */ signal) =>
      this.#api.terrain(this.#place, this.#world, signal).catch((error) => {
        if (error instanceof ApiError && error.status === 404) return /** @type {const} */ (false);
        throw error;
      });
    this.summary.keep({ about: null, detail: this.#doubts, reads: "nothing", ask, maxAgeMs }, localMs);
  }

  /** Cancels its requests, and trusts nothing of what it has heard until it hears it again. */
  doubt() {
    this.#doubts++;
    this.summary.cancel();
    this.versions.forgetFrom(-Infinity);
  }

  /**
   * Undefined until both the tile's version and its picture are here.
   * @param {Address} address
   * @param {number} timeMs
   */
  pictureAt(address, timeMs) {
    const version = this.versions.at(address, timeMs)?.version;
    if (version === undefined) return undefined;
    return version === "" ? UNCHARTED : this.#cache.get(this.#keyOf(address, version));
  }

  /**
   * When the first of some tiles next changes. Undefined until all are listed.
   * @param {Need} need
   */
  nextChange({ addresses, timeMs }) {
    const untilMs = Math.min(...addresses.map((address) => this.versions.at(address, timeMs)?.untilMs ?? -Infinity));
    return untilMs === -Infinity ? undefined : untilMs;
  }

  /**
   * The pictures of those tiles that are listed and charted.
   * @param {Need} need
   * @returns {Order[]}
   */
  ordersFor({ addresses, timeMs }) {
    return addresses.flatMap((address) => {
      const listed = this.versions.at(address, timeMs)?.version;
      if (!listed) return [];
      const [at, key] = [this.#at(timeMs), this.#keyOf(address, listed)];
      const load = async (/** @type {AbortSignal} */ signal) => {
        const { image, version = listed } = await this.#api.tile(at, address, signal);
        const isAsListed = this.versions.at(address, timeMs)?.version === listed;
        if (version !== listed && isAsListed) this.versions.correct(address, timeMs, version);
        return { key: this.#keyOf(address, version, at.world), picture: { image } };
      };
      return [{ key, load }];
    });
  }

  /**
   * Tiles are asked for by world, so that a reset never mixes two maps.
   * @param {number} timeMs
   */
  #at(timeMs) {
    return { place: this.#place, world: this.chart?.worldId ?? undefined, timeMs: timeMs === PRESENT ? undefined : timeMs };
  }

  /**
   * @param {Address} address
   * @param {string} version
   */
  #keyOf(address, version, world = this.chart?.worldId) {
    return `${keyOf(address)} ${version} ${world ?? ""}`;
  }

  #accept() {
    const [old, summary] = [this.chart, this.summary.value];
    const chart = summary && summary.bounds ? { ...summary, place: this.#place, bounds: summary.bounds } : null;
    if (chart?.worldId !== old?.worldId || chart?.historyVersion !== old?.historyVersion) this.versions.forgetFrom(-Infinity);
    else if (chart?.version !== old?.version) this.versions.forgetFrom((old?.updatedMs ?? -Infinity) - DISORDER_MS);
    this.chart = chart;
  }
}
