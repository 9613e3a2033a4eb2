// The camera: tiles to CSS pixels and back. As in Factorio, y grows southwards.

import { clamp } from "./clamp.js";

/** @typedef {{x: number, y: number}} Spot */

/** Zoom is in CSS pixels a tile. */
export const MIN_ZOOM = 1 / 1024;
export const MAX_ZOOM = 64;
export const WORLD_EDGE = 8_388_607;

/** Framing one player shows their surroundings, and not their boots. */
const CLOSEST_FIT = 8;
const FIT_SHARE = 0.76;

export class Viewport {
  /** The centre, in tiles. */
  x = 0;
  y = 0;
  zoom = 2;
  width = 1;
  height = 1;

  /**
   * @param {number} width
   * @param {number} height
   */
  resize(width, height) {
    this.width = Math.max(1, width);
    this.height = Math.max(1, height);
  }

  /** @param {{x?: number, y?: number, zoom?: number}} view */
  moveTo({ x = this.x, y = this.y, zoom = this.zoom }) {
    this.x = clamp(x, -WORLD_EDGE, WORLD_EDGE);
    this.y = clamp(y, -WORLD_EDGE, WORLD_EDGE);
    this.zoom = clamp(zoom, MIN_ZOOM, MAX_ZOOM);
  }

  /** @param {number} x */
  screenX(x) {
    return (x - this.x) * this.zoom + this.width / 2;
  }

  /** @param {number} y */
  screenY(y) {
    return (y - this.y) * this.zoom + this.height / 2;
  }

  /**
   * @param {number} screenX
   * @param {number} screenY
   */
  toWorld(screenX, screenY) {
    return { x: this.x + (screenX - this.width / 2) / this.zoom, y: this.y + (screenY - this.height / 2) / this.zoom };
  }

  /**
   * Whether a spot is on the screen.
   * @param {Spot} spot
   * @param {number} [margin] In pixels.
   */
  shows({ x, y }, margin = 0) {
    return (
      Math.abs(x - this.x) * this.zoom <= this.width / 2 + margin &&
      Math.abs(y - this.y) * this.zoom <= this.height / 2 + margin
    );
  }

  /**
   * Drags the map by some pixels.
   * @param {number} dx
   * @param {number} dy
   */
  panBy(dx, dy) {
    this.moveTo({ x: this.x - dx / this.zoom, y: this.y - dy / this.zoom });
  }

  /**
   * Zooms, and keeps the tile under a pixel where it is.
   * @param {number} factor
   * @param {number} [screenX]
   * @param {number} [screenY]
   */
  zoomAt(factor, screenX = this.width / 2, screenY = this.height / 2) {
    const before = this.toWorld(screenX, screenY);
    this.moveTo({ zoom: this.zoom * factor });
    const after = this.toWorld(screenX, screenY);
    this.moveTo({ x: this.x + before.x - after.x, y: this.y + before.y - after.y });
  }

  /** @param {Spot[]} spots What to frame. With none, the camera stays. */
  fit(spots) {
    if (spots.length === 0) return;
    let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
    for (const { x, y } of spots) {
      left = Math.min(left, x);
      right = Math.max(right, x);
      top = Math.min(top, y);
      bottom = Math.max(bottom, y);
    }
    const zoom = FIT_SHARE * Math.min(this.width / (right - left), this.height / (bottom - top));
    this.moveTo({ x: (left + right) / 2, y: (top + bottom) / 2, zoom: Math.min(CLOSEST_FIT, zoom) });
  }

  /**
   * The longest round distance that fits in some pixels.
   * @param {number} maxPixels
   */
  scaleBar(maxPixels) {
    const most = maxPixels / this.zoom;
    const power = 10 ** Math.floor(Math.log10(most));
    const tiles = power * ([5, 2].find((digit) => digit * power <= most) ?? 1);
    return { tiles, pixels: tiles * this.zoom };
  }
}
