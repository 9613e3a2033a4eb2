// The time on show: live, or a playhead that is paused or runs at some speed.

import { clamp } from "./clamp.js";
import { ALWAYS } from "./worlds.js";

/** @import { Span } from "./periods.js" */

export const SPEEDS = [1, 2, 5, 10, 30, 100, 300, 1000, 3600, 21_600, 86_400];
/** Above this speed, playback is a timelapse of hours and days, which leaves out detail to keep up. */
export const DETAILED_SPEED = 1000;

/** History is complete only up to this long ago, so the playhead stays behind it. */
export const SETTLE_MS = 2500;

/** A tab that was hidden resumes where it was. */
const LONGEST_FRAME_MS = 1000;

/**
 * "30×", "6 h/s"
 * @param {number} speed
 */
export function speedInWords(speed) {
  return speed <= DETAILED_SPEED ? `${speed}×` : `${speed / 3600} h/s`;
}

export class PlaybackClock {
  /** @type {"live" | "playback"} */
  mode = "live";
  playing = false;
  speed = 1;
  timeMs = 0;
  /** Counts jumps of the playhead, by which an answer that was asked for before one can be told. */
  seeks = 0;
  /** @type {number | null} While a film is made, the viewing time that the next frame may use, in place of real time. */
  allowanceMs = null;

  #can;
  #reach;

  /**
   * @param {import("./access.js").Abilities} [can] The clock never enters a mode that the viewer may not see.
   * @param {() => Span} [reach] How far playing and stepping may take the playhead. Only a seek goes further.
   */
  constructor(can = { live: true, history: true }, reach = () => ALWAYS) {
    this.#can = can;
    this.#reach = reach;
    if (!can.live) this.mode = "playback";
  }

  /** How fast the playhead moves: 0 unless it is playing. */
  get rate() {
    return this.playing ? this.speed : 0;
  }

  /**
   * Moves on by one frame. Playback that catches up with the present goes live, and at the end of its reach it pauses.
   * @param {number} elapsedMs
   * @param {number} nowMs The server's time, as everywhere in this class.
   * @param {number} [loadedToMs] The playhead waits here for more paths or terrain.
   */
  advance(elapsedMs, nowMs, loadedToMs = Infinity) {
    if (this.mode === "live") {
      this.timeMs = nowMs;
    } else if (this.playing) {
      const wantedMs = this.timeMs + (this.allowanceMs ?? Math.min(elapsedMs, LONGEST_FRAME_MS)) * this.speed;
      this.allowanceMs &&= 0;
      const endMs = this.#reach().to;
      // At 1× the playhead keeps its distance, and only a faster one catches up. A film needs its last frame first.
      const catchesUp = this.speed > 1 && wantedMs >= nowMs - SETTLE_MS && loadedToMs >= nowMs - 3 * SETTLE_MS;
      if (catchesUp && endMs === Infinity && this.allowanceMs === null) return this.goLive(nowMs);
      this.timeMs = Math.max(this.timeMs, Math.min(wantedMs, loadedToMs, nowMs - SETTLE_MS, endMs));
      this.playing = this.timeMs < endMs;
    }
  }

  /**
   * @param {number} timeMs
   * @param {number} nowMs
   */
  seek(timeMs, nowMs) {
    if (!this.#can.history) return;
    this.mode = "playback";
    this.seeks++;
    this.timeMs = clamp(timeMs, 0, nowMs - SETTLE_MS);
  }

  /**
   * Pauses, and moves by one second of viewing at the chosen speed for each step.
   * @param {number} steps Negative to go back.
   * @param {number} nowMs
   */
  step(steps, nowMs) {
    if (this.mode === "live" && steps > 0) return;
    const { from, to } = this.#reach();
    this.playing = false;
    this.seek(clamp(this.timeMs + steps * this.speed * 1000, from, Math.max(to, this.timeMs)), nowMs);
  }

  /**
   * Plays or pauses. Live counts as playing.
   * @param {number} nowMs
   */
  toggle(nowMs) {
    if (this.mode === "live") this.seek(nowMs, nowMs);
    else this.playing = !this.playing;
  }

  /** @param {number} notches Along `SPEEDS`; negative for slower. */
  shiftSpeed(notches) {
    this.speed = SPEEDS[clamp(SPEEDS.indexOf(this.speed) + notches, 0, SPEEDS.length - 1)];
  }

  /**
   * Without the live scope, pauses as near to the present as history gets.
   * @param {number} nowMs
   */
  goLive(nowMs) {
    this.playing = false;
    if (!this.#can.live) return this.seek(nowMs, nowMs);
    this.mode = "live";
    this.timeMs = nowMs;
  }
}
