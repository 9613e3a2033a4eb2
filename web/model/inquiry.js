// The viewer's questions about the past: who was here, where a player went, and where time was spent.

import { allPages, fetchPaths } from "../api/pages.js";
import { Question } from "../api/question.js";
import { clamp } from "../logic/clamp.js";
import { gridFor } from "../logic/heat.js";
import { coverageOf } from "../logic/lacks.js";
import { DEFAULT_PERIOD, spanOf } from "../logic/periods.js";
import { filterOf, samePlace } from "../logic/places.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Gap, PlayerTotals, Stay, Visit } from "../api/types.js" */
/** @import { Heat } from "../logic/heat.js" */
/** @import { Period, Span } from "../logic/periods.js" */
/** @import { Area } from "../logic/scene.js" */
/** @import { Spot } from "../logic/viewport.js" */
/** @import { MapModel } from "./map-model.js" */

/** @typedef {{partial: boolean, more: boolean}} Caveats */

export const RADIUS = { least: 1, usual: 32, most: 10_000 };
/** A replay starts this long before the visit, to show the approach. */
const LEAD_MS = 3000;
const FASTEST_REPLAY = 5;
const HEAT_GAP_MS = 500;
const HEAT_MAX_AGE_MS = 30_000;

export class Inquiry {
  period = DEFAULT_PERIOD;
  radius = RADIUS.usual;
  /** @type {{area: Area, span: Span} | null} What `visits` is about. */
  asked = null;
  /** @type {Question<Caveats & {visits: Visit[], gaps: Gap[]}>} */
  visits = new Question(() => this.#model.changed());
  /** @type {string | null} Whom `journey` is about. */
  player = null;
  /** @type {Question<Caveats & {totals: PlayerTotals | null, stays: Stay[]}>} */
  journey = new Question(() => this.#model.changed());
  heatOn = false;
  /** @type {Question<Heat & {partial: boolean}>} */
  heat;

  #model;
  #api;
  #heatAsked = { subject: "", key: "", localMs: -Infinity };
  /** @type {Question<void>} */
  #camera = new Question(() => this.#model.changed());

  /**
   * @param {MapModel} model
   * @param {ApiClient} api
   */
  constructor(model, api) {
    this.#model = model;
    this.#api = api;
    this.heat = new Question(() => {
      model.overlay.heat = this.heat.value;
      model.changed();
    });
  }

  /** The chosen period as of now, in the world on view. */
  get span() {
    const { cluster, clock, world, format } = this.#model;
    return spanOf(this.period, { nowMs: cluster.nowMs, timeMs: clock.timeMs, world, day: format.dayAt(clock.timeMs) });
  }

  /** @param {Period} period */
  choosePeriod(period) {
    this.period = period;
    this.askAgain();
    this.#model.changed();
  }

  /**
   * Asks who was around a spot of the place on view.
   * @param {Spot} spot
   * @param {number} [radius]
   */
  askAround({ x, y }, radius = this.radius) {
    const { place, can } = this.#model;
    if (!place || !can.history) return;
    this.radius = clamp(Math.round(radius), RADIUS.least, RADIUS.most);
    const [area, span] = [{ place, x: Number(x.toFixed(1)), y: Number(y.toFixed(1)), radius: this.radius }, this.span];
    this.closePlayer();
    this.closeVisits();
    this.asked = { area, span };
    this.#model.overlay.area = area;
    this.#model.setPin(null);
    const query = { ...filterOf(place), x: area.x, y: area.y, radius: area.radius, ...span };
    this.visits.ask(async (signal) => {
      const { pages, ...caveats } = await allPages((cursor) => this.#api.near({ ...query, cursor }, signal));
      const visits = pages.flatMap((page) => page.visits).sort((a, b) => b.enterMs - a.enterMs);
      return { visits, gaps: pages[0].gaps, ...caveats };
    });
  }

  /**
   * Asks about the same spot again, and returns to its place if the viewer has left it.
   * @param {number} [radius]
   */
  askAgain(radius) {
    if (!this.asked) return;
    const { area } = this.asked;
    if (!samePlace(area.place, this.#model.place)) this.#model.lookAt(area.place, area);
    this.askAround(area, radius);
  }

  closeVisits() {
    this.asked = null;
    this.#model.overlay.area = null;
    this.#model.overlay.cameras = [];
    this.#camera.clear();
    this.visits.clear();
  }

  /**
   * Plays a visit with the spot in the middle.
   * @param {Visit} visit
   */
  replayVisit({ playerId, kind, enterMs, exitMs }) {
    if (!this.asked) return;
    const model = this.#model;
    const { area, span } = this.asked;
    const play = (/** @type {number} */ fromMs) => {
      model.lookAt(area.place, area);
      model.clock.speed = Math.min(model.clock.speed, FASTEST_REPLAY);
      model.playFrom(fromMs);
    };
    this.#camera.clear();
    if (kind !== "camera") return play(Math.max(span.from, enterMs - LEAD_MS));
    // Playback has no cameras of its own, and would skip the visit as idle if it started without this one.
    const query = { ...filterOf(area.place), player: playerId, kind, from: enterMs, to: exitMs + LEAD_MS };
    this.#camera.ask(async (signal) => {
      try {
        model.overlay.cameras = (await fetchPaths(this.#api, query, signal)).sessions;
      } finally {
        if (!signal.aborted) play(enterMs);
      }
    });
  }

  /** @param {string} player */
  openPlayer(player) {
    if (!this.#model.can.history) return;
    this.player = player;
    this.journey.clear();
    this.journey.ask(async (signal) => {
      const [{ players, ...coverage }, { pages, ...caveats }] = await Promise.all([
        this.#api.players({ player }, signal),
        allPages((cursor) => this.#api.journey({ player, cursor }, signal)),
      ]);
      const stays = pages.flatMap(({ sessions }) => sessions).filter(({ kind }) => kind !== "camera");
      return { totals: players.at(0) ?? null, stays: stays.reverse(), ...caveats, ...coverageOf([coverage, caveats]) };
    });
  }

  closePlayer() {
    this.player = null;
    this.journey.clear();
  }

  /** @param {Stay} stay */
  replayStay(stay) {
    this.#model.showPlace(stay);
    this.#model.follow(this.player);
    this.#model.playFrom(stay.startMs);
  }

  toggleHeat() {
    this.heatOn = !this.heatOn && this.#model.can.history;
    this.#heatAsked = { subject: "", key: "", localMs: -Infinity };
    this.heat.clear();
  }

  /**
   * Keeps the heatmap up with the view.
   * @param {number} localMs
   */
  poll(localMs) {
    const { place, view, world } = this.#model;
    if (!this.heatOn || !place) return;
    const filter = { ...filterOf(place), player: this.player ?? undefined };
    const subject = JSON.stringify([filter, this.period.id, world?.fromMs]);
    const grid = gridFor(view);
    const key = JSON.stringify([grid, ["playhead", "day"].includes(this.period.id) && Math.round(this.span.to / 60_000)]);
    const last = this.#heatAsked;
    if (subject !== last.subject) this.heat.clear();
    else if (this.heat.busy || localMs - last.localMs < (key === last.key ? HEAT_MAX_AGE_MS : HEAT_GAP_MS)) return;
    this.#heatAsked = { subject, key, localMs };
    this.heat.ask(async (signal) => {
      const { cell, cells, ...coverage } = await this.#api.heatmap({ ...filter, ...grid, ...this.span }, signal);
      const mostMs = cells.reduce((most, [, , ms]) => Math.max(most, ms), 1000);
      return { grid: { ...grid, cell }, cells, mostMs, ...coverageOf([coverage]) };
    });
  }
}
