// When a circle of the place on view changed, in the world on view, and the ways to see a change.

import { Held } from "../api/held.js";
import { clamp } from "../logic/clamp.js";
import { ALL_TIME, spanOf } from "../logic/periods.js";
import { samePlace } from "../logic/places.js";
import { pairOf } from "../logic/terrain-changes.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Change } from "../api/types.js" */
/** @import { Period, Span } from "../logic/periods.js" */
/** @import { Area } from "../logic/scene.js" */
/** @import { Spot } from "../logic/viewport.js" */
/** @import { MapModel } from "./map-model.js" */

export const CHANGES_RADIUS = { least: 1, usual: 32, most: 1024 };

export class ChangesQuestion {
  /** It has a period of its own, since the last change may have been weeks ago. */
  period = ALL_TIME;
  /** @type {{area: Area, span: Span, world: string | undefined} | null} What `answer` is about. */
  asked = null;
  /** @type {Held<{changes: Change[]}>} Oldest first. */
  answer;

  #model;
  #api;

  /**
   * @param {MapModel} model
   * @param {ApiClient} api
   */
  constructor(model, api) {
    this.#model = model;
    this.#api = api;
    this.answer = new Held(api.revisions, () => model.changed());
  }

  /**
   * @param {Spot} spot
   * @param {number} [radius]
   */
  open({ x, y }, radius = CHANGES_RADIUS.usual) {
    const { place, can } = this.#model;
    if (!place || !can.history) return;
    const within = clamp(Math.round(radius), CHANGES_RADIUS.least, CHANGES_RADIUS.most);
    this.#ask({ place, x: Number(x.toFixed(1)), y: Number(y.toFixed(1)), radius: within });
    this.#model.setPin(null);
  }

  /** @param {Period} period */
  choosePeriod(period) {
    this.period = period;
    if (this.asked) this.#ask(this.asked.area);
  }

  close() {
    if (!this.asked) return;
    this.asked = this.#model.overlay.area = null;
    this.period = ALL_TIME;
    this.answer.drop();
    this.#model.changed();
  }

  /** @param {Change} change The playhead pauses where it has just happened. */
  stepTo({ toMs }) {
    const model = this.#model;
    if (this.asked && !model.view.sees(this.asked.area)) model.lookAt(this.asked.area.place, this.asked.area);
    model.clock.playing = false;
    model.seek(toMs);
  }

  /** @param {Change} change */
  compare(change) {
    if (!this.asked) return;
    const { beforeMs, afterMs } = pairOf([change]);
    this.#model.lookAt(this.asked.area.place, this.asked.area);
    this.#model.comparison.show(beforeMs, afterMs);
  }

  /** @param {number} localMs */
  poll(localMs) {
    const model = this.#model;
    if (this.asked && !samePlace(this.asked.area.place, model.place)) this.close();
    if (this.asked && this.asked.world !== model.world?.worldId) this.#ask(this.asked.area);
    if (!this.asked) return;
    const { area, span, world } = this.asked;
    const { place, ...circle } = area;
    const query = { ...circle, ...span, world };
    const ask = (/** @type {AbortSignal} */ signal) => this.#api.changes(place, query, signal);
    this.answer.keep({ about: [place, query], reads: { terrain: place }, ask }, localMs);
  }

  /** @param {Area} area */
  #ask(area) {
    const { cluster, clock, world, format, overlay } = this.#model;
    const { nowMs } = cluster;
    const { from, to } = spanOf(this.period, { nowMs, timeMs: clock.timeMs, world, day: format.dayAt(clock.timeMs) });
    // A period that reaches the present takes in the changes that are still to come.
    this.asked = { area, span: { from, to: to >= nowMs ? Infinity : to }, world: world?.worldId };
    overlay.area = area;
    this.answer.drop();
    this.#model.changed();
  }
}
