// The viewer's questions about the past, and the period that they share.

import { DEFAULT_PERIOD, spanOf } from "../logic/periods.js";
import { ChangesQuestion } from "./changes-question.js";
import { HeatQuestion } from "./heat-question.js";
import { JourneyQuestion } from "./journey-question.js";
import { VisitsQuestion } from "./visits-question.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Period } from "../logic/periods.js" */
/** @import { Spot } from "../logic/viewport.js" */
/** @import { MapModel } from "./map-model.js" */

export class Inquiry {
  period = DEFAULT_PERIOD;

  #model;

  /**
   * @param {MapModel} model
   * @param {ApiClient} api
   */
  constructor(model, api) {
    this.#model = model;
    this.visits = new VisitsQuestion(model, api, this);
    this.journey = new JourneyQuestion(model, api);
    this.changes = new ChangesQuestion(model, api);
    this.heat = new HeatQuestion(model, api, this);
  }

  /** The circle that is being asked about. */
  get area() {
    return (this.visits.asked ?? this.changes.asked)?.area ?? null;
  }

  /** The chosen period as of now, or of the end of the world on view. It may reach into other worlds. */
  get span() {
    const { cluster, clock, world, format } = this.#model;
    return spanOf(this.period, { nowMs: cluster.nowMs, timeMs: clock.timeMs, world, day: format.dayAt(clock.timeMs) });
  }

  /** @param {Period} period */
  choosePeriod(period) {
    this.period = period;
    this.#model.changed();
  }

  /**
   * Asks who was around a spot of the place on view.
   * @param {Spot} spot
   * @param {number} [radius]
   */
  askAround(spot, radius) {
    this.journey.close();
    this.changes.close();
    this.visits.open(spot, radius);
  }

  /**
   * Asks when the terrain around a spot of the place on view changed.
   * @param {Spot} spot
   * @param {number} [radius]
   */
  askChanges(spot, radius) {
    this.journey.close();
    this.visits.close();
    this.changes.open(spot, radius);
  }

  /** Closes every question that has a panel. */
  close() {
    this.journey.close();
    this.visits.close();
    this.changes.close();
  }

  /**
   * Keeps the answers current.
   * @param {number} localMs
   */
  poll(localMs) {
    this.visits.poll(localMs);
    this.changes.poll(localMs);
    this.journey.poll(localMs);
    this.heat.poll(this.journey.player, localMs);
  }
}
