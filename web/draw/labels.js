// Name labels. Each is painted once and then stamped, since laying out text is slow.

import { watchChanges } from "../logic/changes.js";
import { clamp } from "../logic/clamp.js";
import { placeLabels } from "../logic/label-layout.js";
import { fill, fitted, FONT, paintSprite } from "./canvas.js";

/** @import { Player } from "../logic/paths.js" */
/** @import { Box } from "../logic/viewport.js" */
/** @import { Layer, SharpCanvas } from "./canvas.js" */

const LABEL_FONT = `600 12px ${FONT}`;
const HEIGHT = 20;
const PADDING = 6;
/** The width of a name. On a narrow map, it has to fit between the middle and a hint at the edge. */
const NAME_PIXELS = { least: 88, most: 170, besides: 72 };
const MAX_LABELS = 60;
/** In a crowd only so many players are tried, and labels may cover the others. */
const MAX_TRIED = 120;
const CROWD_LABELS = 20;
const MAX_SPRITES = 600;
const MARKER = 10;

/**
 * @param {(...drawing: [...Parameters<Layer>, taken: Box[]]) => void} labelOthers Draws the labels that give way to the players'.
 * @returns {Layer}
 */
export function labelLayer(labelOthers) {
  /** @type {Map<string, HTMLCanvasElement>} */
  const sprites = new Map();
  const styleChanged = watchChanges();
  /** @type {Map<string, number>} */
  let sides = new Map();

  return (canvas, view, scene) => {
    const { context, ratio } = canvas;
    const longest = clamp(Math.floor(view.width / 2) - NAME_PIXELS.besides, NAME_PIXELS.least, NAME_PIXELS.most);
    if (styleChanged(ratio, longest) || sprites.size > MAX_SPRITES) sprites.clear();
    const spriteOf = (/** @type {string} */ playerId) => {
      const mark = scene.markOf?.(playerId) ?? "";
      const key = mark ? `${playerId}\n${mark}` : playerId;
      const sprite = sprites.get(key) ?? paintLabel(canvas, playerId, mark, scene.colours.of(playerId), longest);
      sprites.set(key, sprite);
      return sprite;
    };

    // The chosen come first, then those who had a label last time, so that labels do not flicker between players.
    /** @type {Player[][]} */
    const [chosen, labelled, rest] = [[], [], []];
    for (const player of scene.players) {
      if (!view.sees(player)) continue;
      if (player.playerId === scene.following || player.playerId === scene.highlighted) chosen.push(player);
      else (sides.has(player.playerId) ? labelled : rest).push(player);
    }
    const visible = [...chosen, ...labelled, ...rest];
    const crowded = visible.length > MAX_TRIED;
    const requests = visible.slice(0, MAX_TRIED).map(({ playerId, x, y }) => ({
      id: playerId,
      x: view.screenX(x),
      y: view.screenY(y),
      width: spriteOf(playerId).width / ratio,
      height: HEIGHT,
    }));
    const markers = requests.map(({ x, y }) => ({
      x: x - MARKER / 2,
      y: y - MARKER / 2,
      width: MARKER,
      height: MARKER,
    }));
    const labels = placeLabels(requests, {
      ...view.visible,
      limit: crowded ? CROWD_LABELS : MAX_LABELS,
      obstacles: crowded ? [] : markers,
      insist: chosen.length,
      sides,
    });
    sides = new Map(labels.map(({ id, side }) => [id, side]));

    context.resetTransform();
    for (const { id, x, y } of labels) context.drawImage(spriteOf(id), Math.round(x * ratio), Math.round(y * ratio));
    labelOthers(canvas, view, scene, labels);
  };
}

/**
 * @param {SharpCanvas} canvas
 * @param {string} playerId
 * @param {string} mark It follows the name in grey, so that no name can pass for a marked one.
 * @param {string} colour
 * @param {number} longest In pixels.
 */
function paintLabel(canvas, playerId, mark, colour, longest) {
  canvas.context.font = LABEL_FONT;
  const markWidth = mark ? Math.ceil(canvas.context.measureText(mark).width) + PADDING : 0;
  const text = fitted(canvas.context, playerId, longest);
  const width = Math.ceil(canvas.context.measureText(text).width) + markWidth + 2 * PADDING;
  return paintSprite(width, HEIGHT, canvas.ratio, (context) => {
    context.roundRect(0, 0, width, HEIGHT, 4);
    fill(context, "#0b0c0bd0");
    context.font = LABEL_FONT;
    context.fillStyle = colour;
    // The name's own direction, or the dots and digits at its ends would change sides.
    context.fillText(`\u2068${text}\u2069`, PADDING, 14);
    context.fillStyle = "#a09c93";
    if (mark) context.fillText(mark, width - markWidth, 14);
  });
}
