// Turns mouse, pen and touch into taps, drags, pinches and hovers. Points are in the element's own pixels.

import { clamp } from "../logic/clamp.js";

/** @import { Spot } from "../logic/viewport.js" */

/**
 * @typedef {object} GestureHandler
 * @property {(at: Spot, touch: boolean, second: boolean) => void} tap `second` for that of a double click or tap.
 * @property {(by: Spot, at: Spot, start: Spot) => void} drag
 * @property {(at: Spot, start: Spot) => void} [drop] The end of a drag.
 * @property {(factor: number, at: Spot) => void} zoom By wheel or pinch.
 * @property {(by: Spot) => void} slide By two fingers, or a sideways wheel.
 * @property {(at: Spot | null) => void} hover Null when the pointer has left, or is busy.
 */

/** A press that moves less than this is a tap. */
const SLOP = { mouse: 4, touch: 10 };
/** A press this soon after a tap, and this near, is the second of two. The hand is less steady in it. */
const DOUBLE = { ms: 400, pixels: 16 };
const PIXELS_PER_LINE = 32;

/**
 * @param {HTMLElement} element
 * @param {GestureHandler} handler
 */
export function watchGestures(element, handler) {
  /** @type {Map<number, Spot>} */
  const pressed = new Map();
  let start = { x: 0, y: 0 };
  /** @type {"tap" | "drag" | "pinch"} */
  let gesture = "tap";
  let second = false;
  /** The last tap anywhere, since a double tap on a sheet that closes ends on what was under it. */
  let last = { x: 0, y: 0, timeMs: -Infinity };
  document.addEventListener("pointerup", ({ clientX: x, clientY: y, timeStamp, target }) => {
    last = { x, y, timeMs: target === element && gesture !== "tap" ? -Infinity : timeStamp };
  });

  const pointOf = (/** @type {MouseEvent} */ event) => {
    const { left, top } = element.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  };

  element.addEventListener("pointerdown", (event) => {
    if (event.button > 1 || pressed.size === 2) return;
    element.setPointerCapture(event.pointerId);
    start = pointOf(event);
    pressed.set(event.pointerId, start);
    gesture = pressed.size === 1 ? "tap" : "pinch";
    second = event.timeStamp - last.timeMs < DOUBLE.ms && distance({ x: event.clientX, y: event.clientY }, last) < DOUBLE.pixels;
  });

  element.addEventListener("pointermove", (event) => {
    const at = pointOf(event);
    const before = pressed.get(event.pointerId);
    if (!before) return handler.hover(event.pointerType === "touch" ? null : at);
    if (gesture === "tap") {
      if (distance(at, start) < (event.pointerType === "touch" || second ? SLOP.touch : SLOP.mouse)) return;
      gesture = "drag";
      element.classList.add("dragging");
      handler.hover(null);
    }
    const other = [...pressed.values()].find((point) => point !== before);
    pressed.set(event.pointerId, at);
    const by = { x: at.x - before.x, y: at.y - before.y };
    if (gesture === "drag") {
      handler.drag(by, at, start);
    } else if (other) {
      handler.slide({ x: by.x / 2, y: by.y / 2 });
      const factor = Math.max(1, distance(at, other)) / Math.max(1, distance(before, other));
      handler.zoom(factor, { x: (at.x + other.x) / 2, y: (at.y + other.y) / 2 });
    }
  });

  const release = (/** @type {PointerEvent} */ event) => {
    if (!pressed.delete(event.pointerId)) return;
    element.classList.remove("dragging");
    if (gesture === "tap" && event.type === "pointerup") handler.tap(pointOf(event), event.pointerType === "touch", second);
    if (gesture === "drag" && event.type === "pointerup") handler.drop?.(pointOf(event), start);
  };
  element.addEventListener("pointerup", release);
  element.addEventListener("pointercancel", release);
  element.addEventListener("pointerleave", () => handler.hover(null));

  element.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE;
      if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
        handler.slide({ x: -(event.deltaX || event.deltaY) * unit, y: 0 });
      } else {
        // A touchpad's pinch arrives as a wheel with Ctrl, in much smaller steps.
        const doublings = (-event.deltaY * unit) / (event.ctrlKey ? 100 : 300);
        handler.zoom(2 ** clamp(doublings, -2, 2), pointOf(event));
      }
    },
    { passive: false },
  );
}

/**
 * @param {Spot} a
 * @param {Spot} b
 */
function distance(a, b) {
  return Math.hypot(a.x - b.x, a.y - b.y);
}
