// An instance's worlds follow each other in time, so the place and the time on show decide which one is on view.
// A save that is loaded again brings its world back, so a `World` is one run of it, and is told by its start.

/** @import { Instance, SurfaceSpan, World } from "../api/types.js" */
/** @import { Span } from "./periods.js" */

/** @type {Span} */
export const ALWAYS = { from: 0, to: Infinity };

/**
 * Oldest first. The first also owns whatever was recorded before its first heartbeat.
 * @param {Instance[]} instances
 * @param {string | undefined} instanceId
 * @returns {World[]} Empty unless there is a choice.
 */
export function worldsOf(instances, instanceId) {
  const worlds = instances.find((instance) => instance.instanceId === instanceId)?.worlds ?? [];
  return worlds.length < 2 ? [] : worlds.with(0, { ...worlds[0], fromMs: 0 });
}

/**
 * @param {World[]} worlds
 * @param {number} timeMs
 */
export function worldAt(worlds, timeMs) {
  return worlds.findLast(({ fromMs }) => fromMs <= timeMs) ?? null;
}

/**
 * From its first millisecond to its last. Where there is no choice of worlds, that is all time.
 * @param {World | null} world
 * @returns {Span}
 */
export function timeOf(world) {
  return world ? { from: world.fromMs, to: (world.toMs ?? Infinity) - 1 } : ALWAYS;
}

/**
 * The times of all of a world's runs, oldest first.
 * @param {World[]} worlds
 * @param {World | null} world
 */
export function runsOf(worlds, world) {
  return world ? worlds.filter(({ worldId }) => worldId === world.worldId).map(timeOf) : [ALWAYS];
}

/**
 * The parts of some times that lie within a span.
 * @param {Span[]} times
 * @param {Span} span
 */
export function partsWithin(times, span) {
  const parts = times.map(({ from, to }) => ({ from: Math.max(from, span.from), to: Math.min(to, span.to) }));
  return parts.filter(({ from, to }) => from <= to);
}

/**
 * When a world was last played, which may be long before the next began. The latest world has no end.
 * @param {World | null} world
 */
export function endOf(world) {
  return world?.toMs ? (lastPlayed(world)?.toMs ?? world.toMs - 1) : Infinity;
}

/**
 * The play on a surface if the world has any there, and else on the surface that was played last.
 * @param {World} world
 * @param {string} [surface]
 * @returns {SurfaceSpan | undefined}
 */
export function lastPlayed({ surfaces = [] }, surface) {
  return surfaces.find((span) => span.surface === surface) ?? surfaces.toSorted((a, b) => b.toMs - a.toMs)[0];
}

/**
 * The play on the surface that was played first.
 * @param {World} world
 * @returns {SurfaceSpan | undefined}
 */
export function firstPlayed({ surfaces = [] }) {
  return surfaces.toSorted((a, b) => a.fromMs - b.fromMs)[0];
}
