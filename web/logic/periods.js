// The stretches of time that a question can be about. One may reach over a reset of the map.

import { endOf } from "./worlds.js";

/** @import { World } from "../api/types.js" */

/** @typedef {{from: number, to: number}} Span */
/** @typedef {{id: string, label: string, ms: number, span?: Span}} Period */

const HOUR_MS = 3_600_000;

/** @type {Period[]} */
export const PERIODS = [
  { id: "15m", label: "Last 15 minutes", ms: HOUR_MS / 4 },
  { id: "1h", label: "Last hour", ms: HOUR_MS },
  { id: "6h", label: "Last 6 hours", ms: 6 * HOUR_MS },
  { id: "24h", label: "Last 24 hours", ms: 24 * HOUR_MS },
  { id: "7d", label: "Last 7 days", ms: 168 * HOUR_MS },
  { id: "all", label: "All time", ms: Infinity },
  { id: "playhead", label: "Hour around the playhead", ms: HOUR_MS },
  { id: "day", label: "Day at the playhead", ms: 24 * HOUR_MS },
];

export const DEFAULT_PERIOD = PERIODS[1];
export const ALL_TIME = PERIODS[5];

/**
 * In a world that has ended, the last hour is the last in which it was played.
 * @param {Period} period
 * @param {{nowMs: number, timeMs: number, world: World | null, day: Span}} moment
 */
export function spanOf({ id, ms, span }, { nowMs, timeMs, world, day }) {
  if (span) return { from: span.from, to: Math.max(span.from, Math.min(span.to, Math.ceil(nowMs))) };
  const to = Math.ceil(Math.min(nowMs, { playhead: timeMs + ms / 2, day: day.to, all: nowMs }[id] ?? endOf(world)));
  return { from: Math.min(to, Math.max(0, id === "day" ? day.from : to - ms)), to };
}

/**
 * A period that a report or a link gave.
 * @param {Span} span If it has no end, it reaches the present.
 * @returns {Period}
 */
export function periodOver(span) {
  return { id: `${span.from}-${span.to}`, label: "As given", ms: span.to - span.from, span };
}
