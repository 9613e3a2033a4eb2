// The charted world under the players, as it was at the playhead, and at the time that it is compared with.

import { TileCache } from "../api/tile-cache.js";
import { WorldTerrain } from "../api/world-terrain.js";
import { watchChanges } from "../logic/changes.js";
import { samePlace } from "../logic/places.js";
import { SETTLE_MS } from "../logic/playback-clock.js";
import { levelFor, PRESENT } from "../logic/tiles.js";
import { worldAt } from "../logic/worlds.js";
import { TerrainScreen } from "./terrain-screen.js";

/** @import { Bounds, Place, World } from "../api/types.js" */
/** @import { Chart, TerrainApi } from "../api/world-terrain.js" */
/** @import { MapModel } from "./map-model.js" */
/** @import { Playhead } from "./terrain-screen.js" */

/** Dark enough for trails to stand out on snow, and light enough to tell ores apart. */
const USUAL_BRIGHTNESS = 0.6;
/** A new summary starts a round of downloads, so it waits longer while the last round is not over. */
const SUMMARY_MAX_AGE_MS = { usual: 3000, loading: 10_000 };
/** What is known of so many worlds is kept, so that a scrub back over a reset asks for nothing. */
const MAX_WORLDS = 4;

export class Terrain {
  /** @type {Chart | null} Of the world on view, as it is now. Null while it has no terrain, or the server has not yet said. */
  chart = null;
  /** From 0, which fetches and draws no tiles, to 1. */
  brightness = USUAL_BRIGHTNESS;
  /** The level of the pyramid that suits the view. */
  level = 0;
  /** Whether every tile that the view needs is on screen, as it was at the time on show. */
  complete = false;

  #model;
  #api;
  #cache = new TileCache();
  /** @type {Place | null} */
  #place = null;
  /** @type {Map<string | undefined, WorldTerrain>} Of that place, the least recently used first. */
  #worlds = new Map();
  /** @type {WorldTerrain[]} Those that are on view. */
  #onView = [];
  #screen = new TerrainScreen();
  /** For the time that a comparison holds. */
  #heldScreen = new TerrainScreen();
  #wasComparing = false;
  #lastBrightness = USUAL_BRIGHTNESS;
  #differs = watchChanges();

