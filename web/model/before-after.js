// What an incident did to the terrain: the change that belongs to "who was here", with a picture of each side of it.

import { Held } from "../api/held.js";
import { fetchSnapshot } from "../api/snapshot.js";
import { BURST_GAP_MS, changesAfter, deedOf, LAG_MS, largestBurst, pairOf, tilesOf } from "../logic/terrain-changes.js";
import { partsWithin, timeOf, worldAt } from "../logic/worlds.js";
import { CHANGES_RADIUS } from "./changes-question.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Snapshot } from "../api/snapshot.js" */
/** @import { Change } from "../api/types.js" */
/** @import { Span } from "../logic/periods.js" */
/** @import { Area } from "../logic/scene.js" */
/** @import { Pair } from "../logic/terrain-changes.js" */
/** @import { MapModel } from "./map-model.js" */
/** @import { Terrain } from "./terrain.js" */
/** @import { VisitsQuestion } from "./visits-question.js" */

/** @typedef {{area: Area, span: Span, world: string | undefined, run: Span, deed: Span | null}} Subject `span` lies in the world's `run`, and includes the lag. */

/**
 * @typedef {object} Outcome
 * @property {"deed" | "later" | "largest" | "unchanged" | "firstCharted" | "uncharted" | "notKept"} kind Which change is shown, or why none is.
 * @property {Subject} subject
 * @property {Change[]} changes All of the period.
 * @property {(Pair & {tiles: number, before: Snapshot, after: Snapshot}) | null} shown
 */

const MIN_GAP_MS = 3000;

export class BeforeAfter {
  /** @type {Held<Outcome>} */
  answer;

  #model;
  #visits;
  #terrain;
  #api;
  /** @type {{about: string, byTime: Map<number, Snapshot>}} The pictures of the last answer. */
  #snapshots = { about: "", byTime: new Map() };

  /**
   * @param {MapModel} model
   * @param {VisitsQuestion} visits
   * @param {Pick<Terrain, "chart">} terrain
   * @param {ApiClient} api
   */
  constructor(model, visits, terrain, api) {
    this.#model = model;
    this.#visits = visits;
    this.#terrain = terrain;
    this.#api = api;
    this.answer = new Held(api.revisions, () => model.changed());
  }

  /** Shows the two sides on the map. */
  compare() {
    const { shown, subject } = this.answer.value ?? {};
    if (!shown || !subject) return;
    this.#model.lookAt(subject.area.place, subject.area);
    this.#model.comparison.show(shown.beforeMs, shown.afterMs);
    this.#visits.keepAsked();
  }

  /** @param {number} localMs */
  poll(localMs) {
    const subject = this.#subject;
    if (!subject) {
      this.#snapshots.byTime.clear();
      return this.answer.drop();
    }
    const { version, historyVersion } = this.#terrain.chart ?? {};
    // New chunks matter while the period is not over, and for as long as a deed has not shown.
    const waits = subject.span.to > this.#model.cluster.nowMs - LAG_MS || (subject.deed !== null && !this.answer.value?.shown);
    const ask = (/** @type {AbortSignal} */ signal) => this.#fetch(subject, historyVersion, signal);
    this.answer.keep({ about: subject, detail: [historyVersion, waits && version], reads: "nothing", minGapMs: MIN_GAP_MS, ask }, localMs);
  }

  /**
   * A period may cross a reset. The world that counts is the deed's, or else the one on view, or else the period's last.
   * @returns {Subject | null}
   */
  get #subject() {
    const { asked, answered, incident } = this.#visits;
    if (!asked || !answered) return null;
    const { worlds, world } = this.#model;
    const deed = deedOf(incident.value?.players ?? []);
    const onView = !deed && partsWithin([timeOf(world)], asked.span).length > 0;
    const own = onView ? world : worldAt(worlds, deed?.from ?? asked.span.to);
    const run = timeOf(own);
    const [span] = partsWithin([run], { from: asked.span.from, to: asked.span.to + LAG_MS });
    return { area: { ...asked.area, radius: Math.min(asked.area.radius, CHANGES_RADIUS.most) }, span, world: own?.worldId, run, deed };
  }

  /**
   * @param {Subject} subject
   * @param {string | undefined} historyVersion
   * @param {AbortSignal} signal
   * @returns {Promise<Outcome>}
   */
  async #fetch(subject, historyVersion, signal) {
    const { area, span, world, run, deed } = subject;
    const { place, ...circle } = area;
    const changesIn = async (/** @type {Span} */ some) => (await this.#api.changes(place, { ...circle, ...some }, signal)).changes;
    const about = JSON.stringify([area, historyVersion]);
    const kept = this.#snapshots.about === about ? this.#snapshots.byTime : undefined;
    const { byTime } = (this.#snapshots = { about, byTime: new Map() });
    const snapshotAt = async (/** @type {number} */ timeMs) => {
      const snapshot = kept?.get(timeMs) ?? (await fetchSnapshot(this.#api, area, timeMs, signal));
      byTime.set(timeMs, snapshot);
      return snapshot;
    };

    const changes = await changesIn(span);
    /** @type {(kind: Outcome["kind"], some: Change[]) => Promise<Outcome>} */
    const showing = async (kind, some) => {
      const pair = pairOf(some);
      const [before, after] = await Promise.all([pair.beforeMs, pair.afterMs].map(snapshotAt));
      return { kind, subject, changes, shown: { ...pair, tiles: tilesOf(some), before, after } };
    };
    const own = deed ? changesAfter(changes, deed) : [];
    if (own.length > 0) return showing("deed", own);
    if (!deed && changes.length > 0) return showing("largest", largestBurst(changes));

    const nowMs = Math.floor(this.#model.cluster.nowMs);
    if (!(await snapshotAt((deed ?? span).from)).charted) {
      const { charted } = await snapshotAt(Math.min(span.to, nowMs));
      return { kind: charted ? "firstCharted" : "uncharted", subject, changes, shown: null };
    }
    // The oldest terrain that is kept stands for all earlier time, in which nothing seems to change.
    const { historyFromMs } = await this.#api.terrain(place, world, signal);
    if ((deed ?? span).from < (historyFromMs ?? 0)) return { kind: "notKept", subject, changes, shown: null };
    // Without a player or a radar near it, a place may not be charted again for hours.
    const later = deed && deed.to + LAG_MS < Math.min(run.to, nowMs) ? await changesIn({ from: deed.to + LAG_MS, to: run.to }) : [];
    if (later.length > 0) return showing("later", later.filter(({ fromMs }) => fromMs <= later[0].toMs + BURST_GAP_MS));
    return { kind: "unchanged", subject, changes, shown: null };
  }
}
