// How well a name fits what was typed. Every search ranks by this, so that an exact name always wins.

import { compareNames } from "./places.js";

/** From best to worst. */
export const FIT = { exact: 0, otherCase: 1, start: 2, part: 3, none: 4 };

/** @param {string} name */
export function folded(name) {
  return name.normalize().toLowerCase();
}

/**
 * Whether two names differ only in case.
 * @param {string} a
 * @param {string} b
 */
export function sameName(a, b) {
  return folded(a) === folded(b);
}

/**
 * @param {string} name
 * @param {string} typed
 */
export function fitOf(name, typed) {
  if (name === typed) return FIT.exact;
  const [whole, part] = [folded(name), folded(typed)];
  if (whole === part) return FIT.otherCase;
  if (whole.startsWith(part)) return FIT.start;
  return whole.includes(part) ? FIT.part : FIT.none;
}

/**
 * The items that have exactly this name, or failing that, those that have it in another case.
 * @template T
 * @param {T[]} items
 * @param {string} name
 * @param {(item: T) => string} nameOf
 */
export function named(items, name, nameOf) {
  const exact = items.filter((item) => nameOf(item) === name);
  return exact.length > 0 ? exact : items.filter((item) => sameName(nameOf(item), name));
}

/**
 * The players whose names have what was typed.
 * @template {{playerId: string}} T
 * @param {T[]} players
 * @param {string} typed
 */
export function bestFirst(players, typed) {
  return players
    .map((player) => ({ player, fit: fitOf(player.playerId, typed) }))
    .filter(({ fit }) => fit < FIT.none)
    .sort((a, b) => a.fit - b.fit || compareNames(a.player.playerId, b.player.playerId))
    .map(({ player }) => player);
}
