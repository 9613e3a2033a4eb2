// The instances and surfaces that can be shown, and who is on each.

import { worldAt, worldsOf } from "./worlds.js";

/** @import { Instance, Place, Presence, World } from "../api/types.js" */

/** @typedef {{players: string[], lastMs: number}} Attendance Who is there, and when a player last was, or 0. */

/**
 * `inWorld` says that the world of the time on show has the surface, and then `lastMs` is of that world.
 * @typedef {Attendance & {surface: string, inWorld: boolean}} SurfaceEntry
 */

/** @typedef {Attendance & {instanceId: string, name: string, surfaces: SurfaceEntry[]}} InstanceEntry */

/** Sorts names as people do: "Server 2" before "Server 10". */
export const compareNames = new Intl.Collator("en", { numeric: true }).compare;

/**
 * @param {Place | null} a
 * @param {Place | null} b
 */
export function samePlace(a, b) {
  return a !== null && b !== null && a.instanceId === b.instanceId && a.surface === b.surface;
}

/**
 * @param {Place} place
 * @param {World | null} [world] Without one, the filter lets all of the place's worlds through.
 */
export function filterOf({ instanceId, surface }, world) {
  return { instance: instanceId, surface, ...(world && { world: world.worldId }) };
}

/**
 * Joins what history knows with who is on. A place may be live before history has heard of it.
 * @param {Instance[]} instances
 * @param {Presence[]} roster
 * @param {number} [timeMs] The time on show. Without one, worlds are not told apart.
 * @returns {InstanceEntry[]} In order of name.
 */
export function buildDirectory(instances, roster, timeMs) {
  /** @type {Map<string, InstanceEntry>} */
  const entries = new Map();
  for (const instance of instances) {
    const { instanceId, name, surfaces } = instance;
    entries.set(instanceId, {
      instanceId,
      name: name || instanceId,
      players: [],
      lastMs: surfaces.reduce((last, { toMs }) => Math.max(last, toMs), 0),
      surfaces: surfacesOf(instance, timeMs),
    });
  }
  for (const { playerId, instanceId, surface } of roster) {
    const entry = entries.get(instanceId) ?? { instanceId, name: instanceId, players: [], lastMs: 0, surfaces: [] };
    entries.set(instanceId, entry);
    let surfaceEntry = entry.surfaces.find((known) => known.surface === surface);
    if (!surfaceEntry) entry.surfaces.push((surfaceEntry = { surface, players: [], lastMs: 0, inWorld: true }));
    surfaceEntry.inWorld = true;
    entry.players.push(playerId);
    surfaceEntry.players.push(playerId);
  }
  for (const entry of entries.values()) entry.surfaces.sort((a, b) => compareNames(a.surface, b.surface));
  return [...entries.values()].sort((a, b) => compareNames(a.name, b.name));
}

/**
 * Every surface that has had players or terrain, in any world.
 * @param {Instance} instance
 * @param {number} [timeMs]
 * @returns {SurfaceEntry[]}
 */
function surfacesOf(instance, timeMs) {
  const worlds = worldsOf([instance], instance.instanceId);
  const world = timeMs === undefined ? null : worldAt(worlds, timeMs);
  const ever = lastVisits([instance, ...worlds]);
  const own = world ? lastVisits(worlds.filter(({ worldId }) => worldId === world.worldId)) : ever;
  return [...ever].map(([surface, lastMs]) => ({
    surface,
    players: [],
    lastMs: own.get(surface) ?? lastMs,
    inWorld: own.has(surface),
  }));
}

/**
 * When a player was last on each surface of these, or 0 if it has only terrain.
 * @param {(Instance | World)[]} holders
 */
function lastVisits(holders) {
  const times = new Map(holders.flatMap(({ charted = [] }) => charted).map((surface) => [surface, 0]));
  for (const { surface, toMs } of holders.flatMap(({ surfaces = [] }) => surfaces)) {
    times.set(surface, Math.max(toMs, times.get(surface) ?? 0));
  }
  return times;
}

/**
 * Where and when a player was last seen, in a place if history knows it, and else anywhere.
 * @param {Instance[]} instances
 * @param {Partial<Place>} within
 */
export function latestActivity(instances, within) {
  const directory = buildDirectory(instances, []);
  const place = busiestPlace(directory, within) ?? busiestPlace(directory);
  const surfaces = directory.find(({ instanceId }) => instanceId === place?.instanceId)?.surfaces;
  const timeMs = surfaces?.find(({ surface }) => surface === place?.surface)?.lastMs;
  return place && timeMs ? { place, timeMs } : null;
}

/**
 * The surface with the most players, or failing that the one last visited. Those of other worlds come last.
 * @param {InstanceEntry[]} directory
 * @param {Partial<Place>} [within]
 */
export function busiestPlace(directory, within = {}) {
  let best = null;
  for (const { instanceId, surfaces } of directory) {
    if ((within.instanceId ?? instanceId) !== instanceId) continue;
    for (const { surface, players, lastMs, inWorld } of surfaces) {
      if ((within.surface ?? surface) !== surface) continue;
      if (!best || (players.length - best.online || Number(inWorld) - Number(best.inWorld) || lastMs - best.lastMs) > 0) {
        best = { instanceId, surface, online: players.length, inWorld, lastMs };
      }
    }
  }
  return best && { instanceId: best.instanceId, surface: best.surface };
}
