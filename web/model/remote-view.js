// One player's remote view, for a replay of something that they did. Playback has no cameras of its own.

import { Held } from "../api/held.js";
import { fetchPaths } from "../api/pages.js";
import { filterOf } from "../logic/places.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Place, Session } from "../api/types.js" */
/** @import { MapModel } from "./map-model.js" */

/**
 * A player's remote view over some time, and the replay that waits for it.
 * @typedef {{playerId: string, from: number, to: number, start?: () => void}} Watched
 */

export class RemoteView {
  #model;
  #api;
  /** @type {Watched | null} */
  #watched = null;
  /** @type {Held<Session[]>} */
  #sessions;

  /**
   * @param {MapModel} model
   * @param {ApiClient} api
   */
  constructor(model, api) {
    this.#model = model;
    this.#api = api;
    this.#sessions = new Held(api.revisions, () => this.#show());
  }

  /**
   * Playback would skip the moment as idle if it started before the camera is here.
   * @param {Watched | null} watched
   */
  watch(watched) {
    this.#watched = watched;
    this.#sessions.drop();
    this.#model.changed();
  }

  /**
   * @param {Place} place
   * @param {number} localMs
   * @param {number} [maxAgeMs] For a time that reaches the present.
   */
  poll(place, localMs, maxAgeMs) {
    if (!this.#watched) return;
    const { playerId, from, to } = this.#watched;
    const path = { ...filterOf(place), player: playerId, kind: "camera", from, to };
    const ask = async (/** @type {AbortSignal} */ signal) => (await fetchPaths(this.#api, path, signal)).sessions;
    this.#sessions.keep({ about: path, reads: { history: path }, ask, maxAgeMs }, localMs);
  }

  #show() {
    this.#model.overlay.cameras = this.#sessions.value ?? [];
    this.#model.changed();
    if (!this.#watched?.start || !this.#sessions.answered) return;
    const { start, ...rest } = this.#watched;
    this.#watched = rest;
    start();
  }
}
