// A pasted report on its way to an answer: how it was read, what the viewer corrected, and, when it names no server,
// who was at its spot on each of them.

import { Held } from "../api/held.js";
import { allPages, fetchIncident } from "../api/pages.js";
import { DEFAULT_PERIOD, periodOver } from "../logic/periods.js";
import { buildDirectory, filterOf, samePlace } from "../logic/places.js";
import { readReport } from "../logic/report.js";
import { byHarm } from "../logic/suspects.js";
import { namingIn, readNamingReport } from "../logic/tag-words.js";
import { RADIUS } from "./visits-question.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { NearQuery, Place } from "../api/types.js" */
/** @import { Period } from "../logic/periods.js" */
/** @import { Corrections, Reading } from "../logic/report.js" */
/** @import { Naming } from "../logic/tag-words.js" */
/** @import { Inquiry } from "./inquiry.js" */
/** @import { MapModel } from "./map-model.js" */

/**
 * Who visited the spot on one server or acted there, and what the first of them removed.
 * @typedef {{place: Place, names: string[], lastMs: number, removed: number, removedOfOthers: number}} Finding
 */

/** So many servers are asked at once, which leaves the browser connections for the map. */
const AT_ONCE = 3;
const LEAST_ZOOM = 2;
const TAGS_AT_ONCE = 200;
/** A tag is looked for in so many letters, which have to fit in an address. */
const LONGEST_REPORT = 600;

export class PastedReport {
  /** @type {Reading | null} Null again once the viewer has gone on to another question. */
  reading = null;
  /** @type {Corrections} */
  corrections = {};
  /** @type {Period | null} The period that was read, which the viewer may have changed since. */
  period = null;
  /** @type {Held<{findings: Finding[], partial: boolean}>} The worst removals first, and then the latest visit. */
  survey;

  #model;
  #inquiry;
  #api;
  #text = "";
  /** @type {Naming | null} The map tags that the text names in place of coordinates. */
  #naming = null;
  #pastes = 0;
  #unread = false;
  /** Whether the map may still move to a server that has visits, or worse removals. */
  #roaming = false;

  /**
   * @param {MapModel} model
   * @param {Inquiry} inquiry
   * @param {ApiClient} api
   */
  constructor(model, inquiry, api) {
    this.#model = model;
    this.#inquiry = inquiry;
    this.#api = api;
    this.survey = new Held(api.revisions, () => model.changed());
  }

