// Reading sessions: where a player was at a time, and which stretch of path lies behind them.

/** @import { Point, Presence, Session } from "../api/types.js" */

/** @typedef {{x: number, y: number, heading: number | null}} Pose `heading` is in radians, and null at rest. */

/** @typedef {Presence & Pose} Player */

/** @typedef {{playerId: string, legs: Point[][], untilMs: number}} Trail A path, shown up to `untilMs`. */

/** @typedef {{players: Player[], trails: Trail[]}} Cast Everyone to be drawn at one moment. */

/** Over a jump, a player waits at the end of the leg and does not blink. Over a longer gap they are not shown. */
const JUMP_HOLD_MS = 1000;
/** A player in an open session stays at their last point until the server would time them out. */
export const OPEN_HOLD_MS = 60_000;
/** Tiles per millisecond below which a player counts as standing. */
const RESTING_SPEED = 0.0003;

/**
 * The index of the last point at or before a time, or -1.
 * @param {Point[]} leg
 * @param {number} timeMs
 */
export function indexAt(leg, timeMs) {
  let low = 0;
  let high = leg.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (leg[middle][0] <= timeMs) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/**
 * Interpolates linearly. Outside the leg, this is its nearer end.
 * @param {Point[]} leg
 * @param {number} timeMs
 */
export function poseOnLeg(leg, timeMs) {
  const index = indexAt(leg, timeMs);
  const a = leg[Math.max(0, index)];
  if (index < 0 || index === leg.length - 1) return { x: a[2], y: a[3], heading: null };
  const b = leg[index + 1];
  const spanMs = b[0] - a[0];
  const share = (timeMs - a[0]) / spanMs;
  const dx = b[2] - a[2];
  const dy = b[3] - a[3];
  const moving = dx * dx + dy * dy > (RESTING_SPEED * spanMs) ** 2;
  return { x: a[2] + dx * share, y: a[3] + dy * share, heading: moving ? Math.atan2(dy, dx) : null };
}

/**
 * Where a session's player was, or null if that is not known. Never between two legs.
 * @param {Session} session
 * @param {number} timeMs
 */
export function poseAt(session, timeMs) {
  let nextStartMs = null;
  for (let index = session.legs.length - 1; index >= 0; index--) {
    const leg = session.legs[index];
    if (leg.length === 0) continue;
    if (leg[0][0] > timeMs) {
      nextStartMs = leg[0][0];
      continue;
    }
    const endMs = leg[leg.length - 1][0];
    const held =
      nextStartMs === null
        ? session.endMs === null && timeMs - endMs <= OPEN_HOLD_MS
        : nextStartMs - endMs <= JUMP_HOLD_MS;
    return timeMs <= endMs || held ? poseOnLeg(leg, timeMs) : null;
  }
  return null;
}

/**
 * The players and trails of one moment. The trail of a player who has left stays until it has faded.
 * @param {Session[]} sessions In order of their start.
 * @param {number} timeMs
 * @param {number} trailMs
 */
export function castAt(sessions, timeMs, trailMs) {
  /** @type {Map<string, Player>} By name, since one session may end on the millisecond that the next begins. */
  const players = new Map();
  /** @type {Trail[]} */
  const trails = [];
  for (const session of sessions) {
    if (session.startMs > timeMs || (session.endMs ?? Infinity) < timeMs - trailMs) continue;
    const { playerId, instanceId, surface, legs } = session;
    trails.push({ playerId, legs, untilMs: timeMs });
    const pose = poseAt(session, timeMs);
    if (pose) players.set(playerId.toLowerCase(), { playerId, instanceId, surface, x: pose.x, y: pose.y, heading: pose.heading });
  }
  return { players: [...players.values()], trails };
}

/**
 * When the next leg of any session begins, or null.
 * @param {Session[]} sessions
 * @param {number} afterMs
 */
export function nextAppearance(sessions, afterMs) {
  let firstMs = Infinity;
  for (const { legs } of sessions) {
    for (const leg of legs) {
      if (leg.length > 0 && leg[0][0] > afterMs) firstMs = Math.min(firstMs, leg[0][0]);
    }
  }
  return firstMs === Infinity ? null : firstMs;
}

/**
 * Visits each straight piece of a trail since `fromMs`, cut to that time and to the trail's own end.
 * @param {Trail} trail
 * @param {number} fromMs
 * @param {(a: Point, b: Point) => void} visit
 */
export function eachSegment({ legs, untilMs }, fromMs, visit) {
  if (untilMs <= fromMs) return;
  for (const leg of legs) {
    for (let index = Math.max(0, indexAt(leg, fromMs)); index < leg.length - 1 && leg[index][0] < untilMs; index++) {
      const a = leg[index];
      const b = leg[index + 1];
      visit(a[0] < fromMs ? pointBetween(a, b, fromMs) : a, b[0] > untilMs ? pointBetween(a, b, untilMs) : b);
    }
  }
}

/**
 * Whether a trail has anything to draw since a time.
 * @param {Trail} trail
 * @param {number} fromMs
 */
export function movesSince(trail, fromMs) {
  let moves = false;
  eachSegment(trail, fromMs, (a, b) => (moves ||= a[2] !== b[2] || a[3] !== b[3]));
  return moves;
}

/**
 * @param {Point} a
 * @param {Point} b
 * @param {number} timeMs
 * @returns {Point}
 */
export function pointBetween(a, b, timeMs) {
  const share = (timeMs - a[0]) / (b[0] - a[0]);
  return [timeMs, a[1] + (b[1] - a[1]) * share, a[2] + (b[2] - a[2]) * share, a[3] + (b[3] - a[3]) * share];
}
