// The camera: tiles to CSS pixels and back. As in Factorio, y grows southwards.
// Banners and buttons lie over the edges of the canvas, so whatever aims the camera aims at the part that is `visible`.

import { clamp } from "./clamp.js";

/** @typedef {{x: number, y: number}} Spot */
/** @typedef {{x: number, y: number, width: number, height: number}} Box In pixels, from the canvas's top left corner. */

/** Zoom is in CSS pixels a tile. */
export const MIN_ZOOM = 1 / 1024;
export const MAX_ZOOM = 64;
export const WORLD_EDGE = 8_388_607;

/** Framing one player shows their surroundings, and not their boots. */
const CLOSEST_FIT = 8;
const FIT_SHARE = 0.76;
/** The focus keeps this many pixels from the edges of the visible part, where there is room. */
const FOCUS_MARGIN = 120;
/** What is revealed comes this many pixels inside the visible part, so that its marker is whole. */
const REVEAL_MARGIN = 16;

export class Viewport {
  /** The centre of the canvas, in tiles. */
  x = 0;
  y = 0;
  zoom = 2;
  width = 1;
  height = 1;
  /** @type {Box} The part of the canvas that nothing covers. */
  visible = { x: 0, y: 0, width: 1, height: 1 };
  /** @type {((resized: boolean) => void) | null} Aims again as the camera was last aimed, unless it has moved since. */
  #aimAgain = null;

  /**
   * Takes the page's layout. A panel opens a moment after the camera is aimed at its subject, so the aim is repeated.
   * @param {number} width
   * @param {number} height
   * @param {Box} [visible]
   */
  resize(width, height, visible = { x: 0, y: 0, width, height }) {
    const before = [this.width, this.height];
    this.width = Math.max(1, width);
    this.height = Math.max(1, height);
    this.visible = { ...visible, width: Math.max(1, visible.width), height: Math.max(1, visible.height) };
    this.#aimAgain?.(this.width !== before[0] || this.height !== before[1]);
  }

  /**
   * The pixel at which a subject is shown. It is the canvas's centre while that is well inside the visible part, so
   * that the map does not hop with every banner.
   */
  get focus() {
    const { x, y, width, height } = this.visible;
    const [marginX, marginY] = [Math.min(FOCUS_MARGIN, width / 2), Math.min(FOCUS_MARGIN, height / 2)];
    return {
      x: clamp(this.width / 2, x + marginX, x + width - marginX),
      y: clamp(this.height / 2, y + marginY, y + height - marginY),
    };
  }

  /** The tile at the focus. */
  get middle() {
    const { x, y } = this.focus;
    return this.toWorld(x, y);
  }

  /** The north-west and south-east corners of the visible part, in tiles. */
  get corners() {
    const { x, y, width, height } = this.visible;
    return [this.toWorld(x, y), this.toWorld(x + width, y + height)];
  }

  /**
   * Sets the centre of the canvas. To show something, use `centreOn`, `fit` or `reveal`.
   * @param {{x?: number, y?: number, zoom?: number}} view
   */
  moveTo({ x = this.x, y = this.y, zoom = this.zoom }) {
    this.#aimAgain = null;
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
   * Whether a spot is on the canvas, where it may be covered.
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
   * Whether a spot is in the visible part.
   * @param {Spot} spot
   */
  sees(spot) {
    const { visible } = this;
    const [x, y] = [this.screenX(spot.x) - visible.x, this.screenY(spot.y) - visible.y];
    return x >= 0 && y >= 0 && x <= visible.width && y <= visible.height;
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
  zoomAt(factor, screenX = this.focus.x, screenY = this.focus.y) {
    const before = this.toWorld(screenX, screenY);
    this.moveTo({ zoom: this.zoom * factor });
    const after = this.toWorld(screenX, screenY);
    this.moveTo({ x: this.x + before.x - after.x, y: this.y + before.y - after.y });
  }

  /**
   * Puts a spot at the focus, and zooms out as far as it takes to see `radius` tiles round it.
   * @param {Spot & {radius?: number}} spot
   * @param {number} [zoom]
   */
  centreOn({ x, y, radius = 0 }, zoom = this.zoom) {
    const { focus, visible } = this;
    const [left, top] = [focus.x - visible.x, focus.y - visible.y];
    const reach = Math.min(left, top, visible.width - left, visible.height - top);
    this.#put({ x, y }, focus, Math.min(zoom, reach / radius));
    this.#aimAgain = () => this.centreOn({ x, y, radius }, zoom);
  }

  /**
   * Frames some spots in the visible part. With none, the camera stays.
   * @param {Spot[]} spots
   * @param {{share?: number, closest?: number}} [limits] How much of the width or height they fill, and the most zoom.
   */
  fit(spots, { share = FIT_SHARE, closest = CLOSEST_FIT } = {}) {
    if (spots.length === 0) return;
    const [first, last] = cornersOf(spots);
    const { x, y, width, height } = this.visible;
    const zoom = Math.min(closest, share * Math.min(width / (last.x - first.x), height / (last.y - first.y)));
    this.#put({ x: (first.x + last.x) / 2, y: (first.y + last.y) / 2 }, { x: x + width / 2, y: y + height / 2 }, zoom);
    this.#aimAgain = (resized) => {
      if (resized || !this.sees(first) || !this.sees(last)) this.fit([first, last], { share, closest });
    };
  }

  /**
   * Shows what another camera showed: exactly while the canvas has the same size, and otherwise all of it.
   * @param {Spot & {zoom: number, width: number, height: number}} other
   */
  match(other) {
    const { x, y, zoom, width, height } = other;
    const corners = [-0.5, 0.5].map((side) => ({ x: x + (side * width) / zoom, y: y + (side * height) / zoom }));
    if (Math.abs(width - this.width) < 1 && Math.abs(height - this.height) < 1) this.moveTo(other);
    else this.fit(corners, { share: 1, closest: MAX_ZOOM });
    this.#aimAgain = (resized) => resized && this.match(other);
  }

  /**
   * Brings spots into the visible part, with the least movement. If they are all there, the camera stays.
   * @param {Spot[]} spots
   */
  reveal(spots) {
    if (spots.every((spot) => this.sees(spot))) return;
    const [first, last] = cornersOf(spots);
    const { x, y, width, height } = this.visible;
    const margin = Math.min(REVEAL_MARGIN, width / 4, height / 4);
    const zoom = Math.min((width - 2 * margin) / (last.x - first.x), (height - 2 * margin) / (last.y - first.y));
    if (zoom < this.zoom) this.zoomAt(zoom / this.zoom);
    this.panBy(
      clamp(0, x + margin - this.screenX(first.x), x + width - margin - this.screenX(last.x)),
      clamp(0, y + margin - this.screenY(first.y), y + height - margin - this.screenY(last.y)),
    );
  }

  /**
   * @param {Spot} spot
   * @param {Spot} pixel
   * @param {number} zoom
   */
  #put({ x, y }, pixel, zoom) {
    this.moveTo({ zoom });
    this.moveTo({ x: x - (pixel.x - this.width / 2) / this.zoom, y: y - (pixel.y - this.height / 2) / this.zoom });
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

/** @param {Spot[]} spots */
function cornersOf(spots) {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const { x, y } of spots) {
    left = Math.min(left, x);
    right = Math.max(right, x);
    top = Math.min(top, y);
    bottom = Math.max(bottom, y);
  }
  return [
    { x: left, y: top },
    { x: right, y: bottom },
  ];
}
