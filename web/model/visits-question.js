// Who was here: the visits to a circle of the place on view, and the replay of one of them.

import { Held } from "../api/held.js";
import { allPages, fetchPaths } from "../api/pages.js";
import { clamp } from "../logic/clamp.js";
import { filterOf, samePlace } from "../logic/places.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Gap, Session, Visit } from "../api/types.js" */
/** @import { Period, Span } from "../logic/periods.js" */
/** @import { Area } from "../logic/scene.js" */
/** @import { Spot } from "../logic/viewport.js" */
/** @import { MapModel } from "./map-model.js" */

export const RADIUS = { least: 1, usual: 32, most: 10_000 };
/** A replay starts this long before the visit, to show the approach. */
const LEAD_MS = 3000;
const FASTEST_REPLAY = 5;

export class VisitsQuestion {
  radius = RADIUS.usual;
  /** @type {{area: Area, span: Span, setting: string} | null} What `answer` is about. */
  asked = null;
  /** @type {Held<{visits: Visit[], gaps: Gap[], partial: boolean, more: boolean}>} */
  answer;

  #model;
  #api;
  #when;
  /** @type {{visit: Visit, started: boolean} | null} The camera's visit that is being replayed. */
  #watched = null;
  /** @type {Held<Session[]>} */
  #camera;

  /**
   * @param {MapModel} model
   * @param {ApiClient} api
   * @param {{period: Period, span: Span}} when
   */
  constructor(model, api, when) {
    this.#model = model;
    this.#api = api;
    this.#when = when;
    this.answer = new Held(api.revisions, () => model.changed());
    this.#camera = new Held(api.revisions, () => this.#showCamera());
  }

  /** The parameters of `asked`, for the list and for its download. */
  get query() {
    if (!this.asked) return null;
    const { place, ...circle } = this.asked.area;
    return { ...filterOf(place), ...circle, ...this.asked.span };
  }

  /**
   * @param {Spot} spot
   * @param {number} [radius]
   */
  open({ x, y }, radius = this.radius) {
    const { place, can } = this.#model;
    if (!place || !can.history) return;
    this.radius = clamp(Math.round(radius), RADIUS.least, RADIUS.most);
    this.#ask({ place, x: Number(x.toFixed(1)), y: Number(y.toFixed(1)), radius: this.radius });
    this.#model.setPin(null);
  }

  /**
   * Asks about the same spot, as of now.
   * @param {number} [radius]
   */
  askAgain(radius) {
    if (this.asked) this.open(this.asked.area, radius);
  }

  close() {
    this.asked = this.#watched = this.#model.overlay.area = null;
    this.#camera.drop();
    this.answer.drop();
    this.#model.changed();
  }

  /**
   * Plays a visit with the spot in the middle.
   * @param {Visit} visit
   */
  replay(visit) {
    if (!this.asked) return;
    // Playback has no cameras of its own, and would skip the visit as idle if it started before this one is here.
    this.#watched = visit.kind === "camera" ? { visit, started: false } : null;
    this.#camera.drop();
    this.#model.changed();
    if (!this.#watched) this.#play(visit.enterMs, Math.min(LEAD_MS, visit.enterMs - this.asked.span.from));
  }

  /**
   * Shows a camera's visit, and leaves the view and the playhead where they are.
   * @param {Visit} visit
   */
  watch(visit) {
    this.#watched = { visit, started: true };
  }

  /**
   * A spot means nothing in another place, so the question ends there. In another world or period it is asked again.
   * @param {number} localMs
   */
  poll(localMs) {
    if (this.asked && !samePlace(this.asked.area.place, this.#model.place)) this.close();
    if (this.asked && this.asked.setting !== this.#setting) this.#ask(this.asked.area);
    const { query } = this;
    if (!query) return;
    this.answer.keep({ about: query, reads: { history: query }, ask: (signal) => this.#fetch(query, signal) }, localMs);
    if (!this.#watched) return;
    const { playerId, kind, enterMs, exitMs } = this.#watched.visit;
    const { instance, surface } = query;
    const path = { instance, surface, player: playerId, kind, from: enterMs, to: exitMs + LEAD_MS };
    const ask = async (/** @type {AbortSignal} */ signal) => (await fetchPaths(this.#api, path, signal)).sessions;
    this.#camera.keep({ about: path, reads: { history: path }, ask }, localMs);
  }

  /** What decides the span, apart from the time that passes. */
  get #setting() {
    return JSON.stringify([this.#when.period.id, this.#model.world?.fromMs]);
  }

  /** @param {Area} area */
  #ask(area) {
    this.close();
    this.asked = { area, span: this.#when.span, setting: this.#setting };
    this.#model.overlay.area = area;
  }

  /**
   * @param {NonNullable<VisitsQuestion["query"]>} query
   * @param {AbortSignal} signal
   */
  async #fetch(query, signal) {
    const { pages, ...caveats } = await allPages((cursor) => this.#api.near({ ...query, cursor }, signal));
    const visits = pages.flatMap((page) => page.visits).sort((a, b) => b.enterMs - a.enterMs);
    return { visits, gaps: pages[0].gaps, ...caveats };
  }

  #showCamera() {
    this.#model.overlay.cameras = this.#camera.value ?? [];
    this.#model.changed();
    if (!this.#watched || this.#watched.started || !this.#camera.answered) return;
    this.#watched.started = true;
    this.#play(this.#watched.visit.enterMs);
  }

  /**
   * @param {number} fromMs
   * @param {number} [leadMs]
   */
  #play(fromMs, leadMs) {
    const model = this.#model;
    if (this.asked) model.lookAt(this.asked.area.place, this.asked.area);
    model.clock.speed = Math.min(model.clock.speed, FASTEST_REPLAY);
    model.playFrom(fromMs, leadMs);
    // The visit may be in another world, and the list that led there stays.
    if (this.asked) this.asked.setting = this.#setting;
  }
}
