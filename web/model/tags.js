// The tags of the place on view: those of now while live, and otherwise those of the playhead, in its world.

import { Held } from "../api/held.js";
import { SETTLE_MS } from "../logic/playback-clock.js";
import { TagSet } from "../logic/tags.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Coverage, Place, TagList } from "../api/types.js" */
/** @import { Link } from "../logic/link.js" */
/** @import { MapModel } from "./map-model.js" */

/** @typedef {Coverage & {truncated?: boolean}} Extent */

/**
 * The tags hold from `fromMs` to just before `untilMs`. Of what came after `knownMs`, the server had not yet heard.
 * @typedef {Extent & {list: TagList, set: TagSet, place: Place, worldMs: number | undefined, fromMs: number, untilMs: number, knownMs: number}} Answer
 */

const MAX_AGE_MS = 2500;
/** A fast playback passes many changes in this time, and asks only for the last. */
const MIN_GAP_MS = 100;

export class Tags {
  /** While the layer is off, nothing is fetched. */
  shown = true;

  #model;
  #api;
  /** @type {Held<Answer>} */
  #answer;
  /** @type {unknown} Changes whenever the playhead is where the answer does not hold, and so has it asked for again. */
  #miss = null;

  /**
   * @param {MapModel} model
   * @param {Pick<ApiClient, "tags" | "revisions">} api
   */
  constructor(model, api) {
    this.#model = model;
    this.#api = api;
    this.#answer = new Held(api.revisions, () => this.#publish());
    model.awaited.push(() => this.settled);
  }

  /** Whether the map has all the tags that it is going to get for the time on show. */
  get settled() {
    if (!this.shown || this.error !== null) return true;
    const { value } = this.#answer;
    return value !== null && (this.#model.live || (this.#holds && this.#model.clock.timeMs <= value.knownMs));
  }

  get error() {
    return this.#answer.error;
  }

  /** @returns {Extent | null} */
  get coverage() {
    return this.#answer.value;
  }

  /** @param {boolean} shown */
  show(shown) {
    this.shown = shown;
    if (!shown) this.#answer.drop();
    this.#model.changed();
  }

  /** @returns {Link} */
  toLink() {
    return { hidesTags: !this.shown };
  }

  /** @param {Link} link */
  open({ hidesTags }) {
    this.show(!hidesTags);
  }

  /**
   * Keeps up with the place and the playhead. It is called for each frame, so a hidden tab asks for nothing.
   * @param {number} localMs
   */
  advance(localMs) {
    const { place, world, live, clock, cluster, can } = this.#model;
    // Until the worlds are known, an answer could not be told from another world's.
    if (!this.shown || !place || !cluster.catalog.answered) return this.#answer.drop();
    const { value } = this.#answer;
    const timeMs = live ? undefined : Math.floor(clock.timeMs);
    if (live) this.#miss = null;
    else if (!this.#holds) this.#miss = [timeMs, value?.fromMs];
    const worldMs = world?.fromMs;
    this.#answer.keep(
      {
        about: [place, worldMs],
        detail: this.#miss,
        reads: { history: { instance: place.instanceId, to: timeMs } },
        namesNobody: !can.actions,
        minGapMs: MIN_GAP_MS,
        maxAgeMs: live || clock.timeMs > (value?.knownMs ?? Infinity) ? MAX_AGE_MS : Infinity,
        ask: (signal) => this.#fetch(place, worldMs, timeMs, signal),
      },
      localMs,
    );
  }

  /** Whether no tag is known to have changed between the answer's time and the playhead. */
  get #holds() {
    const [{ value }, { timeMs }] = [this.#answer, this.#model.clock];
    return value !== null && value.fromMs <= timeMs && timeMs < value.untilMs;
  }

  /**
   * @param {Place} place
   * @param {number | undefined} worldMs
   * @param {number | undefined} timeMs
   * @param {AbortSignal} signal
   * @returns {Promise<Answer>}
   */
  async #fetch(place, worldMs, timeMs, signal) {
    const settledMs = this.#model.cluster.nowMs - SETTLE_MS;
    const list = await this.#api.tags(place, timeMs, signal, this.#answer.value?.list);
    const { tags, sinceMs = -Infinity, untilMs = Infinity, partial, lacks, truncated } = list;
    const last = this.#answer.value?.set;
    const set = last?.equals(tags) ? last : new TagSet(tags);
    // It holds for the millisecond that was asked for, whatever else it says, or a film would wait for ever.
    const [fromMs, nextMs] = [Math.min(sinceMs, timeMs ?? Infinity), (timeMs ?? 0) + 1];
    return { list, set, place, worldMs, fromMs, untilMs: Math.max(untilMs, nextMs), knownMs: Math.max(settledMs, nextMs), partial, lacks, truncated };
  }

  /** The last tags stay while the next are on their way, or a scrub would flicker. They go if those cannot be had. */
  #publish() {
    const model = this.#model;
    const { value, error } = this.#answer;
    const picture = error !== null && !model.live && !this.#holds ? null : value;
    if (picture?.set !== model.overlay.tags?.set) model.redraw();
    model.overlay.tags = picture;
  }
}
