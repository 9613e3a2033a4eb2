// Which laid pieces cannot be built on the terrain as it is now. It asks again whenever either changes.

import { Held } from "../api/held.js";
import { encodeLine, MAX_PIECES } from "../logic/rail-line.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Place, RailPiece } from "../api/types.js" */
/** @import { Draft } from "../logic/rail-draft.js" */
/** @import { RailLine } from "../logic/rail-line.js" */

export class RailCheck {
  #api;
  /** @type {Held<{line: RailLine, blocked: number[], uncharted: number[]}>} */
  #answer;
  /** @type {RailLine | null} */
  #laid = null;
  /** Rises with each change of the laid pieces. */
  #edition = 0;

  /**
   * @param {Pick<ApiClient, "checkRail" | "revisions">} api
   * @param {() => void} onChange
   */
  constructor(api, onChange) {
    this.#api = api;
    this.#answer = new Held(api.revisions, onChange);
  }

  get blocked() {
    return this.#stillLaid("blocked");
  }

  get uncharted() {
    return this.#stillLaid("uncharted");
  }

  get failed() {
    return this.#laid !== null && this.#answer.error !== null;
  }

  /** @param {RailLine | null} laid */
  watch(laid) {
    if (laid !== this.#laid) this.#edition++;
    this.#laid = laid;
  }

  /**
   * @param {{place: Place, world: string | undefined}} where
   * @param {Draft["terrain"]} terrain
   * @param {number} localMs
   */
  poll(where, terrain, localMs) {
    const line = this.#laid;
    if (!line || line.pieces.length > MAX_PIECES) return;
    const ask = async (/** @type {AbortSignal} */ signal) => {
      return { line, ...(await this.#api.checkRail({ ...where, code: encodeLine(line) }, signal)) };
    };
    this.#answer.keep({ about: where, detail: [terrain, this.#edition], reads: { terrain: where.place }, ask }, localMs);
  }

  /**
   * The last answer holds for the pieces that are still there, while that for a longer or shorter line is on its way.
   * @param {"blocked" | "uncharted"} fault
   * @returns {RailPiece[]}
   */
  #stillLaid(fault) {
    const { value } = this.#answer;
    if (!value) return [];
    const { pieces } = value.line;
    return value[fault].filter((index) => this.#laid?.pieces[index] === pieces[index]).map((index) => pieces[index]);
  }
}
