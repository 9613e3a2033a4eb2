// What the page knows of the cluster now: its instances, who is online, and what time it is there.

import { Latest } from "../api/latest.js";
import { LiveFeed } from "../api/live-feed.js";
import { fetchPaths } from "../api/path-window.js";
import { LiveStore } from "../logic/live-store.js";
import { ServerClock } from "../logic/server-clock.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Instance, Place } from "../api/types.js" */

const INSTANCES_MAX_AGE_MS = 15_000;
/** An empty server is being set up, and whoever does that is watching for the first sign of life. */
const EMPTY_MAX_AGE_MS = 3000;
/** Beyond this many players in one place, each keeps a shorter trail. */
const FULL_TRAILS = 500;

export class Cluster {
  store = new LiveStore();
  /** @type {Latest<{instances: Instance[], partial: boolean}>} */
  catalog;

  #api;
  #clock = new ServerClock(Date.now(), performance.now());
  /** @type {Latest<void>} */
  #seeding;
  #snapshots = 0;
  /** How often live trails were dropped, after which they have to be fetched again. */
  #drops = 0;

  /**
   * @param {ApiClient} api
   * @param {() => void} onChange
   * @param {() => void} onFrame
   */
  constructor(api, onChange, onFrame) {
    this.#api = api;
    this.catalog = new Latest(onChange);
    this.#seeding = new Latest(onChange);
    this.feed = new LiveFeed({
      open: () => api.openLive(),
      now: () => performance.now(),
      onServerTime: (nowMs) => this.#clock.observe(nowMs, performance.now()),
      onFrame: (frame) => {
        this.store.apply(frame, performance.now());
        if (frame.type === "update") return onFrame();
        this.#snapshots++;
        onChange();
      },
    });
  }

  get nowMs() {
    return this.#clock.now(performance.now());
  }

  get instances() {
    return this.catalog.value?.instances ?? [];
  }

  /** @param {number} localMs */
  poll(localMs) {
    this.feed.poll();
    const maxAgeMs = this.instances.length > 0 ? INSTANCES_MAX_AGE_MS : EMPTY_MAX_AGE_MS;
    this.catalog.refresh(localMs, { key: String(this.#snapshots), maxAgeMs }, () => this.#api.instances());
  }

  /**
   * Keeps live trails in one place, and starts them off from history.
   * @param {Place} place
   * @param {number} players How many are there.
   * @param {number} trailMs
   * @param {number} localMs
   */
  keepTrails(place, players, trailMs, localMs) {
    const from = this.nowMs - trailMs * Math.min(1, FULL_TRAILS / Math.max(1, players));
    this.store.trim(place, from);
    if (this.feed.status !== "live") return;
    const key = JSON.stringify([place, trailMs, this.#snapshots, this.#drops]);
    this.#seeding.refresh(localMs, { key }, async () => {
      if (trailMs === 0 || players === 0) return;
      const { sessions } = await fetchPaths(this.#api, { instance: place.instanceId, surface: place.surface, from });
      this.store.seed(sessions);
    });
  }

  /** Frees the live trails while they are not on view. */
  dropTrails() {
    this.store.trim(null, Infinity);
    this.#drops++;
  }
}
