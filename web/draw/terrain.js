// The terrain of one time, or of two: on either side of a line, or with their difference marked.

import { markDifference } from "../logic/difference.js";
import { cover, keyOf, levelFor, pixelsOf, TILE_PIXELS, tilesInView } from "../logic/tiles.js";
import { contextOf, fillRect, OUTLINE, paintSprite } from "./canvas.js";

/** @import { Bounds } from "../api/types.js" */
/** @import { Tiles } from "../logic/scene.js" */
/** @import { Address, Picture } from "../logic/tiles.js" */
/** @import { Viewport } from "../logic/viewport.js" */
/** @import { Layer, SharpCanvas } from "./canvas.js" */

/** The terrain is this much darker under the marks of a difference. */
const UNDER_MARKS = 0.6;

/** @returns {Layer} The terrain is dimmed by letting the dark ground show through. */
export function terrainLayer() {
  const marksOf = markedTiles();
  return (canvas, view, { terrain }) => {
    const { context, ratio } = canvas;
    const marks = marksOf(terrain?.against?.mode === "difference" ? [terrain.tiles, terrain.against.tiles] : null);
    if (!terrain) return;
    const { tiles, against, brightness } = terrain;
    context.resetTransform();
    context.imageSmoothingEnabled = false;
    context.globalAlpha = marks ? brightness * UNDER_MARKS : brightness;
    if (against?.mode !== "swipe") {
      drawTiles(canvas, view, tiles);
      context.globalAlpha = 1;
      if (marks) drawTiles(canvas, view, marks);
      return;
    }
    const { width, height } = context.canvas;
    const line = Math.round(against.lineX * ratio);
    const sides = against.isEarlier ? [against.tiles, tiles] : [tiles, against.tiles];
    sides.forEach((side, index) => {
      context.save();
      context.beginPath();
      context.rect(index * line, 0, index === 0 ? line : width, height);
      context.clip();
      drawTiles(canvas, view, side);
      context.restore();
    });
    const hair = Math.ceil(ratio);
    context.globalAlpha = 1;
    fillRect(context, OUTLINE, line - 2 * hair, 0, 4 * hair, height);
    fillRect(context, "#fff3dd", line - hair, 0, 2 * hair, height);
  };
}

/**
 * @param {SharpCanvas} canvas
 * @param {Viewport} view
 * @param {{bounds: Bounds | null, pictureAt: (address: Address) => {image: CanvasImageSource | null} | null}} tiles
 */
function drawTiles({ context, ratio }, view, { bounds, pictureAt }) {
  const addresses = bounds ? tilesInView(view, levelFor(view, ratio), bounds) : [];
  for (const { address, image: { image }, left, top, size } of addresses.flatMap((address) => cover(address, pictureAt))) {
    const to = pixelsOf(address, view, ratio);
    if (image) context.drawImage(image, left, top, size, size, to.left, to.top, to.right - to.left, to.bottom - to.top);
  }
}

/** Makes tiles of the marks between two times. Reading pixels is slow, so those that were used last time are kept. */
function markedTiles() {
  const scratch = Object.assign(document.createElement("canvas"), { width: TILE_PIXELS, height: TILE_PIXELS });
  const reader = contextOf(scratch, { willReadFrequently: true });
  /** @type {Map<string, {a: Picture, b: Picture, image: HTMLCanvasElement}>} */
  let used = new Map();

  /** @param {Picture} picture */
  function read({ image }) {
    reader.clearRect(0, 0, TILE_PIXELS, TILE_PIXELS);
    if (image) reader.drawImage(image, 0, 0);
    return reader.getImageData(0, 0, TILE_PIXELS, TILE_PIXELS).data;
  }

  /** @type {(a: Picture, b: Picture) => HTMLCanvasElement} */
  const paint = (a, b) =>
    paintSprite(TILE_PIXELS, TILE_PIXELS, 1, (context) => {
      context.putImageData(new ImageData(markDifference(read(a), read(b)), TILE_PIXELS), 0, 0);
    });

  return (/** @type {Tiles[] | null} */ both) => {
    const kept = used;
    used = new Map();
    if (!both) return null;
    const all = both.flatMap(({ bounds }) => bounds ?? []);
    const least = (/** @type {keyof Bounds} */ side) => Math.min(...all.map((bounds) => bounds[side]));
    const most = (/** @type {keyof Bounds} */ side) => Math.max(...all.map((bounds) => bounds[side]));
    const pictureAt = (/** @type {Address} */ address) => {
      const [a, b] = both.map((tiles) => tiles.knownAt(address));
      if (!a || !b) return null;
      if (a === b) return { image: null };
      const key = keyOf(address);
      const old = used.get(key) ?? kept.get(key);
      const marks = old?.a === a && old.b === b ? old : { a, b, image: paint(a, b) };
      used.set(key, marks);
      return marks;
    };
    return { bounds: { left: least("left"), top: least("top"), right: most("right"), bottom: most("bottom") }, pictureAt };
  };
}
