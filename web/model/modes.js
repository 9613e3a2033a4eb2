// Who is hidden or untracked, so that a moderator's map can mark them.

import { folded } from "../logic/names.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { PlayerModes } from "../api/types.js" */
/** @import { MapModel } from "./map-model.js" */

/** The server takes names from history, which has a player this long after they have joined. */
const SETTLE_MS = 3000;
const RETRY_MS = 30_000;
const OVERLAP_MS = 60_000;

export class Modes {
  #model;
  #api;
  #dueMs = 0;
  /** After a failure, nothing but a directive asks again before this. */
  #retryMs = 0;
  #askedMs = -Infinity;
  #lastJoinMs = -Infinity;
  /** @type {number | undefined} The server's time up to which all who have played are covered. */
  #coveredMs;
  /** @type {AbortController | null} */
  #request = null;
  /** @type {Set<string>} Who was online at the last poll. */
  #online = new Set();

  /**
   * @param {MapModel} model
   * @param {ApiClient} api
   */
  constructor(model, api) {
    this.#model = model;
    this.#api = api;
    api.revisions.onDirectives(() => {
      this.#request?.abort();
      [this.#request, this.#coveredMs, this.#dueMs, this.#retryMs] = [null, undefined, 0, 0];
    });
  }

  /**
   * Asks about all of history after a directive, and only about the latest play when somebody joins.
   * @param {number} localMs
   */
  async poll(localMs) {
    const model = this.#model;
    if (!model.can.moderate || this.#api.revisions.awaited) return;
    // Playback has no live roster, but it too may come to someone who has joined since the last answer.
    const isRecent = model.live || model.clock.timeMs > (this.#coveredMs ?? Infinity) - OVERLAP_MS;
    const online = new Set((isRecent ? model.roster : []).map(({ playerId }) => playerId));
    if (![...online].every((name) => this.#online.has(name))) this.#lastJoinMs = localMs;
    this.#online = online;
    if (this.#lastJoinMs + SETTLE_MS > this.#askedMs) this.#dueMs = Math.min(this.#dueMs, localMs + SETTLE_MS);
    if (this.#request || localMs < Math.max(this.#dueMs, this.#retryMs)) return;

    const { signal } = (this.#request = new AbortController());
    const [coveredMs, nowMs] = [this.#coveredMs, model.cluster.nowMs];
    const from = coveredMs === undefined ? undefined : Math.floor(coveredMs - OVERLAP_MS);
    [this.#askedMs, this.#dueMs] = [localMs, Infinity];
    /** @type {PlayerModes | null} */
    const answer = await this.#api.send("GET", "v1/privacy", { query: { from }, signal }).catch(() => null);
    if (signal.aborted) return;
    this.#request = null;
    if (answer?.partial === false) this.#coveredMs = nowMs;
    else this.#dueMs = this.#retryMs = localMs + RETRY_MS;
    const modes = new Map(from === undefined ? [] : model.modes);
    for (const { playerId, mode } of answer?.players ?? []) modes.set(folded(playerId), mode);
    if (JSON.stringify([...modes]) === JSON.stringify([...model.modes])) return;
    model.modes = modes;
    model.changed();
  }
}
