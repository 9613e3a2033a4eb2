// Where time was spent, or things were removed or built: the heatmap of what is in view.

import { Held } from "../api/held.js";
import { gridFor, LEAST } from "../logic/heat.js";
import { coverageOf } from "../logic/lacks.js";
import { filterOf } from "../logic/places.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Heat } from "../logic/heat.js" */
/** @import { Period, Span } from "../logic/periods.js" */
/** @import { MapModel } from "./map-model.js" */

const PACE = { minGapMs: 500, maxAgeMs: 30_000 };

export class HeatQuestion {
  on = false;
  /** @type {keyof typeof LEAST} */
  of = "time";
  /** @type {Held<Heat & {partial: boolean}>} */
  answer;

  #model;
  #api;
  #when;

  /**
   * @param {MapModel} model
   * @param {ApiClient} api
   * @param {{period: Period, span: Span}} when
   */
  constructor(model, api, when) {
    this.#model = model;
    this.#api = api;
    this.#when = when;
    this.answer = new Held(api.revisions, () => {
      model.overlay.heat = this.answer.value;
      model.changed();
    });
  }

  toggle() {
    this.on = !this.on && this.#model.can.history;
    this.answer.drop();
    this.#model.changed();
  }

  /** @param {keyof typeof LEAST} of */
  choose(of) {
    this.of = of;
    this.answer.drop();
    this.#model.changed();
  }

  /**
   * @param {string | null} player Whose it is, or null for everyone's.
   * @param {number} localMs
   */
  poll(player, localMs) {
    const { place, view, world } = this.#model;
    if (!this.on || !place) return;
    const { period, span } = this.#when;
    const filter = { ...filterOf(place, world), player: player ?? undefined, of: this.of === "time" ? undefined : this.of };
    const least = LEAST[this.of];
    const grid = gridFor(view);
    const ask = async (/** @type {AbortSignal} */ signal) => {
      const { cell, cells, ...coverage } = await this.#api.heatmap({ ...filter, ...grid, ...span }, signal);
      const most = cells.reduce((most, [, , amount]) => Math.max(most, amount), 10 * least);
      return { grid: { ...grid, cell }, cells, least, most, ...coverageOf([coverage]) };
    };
    const about = [filter, period.id, world?.fromMs];
    const detail = [grid, ["playhead", "day"].includes(period.id) && Math.round(span.to / 60_000)];
    this.answer.keep({ about, detail, reads: { history: { ...filter, ...span } }, ask, ...PACE }, localMs);
  }
}
