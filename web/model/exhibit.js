// What an evidence link shows, and where its playback is. It knows nothing of the DOM.

import { Held } from "../api/held.js";
import { ApiError } from "../api/http.js";
import { fetchEvidence, fetchGround, fetchHappenings } from "../api/shares.js";
import { deedsOf, lingerAt } from "../logic/actions.js";
import { clamp } from "../logic/clamp.js";
import { Colours } from "../logic/colours.js";
import { castAt, nextAppearance } from "../logic/paths.js";
import { composeScene } from "../logic/scene.js";
import { TimeFormat } from "../logic/time-format.js";
import { Viewport } from "../logic/viewport.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Evidence } from "../api/shares.js" */

/** @typedef {"expired" | "revoked" | "invalid" | "other"} Ending Why a link shows nothing, or nothing any more. */

const TRAIL_MS = 120_000;
/** Playback starts this long before what it goes to. */
const LEAD_MS = 2000;
/** Late events may still arrive, and a share is not told of them. */
const MAX_AGE_MS = 60_000;
/** A tab that was hidden goes on from where it was. */
const LONGEST_FRAME_MS = 250;
const GROUND_GAP_MS = 100;

export class Exhibit {
  view = new Viewport();
  colours = new Colours();
  format = new TimeFormat(new Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC");
  /** @type {Ending | null} */
  ending = null;
  timeMs = 0;
  playing = true;
  speed = 1;
  skipIdle = true;
  /** @type {Held<Evidence>} */
  about;
  /** @type {Held<Awaited<ReturnType<typeof fetchHappenings>>>} */
  happenings;
  /** @type {Held<ImageBitmap>} */
  ground;

  #api;
  #stopped = new AbortController();
  #frameMs = 0;

  /** @param {ApiClient} api With a share's token. */
  constructor(api) {
    this.#api = api;
    this.about = new Held(api.revisions, () => {});
    this.happenings = new Held(api.revisions, () => {});
    this.ground = new Held(api.revisions, () => {});
    // Asking each second is also how the page hears that the link has ended.
    api.revisions.follow(() => api.latestRevisions().catch((error) => this.#judge(error)), this.#stopped.signal);
  }

  /**
   * Fetches what is due.
   * @param {number} localMs
   */
  poll(localMs) {
    const [api, reads, maxAgeMs] = [this.#api, { history: {} }, MAX_AGE_MS];
    const describe = (/** @type {AbortSignal} */ signal) => fetchEvidence(api, signal).catch((error) => this.#judge(error));
    this.about.keep({ about: null, reads, namesNobody: true, maxAgeMs, ask: describe }, localMs);
    if (!this.about.value) return;
    const { groundMs, fromMs } = this.about.value;
    this.seek(this.timeMs);
    this.happenings.keep({ about: null, reads, maxAgeMs, ask: (signal) => fetchHappenings(api, signal) }, localMs);
    const detail = groundMs.findLast((timeMs) => timeMs <= this.timeMs) ?? fromMs;
    const ask = (/** @type {AbortSignal} */ signal) => fetchGround(api, detail, signal);
    this.ground.keep({ about: null, detail, reads, minGapMs: GROUND_GAP_MS, ask }, localMs);
  }

  /** @param {number} timeMs */
  seek(timeMs) {
    const { fromMs = 0, toMs = 0 } = this.about.value ?? {};
    this.timeMs = clamp(timeMs, fromMs, toMs);
  }

  /** @param {number} timeMs */
  replay(timeMs) {
    this.seek(timeMs - LEAD_MS);
    this.playing = true;
  }

  /** Plays or pauses. At the end, it starts over. */
  toggle() {
    if (this.timeMs === this.about.value?.toMs) this.seek(0);
    this.playing = !this.playing;
  }

  /**
   * Moves the playhead on.
   * @param {number} localMs
   */
  advance(localMs) {
    const passedMs = clamp(localMs - this.#frameMs, 0, LONGEST_FRAME_MS);
    const [about, happenings] = [this.about.value, this.happenings.value];
    this.#frameMs = localMs;
    if (!this.playing || !about || !happenings) return;
    if (this.skipIdle && castAt(happenings.sessions, this.timeMs, 0).players.length + this.#lingering().length === 0) {
      const actedMs = happenings.actions.find(({ timeMs }) => timeMs > this.timeMs)?.timeMs ?? Infinity;
      const nextMs = Math.min(actedMs, nextAppearance(happenings.sessions, this.timeMs) ?? Infinity);
      this.seek(Math.max(this.timeMs, nextMs - LEAD_MS));
    }
    this.seek(this.timeMs + passedMs * this.speed);
    this.playing = this.timeMs < about.toMs;
  }

  /** The frame at the playhead, or null until the share is known. */
  get scene() {
    if (!this.about.value) return null;
    const { instanceId, surface, x, y, radius } = this.about.value;
    const { view, colours, timeMs } = this;
    const place = { instanceId, surface };
    const overlay = { area: { place, x, y, radius }, heat: null, terrain: null, rail: null, cameras: [] };
    const unused = { following: null, highlighted: null, pin: null, cursor: null, world: null, live: false };
    const deeds = deedsOf(this.#lingering(), { timeMs, lingerMs: lingerAt(this.speed) }, view);
    const cast = castAt(this.happenings.value?.sessions ?? [], timeMs, TRAIL_MS);
    return composeScene({ ...unused, place, view, colours, overlay, trailMs: TRAIL_MS }, { ...cast, deeds }, timeMs);
  }

  #lingering() {
    const fromMs = this.timeMs - lingerAt(this.speed);
    return this.happenings.value?.actions.filter(({ timeMs }) => fromMs <= timeMs && timeMs <= this.timeMs) ?? [];
  }

  /**
   * Ends the exhibit if the server has refused the token. A server that is away has ended nothing.
   * @param {unknown} error
   * @returns {never}
   */
  #judge(error) {
    if (error instanceof ApiError && [401, 403].includes(error.status)) {
      const reason = /** @type {const} */ (["expired", "revoked"]).find((word) => error.message.includes(word));
      this.ending ??= error.status === 403 ? "other" : (reason ?? "invalid");
      this.#stopped.abort();
      for (const held of [this.about, this.happenings, this.ground]) held.drop();
    }
    throw error;
  }
}
