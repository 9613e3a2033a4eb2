// The heatmap's cells for a view, and its colours.

import { clamp } from "./clamp.js";
import { WORLD_EDGE } from "./viewport.js";

/** @import { Heatmap, HeatGrid } from "../api/types.js" */
/** @import { Viewport } from "./viewport.js" */

/** @typedef {{grid: HeatGrid, cells: Heatmap["cells"], least: number, most: number}} Heat The ends of its scale, in ms or things. */

/** From cold to hot. It rises in lightness, so it reads without telling hues apart. The legend's style repeats it. */
const RAMP = [
  [66, 30, 120],
  [150, 44, 128],
  [226, 81, 76],
  [251, 164, 40],
  [252, 250, 170],
];
const LEAST_MS = 100;
/** What a heatmap can be of, each with the amount that has the coldest colour. */
export const LEAST = { time: LEAST_MS, removals: 1, built: 1 };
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
 * @param {number} amount
 * @param {number} most Above `least`.
 * @param {number} [least]
 * @returns {number[]} Red, green, blue and alpha, from 0 to 255.
 */
export function heatColour(amount, most, least = LEAST_MS) {
  const share = clamp(Math.log(amount / least) / Math.log(most / least), 0, 1);
  const along = share * (RAMP.length - 1);
  const stop = Math.min(RAMP.length - 2, Math.floor(along));
  const mixed = RAMP[stop].map((from, channel) => from + (RAMP[stop + 1][channel] - from) * (along - stop));
  return [...mixed, 170 + 60 * share].map(Math.round);
}
