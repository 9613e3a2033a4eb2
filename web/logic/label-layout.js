// Places name labels beside their players so that none overlaps another. A label with no room is left out.

/** @import { Box } from "./viewport.js" */

/** @typedef {Box & {id: string}} Request The label's size, and its player's place on the screen. */

/** @typedef {Box & {id: string, side: number}} Label */

const GAP = 14;
const SPACING = 2;
/** Right, left, above, below. */
const SIDES = [0, 1, 2, 3];

/**
 * @param {Request[]} requests The most important first.
 * @param {object} room
 * @param {number} [room.x]
 * @param {number} [room.y]
 * @param {number} room.width
 * @param {number} room.height
 * @param {number} [room.limit] The most labels.
 * @param {Box[]} [room.obstacles]
 * @param {number} [room.insist] So many of the first labels may cover obstacles.
 * @param {Map<string, number>} [room.sides] Where each label was last time. It stays there if it can, so it does not hop.
 */
export function placeLabels(requests, { x = 0, y = 0, width, height, limit = Infinity, obstacles = [], insist = 0, sides }) {
  /** @type {Label[]} */
  const labels = [];
  for (const [rank, request] of requests.entries()) {
    if (labels.length >= limit) break;
    const before = sides?.get(request.id);
    for (const side of before === undefined ? SIDES : [before, ...SIDES]) {
      const label = beside(request, side);
      if (label.x < x || label.y < y || label.x + label.width > x + width || label.y + label.height > y + height) continue;
      if (labels.some((box) => overlap(box, label))) continue;
      if (rank >= insist && obstacles.some((box) => overlap(box, label))) continue;
      labels.push(label);
      break;
    }
  }
  return labels;
}

/**
 * @param {Request} request
 * @param {number} side
 */
function beside({ id, x, y, width, height }, side) {
  if (side < 2) return { id, side, width, height, x: side === 0 ? x + GAP : x - GAP - width, y: y - height / 2 };
  return { id, side, width, height, x: x - width / 2, y: side === 2 ? y - GAP - height : y + GAP };
}

/**
 * @param {Box} a
 * @param {Box} b
 */
function overlap(a, b) {
  return (
    a.x < b.x + b.width + SPACING &&
    b.x < a.x + a.width + SPACING &&
    a.y < b.y + b.height + SPACING &&
    b.y < a.y + a.height + SPACING
  );
}
