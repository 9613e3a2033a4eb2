// A player who moves to another instance without a `sessionEnd` leaves an open session behind, in which playback would
// hold them for a minute. Only their sessions elsewhere can tell that they have gone.

import { indexAt } from "./paths.js";

/** @import { Session } from "../api/types.js" */

/** @typedef {Map<string, Session[]>} Whereabouts Sessions anywhere in the cluster, by their player's name in lower case. */

/** An instance reports a player who is there at least this often, even one who stands still. */
const REPORT_GAP_MS = 15_000;
/** How far the clocks of two instances may differ. */
const JITTER_MS = 2000;

/**
 * @param {Session[]} sessions
 * @returns {Whereabouts}
 */
export function whereaboutsOf(sessions) {
  const byName = new Map();
  for (const session of sessions) {
    const name = session.playerId.toLowerCase();
    if (!byName.has(name)) byName.set(name, []);
    byName.get(name).push(session);
  }
  return byName;
}

/**
 * The sessions, with an end for each open one whose player had moved on by this time.
 * @param {Session[]} sessions
 * @param {Whereabouts} whereabouts
 * @param {number} timeMs
 * @returns {Session[]}
 */
export function withoutGhosts(sessions, whereabouts, timeMs) {
  return sessions.map((session) => {
    const lastMs = session.legs.at(-1)?.at(-1)?.[0] ?? Infinity;
    if (session.endMs !== null || timeMs <= lastMs) return session;
    const others = whereabouts.get(session.playerId.toLowerCase()) ?? [];
    const movedOn = others.some((other) => other.instanceId !== session.instanceId && takesOver(other, lastMs, timeMs));
    return movedOn ? { ...session, endMs: lastMs } : session;
  });
}

/**
 * Whether a session has the player after `lastMs`, and by `timeMs`. One that was running alongside all the time must
 * go on for longer than the other could be silent, since both instances may be reporting the player.
 * @param {Session} session
 * @param {number} lastMs
 * @param {number} timeMs
 */
function takesOver({ legs }, lastMs, timeMs) {
  return legs.some((leg) => {
    if (indexAt(leg, timeMs) < 0) return false;
    const seenMs = Math.min(timeMs, leg[leg.length - 1][0]);
    return seenMs > lastMs + (leg[0][0] > lastMs - JITTER_MS ? 0 : REPORT_GAP_MS);
  });
}
