// What the rail planner says to a player. The server's own explanations are for programmers, and are never shown.

import { turnableEnd } from "./rail-draft.js";
import { MAX_PIECES } from "./rail-line.js";
import { counted } from "./wording.js";

/** @import { RailPiece, RailRefusal } from "../api/types.js" */
/** @import { Draft } from "./rail-draft.js" */

/** Said only while the map says so too. */
export const LOST = "Connection lost. Reconnecting…";
export const TOO_LONG = `A blueprint or a link holds at most ${counted(MAX_PIECES, "piece")}. Plan a shorter stretch.`;
export const REPLANNED = "The terrain changed, so the line was planned again.";
export const TROUBLES = {
  lost: "The planner is not answering. Trying again…",
  garbled: "The planner's answer made no sense. Trying again…",
  busy: "Too many people are planning railways. Waiting for a turn…",
  unavailable: "The terrain cannot be read just now. Trying again…",
};

/** @typedef {{click: string, rotate: string}} Controls What the player has to hand. */
export const MOUSE = { click: "click", rotate: "R" };
export const TOUCH = { click: "tap", rotate: "↻" };

/**
 * @param {Draft} draft
 * @param {Controls} controls
 */
export function adviceFor(draft, { click, rotate }) {
  const { start, manual, pinned, laid, target } = draft;
  if (!start) return `Pick the start. ${rotate} rotates it.`;
  if (manual) return `Each ${click} lays ${laid ? "the next few pieces" : `a few pieces. ${rotate} rotates the start`}.`;
  if (laid && !(pinned && target)) return "Pick a spot to go on to.";
  return `${pinned ? "Pick a spot to move the end" : "Pick the end"}. ${rotate} rotates ${draft.turnsStart ? "the start" : "it"}.`;
}

/**
 * What is wrong, and each change that the server found to help.
 * @param {RailRefusal} refusal
 * @param {Draft} draft
 * @param {Controls} controls
 */
export function refusalWords({ reason, hints = [] }, draft, { rotate }) {
  const canTurn = hints.includes("turnStart") && turnableEnd(draft) === "start";
  const atStart = hints.includes("turnStart") ? "there is no room ahead of it." : "no rail fits there.";
  /** @type {Record<string, string>} */
  const faults = {
    startBlocked: draft.laid ? "The track has no room to go on." : `The start is blocked: ${atStart}`,
    goalBlocked: `The end is blocked: no rail ${hints.includes("turnEnd") ? "can arrive that way" : "fits there"}.`,
    unreachable: "There is no way through to the end.",
    limit: "No way was found that far. Try a nearer end, and go on from there.",
  };
  const remedies = [
    canTurn && `Rotate it with ${rotate}.`,
    hints.includes("turnEnd") && turnableEnd(draft) === "end" && `Rotate the end with ${rotate}.`,
    hints.includes("allowUncharted") && "Uncharted land is blocked unless you allow it.",
    reason === "startBlocked" && draft.laid && "Undo the last pieces, or clear it.",
  ];
  if (reason === "startBlocked" && !remedies.some(Boolean)) remedies.push("Press Clear, and pick another.");
  return [faults[reason] ?? "No railway can be planned there.", ...remedies].filter(Boolean).join(" ");
}

/** @param {RailPiece[]} blocked At least one. */
export function blockedWords(blocked) {
  const [{ from }, count] = [blocked[0], counted(blocked.length, "piece")];
  return `The line is blocked at ${from.x}, ${from.y}: water or something else is in the way of ${count}.`;
}

/** @param {RailPiece[]} uncharted */
export function unchartedWords(uncharted) {
  return `Uncharted land, which may be water, lies under ${counted(uncharted.length, "piece")}.`;
}

/**
 * @param {number} pieces
 * @param {string} how As in "replaced by the link's railway".
 */
export function droppedWords(pieces, how) {
  const [were, them] = pieces === 1 ? ["was", "it"] : ["were", "them"];
  return `${counted(pieces, "laid piece")} ${were} ${how}. Undo brings ${them} back.`;
}