  /**
   * @param {MapModel} model
   * @param {TerrainApi} api
   */
  constructor(model, api) {
    this.#model = model;
    this.#api = api;
    // The server does not say whether a directive has erased terrain.
    api.revisions.onDirectives(() => {
      this.#forget();
      if (this.#publish()) model.redraw();
    });
  }

  /** Whether the view has all the terrain that it is going to get. */
  get settled() {
    return this.brightness === 0 || this.complete;
  }

  /** The time of the terrain on screen, which trails a fast playhead. Null for the latest, or for none. */
  get timeMs() {
    return this.#screen.timeMs === PRESENT ? null : this.#screen.timeMs;
  }

  /** Whether playback shows the world's latest terrain, since that is what a railway is planned on. */
  get isLatest() {
    return !this.#model.live && this.#model.overlay.rail !== null;
  }

  /**
   * Set while a time is on show that its world's history does not reach. If older terrain was thinned out, or was stored
   * without its past, the oldest that is kept `standsIn` for it.
   * @type {{fromMs: number, standsIn: boolean} | null}
   */
  get beforeHistory() {
    const early = [this.#screen, this.#heldScreen].flatMap((screen) => screen.beforeHistory ?? []);
    return early.find(({ standsIn }) => standsIn) ?? early.at(0) ?? null;
  }

  /** Why terrain that should be on view is missing or outdated. It is being asked for again. */
  get error() {
    if (this.brightness === 0) return null;
    return this.#cache.error ?? this.#onView.find(({ error }) => error !== null)?.error ?? null;
  }

  retryNow() {
    this.#cache.retryNow();
    for (const { versions, summary, chart } of this.#onView) {
      versions.retryNow();
      if (!chart) summary.drop();
    }
  }

  /** @param {number} brightness */
  dim(brightness) {
    this.brightness = brightness;
    if (this.#publish()) this.#model.redraw();
  }

  /** Turns the terrain off, or back to what it was. */
  toggle() {
    if (this.brightness === 0) return this.dim(this.#lastBrightness);
    this.#lastBrightness = this.brightness;
    this.dim(0);
  }

  /**
   * Keeps up with the place, the time and the view. It is called for each frame, so a hidden tab asks for nothing.
   * @param {number} localMs
   * @param {number} ratio Device pixels to a CSS pixel.
   * @returns {boolean} Whether it has changed the model's scene.
   */
  advance(localMs, ratio) {
    const model = this.#model;
    const { view, comparison, cluster } = model;
    if (!samePlace(model.place, this.#place)) this.#enter(model.place);
    if (comparison.onView && !this.#wasComparing && this.brightness === 0) this.toggle();
    this.#wasComparing = comparison.onView;

    const playheads = this.#playheads();
    const isLoading = playheads[0]?.timeMs === PRESENT && !this.settled && this.error === null;
    this.#onView = [...new Set(playheads.map(({ world }) => world))];
    for (const world of this.#onView) world.keep(SUMMARY_MAX_AGE_MS[isLoading ? "loading" : "usual"], localMs);
    const { chart = null, summary } = this.#onView.at(0) ?? {};
    const worldId = summary?.value ? summary.value.worldId : null;
    if (worldId && this.#place) cluster.hearOfWorld(this.#place.instanceId, worldId);
    this.chart = chart;
    this.#api.revisions.acceptTerrain(chart && { place: chart.place, version: `${chart.worldId} ${chart.version} ${chart.historyVersion}` });
    if (chart && this.brightness > 0) this.#frame(chart.bounds);
    this.level = levelFor(view, ratio);
    this.#load(this.brightness > 0 ? playheads : [], localMs);

    model.terrainTimes = {
      fromMs: summary?.answered ? (chart?.historyFromMs ?? Infinity) : undefined,
      nextChangeMs: this.brightness === 0 || this.error !== null ? Infinity : this.#screen.nextChangeMs,
      loadedToMs: this.#screen.loadedToMs,
    };
    return this.#publish();
  }

  /**
   * The times on show: the playhead's, and the one that it is compared with.
   * @returns {Playhead[]}
   */
  #playheads() {
    const { live, clock, cluster, comparison, world, worlds, reach } = this.#model;
    const place = this.#place;
    // Until the worlds are known, playback cannot tell which one it is in.
    const known = cluster.catalog.value !== null;
    if (!place || !(live || known)) return [];
    const usual = { rate: 0, seeks: 0, latestMs: Math.min(reach.to, cluster.nowMs - SETTLE_MS), failing: this.error !== null };
    const playhead = { ...usual, world: this.#terrainOf(place, world), timeMs: PRESENT };
    // A film waits for the very time of each frame, so there is nothing for it to gain from a guess.
    const rate = clock.allowanceMs === null ? clock.rate : 0;
    if (!live && !this.isLatest) Object.assign(playhead, { timeMs: Math.floor(clock.timeMs), rate, seeks: clock.seeks });
    const { heldMs, onView } = comparison;
    if (heldMs === null || !onView || !known) return [playhead];
    const timeMs = heldMs > cluster.nowMs ? PRESENT : heldMs;
    return [playhead, { ...usual, world: this.#terrainOf(place, worldAt(worlds, heldMs)), timeMs }];
  }

  /**
   * @param {Playhead[]} playheads
   * @param {number} localMs
   */
  #load(playheads, localMs) {
    const screens = [this.#screen, this.#heldScreen];
    for (const screen of screens.slice(playheads.length)) screen.clear();
    const needs = playheads.flatMap((playhead, index) => {
      const own = screens[index].advance(playhead, this.#model.view, this.level, localMs);
      return own.map((need) => ({ ...need, world: playhead.world }));
    });
    for (const world of this.#worlds.values()) world.versions.want(needs.filter((need) => need.world === world), localMs);
    const orders = needs.flatMap((need) => need.world.ordersFor(need));
    this.#cache.want(orders, screens.flatMap(({ pictures }) => pictures), localMs);
    this.complete = playheads.length > 0 && playheads.every((_, index) => screens[index].complete);
  }

  /**
   * @param {Place} place
   * @param {World | null} world
   */
  #terrainOf(place, world) {
    // The server knows best which world is the latest, so only one that has ended is named.
    const name = world?.toMs ? world.worldId : undefined;
    const terrain = this.#worlds.get(name) ?? new WorldTerrain(this.#api, this.#cache, place, name);
    this.#worlds.delete(name);
    this.#worlds.set(name, terrain);
    const [oldest] = this.#worlds.keys();
    if (this.#worlds.size > MAX_WORLDS) this.#worlds.delete(oldest);
    return terrain;
  }

  /** @param {Place | null} place */
  #enter(place) {
    this.#forget();
    this.#worlds.clear();
    this.#onView = [];
    this.#place = place;
  }

  #forget() {
    for (const world of this.#worlds.values()) world.doubt();
    for (const part of [this.#screen, this.#heldScreen, this.#cache]) part.clear();
    this.complete = false;
  }

  /** Puts what is on the screens into the scene, if that differs, and says whether it did. */
  #publish() {
    const model = this.#model;
    const { comparison } = model;
    const [place, own, held, { brightness }] = [this.#place, this.#screen, this.#heldScreen, this];
    const isOn = brightness > 0 && Boolean(this.chart ?? own.bounds ?? held.bounds);
    const against = comparison.onView ? { ...comparison.layout, tiles: held } : null;
    const { lineX, mode, isEarlier } = against ?? {};
    if (!this.#differs(place, isOn, brightness, own.edition, held.edition, lineX, mode, isEarlier)) return false;
    const terrain = place && isOn ? { place, brightness, tiles: own, against } : null;
    model.overlay.terrain = terrain;
    // The scene of this frame is already made, and a scrub should not have to wait for the next.
    model.scene = { ...model.scene, terrain: samePlace(place, model.scene.place) ? terrain : null };
    return true;
  }

  /**
   * A camera that is still waiting for players to frame shows the terrain meanwhile.
   * @param {Bounds} bounds
   */
  #frame({ left, top, right, bottom }) {
    const model = this.#model;
    if (!model.framing || !(model.live ? model.cluster.feed.status === "live" && model.cluster.knows(model.place) : model.idle)) return;
    const { x, y, zoom } = model.view;
    model.view.fit([
      { x: left, y: top },
      { x: right, y: bottom },
    ]);
    if (x !== model.view.x || y !== model.view.y || zoom !== model.view.zoom) model.redraw();
  }
}
