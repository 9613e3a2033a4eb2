// The stretch of time that the timeline shows, and its ticks. A share is a place along it, from 0 to 1.

import { clamp } from "./clamp.js";

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

export const MIN_SPAN_MS = 30 * SECOND;
export const MAX_SPAN_MS = 730 * DAY;

/** The share of the axis that may lie in the future, so that the playhead is never at the very edge. */
const HEADROOM = 0.03;

const STEPS_MS = [
  ...[1, 2, 5, 10, 15, 30].map((count) => count * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7, 14, 28, 91, 182, 364].map((count) => count * DAY),
];

export class TimeAxis {
  toMs = 0;
  spanMs = HOUR;

  get fromMs() {
    return this.toMs - this.spanMs;
  }

  /** @param {number} share */
  timeAt(share) {
    return this.fromMs + share * this.spanMs;
  }

  /** @param {number} timeMs */
  shareOf(timeMs) {
    return (timeMs - this.fromMs) / this.spanMs;
  }

  /**
   * Puts a time at a share, as far as the present allows.
   * @param {number} timeMs
   * @param {number} share
   * @param {number} nowMs
   */
  place(timeMs, share, nowMs) {
    const toMs = timeMs + (1 - share) * this.spanMs;
    this.toMs = clamp(toMs, this.spanMs, nowMs + HEADROOM * this.spanMs);
  }

  /**
   * Zooms in by a factor, and keeps the time at a share where it is.
   * @param {number} factor
   * @param {number} share
   * @param {number} nowMs
   */
  zoomAt(factor, share, nowMs) {
    const timeMs = this.timeAt(share);
    this.spanMs = clamp(this.spanMs / factor, MIN_SPAN_MS, MAX_SPAN_MS);
    this.place(timeMs, share, nowMs);
  }

  /**
   * @param {number} shares Positive for later.
   * @param {number} nowMs
   */
  panBy(shares, nowMs) {
    this.place(this.timeAt(shares), 0, nowMs);
  }

  /**
   * Turns the page if a time is off the axis.
   * @param {number} timeMs
   * @param {number} nowMs
   */
  reveal(timeMs, nowMs) {
    if (timeMs < this.fromMs || timeMs > this.toMs) this.place(timeMs, 0.3, nowMs);
  }

  /**
   * Zooms out as far as it takes to show some times, unless they are all on the axis.
   * @param {number[]} times
   * @param {number} nowMs
   */
  takeIn(times, nowMs) {
    const [firstMs, lastMs] = [Math.min(...times), Math.max(...times)];
    if (firstMs >= this.fromMs && lastMs <= this.toMs) return;
    this.spanMs = clamp((lastMs - firstMs) / (1 - 2 * HEADROOM), this.spanMs, MAX_SPAN_MS);
    this.place(lastMs, 1 - HEADROOM, nowMs);
  }

  /**
   * The shortest round step that cuts the axis into no more than some parts.
   * @param {number} parts
   */
  stepFor(parts) {
    return STEPS_MS.find((stepMs) => stepMs * parts >= this.spanMs) ?? STEPS_MS[STEPS_MS.length - 1];
  }

  /**
   * The times on the axis that are round on a zone's clock.
   * @param {number} stepMs
   * @param {(timeMs: number) => number} offsetAt The zone's lead on UTC.
   */
  ticks(stepMs, offsetAt) {
    const first = Math.ceil((this.fromMs + offsetAt(this.fromMs)) / stepMs) * stepMs;
    const last = this.toMs + offsetAt(this.toMs);
    /** @type {Set<number>} An hour that summer time skips would otherwise give a tick twice. */
    const ticks = new Set();
    for (let wallMs = first; wallMs <= last; wallMs += stepMs) ticks.add(wallMs - offsetAt(wallMs - offsetAt(wallMs)));
    return [...ticks];
  }
}
