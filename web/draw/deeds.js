// What players have just done. A removal is a red cross and building a blue square, so shape alone tells them apart.

import { deedInWords } from "../logic/actions.js";
import { clamp } from "../logic/clamp.js";
import { inSentence } from "../logic/wording.js";
import { fill, fillRect, fitted, FONT, OUTLINE, stroke } from "./canvas.js";

/** @import { Deed } from "../logic/actions.js" */
/** @import { Viewport } from "../logic/viewport.js" */
/** @import { Layer } from "./canvas.js" */

export const REMOVAL_COLOUR = "#ff4d4d";
const COLOURS = { removal: REMOVAL_COLOUR, building: "#59c2ff", other: "#ffe066" };
const MARK_PIXELS = 5;
const MAX_CAPTIONS = 4;
const CAPTION = { height: 18, widest: 400, padding: 5 };

/** @type {Layer} */
export function drawDeeds({ context }, view, { deeds }) {
  // Areas are tinted as one shape, since many on top of each other would hide the terrain.
  for (const [effect, colour] of Object.entries(COLOURS)) {
    context.beginPath();
    for (const deed of deeds) if (deed.effect === effect) traceArea(context, deed, view);
    fill(context, `${colour}40`);
  }
  context.lineCap = context.lineJoin = "round";
  for (const deed of deeds) {
    const colour = COLOURS[deed.effect];
    context.globalAlpha = clamp(2.5 * (1 - deed.age), 0, 1);
    if (deed.area) {
      context.beginPath();
      traceArea(context, deed, view);
      stroke(context, OUTLINE, 3.5);
      stroke(context, colour, 1.5);
    }
    traceMark(context, deed, view.screenX(deed.x), view.screenY(deed.y));
    stroke(context, OUTLINE, 5.5);
    stroke(context, colour, 2.5);
  }
}

/** @type {Layer} Who did what, for the latest deed of a few players. Building is too common to be told, and nothing may cover a removal. */
export function drawDeedCaptions({ context }, view, { deeds }) {
  const effect = deeds.some((deed) => deed.effect === "removal") ? "removal" : "other";
  const latest = new Map(deeds.filter((deed) => deed.effect === effect).map((deed) => [deed.playerId, deed]));
  const told = [...latest.values()].sort((a, b) => deeds.indexOf(b) - deeds.indexOf(a)).slice(0, MAX_CAPTIONS);
  const { height, widest, padding } = CAPTION;
  /** @type {{x: number, y: number, width: number}[]} */
  const placed = [];
  context.font = `600 12px ${FONT}`;
  context.textAlign = "left";
  for (const deed of told) {
    const text = captionOf(context, deed, Math.min(widest, view.width - 4 * padding));
    const width = context.measureText(text).width + 2 * padding;
    const x = clamp(view.screenX(deed.x) - width / 2, 0, view.width - width);
    const y = clamp(edgesOf(deed, view)[1] - height - 2 * MARK_PIXELS, 0, view.height - height);
    if (placed.some((other) => Math.abs(other.y - y) < height && x < other.x + other.width && other.x < x + width)) continue;
    placed.push({ x, y, width });
    fillRect(context, `${OUTLINE}e0`, x, y, width, height);
    context.fillStyle = effect === "removal" ? "#ffb3ab" : COLOURS.other;
    context.fillText(text, x + padding, y + height - padding);
  }
}

/**
 * Only the names are shortened to fit, since a count without its middle would be another number.
 * @type {(context: CanvasRenderingContext2D, deed: Deed, room: number) => string}
 */
function captionOf(context, deed, room) {
  const name = fitted(context, inSentence(deed.playerId), room / 4);
  const textWith = (/** @type {string | undefined} */ target) => `${name} ${deedInWords({ ...deed, target })}`;
  return textWith(deed.target && fitted(context, inSentence(deed.target), room - context.measureText(textWith("")).width));
}

/**
 * The left, top, right and bottom of a deed on the screen, cut to just beyond it.
 * @param {Deed} deed
 * @param {Viewport} view
 */
function edgesOf({ x, y, area = [x, y, x, y] }, view) {
  const within = (/** @type {number} */ pixel, /** @type {number} */ side) => clamp(pixel, -MARK_PIXELS, side + MARK_PIXELS);
  return area.map((edge, n) => (n % 2 === 0 ? within(view.screenX(edge), view.width) : within(view.screenY(edge), view.height)));
}

/** @type {(context: CanvasRenderingContext2D, deed: Deed, view: Viewport) => void} */
function traceArea(context, deed, view) {
  const [left, top, right, bottom] = edgesOf(deed, view);
  context.rect(left, top, right - left, bottom - top);
}

/** @type {(context: CanvasRenderingContext2D, deed: Deed, x: number, y: number) => void} */
function traceMark(context, { effect }, x, y) {
  context.beginPath();
  if (effect === "building") return context.rect(x - 3, y - 3, 6, 6);
  if (effect === "other") return context.arc(x, y, MARK_PIXELS - 1, 0, 2 * Math.PI);
  for (const slope of [1, -1]) {
    context.moveTo(x - MARK_PIXELS, y - slope * MARK_PIXELS);
    context.lineTo(x + MARK_PIXELS, y + slope * MARK_PIXELS);
  }
}
