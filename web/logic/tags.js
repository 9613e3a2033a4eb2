// The game's map tags: which of them get a marker, which one is at a spot, and the words for them.

import { nearest } from "./nearest.js";
import { inSentence } from "./wording.js";

/** @import { FoundTag, Tag } from "../api/types.js" */
/** @import { Box, Spot, Viewport } from "./viewport.js" */

/** @typedef {{tag: Tag, others: number}} TagGroup A tag, and how many more lie too near it to be drawn. */

/** @typedef {TagGroup & {chosen: boolean, label?: Box}} TagMarker The layer that draws a label notes where it went. */

/** Markers are at least so many pixels apart. */
const SPACING = 14;
/** A view has at most one marker for so many square pixels, or else the least number. */
const PIXELS_A_MARKER = 8000;
const LEAST_MARKERS = 24;
/** A question rounds its spot to a tenth of a tile, and a link to a hundredth. */
const SAME_SPOT = 0.08;

/** The tags of one surface at one time. */
export class TagSet {
  /** @type {Map<number, TagGroup[]>} By level, of which the range of zoom allows some dozens. */
  #groups = new Map();
  #ranked;

  /** @param {Tag[]} tags */
  constructor(tags) {
    this.tags = tags;
    // The older tag leads its group, so that a new one does not make the markers round it hop.
    this.#ranked = tags.toSorted((a, b) => Number(!a.text) - Number(!b.text) || a.timeMs - b.timeMs);
  }

  /**
   * Whether a new answer has nothing new, which spares grouping it again.
   * @param {Tag[]} tags
   */
  equals(tags) {
    const fields = /** @type {const} */ (["tagId", "x", "y", "text", "label", "icon", "playerId", "timeMs"]);
    return tags.length === this.tags.length && tags.every((tag, n) => fields.every((field) => tag[field] === this.tags[n][field]));
  }

  /**
   * The tag at a spot. Of several, it is the one that the spot names.
   * @param {(Spot & {tagId?: string}) | null} spot
   */
  at(spot) {
    if (!spot) return null;
    const here = this.#ranked.filter(({ x, y }) => Math.abs(x - spot.x) < SAME_SPOT && Math.abs(y - spot.y) < SAME_SPOT);
    return here.find(({ tagId }) => tagId === spot.tagId) ?? here.at(0) ?? null;
  }

  /**
   * The markers of a view, the chosen one first. Groups are made for the whole surface, so a pan does not reshuffle them.
   * @param {Viewport} view
   * @param {Tag | null} chosen It has a marker, whatever the crowd.
   * @returns {TagMarker[]}
   */
  markersIn(view, chosen) {
    const most = Math.max(LEAST_MARKERS, (view.width * view.height) / PIXELS_A_MARKER);
    const inViewAt = (/** @type {number} */ level) => this.#groupsAt(level).filter(({ tag }) => view.shows(tag, SPACING));
    let level = Math.ceil(2 * Math.log2(SPACING / view.zoom));
    let groups = inViewAt(level);
    // A level about halves a crowd, so those that are sure to leave too many are not made.
    while (groups.length > most) groups = inViewAt((level += Math.ceil(Math.log2(groups.length / most))));
    const rest = groups.filter(({ tag }) => tag !== chosen).map((group) => ({ ...group, chosen: false }));
    if (!chosen) return rest;
    return [{ tag: chosen, others: groups.find(({ tag }) => tag === chosen)?.others ?? 0, chosen: true }, ...rest];
  }

  /** @param {number} level Every second level doubles the distance between groups. */
  #groupsAt(level) {
    const groups = this.#groups.get(level) ?? grouped(this.#ranked, 2 ** (level / 2));
    this.#groups.set(level, groups);
    return groups;
  }
}

/**
 * Each tag joins an earlier one within some distance, or else starts a group.
 * @param {Tag[]} tags
 * @param {number} distance In tiles.
 */
function grouped(tags, distance) {
  /** @type {Map<number, Map<number, TagGroup>>} By column and row. A cell is as wide as the distance, so no two share one. */
  const cells = new Map();
  /** @type {TagGroup[]} */
  const groups = [];
  for (const tag of tags) {
    const column = Math.floor(tag.x / distance);
    const row = Math.floor(tag.y / distance);
    let group = cells.get(column)?.get(row);
    for (let n = 0; n < 9 && !group; n++) {
      const near = cells.get(column + (n % 3) - 1)?.get(row + Math.floor(n / 3) - 1);
      if (near && Math.abs(near.tag.x - tag.x) < distance && Math.abs(near.tag.y - tag.y) < distance) group = near;
    }
    if (group) {
      group.others++;
    } else {
      groups.push((group = { tag, others: 0 }));
      cells.set(column, (cells.get(column) ?? new Map()).set(row, group));
    }
  }
  return groups;
}

/**
 * The nearest marker within reach of a spot, or else the one whose label is there.
 * @param {TagMarker[]} markers
 * @param {Viewport} view
 * @param {Spot} spot
 * @param {number} reach In pixels.
 */
export function pickTag(markers, view, spot, reach) {
  const distanceOf = (/** @type {TagMarker} */ { tag }) => Math.hypot(tag.x - spot.x, tag.y - spot.y) * view.zoom;
  const [x, y] = [view.screenX(spot.x), view.screenY(spot.y)];
  const covers = (/** @type {Box} */ box) => x >= box.x && x <= box.x + box.width && y >= box.y && y <= box.y + box.height;
  return nearest(markers, distanceOf, reach) ?? markers.find(({ label }) => label && covers(label)) ?? null;
}

/**
 * Whether a search named all of a tag, with or without its icons.
 * @param {FoundTag} tag
 */
export function isWholeMatch({ match }) {
  return match === "whole" || match === "text";
}

/**
 * What a tag is called, on one line.
 * @param {Tag} tag
 */
export function nameOfTag({ label }) {
  return label.replace(/\p{Bidi_Control}/gu, "").replace(/\s+/g, " ").trim() || "Unnamed tag";
}

/**
 * "Icon: iron plate · Last changed by ada"
 * @param {Tag} tag
 */
export function factsOfTag({ icon, playerId }) {
  const iconName = icon?.slice(icon.indexOf("/") + 1).replace(/[-_]+/g, " ");
  return [iconName && `Icon: ${inSentence(iconName)}`, playerId && `Last changed by ${inSentence(playerId)}`].filter(Boolean).join(" · ");
}
