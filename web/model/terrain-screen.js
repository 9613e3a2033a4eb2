// The terrain that is on screen for one playhead, and which times to load for it.
//
// What is on screen stays until all tiles of another time are here, and then they change together. The playhead may
// move faster than tiles can come, so a time is loaded to the end, and the times that were passed meanwhile are left out.

import { MAX_TILES } from "../api/tile-cache.js";
import { clamp } from "../logic/clamp.js";
import { keyOf, overviewOf, PRESENT, tilesInView, touches, UNCHARTED } from "../logic/tiles.js";

/** @import { Bounds } from "../api/types.js" */
/** @import { Chart, WorldTerrain } from "../api/world-terrain.js" */
/** @import { Address, Need, Picture } from "../logic/tiles.js" */
/** @import { Viewport } from "../logic/viewport.js" */

/**
 * @typedef {object} Playhead
 * @property {WorldTerrain} world
 * @property {number} timeMs A whole number, or `PRESENT`.
 * @property {number} rate 0 unless it moves on by itself.
 * @property {number} seeks Differs after a jump.
 * @property {number} latestMs As far as it can go.
 * @property {boolean} failing Some of what was last needed could not be fetched.
 */

/** @typedef {{timeMs: number, localMs: number, seeks: number, ready?: boolean}} Goal A time to load, and since when. */

/** After this long, tiles are shown as they come, and a time that the playhead has left is given up. */
const PATIENCE_MS = 1000;
/** Playback loads the changes of this much viewing time ahead, at no more than so many times. */
const AHEAD = { ms: 2000, times: 3 };
/** The least viewing time between two pictures in playback, which leaves time to draw the players. */
const GAP = { ms: 125, msPerTile: 15 };

export class TerrainScreen {
  /** Whether it shows all tiles of the view, as they were at the playhead. */
  complete = false;
  /** Rises whenever it has to be drawn again. */
  edition = 0;
  /** @type {Bounds | null} Null while it shows nothing. */
  bounds = null;
  /** @type {number | null} The last time of which it had all tiles. */
  timeMs = null;

  /** @type {Map<string, {address: Address, picture: Picture}>} Those of other levels stand in for what is missing. */
  #shown = new Map();
  /** @type {string | null | undefined} */
  #worldId;
  /** The world is known to have no terrain at all. */
  #isBare = false;
  /** When what it shows stops being true. */
  #untilMs = Infinity;
  /** @type {Playhead | null} */
  #playhead = null;
  /** @type {Goal | null} A time at which the playhead was. It is shown as soon as it is here. */
  #urgent = null;
  /** @type {Goal[]} Times that playback is about to reach. Each is shown once it has. */
  #ahead = [];
  /** How long the last of those took to load. */
  #leadMs = 0;

