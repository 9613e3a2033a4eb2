// One live player's motion. Each new point starts a glide along the reported path, from wherever the player is shown.

import { indexAt, pointBetween, poseOnLeg } from "./paths.js";

/** @import { Point, Position, Session } from "../api/types.js" */

/** The server's defaults for where a leg ends. */
const JUMP_TILES_PER_SECOND = 250;
const LEG_GAP_MS = 15_000;
/** After a longer silence the player was standing, and the move happened at its end. */
const LONGEST_STEP_MS = 3000;
const FIRST_PACE_MS = 250;
/** A glide outlasts the usual wait for the next point, so a late one does not make the player stutter. */
const SLACK = 1.3;
const MAX_POINTS = 4000;
const STRAIGHT_TILES = 0.05;
const LONGEST_MERGE_MS = 2000;

export class Tween {
  /** @type {Point[][]} The path so far. The glide is on the last leg. */
  legs;

  #fromMs;
  #startedMs;
  #durationMs = 0;
  /** @type {number | null} The usual time between two points. */
  #paceMs = null;

  /**
   * @param {Position} position
   * @param {number} nowMs A steady local clock, as everywhere in this class.
   */
  constructor({ playerId, instanceId, surface, timeMs, tick, x, y }, nowMs) {
    this.playerId = playerId;
    this.instanceId = instanceId;
    this.surface = surface;
    this.legs = [[[timeMs, tick, x, y]]];
    this.#fromMs = timeMs;
    this.#startedMs = nowMs;
  }

  get #leg() {
    return this.legs[this.legs.length - 1];
  }

  get #last() {
    return this.#leg[this.#leg.length - 1];
  }

  /** When the glide is over. */
  get restsAtMs() {
    return this.#startedMs + this.#durationMs;
  }

  /**
   * @param {Position} position
   * @param {number} nowMs
   * @param {boolean} [unbroken] False if points may have been missed, as over a reconnect.
   */
  push({ timeMs, tick, x, y }, nowMs, unbroken = true) {
    if (timeMs < this.#last[0] - LONGEST_STEP_MS) {
      // A clock was set back. What it had dated would otherwise lie ahead of all that follows.
      this.legs = [[[timeMs, tick, x, y]]];
      [this.#fromMs, this.#startedMs, this.#durationMs] = [timeMs, nowMs, 0];
      return;
    }
    const last = this.#last;
    /** @type {Point} Wall time may stand still or step back, and a leg's must rise. */
    const point = [Math.max(timeMs, last[0] + 1), tick, x, y];
    const moved = x !== last[2] || y !== last[3];
    const waitedMs = nowMs - this.#startedMs;
    this.#fromMs = this.shownMs(nowMs);
    this.#startedMs = nowMs;

    if (moved && (!unbroken || breaksLeg(last, point))) {
      this.legs.push([point]);
      this.#durationMs = 0;
      return;
    }
    const stepMs = point[0] - last[0];
    if (stepMs > LONGEST_STEP_MS) {
      this.#fromMs = point[0] - (this.#paceMs ?? FIRST_PACE_MS);
      this.#leg.push([this.#fromMs, last[1], last[2], last[3]]);
    } else {
      const seenMs = Math.min(LONGEST_STEP_MS, Math.max(waitedMs, stepMs));
      this.#paceMs = this.#paceMs === null ? seenMs : this.#paceMs * 0.7 + seenMs * 0.3;
    }
    this.#leg.push(point);
    const arrived = !moved && this.#fromMs >= last[0];
    this.#durationMs = arrived ? 0 : (this.#paceMs ?? FIRST_PACE_MS) * SLACK;
    this.#mergeStraight();
  }

  /**
   * The time on the player's own path that is on show.
   * @param {number} nowMs
   */
  shownMs(nowMs) {
    const toMs = this.#last[0];
    if (nowMs >= this.restsAtMs || this.#durationMs === 0) return toMs;
    return this.#fromMs + ((toMs - this.#fromMs) * Math.max(0, nowMs - this.#startedMs)) / this.#durationMs;
  }

  /** @param {number} nowMs */
  pose(nowMs) {
    return poseOnLeg(this.#leg, this.shownMs(nowMs));
  }

  /**
   * Puts recorded history before what was seen live.
   * @param {Session} session
   */
  prepend(session) {
    const first = this.legs[0][0];
    const older = session.legs.map((leg) => leg.filter((point) => point[0] < first[0]));
    const index = older.findLastIndex((leg) => leg.length > 0);
    if (index < 0) return;
    const leg = older[index];
    const end = leg[leg.length - 1];
    const continues = leg.length < session.legs[index].length || (session.endMs === null && !breaksLeg(end, first));
    if (continues) this.legs[0] = [...leg, ...this.legs[0]];
    this.legs.unshift(...older.slice(0, continues ? index : index + 1).filter((kept) => kept.length > 0));
  }

  /**
   * Forgets the path before a time, except what the glide needs.
   * @param {number} beforeMs
   */
  trim(beforeMs) {
    const keepFromMs = Math.min(beforeMs, this.#fromMs);
    let room = MAX_POINTS;
    for (let index = this.legs.length - 1; index >= 0; index--) {
      const leg = this.legs[index];
      const reached = indexAt(leg, keepFromMs);
      leg.splice(0, Math.max(reached, leg.length - room));
      room -= leg.length;
      if (reached >= 0 || room === 0) {
        this.legs.splice(0, index);
        return;
      }
    }
  }

  /** Drops a point that is already behind the player and adds nothing, so that a straight walk is cheap to draw. */
  #mergeStraight() {
    const leg = this.#leg;
    const index = indexAt(leg, this.#fromMs) - 1;
    if (index < 1 || leg[index + 1][0] - leg[index - 1][0] > LONGEST_MERGE_MS) return;
    const [, , x, y] = pointBetween(leg[index - 1], leg[index + 1], leg[index][0]);
    if (Math.hypot(x - leg[index][2], y - leg[index][3]) <= STRAIGHT_TILES) leg.splice(index, 1);
  }
}

/**
 * Whether a jump, a gap or a reloaded save lies between two points.
 * @param {Point} a
 * @param {Point} b
 */
function breaksLeg(a, b) {
  const tiles = Math.hypot(b[2] - a[2], b[3] - a[3]);
  const seconds = Math.min(LONGEST_STEP_MS / 1000, (b[1] - a[1]) / 60);
  return tiles > 0 && (b[0] - a[0] > LEG_GAP_MS || tiles > JUMP_TILES_PER_SECOND * seconds);
}
