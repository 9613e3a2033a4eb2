// Erasures in words: what one would take, what it was of, and how far it has come.

import { formatDuration } from "./time-format.js";
import { counted, inSentence } from "./wording.js";

/** @import { TimeFormat } from "./time-format.js" */

/** @typedef {Record<"sessions" | "records" | "mentions" | "tags" | "players" | "playedMs" | "chunks", number> & {partial: boolean}} DryRun */

/**
 * @typedef {object} Erasure
 * @property {number} id
 * @property {"pending" | "done"} state
 * @property {number} orderedMs
 * @property {number} partitionsLeft
 * @property {boolean} ofPlayer
 * @property {string} [instanceId]
 * @property {string} [surface]
 * @property {number} [fromMs]
 * @property {number} [toMs]
 */

/**
 * @param {DryRun} counts
 * @param {boolean} ofPlayer A player's erasure takes only their name from tags.
 * @returns {string | null} Null if it is certain that nothing would go.
 */
export function countsInWords({ sessions, records, mentions, tags, players, playedMs, chunks, partial }, ofPlayer) {
  const parts = [
    sessions > 0 && `${counted(sessions, "session")}${ofPlayer ? "" : ` of ${counted(players, "player")}`} (${formatDuration(playedMs)} of play)`,
    records > 0 && counted(records, "action"),
    mentions > 0 && `their name in ${counted(mentions, "action")} of others`,
    tags > 0 && `${ofPlayer ? "their name in " : ""}${counted(tags, "change")} to tags`,
    chunks > 0 && `${counted(chunks, "chunk")} of terrain`,
  ].flatMap((part) => part || []);
  const sentences = [
    parts.length > 0 && `That takes ${new Intl.ListFormat("en").format(parts)}.`,
    partial && "Part of history could not be counted, so more may go.",
  ];
  return sentences.filter(Boolean).join(" ") || null;
}

/**
 * @param {Erasure} erasure
 * @param {(instanceId: string) => string} serverOf
 */
export function targetOf({ ofPlayer, instanceId, surface }, serverOf) {
  const server = instanceId === undefined ? "every server" : serverOf(instanceId);
  if (ofPlayer) return `A player on ${server}`;
  return surface === undefined ? `Every surface of ${server}` : `Surface ${inSentence(surface)} of ${server}`;
}

/**
 * @param {{fromMs?: number, toMs?: number}} window
 * @param {TimeFormat} format
 */
export function timeOf({ fromMs, toMs }, format) {
  if (toMs === undefined) return fromMs === undefined ? "for all time" : `since ${format.full(fromMs)}`;
  return fromMs === undefined ? `up to ${format.full(toMs)}` : `from ${format.date(fromMs)}, ${format.clock(fromMs)} to ${format.full(toMs)}`;
}

/**
 * @param {Erasure} erasure
 * @param {TimeFormat} format
 */
export function progressOf({ state, orderedMs, partitionsLeft }, format) {
  const progress = state === "done" ? "The last byte is gone." : `It is in no answer, and still stored in ${counted(partitionsLeft, "partition")}.`;
  return `Ordered ${format.date(orderedMs)}, ${format.clock(orderedMs)}. ${progress}`;
}