  /**
   * @param {string} text It has a `[gps=…]` tag, unless it has a naming.
   * @param {Naming | null} [naming]
   */
  paste(text, naming = null) {
    this.#pastes++;
    [this.#text, this.#naming] = [text, naming];
    this.correct({});
  }

  /**
   * Takes a text as a report if it names a map tag. One that has gone since the report's period began counts too.
   * @param {string} text
   * @returns {Promise<boolean | null>} Whether it does, or null if something else has been pasted meanwhile.
   */
  async pasteIfNaming(text) {
    const paste = ++this.#pastes;
    const name = text.slice(0, LONGEST_REPORT);
    // The text goes to the server in an address. What has no two words is no report, and may be a token or a password.
    if (!/\S +\S/.test(name)) return false;
    const setting = this.#setting;
    const fromMs = Math.min(setting.nowMs, readReport(`${name} [gps=0,0]`, setting)?.span.from ?? Infinity);
    const from = this.#model.can.history ? fromMs : undefined;
    const { places } = await this.#api.places({ name, sentence: "true", from, limit: TAGS_AT_ONCE });
    if (paste !== this.#pastes) return null;
    const isOnView = (/** @type {Place} */ place) => Number(samePlace(place, this.#model.place));
    const naming = namingIn(name, places.sort((a, b) => isOnView(b) - isOnView(a)));
    if (naming) this.paste(text, naming);
    return naming !== null;
  }

  /** @param {Corrections} corrections */
  correct(corrections) {
    this.dismiss();
    this.corrections = corrections;
    this.#unread = true;
  }

  dismiss() {
    this.reading = null;
    this.survey.drop();
    this.#model.changed();
  }

  /** @param {Place} place One of the reading's, on which the same question is asked. */
  showOn(place) {
    if (!this.reading) return;
    const [model, { x, y }] = [this.#model, this.reading.tag];
    this.#roaming = false;
    model.view.moveTo({ zoom: Math.max(LEAST_ZOOM, model.view.zoom) });
    model.lookAt(place, { x, y, radius: model.can.history ? this.#inquiry.visits.radius : 0 });
    model.setPin({ x, y });
    this.#inquiry.askAround({ x, y });
  }

  /** @param {number} localMs */
  poll(localMs) {
    const { cluster } = this.#model;
    // Until the servers are known, every one would be unknown.
    if (this.#unread && cluster.catalog.value !== null && cluster.timeKnown) this.#read();
    const { reading } = this;
    if (!reading || reading.question !== null) return;
    const { asked } = this.#inquiry.visits;
    const { x, y } = reading.tag;
    if (!asked || Math.hypot(asked.area.x - x, asked.area.y - y) > 0.1) return this.dismiss();
    if (reading.places.length === 1) return;

    const query = { x: asked.area.x, y: asked.area.y, radius: asked.area.radius, ...asked.span };
    const ask = (/** @type {AbortSignal} */ signal) => this.#search(reading.places, query, signal);
    this.survey.keep({ about: query, reads: { history: {} }, ask }, localMs);
    const findings = this.survey.value?.findings ?? [];
    if (!this.#roaming || !this.survey.answered) return;
    this.#roaming = false;
    const here = findings.find(({ place }) => samePlace(place, asked.area.place));
    if (findings.length > 0 && (!here || byHarm(findings[0], here) < 0)) this.showOn(findings[0].place);
  }

  get #setting() {
    const { cluster, format } = this.#model;
    return { instances: buildDirectory(cluster.instances, cluster.store.roster()), nowMs: Math.floor(cluster.presentMs), zone: format.zone };
  }

  #read() {
    const [model, inquiry, setting] = [this.#model, this.#inquiry, this.#setting];
    const { nowMs } = setting;
    const [text, naming, { corrections }] = [this.#text, this.#naming, this];
    const reading = (this.reading = naming ? readNamingReport(text, naming, setting, corrections) : readReport(text, setting, corrections));
    this.#unread = false;
    // The last answer would pass for this report's.
    inquiry.visits.close();
    inquiry.changes.close();
    if (!reading || reading.question !== null) return;

    const { places, span, momentMs, assumed } = reading;
    // All of the places are searched, so the one on view is as good as any to begin with.
    const place = places.find(({ instanceId }) => instanceId === model.place?.instanceId) ?? places[0];
    const upToNow = momentMs === null && span.to === nowMs;
    this.period = assumed.includes("period") ? DEFAULT_PERIOD : periodOver(upToNow ? { ...span, to: Infinity } : span);
    inquiry.choosePeriod(this.period);
    inquiry.visits.radius = RADIUS.usual;
    model.enter(place);
    model.goLive();
    if (!upToNow) model.seek(momentMs ?? span.from);
    this.showOn(place);
    this.#roaming = true;
  }

  /**
   * @param {Place[]} places
   * @param {NearQuery} query
   * @param {AbortSignal} signal
   */
  async #search(places, query, signal) {
    /** @type {Finding[]} */
    const findings = [];
    let partial = false;
    const waiting = places.values();
    const work = async () => {
      for (const place of waiting) {
        const { partial: lacks, ...found } = await this.#searchOne({ ...query, ...filterOf(place) }, signal);
        partial ||= lacks;
        if (found.names.length > 0) findings.push({ place, ...found });
      }
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    return { findings: findings.sort((a, b) => byHarm(a, b) || b.lastMs - a.lastMs), partial };
  }

  /**
   * @param {NearQuery} query
   * @param {AbortSignal} signal
   */
  async #searchOne(query, signal) {
    if (this.#model.can.actions) {
      const { players, partial } = await fetchIncident(this.#api, query, signal);
      const { removed = 0, removedOfOthers = 0 } = players.at(0) ?? {};
      const lastMs = players.reduce((latest, player) => Math.max(latest, player.lastMs), 0);
      return { names: players.map(({ playerId }) => playerId), lastMs, removed, removedOfOthers, partial };
    }
    const { pages, partial } = await allPages((cursor) => this.#api.near({ ...query, cursor }, signal));
    const visits = pages.flatMap((page) => page.visits).sort((a, b) => b.enterMs - a.enterMs);
    const names = [...new Set(visits.map(({ playerId }) => playerId))];
    return { names, lastMs: visits.at(0)?.enterMs ?? 0, removed: 0, removedOfOthers: 0, partial };
  }
}
