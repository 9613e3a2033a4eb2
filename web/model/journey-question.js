// Where a player went: their totals, and their sessions across the cluster.

import { Held } from "../api/held.js";
import { allPages } from "../api/pages.js";
import { coverageOf } from "../logic/lacks.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { PlayerTotals, Stay } from "../api/types.js" */
/** @import { MapModel } from "./map-model.js" */

export class JourneyQuestion {
  /** @type {string | null} Whom `answer` is about. */
  player = null;
  /** @type {Held<{totals: PlayerTotals | null, stays: Stay[], partial: boolean, more: boolean}>} */
  answer;

  #model;
  #api;

  /**
   * @param {MapModel} model
   * @param {ApiClient} api
   */
  constructor(model, api) {
    this.#model = model;
    this.#api = api;
    this.answer = new Held(api.revisions, () => model.changed());
  }

  /** @param {string} player */
  open(player) {
    if (!this.#model.can.history) return;
    this.close();
    this.player = player;
  }

  close() {
    this.player = null;
    this.answer.drop();
    this.#model.changed();
  }

  /** @param {Stay} stay */
  replay(stay) {
    this.#model.showPlace(stay);
    this.#model.follow(this.answer.value?.totals?.playerId ?? this.player);
    this.#model.playFrom(stay.startMs);
  }

  /** @param {number} localMs */
  poll(localMs) {
    const { player } = this;
    if (player === null) return;
    this.answer.keep({ about: player, reads: { history: { player } }, ask: (signal) => this.#fetch(player, signal) }, localMs);
  }

  /**
   * @param {string} player
   * @param {AbortSignal} signal
   */
  async #fetch(player, signal) {
    const [{ players, ...coverage }, { pages, ...caveats }] = await Promise.all([
      this.#api.players({ player }, signal),
      allPages((cursor) => this.#api.journey({ player, cursor }, signal)),
    ]);
    const stays = pages.flatMap(({ sessions }) => sessions).filter(({ kind }) => kind !== "camera");
    return { totals: players.at(0) ?? null, stays: stays.reverse(), ...caveats, ...coverageOf([coverage, caveats]) };
  }
}
