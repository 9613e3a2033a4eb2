// What the page knows of the cluster now: its instances, who is online, and what time it is there.

import { UNREACHABLE } from "../api/http.js";
import { Held } from "../api/held.js";
import { LiveFeed } from "../api/live-feed.js";
import { fetchPaths } from "../api/pages.js";
import { LiveStore } from "../logic/live-store.js";
import { filterOf, samePlace } from "../logic/places.js";
import { ServerClock } from "../logic/server-clock.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Instance, Place } from "../api/types.js" */
/** @import { Abilities, Limits } from "../logic/access.js" */

const INSTANCES_MAX_AGE_MS = 15_000;
/** An empty server is being set up, and whoever does that is watching for the first sign of life. */
const EMPTY_MAX_AGE_MS = 3000;
/** Beyond this many players in one place, each keeps a shorter trail. */
const FULL_TRAILS = 500;

export class Cluster {
  store = new LiveStore();

  #api;
  #can;
  #clock;
  #seeding;
  /** Those of the roster, and of positions. */
  #snapshots = 0;
  #views = 0;
  /** @type {string | null} The last world that was heard of before the catalog had it. */
  #newWorldId = null;
  /** What the page knew of changes when it asked for the catalog that it has. */
  #catalogNews = "";

  /**
   * @param {ApiClient} api
   * @param {Abilities & Limits} can
   * @param {number} nowMs The server's time, roughly.
   * @param {{onChange: () => void, onFrame: () => void}} listeners
   */
  constructor(api, can, nowMs, { onChange, onFrame }) {
    this.#api = api;
    this.#can = can;
    this.#clock = new ServerClock(nowMs, performance.now());
    /** @type {Held<{instances: Instance[], partial: boolean}>} */
    this.catalog = new Held(api.revisions, onChange);
    // Without history, the only places are those where someone is.
    if (!can.history) this.catalog.value = { instances: [], partial: false };
    this.#seeding = new Held(api.revisions, onChange);
    this.feed = new LiveFeed({
      open: () => api.openLive(),
      onDrop: () => api.onDoubt(),
      now: () => performance.now(),
      onServerTime: (nowMs) => this.#clock.observe(nowMs, performance.now()),
      onFrame: (frame) => {
        this.store.apply(frame, performance.now());
        if (!frame.isSnapshot) return onFrame();
        if (frame.of === "roster") this.#snapshots++;
        else this.#views++;
        onChange();
      },
      onWatching: ({ roster, place }) => {
        if (!roster) this.store.clearRoster();
        // Without history, trails could not be had again.
        if (!place && can.history) this.store.clearPositions();
      },
    });
  }

  /** The latest time that the viewer may see: the server's, less any delay. */
  get nowMs() {
    return this.#clock.now(performance.now());
  }

  /** The server's time. Words such as "10 minutes ago" or "14:05" count from this, whatever the delay. */
  get presentMs() {
    return this.nowMs + (this.#can.delayMs ?? 0);
  }

  /** Whether `nowMs` is as good as it will get. */
  get timeKnown() {
    return !this.#can.live || this.feed.status !== "connecting";
  }

  /**
   * Whether the connection to the server is lost. Every part of the page that says so goes by this. A viewer without
   * the live scope has no socket to tell by, and the list of instances stands in.
   */
  get lost() {
    return this.#can.live ? this.feed.lost : this.catalog.error === UNREACHABLE;
  }

  /** Whether the store says who is online, as well as it can for now. */
  get rosterKnown() {
    return this.feed.hasRoster || this.feed.lost;
  }

  /**
   * Whether it also has the positions of those in a place.
   * @param {Place | null} place
   */
  knows(place) {
    return this.feed.lost || (this.feed.hasRoster && (samePlace(this.feed.place, place) || !this.store.lacks(place)));
  }

  /** Drops the players of whom no working feed would say that they have to go. */
  dropUnwatched() {
    const isWorking = this.feed.status === "live";
    if (!isWorking || this.feed.place === null) this.store.clearPositions();
    if (isWorking) return;
    this.store.clearRoster();
    this.feed.renew();
  }

  get instances() {
    return this.catalog.value?.instances ?? [];
  }

  /** @param {number} localMs */
  poll(localMs) {
    if (this.#can.live) this.feed.poll();
    if (!this.#can.history) return;
    const maxAgeMs = this.instances.length > 0 ? INSTANCES_MAX_AGE_MS : EMPTY_MAX_AGE_MS;
    const detail = [this.#snapshots, this.#newWorldId];
    // Its age sees to the present, so it goes only by the revisions of the older past.
    const reads = { history: { to: 0 } };
    const ask = async () => {
      const news = JSON.stringify([detail, this.#api.revisions.of(reads)]);
      const catalog = await this.#api.instances(news === this.#catalogNews);
      this.#catalogNews = news;
      return catalog;
    };
    this.catalog.keep({ about: null, detail, reads, namesNobody: true, ask, maxAgeMs }, localMs);
  }

  /**
   * Renews the catalog at once if it lacks a world, so that a reset reaches the whole page together.
   * @param {string} instanceId
   * @param {string} worldId
   */
  hearOfWorld(instanceId, worldId) {
    const worlds = this.instances.find((instance) => instance.instanceId === instanceId)?.worlds;
    if (worlds && !worlds.some((world) => world.worldId === worldId)) this.#newWorldId = worldId;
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
    if (this.feed.status !== "live" || !this.#can.history || !this.feed.hasRoster || !samePlace(this.feed.place, place)) return;
    const filter = filterOf(place);
    const ask = async (/** @type {AbortSignal} */ signal) => {
      if (trailMs === 0 || players === 0) return;
      const { sessions } = await fetchPaths(this.#api, { ...filter, from }, signal);
      if (!signal.aborted) this.store.seed(sessions);
    };
    const reads = { history: { ...filter, to: from } };
    this.#seeding.keep({ about: [place, trailMs, this.#views], reads, ask }, localMs);
  }

  /** Frees the live trails while they are not on view. */
  dropTrails() {
    this.store.trim(null, Infinity);
    this.#seeding.drop();
  }
}
