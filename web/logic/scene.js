// One frame of the map: all that the layers draw, and all that the pointer can pick.

import { castAt } from "./paths.js";
import { samePlace } from "./places.js";

/** @import { Bounds, Place, Session, World } from "../api/types.js" */
/** @import { Deed } from "./actions.js" */
/** @import { Colours } from "./colours.js" */
/** @import { Heat } from "./heat.js" */
/** @import { Cast, Player, Trail } from "./paths.js" */
/** @import { RailPicture } from "./rail-picture.js" */
/** @import { TagMarker, TagSet } from "./tags.js" */
/** @import { Address, Picture } from "./tiles.js" */
/** @import { Spot, Viewport } from "./viewport.js" */
/** @import { ZonePicture } from "./zones.js" */

/** @typedef {Spot & {playerId?: string, timeMs?: number, tagId?: string}} Pin A picked spot, which may be a tag or a moment on a trail. */

/** @typedef {Spot & {place: Place, radius: number}} Area */

/** @typedef {{place: Place, worldMs: number | undefined, set: TagSet}} TagPicture The tags of the world that began at `worldMs`. */

/**
 * The terrain of one time, as far as its tiles have arrived.
 * @typedef {object} Tiles
 * @property {Bounds | null} bounds
 * @property {(address: Address) => Picture | null} pictureAt
 * @property {(address: Address) => Picture | null} knownAt Also answers outside the bounds.
 */

/**
 * A new object stands for a new picture.
 * @typedef {object} TerrainPicture
 * @property {Place} place
 * @property {number} brightness
 * @property {Tiles} tiles Those of the playhead.
 * @property {{tiles: Tiles, mode: "swipe" | "difference", lineX: number, isEarlier: boolean} | null} against Those of a held time.
 */

/** @typedef {Pick<Scene, "area" | "heat" | "terrain" | "rail"> & {tags?: TagPicture | null, zones?: ZonePicture | null, cameras: Session[]}} Overlay */

/**
 * @typedef {object} Scene
 * @property {Place | null} place
 * @property {number} timeMs
 * @property {Player[]} players
 * @property {Trail[]} trails
 * @property {Deed[]} deeds
 * @property {Colours} colours
 * @property {(playerId: string) => string} [markOf] Tells a hidden player.
 * @property {number} trailMs How far back trails are drawn.
 * @property {number} fullTrailMs How far back for the followed or highlighted player, whom a crowd does not cut short.
 * @property {string | null} following
 * @property {string | null} highlighted
 * @property {Pin | null} pin
 * @property {Spot | null} cursor The point of a trail that is under the pointer.
 * @property {Area | null} area What "who was here" is about.
 * @property {Player[]} cameras Remote views.
 * @property {Heat | null} heat
 * @property {TagSet | null} tagSet All tags of the place.
 * @property {TagMarker[]} tags Those that are drawn.
 * @property {TerrainPicture | null} terrain
 * @property {RailPicture | null} rail
 * @property {ZonePicture | null} zones
 */

/**
 * What a scene is made from, besides its cast.
 * @typedef {Pick<Scene, "place" | "colours" | "markOf" | "following" | "highlighted" | "pin" | "cursor" | "trailMs">
 *   & {overlay: Overlay, view: Viewport, world: World | null, live: boolean}} Setting
 */

/** @type {Cast} */
export const NOBODY = { players: [], trails: [] };
/** Trails have their full length up to so many players in view, and so many on the whole surface. */
const FULL_IN_VIEW = 60;
const FULL_ON_SURFACE = 200;
const NEAR_PIXELS = 120;

/**
 * @param {Setting} setting
 * @param {Cast & {deeds?: Deed[]}} cast
 * @param {number} timeMs
 * @returns {Scene}
 */
export function composeScene(setting, cast, timeMs) {
  const { place, colours, markOf, following, highlighted, pin, cursor, overlay } = setting;
  // What was walked before a reset was on another map.
  const fullTrailMs = Math.max(0, Math.min(setting.trailMs, timeMs - (setting.world?.fromMs || -Infinity)));
  colours.meet(cast.trails.map(({ playerId }) => playerId));
  const { trails, trailMs } = thinTrails(cast, fullTrailMs, setting.view);
  const { players, deeds = [] } = cast;
  const area = samePlace(overlay.area?.place ?? null, place) ? overlay.area : null;
  const terrain = samePlace(overlay.terrain?.place ?? null, place) ? overlay.terrain : null;
  const zones = overlay.zones && samePlace(overlay.zones.place, place) ? overlay.zones : null;
  const overlaid = { ...overlay, ...tagsOn(setting), area, terrain, zones, cameras: camerasAt(setting, timeMs) };
  return { place, timeMs, players, trails, deeds, trailMs, fullTrailMs, colours, markOf, following, highlighted, pin, cursor, ...overlaid };
}

/** @param {Setting} setting */
function tagsOn({ overlay: { tags }, place, world, view, pin }) {
  const tagSet = tags && samePlace(tags.place, place) && tags.worldMs === world?.fromMs ? tags.set : null;
  return { tagSet, tags: tagSet?.markersIn(view, tagSet.at(pin)) ?? [] };
}

/**
 * The remote views that an inquiry has found in the place on view.
 * @param {Setting} setting
 * @param {number} timeMs
 */
export function camerasAt({ overlay, place, live }, timeMs) {
  const here = overlay.cameras.filter((session) => samePlace(session, place));
  return live ? [] : castAt(here, timeMs, 0).players;
}

/**
 * What the viewer is working on, which a banner or a panel must not take out of sight.
 * @param {Scene} scene
 * @returns {Spot[]}
 */
export function subjectOf({ rail, pin, area }) {
  if (rail?.line) return [rail.line.from, ...rail.line.pieces.map(({ to }) => to)];
  return pin ? [pin] : area ? [area] : [];
}

/**
 * Thins trails out in a crowd, where they would hide each other and cost frames: they get shorter, and on a
 * crowded surface only the players in or near the view have one.
 * @param {Cast} cast
 * @param {number} trailMs The chosen length.
 * @param {Viewport} view
 */
function thinTrails({ players, trails }, trailMs, view) {
  const near = players.filter((player) => view.shows(player, NEAR_PIXELS));
  const share = Math.min(1, (FULL_IN_VIEW / near.length) ** 1.25, FULL_ON_SURFACE / players.length);
  if (players.length <= FULL_ON_SURFACE || near.length === players.length) return { trails, trailMs: trailMs * share };
  const names = new Set(near.map(({ playerId }) => playerId));
  return { trails: trails.filter(({ playerId }) => names.has(playerId)), trailMs: trailMs * share };
}
