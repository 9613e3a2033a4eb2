// Who is online in the whole cluster, and the positions in the place on view, built from live frames.

import { samePlace } from "./places.js";
import { Tween } from "./tween.js";

/** @import { Frame, Place, Presence, Session } from "../api/types.js" */
/** @import { Cast } from "./paths.js" */

export class LiveStore {
  /** @type {Map<string, Presence>} In order of arrival. */
  #roster = new Map();
  /** @type {Map<string, Tween>} */
  #tweens = new Map();

  /**
   * @param {Frame} frame
   * @param {number} nowMs A steady local clock, as everywhere in this class.
   */
  apply(frame, nowMs) {
    if (frame.of === "roster") {
      if (frame.isSnapshot) this.clearRoster();
      for (const presence of frame.left) this.#roster.delete(keyOf(presence));
      for (const presence of frame.joined) this.#roster.set(keyOf(presence), presence);
      return;
    }
    const known = this.#tweens;
    if (frame.isSnapshot) this.#tweens = new Map();
    for (const presence of frame.left) this.#tweens.delete(keyOf(presence));
    for (const position of frame.positions) {
      const key = keyOf(position);
      const tween = known.get(key);
      tween?.push(position, nowMs, !frame.isSnapshot);
      this.#tweens.set(key, tween ?? new Tween(position, nowMs));
    }
  }

  clearRoster() {
    this.#roster.clear();
  }

  clearPositions() {
    this.#tweens.clear();
  }

  roster() {
    return [...this.#roster.values()];
  }

  /**
   * Whether the roster has someone in a place whose position has not come.
   * @param {Place | null} place
   */
  lacks(place) {
    return this.roster().some((presence) => samePlace(presence, place) && !this.#tweens.has(keyOf(presence)));
  }

  /**
   * Where a player is, under any case of their name. If two servers report them, the one on view counts, or else the
   * later arrival, so that a camera which follows them does not jump to and fro.
   * @param {string} playerId
   * @param {Place | null} [onView]
   */
  find(playerId, onView = null) {
    const name = playerId.toLowerCase();
    const found = this.roster().filter((presence) => presence.playerId.toLowerCase() === name);
    return found.find((presence) => samePlace(presence, onView)) ?? found.at(-1) ?? null;
  }

  /**
   * @param {Place} place
   * @param {number} nowMs
   * @returns {Cast & {moving: boolean}} `moving` says that the next frame will differ.
   */
  castAt(place, nowMs) {
    /** @type {Cast & {moving: boolean}} */
    const cast = { players: [], trails: [], moving: false };
    for (const tween of this.#tweens.values()) {
      if (!samePlace(tween, place)) continue;
      const { playerId, instanceId, surface, legs } = tween;
      const { x, y, heading } = tween.pose(nowMs);
      cast.players.push({ playerId, instanceId, surface, x, y, heading });
      cast.trails.push({ playerId, legs, untilMs: tween.shownMs(nowMs) });
      cast.moving ||= nowMs < tween.restsAtMs;
    }
    return cast;
  }

  /**
   * Gives those who are online the trails that they made before the page was looking.
   * @param {Session[]} sessions In order of their start.
   */
  seed(sessions) {
    for (const session of sessions.toReversed()) this.#tweens.get(keyOf(session))?.prepend(session);
  }

  /**
   * Keeps trails since a time in one place, and none elsewhere.
   * @param {Place | null} place
   * @param {number} sinceMs On the server's clock.
   */
  trim(place, sinceMs) {
    for (const tween of this.#tweens.values()) tween.trim(samePlace(tween, place) ? sinceMs : Infinity);
  }
}

/**
 * Names hold no control characters, so a newline cannot be confused with one of them.
 * @param {Presence} presence
 */
function keyOf({ playerId, instanceId, surface }) {
  return `${instanceId}\n${surface}\n${playerId}`;
}
