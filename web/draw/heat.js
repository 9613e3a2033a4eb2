// The heatmap. Each answer is painted once, at a pixel a cell, and then stretched over the view.

import { heatColour } from "../logic/heat.js";
import { paintSprite } from "./canvas.js";

/** @import { Heat } from "../logic/heat.js" */
/** @import { Layer } from "./canvas.js" */

/** @type {WeakMap<Heat, HTMLCanvasElement>} */
const sprites = new WeakMap();

/** @type {Layer} */
export function drawHeat({ context }, view, { heat }) {
  if (!heat) return;
  const sprite = sprites.get(heat) ?? paint(heat);
  sprites.set(heat, sprite);
  const { cell, minX, minY } = heat.grid;
  const pixels = cell * view.zoom;
  context.imageSmoothingEnabled = false;
  context.drawImage(sprite, view.screenX(minX), view.screenY(minY), sprite.width * pixels, sprite.height * pixels);
}

/** @param {Heat} heat */
function paint({ grid: { cell, minX, minY, maxX, maxY }, cells, least, most }) {
  const [width, height] = [maxX - minX, maxY - minY].map((tiles) => Math.max(1, Math.ceil(tiles / cell)));
  return paintSprite(width, height, 1, (context) => {
    const image = context.createImageData(width, height);
    for (const [x, y, amount] of cells) {
      const [column, row] = [Math.round((x - minX) / cell), Math.round((y - minY) / cell)];
      if (column < 0 || row < 0 || column >= width || row >= height) continue;
      image.data.set(heatColour(amount, most, least), 4 * (row * width + column));
    }
    context.putImageData(image, 0, 0);
  });
}
