// Factorio's [gps=x,y,surface] chat tags.

import { WORLD_EDGE } from "./viewport.js";

/** @typedef {{x: number, y: number, surface: string, surfaceGiven?: boolean}} Gps */

const TAG = /\[gps=\s*([+-]?\d+(?:\.\d+)?)\s*,\s*([+-]?\d+(?:\.\d+)?)\s*(?:,([^\]]*))?\]/gi;

/**
 * The tags in some text, such as a line of chat. The game leaves the surface out on Nauvis.
 * @param {string} text
 * @returns {Gps[]}
 */
export function tagsIn(text) {
  return [...text.matchAll(TAG)]
    .map(([, x, y, surface]) => ({ x: Number(x), y: Number(y), surface: surface?.trim() }))
    .filter(({ x, y }) => Math.abs(x) <= WORLD_EDGE && Math.abs(y) <= WORLD_EDGE)
    .map((tag) => ({ ...tag, surface: tag.surface || "nauvis", surfaceGiven: Boolean(tag.surface) }));
}

/** @param {string} text */
export function withoutTags(text) {
  return text.replace(TAG, "\u0001");
}

/**
 * What the game calls a surface, which for the platform "Aurora (platform-3)" is "platform-3".
 * @param {string} surface
 */
export function gameName(surface) {
  return / \((platform-\d+)\)$/.exec(surface)?.[1] ?? surface;
}

/** @param {Gps} gps */
export function formatGps({ x, y, surface }) {
  return `[gps=${Number(x.toFixed(1))},${Number(y.toFixed(1))},${gameName(surface)}]`;
}
