// The charted world under the players: whether the place on view has one, which world it is, and its tiles.

import { Held } from "../api/held.js";
import { ApiError } from "../api/http.js";
import { TileCache } from "../api/tile-cache.js";
import { levelFor, tilesToFetch } from "../logic/tiles.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Bounds, Place, TerrainSummary } from "../api/types.js" */
/** @import { MapModel } from "./map-model.js" */

/** @typedef {TerrainSummary & {place: Place, bounds: Bounds}} Chart What there is of one surface in one world. */

/** Dark enough for trails to stand out on snow, and light enough to tell ores apart. */
const USUAL_BRIGHTNESS = 0.6;
const SUMMARY_MAX_AGE_MS = 3000;

export class Terrain {
  /** @type {Chart | null} Null while the place on view has no terrain, or the server has not yet said. */
  chart = null;
  /** From 0, which fetches and draws no tiles, to 1. */
  brightness = USUAL_BRIGHTNESS;
  /** The level of the pyramid that suits the view. */
  level = 0;

  #model;
  #api;
  /** @type {Held<Chart | false>} False once the server has said that there is none. */
  #summary;
  /** @type {TileCache | null} The tiles of `chart`. */
  #tiles = null;
  #lastBrightness = USUAL_BRIGHTNESS;

  /**
   * @param {MapModel} model
   * @param {Pick<ApiClient, "terrain" | "tile" | "revisions">} api
   */
  constructor(model, api) {
    this.#model = model;
    this.#api = api;
    this.#summary = new Held(api.revisions, () => this.#show(this.#summary.value || null));
  }

  /** Whether every tile that the view needs is here and current. */
  get complete() {
    return this.#tiles?.complete ?? false;
  }

  /** Whether the view has all the terrain that it is going to get, if perhaps not its very latest. */
  get settled() {
    return this.brightness === 0 || (this.#tiles?.covered ?? this.#summary.value === false);
  }

  /** Why terrain that should be on view is missing or outdated. It is being asked for again. */
  get error() {
    return this.brightness === 0 ? null : (this.#tiles?.error ?? this.#summary.error);
  }

  retryNow() {
    this.#tiles?.retryNow();
    if (!this.chart) this.#summary.drop();
  }

  /** @param {number} brightness */
  dim(brightness) {
    this.brightness = brightness;
    this.#publish();
  }

  /** Turns the terrain off, or back to what it was. */
  toggle() {
    if (this.brightness === 0) return this.dim(this.#lastBrightness);
    this.#lastBrightness = this.brightness;
    this.dim(0);
  }

  /**
   * Keeps up with the place, the world and the view. It is called for each frame, so a hidden tab asks for nothing.
   * @param {number} localMs
   * @param {number} ratio Device pixels to a CSS pixel.
   */
  advance(localMs, ratio) {
    this.#askSummary(localMs);
    if (!this.chart) return;
    const { place, bounds } = this.chart;
    const version = this.#api.revisions.of({ terrain: place });
    const { view } = this.#model;
    if (this.brightness > 0) this.#frame(bounds);
    this.level = levelFor(view, ratio);
    this.#tiles?.want(this.brightness > 0 ? tilesToFetch(view, this.level, bounds) : [], version, localMs);
  }

  /** @param {number} localMs */
  #askSummary(localMs) {
    const { place, world, live, cluster } = this.#model;
    // Until the worlds are known, playback cannot tell which one it is in.
    const known = live || cluster.catalog.value !== null;
    // The server knows best which world is the latest, so only one that has ended is named.
    const worldId = world?.toMs ? world.worldId : undefined;
    if (!place || !known) return this.#summary.drop();
    const ask = (/** @type {AbortSignal} */ signal) => this.#fetchChart(place, worldId, signal);
    // The summary is how the page learns of the revision, so it goes by its age.
    this.#summary.keep({ about: [place, worldId], reads: "nothing", ask, maxAgeMs: SUMMARY_MAX_AGE_MS }, localMs);
  }

  /**
   * @param {Place} place
   * @param {string | undefined} worldId
   * @param {AbortSignal} signal
   */
  async #fetchChart(place, worldId, signal) {
    const summary = await this.#api.terrain(place, worldId, signal).catch((error) => {
      if (error instanceof ApiError && error.status === 404) return null;
      throw error;
    });
    if (summary?.worldId) this.#model.cluster.hearOfWorld(place.instanceId, summary.worldId);
    return summary?.bounds ? { ...summary, place, bounds: summary.bounds } : false;
  }

  /** @param {Chart | null} chart */
  #show(chart) {
    if (chart?.version === this.chart?.version && chart?.worldId === this.chart?.worldId) return;
    if (chart?.worldId !== this.chart?.worldId) {
      this.#tiles?.clear();
      this.#tiles = chart && this.#cacheFor(chart);
    }
    this.chart = chart;
    this.#api.revisions.acceptTerrain(chart && { place: chart.place, version: `${chart.worldId} ${chart.version}` });
    this.#publish();
  }

  /**
   * Tiles are asked for by world, so that a reset never mixes two maps.
   * @param {Chart} chart
   */
  #cacheFor({ place, worldId }) {
    return new TileCache(
      (address, etag, signal) => this.#api.tile(place, worldId ?? undefined, address, etag, signal),
      () => this.#publish(),
    );
  }

  #publish() {
    const { chart, brightness } = this;
    const tiles = this.#tiles;
    this.#model.overlay.terrain =
      chart && tiles && brightness > 0
        ? { place: chart.place, bounds: chart.bounds, brightness, imageAt: (address) => tiles.imageAt(address) }
        : null;
    this.#model.redraw();
  }

  /**
   * A camera that is still waiting for players to frame shows the terrain meanwhile.
   * @param {Bounds} bounds
   */
  #frame({ left, top, right, bottom }) {
    const model = this.#model;
    if (!model.framing || !(model.live ? model.cluster.feed.status === "live" : model.idle)) return;
    const { x, y, zoom } = model.view;
    model.view.fit([
      { x: left, y: top },
      { x: right, y: bottom },
    ]);
    if (x !== model.view.x || y !== model.view.y || zoom !== model.view.zoom) model.redraw();
  }
}
