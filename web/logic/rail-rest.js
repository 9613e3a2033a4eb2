// Where the cursor last stood still. On its way to a button it crosses the map, and the line goes back to here.

/** @import { Spot } from "./viewport.js" */

const REST_MS = 250;
/** A page that stalls under a moving mouse has not seen it rest. */
const LONGEST_FRAME_MS = 35;

export class CursorRest {
  /** @type {{spot: Spot, heldMs: number} | null} */
  #cursor = null;
  /** @type {{spot: Spot, heldMs: number} | null} Until there is a real rest, the longest stay stands in. */
  #rest = null;
  #frameMs = 0;

  /** @param {Spot} spot */
  moveTo(spot) {
    if (spot.x !== this.#cursor?.spot.x || spot.y !== this.#cursor.spot.y) this.#cursor = { spot, heldMs: 0 };
  }

  /**
   * Call it on every frame.
   * @param {number} localMs
   */
  advance(localMs) {
    const [cursor, passedMs] = [this.#cursor, Math.min(localMs - this.#frameMs, LONGEST_FRAME_MS)];
    this.#frameMs = localMs;
    if (!cursor) return;
    cursor.heldMs += passedMs;
    if (cursor.heldMs >= Math.min(REST_MS, this.#rest?.heldMs ?? 0)) this.#rest = cursor;
  }

  /** Gives the spot, and forgets it. */
  take() {
    const spot = this.#rest?.spot ?? null;
    [this.#cursor, this.#rest] = [null, null];
    return spot;
  }
}
