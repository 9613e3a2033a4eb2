// A railway in the making: the pieces that are laid, and a leg from there to the target, which the server finds.
// A draft is never changed in place, so to undo is to go back to an earlier one.

import { decodeLine, encodeLine, joinLines, MAX_PIECES } from "./rail-line.js";

/** @import { RailAnswer, RailEnd, RailRefusal, RailRequest } from "../api/types.js" */
/** @import { RailGeometry } from "./rail-geometry.js" */
/** @import { RailLine } from "./rail-line.js" */
/** @import { Spot } from "./viewport.js" */

/**
 * @typedef {object} Outcome
 * @property {RailRequest} request
 * @property {RailLine | null} leg
 * @property {RailRefusal | null} refusal
 */

/**
 * @typedef {object} Draft
 * @property {RailGeometry} geometry
 * @property {boolean} manual
 * @property {boolean} allowUncharted
 * @property {Spot | null} start As it was picked, which may be off the rail grid.
 * @property {string} heading The direction at the start.
 * @property {boolean} turnsStart The start was blamed since the last click, so it is the end that rotates.
 * @property {RailLine | null} laid Pieces from clicks or a link, which no search replaces.
 * @property {Spot | null} target The tile under the cursor, or the one that was clicked.
 * @property {boolean} pinned The target was clicked. In manual building, that lasts until its leg is laid.
 * @property {string | null} arrival The direction at the target. It is free, and null, until it is rotated.
 * @property {string} terrain Names the world and the version of its terrain. An answer holds only for one.
 * @property {Outcome | null} outcome The last answer, which may be for an earlier target.
 */

const NO_LEG = { target: null, pinned: false, arrival: null, outcome: null, turnsStart: false };
/** In tiles. A target this near is the same click again, and the way to it would be a loop. */
const NEAREST = 2;

/**
 * @param {Pick<Draft, "geometry"> & Partial<Pick<Draft, "manual" | "allowUncharted" | "heading" | "terrain">>} choices
 * @returns {Draft}
 */
export function blankDraft({ geometry, manual = false, allowUncharted = false, heading = "e", terrain = "" }) {
  return { geometry, manual, allowUncharted, heading, terrain, start: null, laid: null, ...NO_LEG };
}

/**
 * A link's line counts as laid, since it may have been. The cursor adds nothing to it before a click.
 * @param {RailLine} line
 * @returns {Draft}
 */
export function draftOf(line) {
  const { geometry, from } = line;
  return { ...blankDraft({ geometry, heading: from.direction }), start: tileOf(from), laid: line, pinned: true };
}

/**
 * What the server has to answer for the leg.
 * @param {Draft} draft
 * @returns {RailRequest | null}
 */
export function requestOf({ geometry, manual, allowUncharted, terrain, start, heading, laid, target, arrival }) {
  const from = laid?.to ?? (start && { ...start, direction: heading });
  if (!from || !target || (laid && laid.pieces.length > MAX_PIECES)) return null;
  if (Math.hypot(target.x - from.x, target.y - from.y) < NEAREST) return null;
  const to = arrival ? { ...target, direction: arrival } : target;
  return { geometry: geometry.name, from, to, laid: laid ? encodeLine(laid) : undefined, manual, allowUncharted, terrain };
}

/**
 * The request, while it has no answer.
 * @param {Draft} draft
 */
export function openRequestOf(draft) {
  const request = requestOf(draft);
  return same(request, draft.outcome?.request) ? null : request;
}

/**
 * Whether the leg is still to come. One that is only being looked at again, since the terrain has changed, is not.
 * @param {Draft} draft
 */
export function awaitsLeg(draft) {
  return openRequestOf({ ...draft, terrain: draft.outcome?.request.terrain ?? "" }) !== null;
}

/**
 * Whether the leg is only what a click would add. The cursor alone never adds to laid pieces.
 * @param {Draft} draft
 */
export function isOffering({ manual, laid, pinned }) {
  return manual || (laid !== null && !pinned);
}

/**
 * The railway so far, and the pieces that a click would add.
 * @param {Draft} draft
 */
export function linesOf(draft) {
  const leg = draft.outcome?.leg ?? null;
  return isOffering(draft) ? { line: draft.laid, offer: leg } : { line: joinLines(draft.laid, leg), offer: null };
}

/**
 * The cursor is at a spot.
 * @param {Draft} draft
 * @param {Spot} spot
 * @returns {Draft} The same one, if that changes nothing.
 */
export function aimed(draft, spot) {
  const target = targetAt(draft, spot);
  const held = draft.pinned && (!draft.manual || openRequestOf(draft) !== null);
  return held || same(target, draft.target) ? draft : settle({ ...draft, target, pinned: false });
}

/**
 * Sets the start, or else pins the end, or in manual building lays the leg as soon as it is known.
 * @param {Draft} draft
 * @param {Spot} spot
 * @returns {Draft} The same one, if that changes nothing.
 */
export function clicked(draft, spot) {
  if (!draft.start) return { ...draft, ...NO_LEG, start: tileOf(spot) };
  const pinned = { ...draft, target: targetAt(draft, spot), pinned: true, turnsStart: false };
  return requestOf(pinned) && !(draft.pinned && same(pinned.target, draft.target)) ? settle(pinned) : draft;
}

/**
 * Which end `rotated` turns.
 * @param {Draft} draft
 */
