// What the map shows of a draft: its rails, those of them that are blocked, and a marker at either end.

import { linesOf, openRequestOf, requestOf } from "./rail-draft.js";

/** @import { RailPiece } from "../api/types.js" */
/** @import { Draft } from "./rail-draft.js" */
/** @import { Spot } from "./viewport.js" */

/** @typedef {Spot & {direction?: string, state: "loose" | "fixed" | "refused"}} RailMarker */

/** @typedef {ReturnType<typeof pictureOf>} RailPicture */

/**
 * @param {Draft} draft
 * @param {RailPiece[]} [blocked] Laid pieces that cannot be built.
 */
export function pictureOf(draft, blocked = []) {
  const { line, offer } = linesOf(draft);
  const { geometry, start, heading, target, laid, manual, pinned, outcome } = draft;
  // During a search, the line may still be that to an earlier target.
  const searching = openRequestOf(draft) !== null;
  const refusal = outcome?.refusal;
  const atStart = refusal?.reason === "startBlocked" && !laid;

  const first = (line ?? offer)?.from ?? start ?? target;
  /** @type {RailMarker["state"]} */
  const startState = atStart ? "refused" : start ? "fixed" : "loose";
  // Once the answer is here, the marker goes to where the end was snapped.
  const last = (!manual && !searching && outcome?.leg?.to) || (requestOf(draft)?.to ?? (pinned ? laid?.to : null));
  /** @type {RailMarker["state"]} */
  const endState = refusal && !atStart ? "refused" : pinned ? "fixed" : "loose";
  return {
    geometry,
    line,
    offer,
    blocked,
    start: first && { x: first.x, y: first.y, direction: heading, state: startState },
    end: last ? { ...last, state: endState } : null,
    searching,
  };
}
