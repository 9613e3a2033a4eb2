// The heatmap's cells for a view, and its colours.

import { clamp } from "./clamp.js";
import { WORLD_EDGE } from "./viewport.js";

/** @import { Heatmap, HeatGrid } from "../api/types.js" */
/** @import { Viewport } from "./viewport.js" */

/** @typedef {{grid: HeatGrid, cells: Heatmap["cells"], mostMs: number}} Heat */

/** From cold to hot. It rises in lightness, so it reads without telling hues apart. The legend's style repeats it. */
const RAMP = [
  [66, 30, 120],
  [150, 44, 128],
  [226, 81, 76],
  [251, 164, 40],
  [252, 250, 170],
];
export const LEAST_MS = 100;
const CELL_PIXELS = 8;
const LARGEST_CELL = 1024;
/** Edges are on multiples of this many cells, so a small pan asks nothing new. */
const BLOCK = 32;

/** @param {Viewport} view */
export function gridFor(view) {
  const cell = clamp(2 ** Math.ceil(Math.log2(CELL_PIXELS / view.zoom)), 1, LARGEST_CELL);
  const block = cell * BLOCK;
  const edge = (/** @type {number} */ blocks) => clamp(blocks * block, -WORLD_EDGE, WORLD_EDGE);
  const [first, last] = [view.toWorld(0, 0), view.toWorld(view.width, view.height)];
  return {
    cell,
    minX: edge(Math.floor(first.x / block)),
    minY: edge(Math.floor(first.y / block)),
    maxX: edge(Math.floor(last.x / block) + 1),
    maxY: edge(Math.floor(last.y / block) + 1),
  };
}

/**
 * On a logarithmic scale, or one idle player would outshine every road.
 * @param {number} ms
 * @param {number} mostMs Above `LEAST_MS`.
 * @returns {number[]} Red, green, blue and alpha, from 0 to 255.
 */
export function heatColour(ms, mostMs) {
  const share = clamp(Math.log(ms / LEAST_MS) / Math.log(mostMs / LEAST_MS), 0, 1);
  const along = share * (RAMP.length - 1);
  const stop = Math.min(RAMP.length - 2, Math.floor(along));
  const mixed = RAMP[stop].map((from, channel) => from + (RAMP[stop + 1][channel] - from) * (along - stop));
  return [...mixed, 170 + 60 * share].map(Math.round);
}
