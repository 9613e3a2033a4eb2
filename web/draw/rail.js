// The planned railway: a track from near, a map's crossed line from afar, and an arrow at either end.

import { circle, fill, OUTLINE, stroke } from "./canvas.js";

/** @import { RailLine } from "../logic/rail-line.js" */
/** @import { RailMarker, RailPicture } from "../logic/rail-picture.js" */
/** @import { Viewport } from "../logic/viewport.js" */
/** @import { Layer } from "./canvas.js" */

/** @typedef {Pick<RailLine, "geometry" | "pieces">} Rails */

/** The heatmap has no cold colour, and terrain none so light. */
const LINE = { rail: "#d9f8ff", sleeper: "#3fc6ee" };
const OFFER = { rail: "#8dffab", sleeper: "#2f9e52" };
const BLOCKED = { rail: "#ff5a47", sleeper: "#b3261a" };
const MARKERS = { loose: "#ffffff", fixed: "#5fdcff", refused: "#ff5a47" };

/** In tiles, from the middle of the track. */
const [RAIL_OFFSET, SLEEPER_REACH] = [0.55, 0.95];
/** Further out than this, two rails would run into one. */
const TRACK_ZOOM = 4;
const LEAST_SLEEPER_GAP_PIXELS = 6;
const CURVE_STEP_PIXELS = 6;
const LEAST_STEP_PIXELS = 1;

/** @type {Layer} */
export function drawRail({ context }, view, { rail }) {
  if (!rail) return;
  context.lineJoin = "round";
  if (rail.offer) drawLine(context, view, rail.offer, OFFER);
  if (rail.line) drawLine(context, view, rail.line, LINE);
  for (const piece of rail.blocked) {
    if (isInView(view, piece)) drawLine(context, view, { geometry: rail.geometry, pieces: [piece] }, BLOCKED);
  }
  for (const marker of [rail.start, rail.end]) if (marker) drawMarker(context, view, rail, marker);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Viewport} view
 * @param {Rails} line
 * @param {typeof LINE} colours
 */
function drawLine(context, view, line, colours) {
  const { zoom } = view;
  const middle = pathAlong(view, line, 0);
  if (zoom < TRACK_ZOOM) {
    const sleepers = sleepersOf(view, line, 4, 1.5 * LEAST_SLEEPER_GAP_PIXELS);
    stroke(context, OUTLINE, 6, middle);
    stroke(context, OUTLINE, 4, sleepers);
    stroke(context, colours.sleeper, 2, sleepers);
    stroke(context, colours.rail, 2.5, middle);
    return;
  }
  const sleepers = sleepersOf(view, line, SLEEPER_REACH * zoom, LEAST_SLEEPER_GAP_PIXELS);
  stroke(context, `${OUTLINE}d9`, 2 * SLEEPER_REACH * zoom + 4, middle);
  stroke(context, colours.sleeper, Math.max(2, 0.3 * zoom), sleepers);
  for (const side of [-1, 1]) {
    stroke(context, colours.rail, Math.max(1.3, 0.16 * zoom), pathAlong(view, line, side * RAIL_OFFSET));
  }
}

/**
 * The part of a line that is in view.
 * @param {Viewport} view
 * @param {Rails} line
 * @param {number} offset Tiles to the right of its middle.
 */
function pathAlong(view, { geometry, pieces }, offset) {
  const path = new Path2D();
  let joined = false;
  let pixelsSincePoint = 0;
  for (const [index, piece] of pieces.entries()) {
    if (!isInView(view, piece)) {
      joined = false;
      continue;
    }
    const next = pieces.at(index + 1);
    pixelsSincePoint += piece.length * view.zoom;
    // A run of straight rails is one stroke, and so are pieces that are too small to tell apart.
    const merges = (piece.move === "S" && next?.move === "S") || pixelsSincePoint < LEAST_STEP_PIXELS;
    if (joined && merges && next && isInView(view, next)) continue;
    pixelsSincePoint = 0;
    const steps = piece.move === "S" ? 1 : Math.ceil((piece.length * view.zoom) / CURVE_STEP_PIXELS);
    for (let step = joined ? 1 : 0; step <= steps; step++) {
      const { x, y, along } = geometry.pointOn(piece, step / steps);
      path[step === 0 ? "moveTo" : "lineTo"](view.screenX(x - along.y * offset), view.screenY(y + along.x * offset));
    }
    joined = true;
  }
  return path;
}

/**
 * They are spaced from the line's start by a power of two, so that they hold still while the camera moves.
 * @param {Viewport} view
 * @param {Rails} line
 * @param {number} reach Pixels to either side.
 * @param {number} leastGap In pixels.
 */
function sleepersOf(view, { geometry, pieces }, reach, leastGap) {
  const path = new Path2D();
  const gap = Math.max(1, 2 ** Math.ceil(Math.log2(leastGap / view.zoom)));
  let next = gap / 2;
  for (const piece of pieces) {
    for (; next < piece.length; next += gap) {
      if (!isInView(view, piece)) continue;
      const { x, y, along } = geometry.pointOn(piece, next / piece.length);
      path.moveTo(view.screenX(x) - along.y * reach, view.screenY(y) + along.x * reach);
      path.lineTo(view.screenX(x) + along.y * reach, view.screenY(y) - along.x * reach);
    }
    next -= piece.length;
  }
  return path;
}

/**
 * @param {Viewport} view
 * @param {RailLine["pieces"][number]} piece
 */
function isInView(view, { from, length }) {
  return view.shows(from, (length + 2) * view.zoom + 8);
}

/**
 * An arrow the way that a train moves, or a dot where that is free. Its disc tells it from a player.
 * @param {CanvasRenderingContext2D} context
 * @param {Viewport} view
 * @param {RailPicture} rail
 * @param {RailMarker} marker
 */
function drawMarker(context, view, { geometry }, { x, y, direction, state }) {
  context.save();
  context.translate(view.screenX(x), view.screenY(y));
  circle(context, 0, 0, direction ? 10 : 5);
  stroke(context, OUTLINE, 4);
  fill(context, MARKERS[state]);
  if (direction) {
    const along = geometry.vectorOf(direction);
    context.rotate(Math.atan2(along.y, along.x));
    context.lineWidth = 2.4;
    context.lineCap = "round";
    context.stroke(new Path2D("M-6 0H6M1.5 -4.5L6 0L1.5 4.5"));
  }
  context.restore();
}
