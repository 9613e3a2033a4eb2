// After a directive, takes off the page what it knows of players apart from its answers, which see to themselves.
// The server does not say whom a directive is about, so all goes, and what may still be shown is fetched again.

import { Held } from "../api/held.js";
import { composeScene, NOBODY } from "../logic/scene.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { MapModel } from "./map-model.js" */

/** Every service obeys a directive within this long. */
const SPREAD_MS = 5000;

export class Forgetting {
  #model;
  #api;
  #untilMs = -Infinity;
  /** @type {Held<boolean>} Whether history still has the player who is in doubt. */
  #recorded;

  /**
   * @param {MapModel} model
   * @param {ApiClient} api
   */
  constructor(model, api) {
    this.#model = model;
    this.#api = api;
    this.#recorded = new Held(api.revisions, () => model.changed());
    api.revisions.onDirectives(() => this.#begin());
  }

  /**
   * @param {number} localMs
   * @returns {boolean} Whether a directive is still taking effect.
   */
  poll(localMs) {
    if (localMs > this.#untilMs && this.#model.doubted === null) return false;
    const { cluster, can, following } = this.#model;
    cluster.dropUnwatched();
    // In playback and in a hidden tab, the roster is fetched for this.
    const awaitsRoster = cluster.feed.status === "live" && !cluster.feed.hasRoster;
    const player = following === this.#model.doubted ? following : null;
    if (player !== null && can.history) {
      const ask = async (/** @type {AbortSignal} */ signal) => (await this.#api.players({ player }, signal)).players.length > 0;
      this.#recorded.keep({ about: player, reads: { history: { player } }, ask }, localMs);
    }
    const isUnknown = !can.history || (this.#recorded.answered && !this.#recorded.value);
    if (player !== null && isUnknown && !awaitsRoster && !cluster.store.find(player)) this.#model.follow(null);
    if (player === null || (localMs > this.#untilMs && !this.#recorded.busy && !awaitsRoster)) {
      this.#model.doubted = null;
      this.#recorded.drop();
    }
    return true;
  }

  #begin() {
    const model = this.#model;
    this.#untilMs = performance.now() + SPREAD_MS;
    model.doubted = model.following;
    if (model.pin?.playerId !== undefined) model.setPin(null);
    model.highlight(null);
    model.cluster.dropTrails();
    // A hidden tab may not be polled for a minute.
    model.cluster.dropUnwatched();
    // The last picture would otherwise stay while the next is on its way.
    model.scene = composeScene(model, NOBODY, model.scene.timeMs);
    model.changed();
  }
}
