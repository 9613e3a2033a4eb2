// The times at which a place's terrain changed: stepping through them, and telling which belong to an incident.

/** @import { Change, Involved } from "../api/types.js" */
/** @import { Span } from "./periods.js" */

/** @typedef {{beforeMs: number, afterMs: number}} Pair Two times to compare. */

/** Robots take a while to remove what was marked, and the game charts it later still. A deed is given this long to show. */
export const LAG_MS = 15 * 60_000;
/** Changes with no longer a pause between them are one piece of work, of which the chunks came one by one. */
export const BURST_GAP_MS = 60_000;

/**
 * From just before the first of some changes to the end of the last.
 * @param {Change[]} changes Oldest first, and at least one.
 * @returns {Pair}
 */
export function pairOf(changes) {
  return { beforeMs: changes[0].fromMs - 1, afterMs: changes[changes.length - 1].toMs };
}

/** @param {Change[]} changes */
export function tilesOf(changes) {
  return changes.reduce((sum, { tiles }) => sum + tiles, 0);
}

/**
 * The changes that a step leads to, and the one that made the terrain on show.
 * @param {Change[]} changes Oldest first.
 * @param {number} timeMs
 */
export function stepsFrom(changes, timeMs) {
  return {
    previous: changes.findLast(({ toMs }) => toMs < timeMs),
    current: changes.findLast(({ toMs }) => toMs <= timeMs),
    next: changes.find(({ toMs }) => toMs > timeMs),
  };
}

/**
 * From the first removal of the worst suspect to their last.
 * @param {Involved[]} players The worst first.
 * @returns {Span | null}
 */
export function deedOf(players) {
  const { firstRemovalMs: from, lastRemovalMs: to } = players.at(0) ?? {};
  return from === undefined || to === undefined ? null : { from, to };
}

/**
 * The changes that show a deed: from its start until the terrain came to rest after it, so that a repair is left out.
 * @param {Change[]} changes Oldest first.
 * @param {Span} deed
 */
export function changesAfter(changes, { from, to }) {
  const bursts = burstsOf(changes.filter(({ fromMs, toMs }) => toMs >= from && fromMs <= to + LAG_MS));
  const last = bursts.findIndex((burst) => pairOf(burst).afterMs >= to - BURST_GAP_MS);
  return (last < 0 ? bursts : bursts.slice(0, last + 1)).flat();
}

/**
 * The piece of work that changed the most tiles. All of a period's changes at once would hide a wrecking that was repaired.
 * @param {Change[]} changes Oldest first.
 */
export function largestBurst(changes) {
  return burstsOf(changes).sort((a, b) => tilesOf(b) - tilesOf(a))[0] ?? [];
}

/** @param {Change[]} changes */
function burstsOf(changes) {
  /** @type {Change[][]} */
  const bursts = [];
  changes.forEach((change, n) => {
    if (n === 0 || change.fromMs - changes[n - 1].toMs > BURST_GAP_MS) bursts.push([]);
    bursts[bursts.length - 1].push(change);
  });
  return bursts;
}
