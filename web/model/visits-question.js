// Who was here: the visits to a circle of the place on view, what was done in it, and the replay of either.

import { Held } from "../api/held.js";
import { allPages, fetchIncident } from "../api/pages.js";
import { clamp } from "../logic/clamp.js";
import { sameName } from "../logic/names.js";
import { filterOf, samePlace } from "../logic/places.js";
import { isSuspect } from "../logic/suspects.js";
import { RemoteView } from "./remote-view.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Gap, Involved, Visit } from "../api/types.js" */
/** @import { Period, Span } from "../logic/periods.js" */
/** @import { Area } from "../logic/scene.js" */
/** @import { Spot } from "../logic/viewport.js" */
/** @import { MapModel } from "./map-model.js" */

export const RADIUS = { least: 1, usual: 32, most: 10_000 };
/** A replay starts this long before the visit, to show the approach. */
export const LEAD_MS = 3000;
export const FASTEST_REPLAY = 5;
/** A suspect may have come back for months, so their camera is fetched for at most this long on each side of a moment. */
const CAMERA_MS = 1_800_000;
/** A suspect's moment is seen from close by: so many tiles round it, at no more than this zoom. */
export const CLOSE = { radius: 64, zoom: 8 };

export class VisitsQuestion {
  radius = RADIUS.usual;
  /** @type {{area: Area, span: Span, setting: string} | null} What `answer` is about. */
  asked = null;
  /** @type {Held<{visits: Visit[], gaps: Gap[], partial: boolean, more: boolean}>} */
  answer;
  /** @type {Held<{players: Involved[], gaps: Gap[], partial: boolean, more: boolean}>} Only asked by who may read actions. */
  incident;

  #model;
  #api;
  #when;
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
    this.incident = new Held(api.revisions, () => model.changed());
    this.#camera = new RemoteView(model, api);
  }

  /** The parameters of `asked`, for the lists and for their downloads. */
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
    this.asked = this.#model.overlay.area = null;
    this.#camera.watch(null);
    this.answer.drop();
    this.incident.drop();
    this.#model.changed();
  }

  /**
   * Plays a visit with the spot in the middle.
   * @param {Visit} visit
   */
  replay(visit) {
    if (!this.asked) return;
    const leadMs = Math.min(LEAD_MS, visit.enterMs - this.asked.span.from);
    const isCamera = visit.kind === "camera";
    this.#camera.watch(isCamera ? { ...cameraOf(visit), start: () => this.#play(visit.enterMs) } : null);
    if (!isCamera) this.#play(visit.enterMs, leadMs);
  }

  /**
   * Plays a player's first removal, or failing that their first action or visit, with their remote view.
   * @param {Involved} player
   */
  replayMoment(player) {
    const { x, y, timeMs } = player.moment;
    const start = () => {
      const [model, area] = [this.#model, this.asked?.area];
      this.#play(timeMs, LEAD_MS);
      if (!area || !isSuspect(player)) return;
      model.view.moveTo({ zoom: Math.max(CLOSE.zoom, model.view.zoom) });
      model.lookAt(area.place, area.radius < CLOSE.radius ? { ...area, radius: 1.25 * area.radius } : { x, y, radius: CLOSE.radius });
      // Playback stops at an old world's last position, which a deed may have come after.
      if (timeMs > model.reach.to) model.seek(timeMs);
    };
    this.#camera.watch({ ...cameraAround(player, timeMs), start });
  }

  /**
   * Shows a player's remote view as of the playhead, and leaves the view and the playhead where they are.
   * @param {string} name
   */
  watch(name) {
    const { timeMs } = this.#model.clock;
    const suspect = this.incident.value?.players.find((player) => isSuspect(player) && sameName(player.playerId, name));
    const theirs = this.answer.value?.visits.filter(({ kind, playerId }) => kind === "camera" && sameName(playerId, name));
    const visit = theirs?.find(({ enterMs }) => enterMs <= timeMs) ?? theirs?.at(-1);
    if (suspect) this.#camera.watch(cameraAround(suspect, timeMs));
    else if (visit) this.#camera.watch(cameraOf(visit));
  }

  /** Called after a row of the answer has moved the playhead. That may be to another world, and the list that led there stays. */
  keepAsked() {
    if (this.asked) this.asked.setting = this.#setting;
  }

  /** Whether all that was asked has had an answer. */
  get answered() {
    return this.answer.answered && (this.incident.answered || !this.#model.can.actions);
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
    if (this.#model.can.actions) {
      this.incident.keep({ about: query, reads: { history: query }, ask: (signal) => fetchIncident(this.#api, query, signal) }, localMs);
    }
    if (this.asked) this.#camera.poll(this.asked.area.place, localMs);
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

  /**
   * @param {number} fromMs
   * @param {number} [leadMs]
   */
  #play(fromMs, leadMs) {
    const model = this.#model;
    if (this.asked) model.lookAt(this.asked.area.place, this.asked.area);
    model.clock.speed = Math.min(model.clock.speed, FASTEST_REPLAY);
    model.playFrom(fromMs, leadMs);
    this.keepAsked();
  }
}

/** @param {Visit} visit */
function cameraOf({ playerId, enterMs, exitMs }) {
  return { playerId, from: enterMs, to: exitMs + LEAD_MS };
}

/**
 * @param {Involved} player
 * @param {number} nearMs
 */
function cameraAround({ playerId, firstMs, lastMs }, nearMs) {
  const timeMs = clamp(nearMs, firstMs, lastMs);
  return { playerId, from: Math.max(firstMs, timeMs - CAMERA_MS) - LEAD_MS, to: Math.min(lastMs, timeMs + CAMERA_MS) + LEAD_MS };
}
