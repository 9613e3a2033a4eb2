// The timeline's picture: bars for how many were on, marks for removals and for changes of a place, ticks, resets, and the playhead.

import { fillRect, fitted, FONT } from "./canvas.js";
import { REMOVAL_COLOUR } from "./deeds.js";

/** @import { Bucket, Change, World } from "../api/types.js" */
/** @import { TimeAxis } from "../logic/time-axis.js" */
/** @import { TimeFormat } from "../logic/time-format.js" */
/** @import { SharpCanvas } from "./canvas.js" */

/** The strip of tick labels under the bars. */
export const RULER_HEIGHT = 20;
const TICK_PIXELS = 64;
const TOP = 18;
const RESET_COLOUR = "#7fb8ff";
const CHANGE_COLOUR = "#5fe0c0";
const CHARTED_COLOUR = "#6b7a4a";
const HELD_COLOUR = "#ff40e0";
/** A world's name needs this much room. */
const NAME_PIXELS = 40;

/**
 * @typedef {object} AxisState
 * @property {Bucket[]} buckets
 * @property {Bucket[]} removals
 * @property {Change[]} changes
 * @property {World[]} worlds
 * @property {World | null} world The one on view.
 * @property {number} chartedMs Since when its terrain has a history. It is infinite if it has none.
 * @property {number | null} heldMs The time that the playhead is compared with.
 * @property {TimeFormat} format
 * @property {number} timeMs
 * @property {number} nowMs
 * @property {boolean} live
 * @property {number | null} hoverMs
 */

/**
 * @param {SharpCanvas} canvas
 * @param {TimeAxis} axis
 * @param {AxisState} state
 */
export function drawTimeAxis(canvas, axis, { buckets, removals, changes, worlds, world, format, timeMs, nowMs, live, hoverMs, chartedMs, heldMs }) {
  const context = canvas.begin();
  const { width, height } = canvas;
  const floor = height - RULER_HEIGHT;
  const xOf = (/** @type {number} */ ms) => canvas.snap(axis.shareOf(ms) * width);

  fillRect(context, "#1d1d1f", 0, 0, width + 1, height + 1);
  fillRect(context, "#131314", 0, 0, Math.min(width + 1, xOf(nowMs)), floor);

  const stepMs = axis.stepFor(width / TICK_PIXELS);
  context.font = `11px ${FONT}`;
  context.textAlign = "center";
  for (const tickMs of axis.ticks(stepMs, (ms) => format.offsetAt(ms))) {
    const x = xOf(tickMs);
    fillRect(context, "#2c2c2e", x, 0, 1, floor + 4);
    context.fillStyle = "#a09c93";
    if (x > 22 && x < width - 22) context.fillText(format.tick(tickMs, stepMs), x, height - 4);
  }

  const shown = buckets.filter(({ fromMs, toMs, players }) => players > 0 && toMs > axis.fromMs && fromMs < axis.toMs);
  const most = Math.max(2, ...shown.map(({ players }) => players));
  for (const bucket of shown) {
    const left = xOf(bucket.fromMs);
    const span = xOf(Math.min(bucket.toMs, nowMs)) - left;
    const tall = canvas.snap(Math.max(3, (bucket.players / most) * (floor - TOP)));
    const colour = bucket.fromMs <= timeMs ? "#9c6a2e" : "#4a4741";
    fillRect(context, colour, left, floor - tall, Math.max(1, span >= 3 ? span - 1 : span), tall);
  }

  // Some mining goes on all the time. A square root keeps it in sight, and still lets a wrecking stand out.
  const marked = removals.filter(({ fromMs, toMs, removed }) => removed && toMs > axis.fromMs && fromMs < axis.toMs);
  const worst = Math.max(...marked.map(({ removed = 0 }) => removed));
  for (const { fromMs, toMs, removed = 0 } of marked) {
    const tall = canvas.snap(Math.max(2, Math.sqrt(removed / worst) * (floor - TOP)));
    const [left, wide] = [xOf(fromMs), Math.max(2, xOf(Math.min(toMs, nowMs)) - xOf(fromMs) - 1)];
    fillRect(context, "#131314", left, floor - tall - 1, wide, 1);
    fillRect(context, REMOVAL_COLOUR, left, floor - tall, wide, tall);
  }

  const [first, last] = [Math.max(chartedMs, axis.fromMs), Math.min(world?.toMs ?? nowMs, axis.toMs)];
  if (first < last) fillRect(context, CHARTED_COLOUR, xOf(first), floor, xOf(last) - xOf(first), 2);

  // A change is a pin, whose head stands clear of the bars' colours.
  for (const { fromMs, toMs } of changes) {
    if (toMs < axis.fromMs || fromMs > axis.toMs) continue;
    const [left, right] = [xOf(fromMs), xOf(toMs)];
    fillRect(context, CHANGE_COLOUR, left - 2, TOP - 2, right - left + 5, 4);
    fillRect(context, `${CHANGE_COLOUR}80`, right, TOP, 1, floor - TOP);
  }

  // Other worlds have no bars, and are veiled so that they do not look unplayed.
  context.textAlign = "left";
  for (const { worldId, fromMs, toMs } of worlds) {
    const [start, right] = [xOf(fromMs), Math.min(width + 1, xOf(toMs ?? nowMs))];
    const left = Math.max(0, start);
    if (right < left) continue;
    if (worldId !== world?.worldId) fillRect(context, "#7fb8ff1f", left, 0, right - left, floor);
    if (fromMs > 0) fillRect(context, RESET_COLOUR, start - 1, 0, 2, floor + 4);
    if (worldId === world?.worldId || right - left < NAME_PIXELS) continue;
    context.fillStyle = RESET_COLOUR;
    context.fillText(fitted(context, `World ${worldId}`, right - left - 10), left + 6, floor - 5);
  }

  if (heldMs !== null) fillRect(context, HELD_COLOUR, xOf(heldMs) - 1, 0, 2, floor + 4);
  if (hoverMs !== null) fillRect(context, "#ffffff80", xOf(hoverMs), 0, 1, floor);

  const x = xOf(timeMs);
  fillRect(context, "#131314", x - 2, 0, 4, floor);
  fillRect(context, live ? "#62d982" : "#fff3dd", x - 1, 0, 2, floor + 4);
  context.translate(x, 0);
  context.fill(new Path2D("M-6 0H6L0 8Z"));
}
