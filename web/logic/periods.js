// The stretches of time that a question can be about. None reaches over a reset of the map.

/** @import { World } from "../api/types.js" */

/** @typedef {{from: number, to: number}} Span */
/** @typedef {{id: string, label: string, ms: number}} Period */

const HOUR_MS = 3_600_000;
/** @type {Record<string, number>} */
const UNITS_MS = { m: 60_000, h: HOUR_MS, d: 24 * HOUR_MS, w: 168 * HOUR_MS };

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

/**
 * In a world that has ended, the last hour is that world's last.
 * @param {Period} period
 * @param {{nowMs: number, timeMs: number, world: World | null, day: Span}} moment
 */
export function spanOf({ id, ms }, { nowMs, timeMs, world, day }) {
  const endMs = world?.toMs ? world.toMs - 1 : nowMs;
  const to = Math.ceil(Math.min(endMs, { playhead: timeMs + ms / 2, day: day.to }[id] ?? endMs));
  return { from: Math.min(to, Math.max(world?.fromMs ?? 0, id === "day" ? day.from : to - ms)), to };
}

/**
 * The period that covers a moment or a day, once the playhead is there.
 * @param {Span} time
 */
export function periodAround({ from, to }) {
  return PERIODS.find(({ id }) => id === (from === to ? "playhead" : "day"));
}

/**
 * The shortest period that covers words such as "in the last 3 hours".
 * @param {string} text
 */
export function periodIn(text) {
  const match = /\b(?:last|past)\s+(\d+)?\s*(min(?:ute)?|h(?:our)?|day|week)s?\b/i.exec(text);
  if (!match) return null;
  const wantedMs = Number(match[1] ?? 1) * UNITS_MS[match[2][0].toLowerCase()];
  return PERIODS.find(({ ms }) => ms >= wantedMs) ?? null;
}
