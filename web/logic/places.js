// The instances and surfaces that can be shown, and who is on each.

/** @import { Instance, Place, Presence } from "../api/types.js" */

/** @typedef {{players: string[], lastMs: number}} Attendance Who is there, and when a player last was, or 0. */

/** @typedef {Attendance & {instanceId: string, name: string, surfaces: (Attendance & {surface: string})[]}} InstanceEntry */

/** Sorts names as people do: "Server 2" before "Server 10". */
export const compareNames = new Intl.Collator("en", { numeric: true }).compare;

/**
 * @param {Place | null} a
 * @param {Place | null} b
 */
export function samePlace(a, b) {
  return a !== null && b !== null && a.instanceId === b.instanceId && a.surface === b.surface;
}

/** @param {Place} place */
export function filterOf({ instanceId, surface }) {
  return { instance: instanceId, surface };
}

/**
 * Joins what history knows with who is on. A place may be live before history has heard of it.
 * @param {Instance[]} instances
 * @param {Presence[]} roster
 * @returns {InstanceEntry[]} In order of name.
 */
export function buildDirectory(instances, roster) {
  /** @type {Map<string, InstanceEntry>} */
  const entries = new Map();
  for (const { instanceId, name, surfaces } of instances) {
    entries.set(instanceId, {
      instanceId,
      name: name || instanceId,
      players: [],
      lastMs: surfaces.reduce((last, { toMs }) => Math.max(last, toMs), 0),
      surfaces: surfaces.map(({ surface, toMs }) => ({ surface, players: [], lastMs: toMs })),
    });
  }
  for (const { playerId, instanceId, surface } of roster) {
    const entry = entries.get(instanceId) ?? { instanceId, name: instanceId, players: [], lastMs: 0, surfaces: [] };
    entries.set(instanceId, entry);
    let surfaceEntry = entry.surfaces.find((known) => known.surface === surface);
    if (!surfaceEntry) entry.surfaces.push((surfaceEntry = { surface, players: [], lastMs: 0 }));
    entry.players.push(playerId);
    surfaceEntry.players.push(playerId);
  }
  for (const entry of entries.values()) entry.surfaces.sort((a, b) => compareNames(a.surface, b.surface));
  return [...entries.values()].sort((a, b) => compareNames(a.name, b.name));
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
  return place && timeMs !== undefined ? { place, timeMs } : null;
}

/**
 * The surface with the most players, or failing that the one last visited.
 * @param {InstanceEntry[]} directory
 * @param {Partial<Place>} [within]
 */
export function busiestPlace(directory, within = {}) {
  let best = null;
  for (const { instanceId, surfaces } of directory) {
    if ((within.instanceId ?? instanceId) !== instanceId) continue;
    for (const { surface, players, lastMs } of surfaces) {
      if ((within.surface ?? surface) !== surface) continue;
      if (!best || (players.length - best.online || lastMs - best.lastMs) > 0) {
        best = { instanceId, surface, online: players.length, lastMs };
      }
    }
  }
  return best && { instanceId: best.instanceId, surface: best.surface };
}
