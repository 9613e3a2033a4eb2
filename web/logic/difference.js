// Where two pictures of a tile differ.

/** Red, green, blue and opacity. No ground in the game is as vivid. The legend in terrain.css has the same colours. */
export const CHANGED = [255, 64, 224, 255];
export const CHARTED = [64, 224, 255, 110];

/**
 * Pixels are four bytes each, and uncharted ones are clear.
 * @param {Uint8ClampedArray} a
 * @param {Uint8ClampedArray} b
 * @returns {Uint8ClampedArray<ArrayBuffer>} Clear where they agree. Land that only one of them has is no change.
 */
export function markDifference(a, b) {
  const marks = new Uint8ClampedArray(a.length);
  for (let at = 0; at < a.length; at += 4) {
    if (a[at + 3] !== b[at + 3]) marks.set(CHARTED, at);
    else if (a[at] !== b[at] || a[at + 1] !== b[at + 1] || a[at + 2] !== b[at + 2]) marks.set(CHANGED, at);
  }
  return marks;
}
