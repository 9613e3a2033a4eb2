// Factorio's [gps=x,y,surface] chat tags.

import { WORLD_EDGE } from "./viewport.js";

/** @typedef {{x: number, y: number, surface: string}} Gps */

const TAG = /\[gps=\s*([+-]?\d+(?:\.\d+)?)\s*,\s*([+-]?\d+(?:\.\d+)?)\s*(?:,([^\]]*))?\]/i;

/**
 * The first tag in some text, such as a line of chat. The game leaves the surface out on Nauvis.
 * @param {string} text
 * @returns {Gps | null}
 */
export function parseGps(text) {
  const match = TAG.exec(text);
  if (!match) return null;
  const [x, y] = [Number(match[1]), Number(match[2])];
  if (Math.abs(x) > WORLD_EDGE || Math.abs(y) > WORLD_EDGE) return null;
  return { x, y, surface: match[3]?.trim() || "nauvis" };
}

/** @param {Gps} gps */
export function formatGps({ x, y, surface }) {
  return `[gps=${Number(x.toFixed(1))},${Number(y.toFixed(1))},${surface}]`;
}
