// Zones on the map: which are drawn and how, what lies under the pointer, and how a drag makes or changes an area.

import { clamp } from "./clamp.js";
import { nearest } from "./nearest.js";
import { compareNames } from "./places.js";
import { WORLD_EDGE } from "./viewport.js";

/** @import { Alert, Place, Zone } from "../api/types.js" */
/** @import { Box, Spot, Viewport } from "./viewport.js" */

/** @typedef {number[]} Area West, north, east and south, in tiles. */

/** @typedef {{x: -1 | 0 | 1, y: -1 | 0 | 1}} Handle A corner, the middle of a side, or at 0, 0 the middle of an area. */

/**
 * @typedef {object} ZonePicture
 * @property {Place} place
 * @property {Zone[]} zones The largest first.
 * @property {boolean} bold Their panel is open.
 * @property {string | null} except The name of one that is not drawn among them, since it is the chosen one.
 * @property {{name: string, area: Area, editable: boolean} | null} chosen
 * @property {Alert[]} alerts
 * @property {Moment | null} watched
 */

/** @typedef {Place & Spot & {timeMs: number, trigger: string, playerId?: string}} Moment As much of an alert as its link has. */

/** However many zones are in view, only so many are outlined. The others are dots, at most one in each cell. */
export const MAX_OUTLINES = 300;
export const DOT_CELL_PIXELS = 24;
/** A zone that is smaller on the screen is a dot too. */
const LEAST_PIXELS = 6;
/** Outlines are cut this far beyond the canvas, since huge coordinates are slow and inexact. */
const BEYOND_PIXELS = 20;
/** A shorter side has no room for a handle between its corners. */
const ROOMY_PIXELS = 48;
const STEPS = /** @type {const} */ ([-1, 0, 1]);
/** @type {Zone[]} */
export const NO_ZONES = [];

export class ZoneSet {
  #byName;
  /** @type {Map<string, Zone[]>} */
  #byPlace = new Map();

  /** @param {Zone[]} zones */
  constructor(zones) {
    /** In the order of their names. */
    this.all = zones.toSorted((a, b) => compareNames(a.name, b.name));
    this.#byName = new Map(zones.map((zone) => [zone.name, zone]));
    for (const zone of zones.toSorted((a, b) => sizeOf(b.area) - sizeOf(a.area))) {
      const here = this.#byPlace.get(keyOf(zone));
      if (here) here.push(zone);
      else this.#byPlace.set(keyOf(zone), [zone]);
    }
  }

  /** @param {string} name */
  named(name) {
    return this.#byName.get(name) ?? null;
  }

  /** @type {(place: Place) => Zone[]} The largest first. It is the same array each time. */
  on(place) {
    return this.#byPlace.get(keyOf(place)) ?? NO_ZONES;
  }
}

/**
 * What to draw of some zones, in pixels.
 * @param {Zone[]} zones The largest first.
 * @param {Viewport} view
 * @param {string | null} except
 */
export function zonesInView(zones, view, except) {
  const [first, last] = [view.toWorld(0, 0), view.toWorld(view.width, view.height)];
  const columns = Math.floor(view.width / DOT_CELL_PIXELS) + 1;
  const taken = new Uint8Array(columns * (Math.floor(view.height / DOT_CELL_PIXELS) + 1));
  /** @type {(Box & {name: string})[]} */
  const outlines = [];
  /** @type {Spot[]} */
  const dots = [];
  for (const { name, area } of zones) {
    if (area[0] > last.x || area[2] < first.x || area[1] > last.y || area[3] < first.y || name === except) continue;
    const isLarge = Math.max(area[2] - area[0], area[3] - area[1]) * view.zoom >= LEAST_PIXELS;
    if (isLarge && outlines.length < MAX_OUTLINES) {
      outlines.push({ name, ...boxOf(area, view) });
      continue;
    }
    const x = clamp(view.screenX((area[0] + area[2]) / 2), 0, view.width);
    const y = clamp(view.screenY((area[1] + area[3]) / 2), 0, view.height);
    const cell = Math.floor(y / DOT_CELL_PIXELS) * columns + Math.floor(x / DOT_CELL_PIXELS);
    if (taken[cell] === 0) dots.push({ x, y });
    taken[cell] = 1;
  }
  return { outlines, dots };
}

