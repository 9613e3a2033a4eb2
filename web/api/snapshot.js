// A small picture of the terrain round a circle, as it was at one time.

import { TILE_PIXELS } from "../logic/tiles.js";

/** @import { Area } from "../logic/scene.js" */
/** @import { ApiClient } from "./client.js" */

/** @typedef {{picture: OffscreenCanvas, charted: boolean}} Snapshot `charted` if any of the circle was. */

/** A tiny circle is shown with so many tiles round its middle. */
const LEAST_REACH = 12;

/**
 * @param {Pick<ApiClient, "tiles" | "tile">} api
 * @param {Area} area
 * @param {number} timeMs
 * @param {AbortSignal} signal
 * @returns {Promise<Snapshot>}
 */
export async function fetchSnapshot(api, { place, x, y, radius }, timeMs, signal) {
  // At this level the picture is no larger than a tile, so it is cut from at most four.
  const reach = Math.max(LEAST_REACH, radius);
  const z = Math.max(0, Math.ceil(Math.log2((2 * reach) / TILE_PIXELS)));
  const size = Math.ceil((2 * reach) / 2 ** z);
  const [left, top] = [x, y].map((middle) => Math.round(middle / 2 ** z - size / 2));
  const [minX, minY, maxX, maxY] = [left, top, left + size - 1, top + size - 1].map((pixel) => Math.floor(pixel / TILE_PIXELS));
  const at = { place, timeMs };
  const { tiles } = await api.tiles(at, { z, minX, minY, maxX, maxY }, signal);

  const picture = new OffscreenCanvas(size, size);
  const context = picture.getContext("2d");
  if (!context) throw new Error("This browser cannot draw on a canvas.");
  await Promise.all(
    tiles.filter(({ version }) => version !== "").map(async (tile) => {
      const { image } = await api.tile(at, { z, x: tile.x, y: tile.y }, signal);
      context.drawImage(image, tile.x * TILE_PIXELS - left, tile.y * TILE_PIXELS - top);
      image.close();
    }),
  );
  const isInCircle = (/** @type {number} */ n) =>
    Math.hypot((left + (n % size) + 0.5) * 2 ** z - x, (top + Math.floor(n / size) + 0.5) * 2 ** z - y) <= radius;
  const pixels = new Uint32Array(context.getImageData(0, 0, size, size).data.buffer);
  return { picture, charted: pixels.some((pixel, n) => pixel !== 0 && isInCircle(n)) };
}
