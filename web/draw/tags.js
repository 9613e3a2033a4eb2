// The game's map tags: a diamond for each, doubled where it stands for several, and labels where there is room.

import { watchChanges } from "../logic/changes.js";
import { placeLabels } from "../logic/label-layout.js";
import { nameOfTag } from "../logic/tags.js";
import { fill, fitted, FONT, OUTLINE, paintSprite, stroke } from "./canvas.js";

/** @import { Scene } from "../logic/scene.js" */
/** @import { TagMarker } from "../logic/tags.js" */
/** @import { Box, Spot, Viewport } from "../logic/viewport.js" */
/** @import { Layer, SharpCanvas } from "./canvas.js" */

const COLOUR = "#e9e2cf";
const RADIUS = 4.5;
const LABEL_FONT = `12px ${FONT}`;
const HEIGHT = 17;
const PADDING = 4;
const LONGEST_PIXELS = 150;
/** A view has at most one label for so many square pixels, or else the least number. */
const PIXELS_A_LABEL = 16_000;
const LEAST_LABELS = 10;
/** With more players than this in view, only the chosen tag has a label. */
const CROWD = 120;
/** The side of the square that is kept free round a marker, a player or a deed. */
const CLEARANCE = 14;
const MAX_SPRITES = 1500;

/** @type {Layer} */
export function drawTags({ context }, view, { tags }) {
  const diamond = (/** @type {number} */ x, /** @type {number} */ y) => {
    context.moveTo(x, y - RADIUS);
    context.lineTo(x + RADIUS, y);
    context.lineTo(x, y + RADIUS);
    context.lineTo(x - RADIUS, y);
    context.closePath();
  };
  const paint = (/** @type {TagMarker[]} */ markers, /** @type {number} */ shift) => {
    if (markers.length === 0) return;
    context.beginPath();
    for (const { tag } of markers) diamond(view.screenX(tag.x) + shift, view.screenY(tag.y));
    stroke(context, OUTLINE, 2.5);
    fill(context, COLOUR);
  };
  context.lineJoin = "round";
  paint(tags.filter(({ others }) => others > 0), RADIUS);
  paint(tags, 0);
}

/** @returns {(canvas: SharpCanvas, view: Viewport, scene: Scene, taken: Box[]) => void} Labels keep clear of `taken`. */
export function tagLabelLayer() {
  /** @type {Map<string, HTMLCanvasElement>} */
  const sprites = new Map();
  const styleChanged = watchChanges();
  /** @type {Map<string, number>} */
  let sides = new Map();

  return (canvas, view, { tags, players, cameras, deeds }, taken) => {
    if (tags.length === 0) return;
    const { context, ratio } = canvas;
    if (styleChanged(ratio) || sprites.size > MAX_SPRITES) sprites.clear();
    const spriteOf = (/** @type {TagMarker} */ { tag, others }) => {
      const key = `${others} ${tag.label}`;
      const sprite = sprites.get(key) ?? paintLabel(canvas, nameOfTag(tag), others);
      sprites.set(key, sprite);
      return sprite;
    };
    const pixelOf = (/** @type {Spot} */ { x, y }) => ({ x: view.screenX(x), y: view.screenY(y) });
    const boxOf = (/** @type {Spot} */ { x, y }) => ({ x: x - CLEARANCE / 2, y: y - CLEARANCE / 2, width: CLEARANCE, height: CLEARANCE });

    const people = [...players, ...cameras].filter((player) => view.shows(player));
    const wanting = tags.filter(({ tag, chosen }) => tag.label && view.sees(tag) && (chosen || people.length <= CROWD));
    if (wanting.length === 0) return;
    // The chosen comes first, then those that had a label last time, so that labels do not flicker between tags.
    const rankOf = (/** @type {TagMarker} */ { tag, chosen }) => (chosen ? 0 : sides.has(tag.tagId) ? 1 : 2);
    const requests = wanting
      .sort((a, b) => rankOf(a) - rankOf(b))
      .map((marker) => ({ id: marker.tag.tagId, ...pixelOf(marker.tag), width: spriteOf(marker).width / ratio, height: HEIGHT }));
    const spots = [...people, ...deeds, ...tags.map(({ tag }) => tag)];
    const labels = placeLabels(requests, {
      ...view.visible,
      limit: Math.max(LEAST_LABELS, (view.width * view.height) / PIXELS_A_LABEL),
      obstacles: [...taken, ...spots.map((spot) => boxOf(pixelOf(spot)))],
      sides,
    });
    sides = new Map(labels.map(({ id, side }) => [id, side]));

    context.resetTransform();
    for (const marker of wanting) {
      marker.label = labels.find(({ id }) => id === marker.tag.tagId);
      if (marker.label) context.drawImage(spriteOf(marker), Math.round(marker.label.x * ratio), Math.round(marker.label.y * ratio));
    }
  };
}

/**
 * @param {SharpCanvas} canvas
 * @param {string} name
 * @param {number} others
 */
function paintLabel(canvas, name, others) {
  canvas.context.font = LABEL_FONT;
  // The name's own direction, or the dots and digits at its ends would change sides.
  const text = `\u2068${fitted(canvas.context, name, LONGEST_PIXELS)}\u2069`;
  const count = others > 0 ? ` +${others.toLocaleString("en")}` : "";
  const [textWidth, countWidth] = [text, count].map((part) => canvas.context.measureText(part).width);
  const width = Math.ceil(textWidth + countWidth) + 2 * PADDING;
  return paintSprite(width, HEIGHT, canvas.ratio, (context) => {
    context.roundRect(0, 0, width, HEIGHT, 3);
    fill(context, "#0b0c0b99");
    context.font = LABEL_FONT;
    context.fillStyle = COLOUR;
    context.fillText(text, PADDING, 13);
    context.fillStyle = "#a09c93";
    context.fillText(count, PADDING + textWidth, 13);
  });
}
