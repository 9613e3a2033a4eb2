// The ground under the terrain, and the grid over it: tiles when near, chunks at middle distance, and blocks of chunks from afar.

import { fillRect, FONT } from "./canvas.js";

/** @import { Layer } from "./canvas.js" */

/** A hint of each planet's colour, so that a change of surface is seen at once. */
const GROUND = new Map([
  ["nauvis", "#151915"],
  ["vulcanus", "#1c1514"],
  ["gleba", "#181a11"],
  ["fulgora", "#1b151b"],
  ["aquilo", "#12181e"],
]);
const OTHER_GROUND = "#131417";

/** In tiles. A chunk is 32. */
const SPACINGS = [1, 32, 256, 2048, 16_384, 131_072];
const CLOSEST_LINES = 7;
const CLOSEST_NUMBERS = 110;

/** @type {Layer} */
export function drawGround({ context }, view, { place }) {
  fillRect(context, GROUND.get(place?.surface ?? "") ?? OTHER_GROUND, 0, 0, view.width + 1, view.height + 1);
}

/** @type {Layer} */
export function drawGrid(canvas, view, { terrain }) {
  const { context } = canvas;
  const hair = Math.max(1, Math.floor(canvas.ratio)) / canvas.ratio;
  const first = view.toWorld(0, 0);
  const last = view.toWorld(view.width, view.height);
  const column = (/** @type {number} */ x) => context.fillRect(canvas.snap(view.screenX(x)), 0, hair, view.height);
  const row = (/** @type {number} */ y) => context.fillRect(0, canvas.snap(view.screenY(y)), view.width, hair);

  context.fillStyle = "#e8e2d0";
  for (const spacing of SPACINGS.filter((tiles) => tiles * view.zoom >= CLOSEST_LINES).slice(0, 2)) {
    // Lines fade in as they move apart, so that zooming never makes a grid pop up.
    context.globalAlpha = Math.min(spacing === 1 ? 0.04 : 0.065, 0.02 * Math.log2((spacing * view.zoom) / 5));
    multiples(spacing, first.x, last.x).forEach(column);
    multiples(spacing, first.y, last.y).forEach(row);
  }

  context.fillStyle = "#ffa23a";
  context.globalAlpha = 0.16;
  column(0);
  row(0);

  const spacing = 2 ** Math.ceil(Math.log2(CLOSEST_NUMBERS / view.zoom));
  context.globalAlpha = terrain ? 0.85 : 0.42;
  context.font = `10px ${FONT}`;
  const number = (/** @type {number} */ value, /** @type {number} */ left, /** @type {number} */ baseline) => {
    // Terrain may be as light as the text.
    context.fillStyle = "#0b0c0bb8";
    if (terrain) context.fillRect(left - 3, baseline - 10, context.measureText(String(value)).width + 6, 13);
    context.fillStyle = "#e8e2d0";
    context.fillText(String(value), left, baseline);
  };
  for (const x of multiples(spacing, first.x, last.x)) {
    if (view.screenX(x) > 36) number(x, canvas.snap(view.screenX(x)) + 4, 14);
  }
  for (const y of multiples(spacing, first.y, last.y)) {
    const top = canvas.snap(view.screenY(y));
    if (top > 32 && top < view.height - 56) number(y, 6, top - 4);
  }
}

/**
 * @param {number} step
 * @param {number} from
 * @param {number} to
 */
function multiples(step, from, to) {
  const values = [];
  for (let value = Math.ceil(from / step) * step; value <= to; value += step) values.push(value);
  return values;
}
