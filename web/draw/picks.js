// What the viewer has picked on the map.

import { inSentence } from "../logic/wording.js";
import { circle, fill, FONT, OUTLINE, stroke } from "./canvas.js";

/** @import { Layer } from "./canvas.js" */

const LINE_WIDTH = 1.5;

/** @type {Layer} The circle that "who was here" is about, and a remote view whose visit is being replayed. */
export function drawArea({ context }, view, { area, cameras, colours }) {
  context.font = `600 12px ${FONT}`;
  context.textAlign = "center";
  context.lineWidth = LINE_WIDTH;
  if (area) {
    const [x, y, radius] = [view.screenX(area.x), view.screenY(area.y), Math.max(4, area.radius * view.zoom)];
    circle(context, x, y, radius);
    fill(context, "#ffa23a14");
    stroke(context, OUTLINE, 3.5);
    stroke(context, "#ffa23a", LINE_WIDTH);
    context.fillStyle = "#ffa23a";
    context.fillRect(x - 1.5, y - 1.5, 3, 3);
    caption(context, `radius ${Math.round(area.radius)}`, x, y - radius - 6);
  }
  context.setLineDash([5, 3]);
  for (const { playerId, x, y } of cameras) {
    context.strokeStyle = context.fillStyle = colours.of(playerId);
    context.strokeRect(view.screenX(x) - 16, view.screenY(y) - 10, 32, 20);
    caption(context, `${inSentence(playerId)} (camera)`, view.screenX(x), view.screenY(y) + 25);
  }
}

/** @type {Layer} The pinned spot, and the point of a trail under the pointer. */
export function drawPointers({ context }, view, { pin, cursor }) {
  if (cursor) {
    circle(context, view.screenX(cursor.x), view.screenY(cursor.y), 4);
    fill(context, "#fff");
    stroke(context, OUTLINE, 2);
  }
  if (pin) {
    context.translate(view.screenX(pin.x), view.screenY(pin.y));
    circle(context, 0, 0, 6);
    for (let arm = 0; arm < 4; arm++) {
      context.rotate(Math.PI / 2);
      context.moveTo(6, 0);
      context.lineTo(11, 0);
    }
    stroke(context, OUTLINE, 4);
    stroke(context, "#ffa23a", 2);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} x
 * @param {number} y
 */
export function caption(context, text, x, y) {
  context.save();
  context.setLineDash([]);
  context.lineJoin = "round";
  context.lineWidth = 3;
  context.strokeStyle = OUTLINE;
  context.strokeText(text, x, y);
  context.restore();
  context.fillText(text, x, y);
}
