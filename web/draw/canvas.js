// A canvas with one pixel for each of the screen's, drawn on in CSS pixels.

import { shortened } from "../logic/wording.js";

/** @import { Scene } from "../logic/scene.js" */
/** @import { Viewport } from "../logic/viewport.js" */

/** @typedef {(canvas: SharpCanvas, view: Viewport, scene: Scene) => void} Layer Draws one part of a scene. */

export const FONT = '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, "Liberation Sans", sans-serif';
/** Around bright shapes, to set them off from each other and from light terrain. */
export const OUTLINE = "#0c0d0c";

export class SharpCanvas {
  width = 0;
  height = 0;
  /** Device pixels to a CSS pixel. */
  ratio = 1;

  /**
   * @param {HTMLCanvasElement} element
   * @param {() => void} onResize
   */
  constructor(element, onResize) {
    this.context = contextOf(element, { alpha: false });
    const measure = () => {
      ({ width: this.width, height: this.height } = element.getBoundingClientRect());
      this.ratio = devicePixelRatio;
      onResize();
    };
    // Moving the window to another screen changes the ratio and not the size.
    const watchRatio = () => {
      measure();
      matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", watchRatio, { once: true });
    };
    new ResizeObserver(measure).observe(element);
    queueMicrotask(watchRatio);
  }

  /** Starts a frame. Resizing wipes a canvas, so it waits until here, when a new picture is sure to follow. */
  begin() {
    const { canvas } = this.context;
    const width = Math.max(1, Math.round(this.width * this.ratio));
    const height = Math.max(1, Math.round(this.height * this.ratio));
    if (canvas.width !== width) canvas.width = width;
    if (canvas.height !== height) canvas.height = height;
    this.context.setTransform(this.ratio, 0, 0, this.ratio, 0, 0);
    return this.context;
  }

  /**
   * The nearest edge of a device pixel.
   * @param {number} position
   */
  snap(position) {
    return Math.round(position * this.ratio) / this.ratio;
  }
}

/**
 * Starts a path that is a circle.
 * @type {(context: CanvasRenderingContext2D, x: number, y: number, radius: number) => void}
 */
export function circle(context, x, y, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

/** @type {(context: CanvasRenderingContext2D, colour: string, x: number, y: number, w: number, h: number) => void} */
export function fillRect(context, colour, x, y, width, height) {
  context.fillStyle = colour;
  context.fillRect(x, y, width, height);
}

/** @type {(context: CanvasRenderingContext2D, colour: string) => void} */
export function fill(context, colour) {
  context.fillStyle = colour;
  context.fill();
}

/** @type {(context: CanvasRenderingContext2D, colour: string, width: number, path?: Path2D) => void} */
export function stroke(context, colour, width, path) {
  context.strokeStyle = colour;
  context.lineWidth = width;
  if (path) context.stroke(path);
  else context.stroke();
}

/**
 * A text without as much of its middle as it takes to fit some pixels, in the context's font.
 * @type {(context: CanvasRenderingContext2D, text: string, room: number) => string}
 */
export function fitted(context, text, room) {
  if (context.measureText(text).width <= room) return text;
  let [fits, tooLong] = [1, text.length];
  while (tooLong - fits > 1) {
    const letters = Math.floor((fits + tooLong) / 2);
    if (context.measureText(shortened(text, letters)).width <= room) fits = letters;
    else tooLong = letters;
  }
  return shortened(text, fits);
}

/**
 * Paints a small picture once, to be stamped many times.
 * @param {number} width
 * @param {number} height
 * @param {number} ratio
 * @param {(context: CanvasRenderingContext2D) => void} paint
 */
export function paintSprite(width, height, ratio, paint) {
  const sprite = document.createElement("canvas");
  sprite.width = Math.ceil(width * ratio);
  sprite.height = Math.ceil(height * ratio);
  const context = contextOf(sprite, {});
  context.scale(ratio, ratio);
  paint(context);
  return sprite;
}

/**
 * @param {HTMLCanvasElement} element
 * @param {CanvasRenderingContext2DSettings} settings
 */
export function contextOf(element, settings) {
  const context = element.getContext("2d", settings);
  if (!context) throw new Error("This browser cannot draw on a canvas.");
  return context;
}
