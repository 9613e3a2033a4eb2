// Everyone who is online, built from live frames.

import { samePlace } from "./places.js";
import { Tween } from "./tween.js";

/** @import { Frame, Place, Presence, Session } from "../api/types.js" */
/** @import { Cast } from "./paths.js" */

export class LiveStore {
  /** @type {Map<string, Tween>} */
  #tweens = new Map();

  /**
   * @param {Frame} frame
   * @param {number} nowMs A steady local clock, as everywhere in this class.
   */
  apply(frame, nowMs) {
    const known = this.#tweens;
    if (frame.type === "snapshot") this.#tweens = new Map();
    for (const presence of frame.left ?? []) this.#tweens.delete(keyOf(presence));
    for (const position of frame.positions) {
      const key = keyOf(position);
      const tween = known.get(key);
      tween?.push(position, nowMs, frame.type === "update");
      this.#tweens.set(key, tween ?? new Tween(position, nowMs));
    }
  }

  clear() {
    this.#tweens.clear();
  }

  roster() {
    return [...this.#tweens.values()];
  }

  /**
   * Where a player is. Just after a change of server they may be in two places, and the newer one counts.
   * @param {string} playerId
   */
  find(playerId) {
    let found = null;
    for (const tween of this.#tweens.values()) {
      if (tween.playerId === playerId && (!found || tween.shownMs(Infinity) > found.shownMs(Infinity))) found = tween;
    }
    return found;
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
