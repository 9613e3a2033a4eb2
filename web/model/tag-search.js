// Finding tags by their words, on every server, as of the time on show.

import { Held } from "../api/held.js";
import { samePlace } from "../logic/places.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { FoundTag } from "../api/types.js" */
/** @import { MapModel } from "./map-model.js" */
/** @import { Tags } from "./tags.js" */

/** @typedef {{tags: FoundTag[], partial: boolean, more: boolean}} Found */

const LIMIT = 50;
/** From best to worst. A tag's text without its icons is as good as its whole label. */
const RANKS = { whole: 0, text: 0, prefix: 1, word: 2, part: 3, sentence: 4 };
/** Anything longer is a pasted message, and no tag's name. */
const LONGEST_NAME = 200;
const GAP_MS = { typing: 150, playing: 2000 };
const MAX_AGE_MS = 5000;
const LEAST_ZOOM = 2;

export class TagSearch {
  /** @type {Held<Found & {name: string}>} While the viewer types, it may be about what they typed before. */
  answer;

  #model;
  #tags;
  #api;

  /**
   * @param {MapModel} model
   * @param {Tags} tags
   * @param {Pick<ApiClient, "places" | "revisions">} api
   */
  constructor(model, tags, api) {
    this.#model = model;
    this.#tags = tags;
    this.#api = api;
    this.answer = new Held(api.revisions, () => model.changed());
  }

  /**
   * Keeps `answer` current for what is in the search field.
   * @param {string} name
   * @param {number} localMs
   */
  keep(name, localMs) {
    if (!name) return this.answer.drop();
    const { live, place } = this.#model;
    const timeMs = this.#timeMs;
    this.answer.keep(
      {
        about: null,
        detail: [name, timeMs, place],
        reads: { history: { to: timeMs } },
        minGapMs: name === this.answer.value?.name ? GAP_MS.playing : GAP_MS.typing,
        maxAgeMs: live ? MAX_AGE_MS : Infinity,
        ask: async (signal) => ({ ...(await this.find(name, signal)), name }),
      },
      localMs,
    );
  }

  /**
   * The best fit comes first, and among equals what is in the place on view.
   * @param {string} name
   * @param {AbortSignal} [signal]
   * @returns {Promise<Found>}
   */
  async find(name, signal) {
    if (name.length > LONGEST_NAME) return { tags: [], partial: false, more: false };
    const { place } = this.#model;
    const query = { name, time: this.#timeMs, limit: LIMIT };
    const { places, partial, truncated: more = false } = await this.#api.places(query, signal);
    const isHere = (/** @type {FoundTag} */ tag) => samePlace(tag, place);
    // Other servers' tags must not crowd out those in front of the viewer.
    const here = more && place ? await this.#api.places({ ...query, instance: place.instanceId, surface: place.surface }, signal) : null;
    const tags = [...(here?.places ?? places.filter(isHere)), ...places.filter((tag) => !isHere(tag))];
    return { tags: tags.sort((a, b) => RANKS[a.match] - RANKS[b.match]), partial: partial || Boolean(here?.partial), more };
  }

  /** @param {FoundTag} tag It comes into the middle, pinned. */
  goTo({ instanceId, surface, x, y, tagId }) {
    const model = this.#model;
    this.#tags.show(true);
    model.view.moveTo({ zoom: Math.max(LEAST_ZOOM, model.view.zoom) });
    model.lookAt({ instanceId, surface }, { x, y });
    model.setPin({ x, y, tagId });
  }

  get #timeMs() {
    return this.#model.live ? undefined : Math.floor(this.#model.clock.timeMs);
  }
}
