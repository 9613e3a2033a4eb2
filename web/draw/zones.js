// Zones and their alerts. The many zones are part of the backdrop, so they cost nothing while the camera is still.

import { inSentence } from "../logic/wording.js";
import { alertInBrief } from "../logic/zone-words.js";
import { boxOf, handlesOf, zonesInView } from "../logic/zones.js";
import { circle, fill, fillRect, fitted, FONT, OUTLINE, stroke } from "./canvas.js";
import { caption } from "./picks.js";

/** @import { Box, Spot } from "../logic/viewport.js" */
/** @import { Layer } from "./canvas.js" */

const COLOUR = "#c9a2ff";
const ALERT_COLOUR = "#ffd23f";
const LABEL = { font: `600 12px ${FONT}`, height: 18, padding: 5, narrowest: 44, widest: 200, most: 40 };
/** More tints than this would hide the terrain, and cost a frame. */
const MOST_TINTED = 12;
const MOST_ALERTS = 300;
const HANDLE_PIXELS = 9;

/** @type {Layer} */
export function drawZones(canvas, view, { zones: picture }) {
  if (!picture || picture.zones.length === 0) return;
  const { context } = canvas;
  const { outlines, dots } = zonesInView(picture.zones, view, picture.except);
  context.globalAlpha = picture.bold ? 1 : 0.75;
  if (picture.bold && outlines.length <= MOST_TINTED) {
    for (const { x, y, width, height } of outlines) fillRect(context, `${COLOUR}1c`, x, y, width, height);
  }
  for (const [colour, thickness] of /** @type {const} */ ([[OUTLINE, 3], [COLOUR, 1]])) {
    context.fillStyle = colour;
    // Filled bars on whole pixels are far quicker than a stroked path.
    /** @type {(x: number, y: number, width: number, height: number) => void} */
    const bar = (x, y, width, height) => {
      const [left, top, rim] = [Math.round(x), Math.round(y), (thickness - 1) / 2];
      context.fillRect(left - rim, top - rim, Math.round(x + width) - left + thickness, Math.round(y + height) - top + thickness);
    };
    for (const { x, y, width, height } of outlines) {
      for (const edge of [y, y + height]) bar(x, edge, width, 0);
      for (const edge of [x, x + width]) bar(edge, y, 0, height);
    }
    for (const { x, y } of dots) bar(x - 1, y - 1, 2, 2);
  }
  /** @type {Box[]} */
  const labels = [];
  for (const outline of outlines) {
    if (labels.length < LABEL.most && outline.width >= LABEL.narrowest) label(context, outline.name, outline, labels);
  }
}

/** @type {Layer} The chosen zone with its handles, the alerts of the open list, and the one that is being watched. */
export function drawAlerts({ context }, view, { zones: picture }) {
  if (!picture) return;
  const { chosen, alerts, watched } = picture;
  const pixelOf = (/** @type {Spot} */ { x, y }) => ({ x: view.screenX(x), y: view.screenY(y) });
  if (chosen) {
    const box = boxOf(chosen.area, view);
    fillRect(context, `${COLOUR}2b`, box.x, box.y, box.width, box.height);
    context.beginPath();
    context.rect(box.x, box.y, box.width, box.height);
    stroke(context, OUTLINE, 4);
    stroke(context, COLOUR, 2);
    const isInView = box.x < view.width && box.y < view.height && box.x + box.width > 0 && box.y + box.height > 0;
    if (chosen.name && isInView) label(context, chosen.name, { ...box, x: box.x + 6, y: box.y - 4, width: LABEL.widest }, []);
    for (const { x, y, handle } of chosen.editable ? handlesOf(chosen.area, view) : []) {
      context.beginPath();
      if (handle.x === 0 && handle.y === 0) circle(context, x, y, 6);
      else context.rect(x - HANDLE_PIXELS / 2, y - HANDLE_PIXELS / 2, HANDLE_PIXELS, HANDLE_PIXELS);
      stroke(context, OUTLINE, 3);
      fill(context, "#fff");
    }
  }
  context.lineJoin = "round";
  for (const { x, y } of alerts.filter((alert) => view.shows(alert)).slice(0, MOST_ALERTS).map(pixelOf)) {
    context.beginPath();
    context.moveTo(x, y - 7);
    context.lineTo(x + 6.5, y + 5);
    context.lineTo(x - 6.5, y + 5);
    context.closePath();
    stroke(context, OUTLINE, 3);
    fill(context, ALERT_COLOUR);
    fillRect(context, OUTLINE, x - 0.75, y - 2.5, 1.5, 5.5);
  }
  if (watched) {
    const { x, y } = pixelOf(watched);
    circle(context, x, y, 16);
    stroke(context, OUTLINE, 4);
    stroke(context, ALERT_COLOUR, 2);
    [context.font, context.textAlign, context.fillStyle] = [LABEL.font, "center", ALERT_COLOUR];
    caption(context, fitted(context, alertInBrief(watched), view.width - 2 * LABEL.padding), x, y + 42);
  }
}

/**
 * Writes a name on a zone's top left corner, unless another is there.
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {Box} zone
 * @param {Box[]} placed It is added to these.
 */
function label(context, name, zone, placed) {
  const { font, height, padding, narrowest, widest } = LABEL;
  const [x, y] = [Math.max(0, Math.round(zone.x) - 1), Math.max(0, Math.round(zone.y) - height)];
  const overlaps = (/** @type {number} */ width) => placed.some((other) => Math.abs(other.y - y) < height && x < other.x + other.width && other.x < x + width);
  if (overlaps(narrowest)) return;
  [context.font, context.textAlign] = [font, "left"];
  const text = fitted(context, inSentence(name), Math.min(widest, Math.max(zone.width, 2 * narrowest)));
  const width = context.measureText(text).width + 2 * padding;
  if (overlaps(width)) return;
  placed.push({ x, y, width, height });
  fillRect(context, `${OUTLINE}d0`, x, y, width, height);
  context.fillStyle = COLOUR;
  context.fillText(text, x + padding, y + height - padding);
}
