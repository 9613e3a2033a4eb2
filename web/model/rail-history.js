// The way back through one surface's drafts. The last few of them outlast a reload.

import { railStore } from "../api/rail-store.js";
import { linesOf } from "../logic/rail-draft.js";
import { decodeLine, encodeLine, formatRail } from "../logic/rail-line.js";

/** @import { RailCode } from "../api/types.js" */
/** @import { Draft } from "../logic/rail-draft.js" */
/** @import { RailGeometry } from "../logic/rail-geometry.js" */

/** @typedef {Omit<Draft, "geometry" | "laid"> & {geometry: string, laid: RailCode | null, link: string | null}} Stored */

const UNDO_STEPS = 500;
const STORED_STEPS = 20;

export class RailHistory {
  /** @type {Draft} */
  draft;
  /** @type {(string | null)[]} The stored drafts' lines, as a link had them. */
  storedLinks = [];

  /** @type {Draft[]} */
  #earlier = [];
  #name;

  /**
   * @param {string} name Of the surface, in the storage.
   * @param {RailGeometry[]} geometries
   * @param {Draft} blank For when nothing is stored.
   */
  constructor(name, geometries, blank) {
    this.#name = name;
    try {
      /** @type {Stored[]} */
      const stored = railStore.read(name) ?? [];
      this.#earlier = stored.map((draft) => restored(draft, geometries));
      this.storedLinks = stored.map(({ link }) => link);
    } catch {
      // Another version of the server may have other rails.
    }
    this.draft = this.#earlier.pop() ?? blank;
  }

  get canUndo() {
    return this.#earlier.length > 0;
  }

  /** @param {Draft} draft Undo comes back to it. */
  remember(draft) {
    this.#earlier = [...this.#earlier.slice(1 - UNDO_STEPS), draft];
  }

  undo() {
    this.draft = this.#earlier.pop() ?? this.draft;
  }

  store() {
    railStore.write(this.#name, [...this.#earlier.slice(-STORED_STEPS), this.draft].map(storable));
  }
}

/**
 * The leg is left out, since it is asked for again. A manual click must not come back, or it would lay pieces.
 * @param {Draft} draft
 * @returns {Stored}
 */
function storable(draft) {
  const [{ geometry, laid, pinned, manual }, { line }] = [draft, linesOf(draft)];
  const codes = { geometry: geometry.name, laid: laid && encodeLine(laid), link: line && formatRail(line) };
  return { ...draft, ...codes, pinned: pinned && !manual, outcome: null };
}

/**
 * @param {Stored} stored
 * @param {RailGeometry[]} geometries
 * @returns {Draft}
 */
function restored(stored, geometries) {
  const geometry = geometries.find(({ name }) => name === stored.geometry);
  if (!geometry) throw new Error("no such geometry");
  return { ...stored, geometry, laid: stored.laid && decodeLine(geometry, stored.laid) };
}
