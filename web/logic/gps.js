// Factorio's [gps=x,y,surface] chat tags.

import { WORLD_EDGE } from "./viewport.js";

/** @typedef {{x: number, y: number, surface: string}} Gps */

const TAG = /\[gps=\s*([+-]?\d+(?:\.\d+)?)\s*,\s*([+-]?\d+(?:\.\d+)?)\s*(?:,([^\]]*))?\]/i;

/**
 * The first tag in some text, such as a line of chat. The game leaves the surface out on Nauvis.
 * @param {string} text
 */
export function parseGps(text) {
  const match = TAG.exec(text);
  if (!match) return null;
  const [x, y] = [Number(match[1]), Number(match[2])];
  if (Math.abs(x) > WORLD_EDGE || Math.abs(y) > WORLD_EDGE) return null;
  return { x, y, surface: match[3]?.trim() || "nauvis" };
}

/**
 * The instance that a sentence names, outside its tag. The longest name wins, so "EU Main" is not taken for "Main".
 * @param {string} text
 * @param {{instanceId: string, name: string}[]} instances
 */
export function instanceIn(text, instances) {
  const words = (/** @type {string} */ some) => ` ${some.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ").trim()} `;
  const sentence = words(text.replace(new RegExp(TAG, "gi"), " "));
  // A bare number could be anything, as in "the last 2 hours".
  const spellings = (/** @type {string} */ name) => (/\p{L}/u.test(name) ? [name] : [`instance ${name}`, `server ${name}`]);
  const named = instances.filter(({ name }) => spellings(name).some((spelling) => sentence.includes(words(spelling))));
  return named.sort((a, b) => b.name.length - a.name.length).at(0)?.instanceId;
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
