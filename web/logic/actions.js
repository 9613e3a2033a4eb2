// What players did: its kinds, its words, and which actions are on the map at a moment.

import { clamp } from "./clamp.js";
import { DETAILED_SPEED } from "./playback-clock.js";
import { inSentence } from "./wording.js";

/** @import { Action, Tally } from "../api/types.js" */
/** @import { Viewport } from "./viewport.js" */

/** @typedef {"removal" | "building" | "other"} Effect */

/** @typedef {Action & {effect: Effect, age: number}} Deed An action on the map. Its age runs from 0 to 1, when it goes. */

export const MAX_DEEDS = 300;
const REMOVALS = ["mined", "deconstructed", "destroyed"];
/** An action stays on the map for this much of the game's time, or in fast playback for up to a second of the viewer's. */
const LINGER_MS = 20_000;
/** @type {Effect[]} From the least important to the most. */
const EFFECTS = ["building", "other", "removal"];

/**
 * @param {string} action
 * @returns {Effect}
 */
export function effectOf(action) {
  return REMOVALS.includes(action) ? "removal" : action === "built" ? "building" : "other";
}

/** @param {number} speed Of playback. */
export function lingerAt(speed) {
  return clamp(speed * 1000, LINGER_MS, DETAILED_SPEED * 1000);
}

/**
 * Those in view, with the most important last. In a crowd, building and then the oldest give way.
 * @param {Action[]} actions The ones that still linger, oldest first.
 * @param {{timeMs: number, lingerMs: number}} moment
 * @param {Viewport} view
 * @returns {Deed[]}
 */
export function deedsOf(actions, { timeMs, lingerMs }, view) {
  const [first, last] = [view.toWorld(0, 0), view.toWorld(view.width, view.height)];
  const inView = actions.filter(({ x, y, area: [left, top, right, bottom] = [x, y, x, y] }) => {
    return view.shows({ x, y }) || (left <= last.x && right >= first.x && top <= last.y && bottom >= first.y);
  });
  return EFFECTS.flatMap((effect) => inView.filter(({ action }) => effectOf(action) === effect))
    .slice(-MAX_DEEDS)
    .map((action) => ({ ...action, effect: effectOf(action.action), age: (timeMs - action.timeMs) / lingerMs }));
}

/**
 * "deconstructed 120 transport-belt"
 * @param {Tally} tally
 */
export function deedInWords({ action, target, count }) {
  const number = count.toLocaleString("en");
  if (target !== undefined) return `${action} ${number} ${inSentence(target)}`;
  return count === 1 ? action : `${action} ×${number}`;
}
