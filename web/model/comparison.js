// The terrain of two times, side by side or with their difference marked. One time is held, and the other is the playhead.

import { clamp } from "../logic/clamp.js";

/** @import { Link } from "../logic/link.js" */
/** @import { MapModel } from "./map-model.js" */

/** @typedef {"swipe" | "difference"} Mode */

/** The line keeps this far from the sides of the visible part. It is half the width of its slider's thumb. */
const MARGIN = 14;

export class Comparison {
  /** @type {number | null} Null while nothing is compared. */
  heldMs = null;
  /** @type {Mode} */
  mode = "swipe";

  #model;
  /** @type {number | null} Null while the line goes through what the camera was aimed at. */
  #share = 0.5;
  /** @type {Link} What a link asked of a viewer without history. It stays in the URL, for after a sign-in. */
  #withheld = {};

  /** @param {MapModel} model */
  constructor(model) {
    this.#model = model;
  }

  /** It waits while a railway is planned, which needs the latest terrain on the whole map. */
  get onView() {
    return this.heldMs !== null && this.#model.overlay.rail === null;
  }

  /** Where the line is across the visible part, from 0 to 1. The earlier time is on its left. */
  get share() {
    return this.#share ?? this.#shareAt(this.#model.view.focus.x);
  }

  /** How it is drawn. `isEarlier` is said of the held time, and `lineX` is in the canvas's pixels. */
  get layout() {
    const { view, worldTimeMs } = this.#model;
    const lineX = view.visible.x + MARGIN + this.share * (view.visible.width - 2 * MARGIN);
    return { mode: this.mode, lineX, isEarlier: (this.heldMs ?? 0) <= worldTimeMs };
  }

  /**
   * Holds a time, and leaves the playhead where it is.
   * @param {number} timeMs
   * @param {Mode} [mode]
   */
  hold(timeMs, mode = "swipe") {
    if (!this.#model.can.history) return;
    [this.heldMs, this.mode, this.#share] = [Math.max(0, Math.floor(timeMs)), mode, 0.5];
    this.#model.changed();
  }

  /**
   * Holds one time, and pauses at the other. The line halves the place in focus, so that some of it is on each side.
   * @param {number} beforeMs
   * @param {number} afterMs
   * @param {Mode} [mode]
   */
  show(beforeMs, afterMs, mode) {
    this.hold(beforeMs, mode);
    this.#share = null;
    this.#model.clock.playing = false;
    this.#model.seek(afterMs);
  }

  /** Lets the held time and the playhead change places, so that the timeline can move either. */
  swap() {
    const { heldMs, share } = this;
    if (heldMs === null) return;
    this.show(this.#model.clock.timeMs, heldMs, this.mode);
    this.#share = share;
  }

  close() {
    this.heldMs = null;
    this.#model.changed();
  }

  /** @param {Mode} mode */
  choose(mode) {
    this.mode = mode;
    this.#model.changed();
  }

  /** @param {number} share */
  slide(share) {
    this.#share = clamp(share, 0, 1);
    this.#model.changed();
  }

  /** @param {number} x In the canvas's pixels. */
  dragTo(x) {
    this.slide(this.#shareAt(x));
  }

  /** @param {number} x In the canvas's pixels. */
  #shareAt(x) {
    const { visible } = this.#model.view;
    return clamp((x - visible.x - MARGIN) / Math.max(1, visible.width - 2 * MARGIN), 0, 1);
  }

  /** @returns {Link} */
  toLink() {
    if (this.heldMs === null) return this.#withheld;
    return { compareMs: this.heldMs, ...(this.mode === "swipe" ? { swipe: this.share } : { difference: true }) };
  }

  /** @param {Link} link */
  open({ compareMs, swipe, difference }) {
    this.#withheld = this.#model.can.history ? {} : { compareMs, swipe, difference };
    this.close();
    if (compareMs !== undefined) this.hold(compareMs, difference ? "difference" : "swipe");
    this.#share = swipe ?? 0.5;
  }
}
