// Plays the moment of an alert, from a click or from the alert's link.

import { samePlace } from "../logic/places.js";
import { RemoteView } from "./remote-view.js";
import { CLOSE, FASTEST_REPLAY, LEAD_MS } from "./visits-question.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Link } from "../logic/link.js" */
/** @import { Moment } from "../logic/zones.js" */
/** @import { Inquiry } from "./inquiry.js" */
/** @import { MapModel } from "./map-model.js" */

/** The player's remote view is on show for this long on each side of the moment. */
const CAMERA_MS = 120_000;
const CAMERA_AGE_MS = 2000;
const RADIUS = 24;

export class AlertReplay {
  /** @type {Moment | null} */
  watched = null;

  #model;
  #inquiry;
  #linkedView;
  #camera;
  /** @type {{alert: string, player?: string, x: number, y: number, timeMs: number} | null} A link that is still to be played. */
  #linked = null;
  /** The link is to an instance that the viewer may not see, and must not be played on another. */
  #withheld = false;

  /**
   * @param {MapModel} model
   * @param {Inquiry} inquiry
   * @param {{placeSettled: () => boolean}} linkedView
   * @param {ApiClient} api
   */
  constructor(model, inquiry, linkedView, api) {
    this.#model = model;
    this.#inquiry = inquiry;
    this.#linkedView = linkedView;
    this.#camera = new RemoteView(model, api);
    // The moment names a player, who may be the one that has been hidden.
    api.revisions.onDirectives(() => this.#end());
  }

  /** @param {Moment} moment */
  watch(moment) {
    const model = this.#model;
    const { playerId, timeMs, x, y } = moment;
    this.#inquiry.close();
    [this.watched, this.#linked] = [moment, null];
    model.view.moveTo({ zoom: Math.max(CLOSE.zoom, model.view.zoom) });
    model.lookAt(moment, { x, y, radius: RADIUS });
    model.clock.playing = false;
    model.seek(timeMs);
    const start = () => this.#play(moment);
    const hasCamera = playerId !== undefined && model.can.actions;
    this.#camera.watch(hasCamera ? { playerId, from: timeMs - CAMERA_MS, to: timeMs + CAMERA_MS, start } : null);
    if (!hasCamera) start();
  }

  /** @returns {Link} A link that the viewer may not play yet stays in the URL, for after a sign-in. */
  toLink() {
    return this.#linked ? { ...this.#linked, zoom: undefined, size: undefined } : {};
  }

  /** @param {Link} link */
  open({ alert, player, x, y, timeMs }) {
    this.#end();
    this.#withheld = false;
    this.#linked = alert === undefined || x === undefined || y === undefined || timeMs === undefined ? null : { alert, player, x, y, timeMs };
  }

  /** @param {number} localMs */
  poll(localMs) {
    this.#followLink();
    const { place, live, cluster } = this.#model;
    if (this.watched && (live || !samePlace(place, this.watched) || this.#inquiry.visits.asked)) this.#end();
    if (!this.watched) return;
    this.#camera.poll(this.watched, localMs, cluster.nowMs < this.watched.timeMs + CAMERA_MS ? CAMERA_AGE_MS : undefined);
  }

  #followLink() {
    const { place, can, cluster, view, withheldMs, withheldInstance } = this.#model;
    if (this.#withheld && place) this.#linked = null;
    this.#withheld = withheldInstance !== undefined;
    if (!this.#linked || !place || !this.#linkedView.placeSettled()) return;
    const { alert: trigger, player: playerId, ...spot } = this.#linked;
    const isDelayed = Boolean(can.delayMs) && spot.timeMs > cluster.nowMs;
    if (can.history && !isDelayed) return this.watch({ ...place, ...spot, trigger, playerId });
    const hasMovedOn = view.x !== spot.x || view.y !== spot.y || (!can.history && withheldMs === undefined);
    if (hasMovedOn) this.#linked = null;
  }

  /** @param {Moment} moment */
  #play({ timeMs }) {
    const model = this.#model;
    model.clock.speed = Math.min(model.clock.speed, FASTEST_REPLAY);
    model.playFrom(timeMs, LEAD_MS);
    // Playback stops at an old world's last position, which a removal may have come after.
    if (timeMs > model.reach.to) model.seek(timeMs);
  }

  #end() {
    if (!this.watched) return;
    this.watched = null;
    this.#camera.watch(null);
  }
}
