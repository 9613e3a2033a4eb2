// Hints for the players who are out of view. There is at most one for each side and corner, however many they are.

/** @import { Player } from "./paths.js" */
/** @import { Viewport } from "./viewport.js" */

/** @typedef {{nearest: Player, count: number, angle: number}} EdgeHint `angle` is in radians, clockwise from the east. */

export const COMPASS = ["east", "south-east", "south", "south-west", "west", "north-west", "north", "north-east"];

/**
 * @param {Player[]} players
 * @param {Viewport} view
 * @returns {(EdgeHint | null)[]} In the order of `COMPASS`.
 */
export function edgeHints(players, view) {
  const [first, last] = view.corners;
  const middle = { x: (first.x + last.x) / 2, y: (first.y + last.y) / 2 };
  /** @type {(EdgeHint & {distance: number} | null)[]} */
  const hints = COMPASS.map(() => null);
  for (const player of players) {
    if (view.sees(player)) continue;
    const [dx, dy] = [player.x - middle.x, player.y - middle.y];
    // Measured in widths and heights of the view, so that who leaves by a corner has their hint in that corner.
    const [across, down] = [dx / (last.x - first.x), dy / (last.y - first.y)];
    const side = (Math.round(Math.atan2(down, across) / (Math.PI / 4)) + 8) % 8;
    const distance = Math.hypot(across, down);
    const hint = hints[side];
    if (hint && hint.distance <= distance) hint.count++;
    else hints[side] = { nearest: player, count: (hint?.count ?? 0) + 1, angle: Math.atan2(dy, dx), distance };
  }
  return hints;
}