  get pictures() {
    return [...this.#shown.values()].map(({ picture }) => picture);
  }

  get beforeHistory() {
    const fromMs = this.#playhead?.world.chart?.historyFromMs ?? -Infinity;
    if (this.timeMs === null || this.timeMs >= fromMs || this.#playhead?.world.chart?.worldId !== this.#worldId) return null;
    return { fromMs, standsIn: this.pictures.some(({ image }) => image !== null) };
  }

  /** When the view next changes. While that is not known, it may be at once. */
  get nextChangeMs() {
    return this.complete ? this.#untilMs : -Infinity;
  }

  /** How far playback may run on before it has left the terrain too far behind. */
  get loadedToMs() {
    const { rate = 0, failing } = this.#playhead ?? {};
    return rate === 0 || failing || this.#ahead[0]?.ready ? Infinity : this.#untilMs + rate * PATIENCE_MS;
  }

  /** @type {(address: Address) => Picture | null} */
  pictureAt = (address) => this.#shown.get(keyOf(address))?.picture ?? null;

  /** @type {(address: Address) => Picture | null} As `pictureAt`, but also for the land that is never fetched. */
  knownAt = (address) => ((this.bounds ? !touches(address, this.bounds) : this.#isBare) ? UNCHARTED : this.pictureAt(address));

  /** @param {boolean} [isBare] */
  clear(isBare = false) {
    if (this.bounds || isBare !== this.#isBare) this.edition++;
    this.#isBare = isBare;
    this.#shown.clear();
    this.#ahead = [];
    this.#untilMs = Infinity;
    this.bounds = this.timeMs = this.#urgent = this.#playhead = null;
    this.complete = false;
  }

  /**
   * Shows the best that is here. It is called for each frame.
   * @param {Playhead} playhead
   * @param {Viewport} view
   * @param {number} level
   * @param {number} localMs
   * @returns {Need[]} What it needs next, the most urgent first.
   */
  advance(playhead, view, level, localMs) {
    const { world, timeMs, rate, seeks, failing } = playhead;
    const { chart } = world;
    this.#follow(playhead);
    if (!chart) {
      const isBare = world.summary.value !== null;
      if (world.summary.answered) this.clear(isBare);
      this.complete = isBare;
      return [];
    }
    const [overview, tiles] = [overviewOf(view, level, chart.bounds), tilesInView(view, level, chart.bounds)];
    // An overview of the past would be one more download with every step, so it is only fetched to fill holes.
    const needed = timeMs === PRESENT ? [...overview, ...tiles] : tiles;
    const isReady = (/** @type {{timeMs: number}} */ goal) => needed.every((address) => world.pictureAt(address, goal.timeMs));
    for (const goal of this.#ahead) {
      const wasReady = goal.ready;
      goal.ready = isReady(goal);
      if (goal.ready && !wasReady) this.#leadMs = Math.min(localMs - goal.localMs, AHEAD.ms);
    }
    const reached = this.#ahead.findLast((goal) => goal.ready && goal.timeMs <= timeMs);
    const best = [playhead, reached, this.#urgent].find((goal) => goal && isReady(goal));
    if (best) this.#show(world, chart, { addresses: needed, timeMs: best.timeMs }, level);
    this.complete = best === playhead;

    const hasHoles = this.#worldId !== chart.worldId || !needed.every(this.pictureAt);
    if (!this.complete && (hasHoles || this.#ahead.length === 0)) this.#urgent ??= { timeMs, localMs, seeks };
    if (rate > 0 && !failing) this.#lookAhead(playhead, tiles, localMs);
    const needs = this.#ahead.map((goal) => ({ addresses: tiles, timeMs: goal.timeMs }));
    const urgent = this.#urgent;
    if (!urgent) return needs;

    const need = { addresses: hasHoles ? [...overview, ...tiles] : needed, timeMs: urgent.timeMs };
    const isOverdue = localMs - urgent.localMs >= PATIENCE_MS;
    const hasOverview = overview.every((address) => world.pictureAt(address, urgent.timeMs));
    if (this.#shown.size === 0 || failing || (isOverdue && hasOverview)) this.#enter(chart);
    if (this.#worldId === chart.worldId) this.#fill(world, need, isOverdue || failing);
    if (isOverdue && urgent.timeMs !== timeMs && (rate === 0 || failing || urgent.seeks !== seeks)) this.#urgent = null;
    return [need, ...needs];
  }

  /** @param {Playhead} playhead */
  #follow(playhead) {
    const { world, seeks, rate } = this.#playhead ?? {};
    if (playhead.world !== world) this.#urgent = null;
    if (playhead.world !== world || playhead.seeks !== seeks || playhead.rate !== rate || playhead.failing) this.#ahead = [];
    this.#playhead = playhead;
  }

  /**
   * Chooses the next time to load: the next change, or if changes come faster than they can be loaded, a later one.
   * @param {Playhead} playhead
   * @param {Address[]} addresses
   * @param {number} localMs
   */
  #lookAhead({ world, timeMs, rate, seeks, latestMs }, addresses, localMs) {
    const last = this.#ahead.at(-1) ?? this.#urgent ?? { timeMs, seeks };
    // One time is listed while the pictures of another are on their way.
    const loading = [this.#urgent, ...this.#ahead].filter((goal) => goal && !goal.ready).length;
    const room = clamp(Math.floor(MAX_TILES / addresses.length) - 1, 1, AHEAD.times);
    if (last.seeks !== seeks || loading > 1 || this.#ahead.length >= room) return;
    const changeMs = world.nextChange({ addresses, timeMs: last.timeMs });
    if (changeMs === undefined || changeMs > Math.min(latestMs, timeMs + rate * AHEAD.ms)) return;
    const gapMs = Math.max(GAP.ms, GAP.msPerTile * addresses.length);
    const soonestMs = Math.max(changeMs, last.timeMs + rate * gapMs, timeMs + rate * this.#leadMs);
    this.#ahead.push({ timeMs: Math.floor(Math.min(soonestMs, latestMs)), localMs, seeks });
  }

  /**
   * Changes over to a time whose pictures are all here. Coarser tiles stay if they are true of it, to stand in after a pan.
   * @param {WorldTerrain} world
   * @param {Chart} chart
   * @param {Need} need
   * @param {number} level
   */
  #show(world, chart, need, level) {
    this.#enter(chart);
    this.#fill(world, need, true);
    const keys = new Set(need.addresses.map(keyOf));
    for (const [key, { address, picture }] of this.#shown) {
      if (!keys.has(key) && (address.z <= level || world.pictureAt(address, need.timeMs) !== picture)) this.#shown.delete(key);
    }
    this.timeMs = need.timeMs;
    this.#untilMs = world.nextChange(need) ?? Infinity;
    this.#urgent = null;
    this.#ahead = this.#ahead.filter(({ timeMs }) => timeMs > need.timeMs);
  }

  /** @param {Chart} chart Two worlds are never on screen together. */
  #enter({ worldId, bounds }) {
    if (worldId !== this.#worldId) this.#shown.clear();
    if (worldId !== this.#worldId || JSON.stringify(bounds) !== JSON.stringify(this.bounds)) this.edition++;
    [this.#worldId, this.bounds] = [worldId, bounds];
  }

  /**
   * Puts those pictures on screen that are here.
   * @param {WorldTerrain} world
   * @param {Need} need
   * @param {boolean} replace Or else it only fills holes.
   */
  #fill(world, { addresses, timeMs }, replace) {
    for (const address of addresses) {
      const [old, picture] = [this.pictureAt(address), world.pictureAt(address, timeMs)];
      if (!picture || picture === old || (old && !replace)) continue;
      this.#shown.set(keyOf(address), { address, picture });
      this.edition++;
    }
    // A camera that never rests would leave ever more behind.
    if (this.#shown.size <= MAX_TILES) return;
    const keys = new Set(addresses.map(keyOf));
    for (const key of this.#shown.keys()) if (this.#shown.size > MAX_TILES && !keys.has(key)) this.#shown.delete(key);
  }
}
