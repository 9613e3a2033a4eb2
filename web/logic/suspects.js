// The rows of an incident in words. A suspect is anyone who did something there, and the rest only passed by.

import { effectOf } from "./actions.js";
import { sameName } from "./names.js";
import { formatDuration } from "./time-format.js";
import { counted, inSentence } from "./wording.js";

/** @import { Coverage, Gap, Involved, Tally } from "../api/types.js" */

/** A player is new for this long after they were first seen. */
const NEW_MS = 3_600_000;
/** Whoever was first seen this soon after the recording began may have played for years. */
const FIRST_CROWD_MS = 600_000;

/** @param {Involved} player */
export function isSuspect({ targets }) {
  return targets.length > 0;
}

/**
 * The server's order, for rows from several of its answers.
 * @param {Pick<Involved, "removed" | "removedOfOthers">} a
 * @param {Pick<Involved, "removed" | "removedOfOthers">} b
 */
export function byHarm(a, b) {
  return b.removedOfOthers - a.removedOfOthers || b.removed - a.removed;
}

/**
 * What was removed, in a sentence. It claims that nothing was only if every action of the period is known.
 * @param {Coverage & {players: Involved[], gaps: Gap[]}} incident
 */
export function verdictOf({ players, gaps, partial }) {
  const removers = players.filter(({ removed }) => removed > 0);
  if (removers.length === 0) {
    if (partial) return "No removal was found, but the answer is partial.";
    // A hole is in someone's path, and takes no actions with it.
    const unknown = gaps.some(({ reasons = ["silent"] }) => reasons.some((reason) => reason !== "hole"));
    return unknown ? "No removal was recorded, but the record has gaps." : "Nothing was removed.";
  }
  const [{ playerId, removed, removedOfOthers }] = removers;
  const whose = removedOfOthers > 0 ? `, ${share(removedOfOthers, removed)} belonging to others` : "";
  return `${inSentence(playerId)} removed ${counted(removed, "thing")}${whose}.`;
}

/**
 * "412 removed · 400 of others · 3 built"
 * @param {Involved} player
 */
export function totalsOf({ removed, removedOfOthers, built }) {
  const parts = Object.entries({ removed, "of others": removedOfOthers, built }).filter(([, count]) => count > 0);
  return parts.map(([word, count]) => `${count.toLocaleString("en")} ${word}`).join(" · ") || "Nothing removed or built";
}

/**
 * @param {Involved} player
 * @returns {string | null} Null if they removed nothing from remote view.
 */
export function remoteOf({ remote, removed }) {
  return remote === 0 ? null : `Removed ${share(remote, removed)} from remote view`;
}

/**
 * Whose things they were, if that is known and worth saying.
 * @param {Tally} tally
 * @param {string} playerId Who did it.
 */
export function whoseOf({ action, owner }, playerId) {
  if (owner === undefined) return "";
  if (!sameName(owner, playerId)) return `${inSentence(owner)}’s`;
  return effectOf(action) === "building" ? "" : "their own";
}

/**
 * From a player's first removal to their last, or without any, all of their time there.
 * @param {Involved} player
 */
export function timesOf({ firstMs, lastMs, firstRemovalMs = firstMs, lastRemovalMs = lastMs }) {
  return { fromMs: firstRemovalMs, toMs: lastRemovalMs };
}

/**
 * How long the cluster had known a player by then.
 * @param {Involved} player
 * @param {number} recordedFromMs When the cluster's history begins.
 */
export function standingOf(player, recordedFromMs) {
  const knownMs = timesOf(player).fromMs - player.firstSeenMs;
  return {
    isNew: knownMs < NEW_MS && player.firstSeenMs - recordedFromMs > FIRST_CROWD_MS,
    text: knownMs < 1000 ? "First seen in the cluster just then" : `First seen in the cluster ${formatDuration(knownMs)} before`,
  };
}

/**
 * @param {number} part
 * @param {number} whole
 */
function share(part, whole) {
  return part === whole && whole > 1 ? "all" : part.toLocaleString("en");
}