export function turnableEnd(draft) {
  if (!draft.manual && !draft.turnsStart && requestOf(draft)) return "end";
  return draft.laid ? null : "start";
}

/**
 * @param {Draft} draft
 * @param {1 | -1} by 1 is clockwise.
 * @returns {Draft}
 */
export function rotated(draft, by) {
  const { geometry, heading, outcome } = draft;
  if (turnableEnd(draft) === "start") return { ...draft, heading: geometry.rotate(heading, by), outcome: null };
  const request = requestOf(draft);
  if (!request || draft.manual) return draft;
  if (draft.arrival) return { ...draft, arrival: geometry.rotate(draft.arrival, by) };
  // A free end turns from the way that the line arrives, and stays where it is.
  const { from, to } = request;
  const found = awaitsLeg(draft) ? null : outcome?.leg?.to;
  const direction = found?.direction ?? geometry.directionOf({ x: to.x - from.x, y: to.y - from.y });
  return { ...draft, target: tileOf(found ?? to), arrival: geometry.rotate(direction, by) };
}

/**
 * Gives the laid pieces up, and asks for a line between the railway's two ends.
 * @param {Draft} draft
 * @returns {Draft}
 */
export function replanned(draft) {
  const { line } = linesOf(draft);
  if (!draft.laid || !line) return draft;
  return { ...draft, ...NO_LEG, manual: false, laid: null, target: tileOf(line.to), arrival: line.to.direction, pinned: true };
}

/**
 * Keeps the ends. Laid pieces go, since those of one geometry do not join another's.
 * @param {Draft} draft
 * @param {RailGeometry} geometry
 * @returns {Draft}
 */
export function withGeometry(draft, geometry) {
  if (geometry === draft.geometry) return draft;
  const ends = draft.manual ? { ...draft, laid: null, pinned: false } : replanned(draft);
  const nearest = (/** @type {string} */ direction) => geometry.directionOf(draft.geometry.vectorOf(direction));
  return { ...ends, geometry, heading: nearest(ends.heading), arrival: ends.arrival && nearest(ends.arrival), outcome: null };
}

/**
 * Either way of building goes on from the end of what the other has fixed.
 * @param {Draft} draft
 * @param {boolean} manual
 * @returns {Draft}
 */
export function withManual(draft, manual) {
  if (manual === draft.manual) return draft;
  const laid = draft.pinned && !awaitsLeg(draft) ? linesOf(draft).line : draft.laid;
  return { ...draft, ...NO_LEG, manual, laid };
}

/**
 * The leg is asked for again when the terrain has changed.
 * @param {Draft} draft
 * @param {string} terrain
 * @returns {Draft} The same one, if that changes nothing.
 */
export function onTerrain(draft, terrain) {
  if (draft.terrain === terrain) return draft;
  // A manual click that was refused must not lay its pieces minutes later.
  return { ...draft, terrain, pinned: draft.pinned && (!draft.manual || awaitsLeg(draft)) };
}

/**
 * Takes an answer. One for an earlier target stands in until the next, and any other that is late is ignored.
 * @param {Draft} draft
 * @param {RailRequest} request
 * @param {RailAnswer} answer
 * @returns {Draft}
 */
export function answered(draft, request, answer) {
  const open = openRequestOf(draft);
  if (!open || !same({ ...request, to: open.to }, open)) return draft;
  if (answer.type === "noPlan") {
    const turnsStart = draft.turnsStart || (answer.reason === "startBlocked" && !draft.laid);
    return { ...draft, turnsStart, outcome: { request, leg: null, refusal: answer } };
  }
  const leg = answer.pieces > 0 ? decodeLine(draft.geometry, answer) : null;
  return settle({ ...draft, outcome: { request, leg, refusal: null } });
}

/**
 * Which ends of the line are not where they were asked for.
 * @param {Draft} draft
 */
export function snappedEnds({ arrival, start, laid, outcome }) {
  const moved = (/** @type {RailEnd | undefined} */ end, /** @type {Spot | null | undefined} */ asked) =>
    Boolean(end && asked && (end.x !== asked.x || end.y !== asked.y));
  return { start: moved((laid ?? outcome?.leg)?.from, start), end: arrival !== null && moved(outcome?.leg?.to, outcome?.request.to) };
}

/**
 * Drops a leg that has no target any more, and lays one that a click was waiting for.
 * @param {Draft} draft
 * @returns {Draft}
 */
function settle(draft) {
  if (!requestOf(draft)) return { ...draft, outcome: null };
  const { manual, pinned, laid, outcome } = draft;
  if (!manual || !pinned || !outcome?.leg || openRequestOf(draft)) return draft;
  return { ...draft, ...NO_LEG, laid: joinLines(laid, outcome.leg) };
}

/**
 * Rails end on whole tiles, so a finer target would only be the same request again.
 * @param {Spot} spot
 */
function tileOf({ x, y }) {
  return { x: Math.floor(x + 0.5), y: Math.floor(y + 0.5) };
}

/**
 * A corner would tie a free end to the few directions that suit it. The middle of a tile leaves the search all four.
 * @param {Draft} draft
 * @param {Spot} spot
 */
function targetAt({ start, arrival }, spot) {
  return arrival || !start ? tileOf(spot) : { x: Math.floor(spot.x) + 0.5, y: Math.floor(spot.y) + 0.5 };
}

/**
 * @param {unknown} a
 * @param {unknown} b
 */
function same(a, b) {
  return JSON.stringify(a) === JSON.stringify(b);
}