/** @type {(area: Area, view: Viewport) => Box} */
export function boxOf([west, north, east, south], view) {
  const [x, right] = [west, east].map((edge) => clamp(view.screenX(edge), -BEYOND_PIXELS, view.width + BEYOND_PIXELS));
  const [y, bottom] = [north, south].map((edge) => clamp(view.screenY(edge), -BEYOND_PIXELS, view.height + BEYOND_PIXELS));
  return { x, y, width: right - x, height: bottom - y };
}

/**
 * The smallest zone at a spot, so that one inside another can be picked.
 * @param {Zone[]} zones The largest first.
 * @param {Spot} spot
 * @param {number} reach In tiles.
 */
export function pickZone(zones, { x, y }, reach) {
  const within = (/** @type {number} */ margin) =>
    zones.findLast(({ area }) => x >= area[0] - margin && y >= area[1] - margin && x <= area[2] + margin && y <= area[3] + margin);
  return within(0) ?? within(reach) ?? null;
}

/**
 * The nearest alert within reach, and of equally near ones the first.
 * @type {(alerts: Alert[], spot: Spot, reach: number) => Alert | null}
 */
export function pickAlert(alerts, spot, reach) {
  return nearest(alerts, (alert) => Math.hypot(alert.x - spot.x, alert.y - spot.y), reach);
}

/** @type {(from: Spot, to: Spot) => Area} The whole tiles between two corners, and at least one. */
export function areaBetween(from, to) {
  const [[west, east], [north, south]] = [spanOf(from.x, to.x), spanOf(from.y, to.y)].map(([low, high]) => [low, Math.max(high, low + 1)]);
  return [west, north, east, south];
}

/** @type {(area: Area, view: Viewport) => (Spot & {handle: Handle})[]} Where the handles of an area are, in pixels. */
export function handlesOf([west, north, east, south], view) {
  const [xs, ys] = [[west, (west + east) / 2, east].map((x) => view.screenX(x)), [north, (north + south) / 2, south].map((y) => view.screenY(y))];
  const stepsIn = (/** @type {number[]} */ pixels) => STEPS.filter((step) => step !== 0 || pixels[2] - pixels[0] >= ROOMY_PIXELS);
  return stepsIn(ys).flatMap((y) => stepsIn(xs).map((x) => ({ x: xs[x + 1], y: ys[y + 1], handle: { x, y } })));
}

/** @type {(area: Area, view: Viewport, pixel: Spot, reach: number) => Handle | null} */
export function pickHandle(area, view, pixel, reach) {
  return nearest(handlesOf(area, view), ({ x, y }) => Math.hypot(x - pixel.x, y - pixel.y), reach)?.handle ?? null;
}

/**
 * An area once a handle has been dragged, by whole tiles. An edge may cross the opposite one.
 * @param {Area} area
 * @param {Handle} handle
 * @param {Spot} by In tiles.
 * @returns {Area}
 */
export function dragged(area, handle, by) {
  const moves = handle.x === 0 && handle.y === 0;
  /** @type {(low: number, high: number, side: number, shift: number) => number[]} */
  const along = (low, high, side, shift) => {
    // Without this, fractions would grow a tail of digits with each drag.
    const plus = (/** @type {number} */ edge, /** @type {number} */ tiles) => Number((edge + tiles).toFixed(4));
    if (moves) return [low, high].map((edge) => plus(edge, Math.round(clamp(shift, -WORLD_EDGE - low, WORLD_EDGE - high))));
    if (side === 0) return [low, high];
    const [fixed, moved] = side < 0 ? [high, onMap(low + shift)] : [low, onMap(high + shift)];
    const other = moved === fixed ? plus(fixed, side) : moved;
    return [Math.min(fixed, other), Math.max(fixed, other)];
  };
  const [[west, east], [north, south]] = [along(area[0], area[2], handle.x, by.x), along(area[1], area[3], handle.y, by.y)];
  return [west, north, east, south];
}

/** @param {number} tiles Adding 0 turns -0 into 0. */
const onMap = (tiles) => clamp(Math.round(tiles), -WORLD_EDGE, WORLD_EDGE - 1) + 0;

/** @type {(a: number, b: number) => number[]} */
const spanOf = (a, b) => [onMap(Math.min(a, b)), onMap(Math.max(a, b))];

/** @param {Area} area */
const sizeOf = ([west, north, east, south]) => (east - west) * (south - north);

/** @param {Place} place */
const keyOf = ({ instanceId, surface }) => JSON.stringify([instanceId, surface]);
