// One frame of the map: all that the layers draw, and all that the pointer can pick.

/** @import { Place } from "../api/types.js" */
/** @import { Colours } from "./colours.js" */
/** @import { Player, Trail } from "./paths.js" */
/** @import { Spot, Viewport } from "./viewport.js" */

/** @typedef {Spot & {playerId?: string, timeMs?: number}} Pin A marked spot, which may be a moment on a trail. */

/**
 * @typedef {object} Scene
 * @property {Place | null} place
 * @property {number} timeMs
 * @property {Player[]} players
 * @property {Trail[]} trails
 * @property {Colours} colours
 * @property {number} trailMs How far back trails are drawn.
 * @property {string | null} following
 * @property {string | null} highlighted
 * @property {Pin | null} pin
 * @property {Spot | null} cursor The point of a trail that is under the pointer.
 */

const FULL_TRAILS = 100;

/**
 * Shortens trails in a crowd, where they would hide each other and cost frames.
 * @param {number} trailMs The chosen length.
 * @param {Spot[]} players
 * @param {Viewport} view
 */
export function crowdedTrailMs(trailMs, players, view) {
  const inView = players.reduce((count, player) => count + Number(view.shows(player)), 0);
  return trailMs * Math.min(1, FULL_TRAILS / Math.max(1, inView)) ** 1.25;
}
