// The zones and their recent alerts, the state of their panel, and what the map shows of them.
// Neither list is polled: each is fetched again when its revision changes.

import { Held } from "../api/held.js";
import { fetchAlerts, fetchZones } from "../api/zones.js";
import { watchChanges } from "../logic/changes.js";
import { samePlace } from "../logic/places.js";
import { timeOf } from "../logic/worlds.js";
import { areaOf } from "../logic/zone-form.js";
import { NO_ZONES, ZoneSet } from "../logic/zones.js";
import { ZoneEditor } from "./zone-editor.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Alert, Zone } from "../api/types.js" */
/** @import { AlertList } from "../api/zones.js" */
/** @import { Link } from "../logic/link.js" */
/** @import { AlertReplay } from "./alert-replay.js" */
/** @import { MapModel } from "./map-model.js" */

/** An alert may be raised this long after its moment without saying that it is late. */
const UNTOLD_LATE_MS = 10_000;

export class Zones {
  /** The panel is open. While it is closed, a zone that was being edited is kept. */
  shown = false;
  /** @type {"zones" | "alerts" | "editor"} What the panel has. */
  page = "zones";
  /** Zones stay on the map while the panel is closed. */
  kept = true;
  /** @type {Held<{set: ZoneSet, changes: number}>} */
  all;
  /** @type {Held<AlertList>} */
  recent;
  editor;
  replay;

  #model;
  #api;
  #openedMs;
  /** How often this page has changed a zone. It does not wait for the revision to show that. */
  #changes = 0;
  /** @type {Set<string>} The ids of the alerts that were in the list when the viewer last saw or dismissed it. */
  #seen = new Set();
  #pictureChanged = watchChanges();

  /**
   * @param {MapModel} model
   * @param {AlertReplay} replay
   * @param {ApiClient} api
   */
  constructor(model, replay, api) {
    this.#model = model;
    this.#api = api;
    this.#openedMs = model.cluster.nowMs;
    this.replay = replay;
    this.all = new Held(api.revisions, () => model.changed());
    this.recent = new Held(api.revisions, () => model.changed());
    this.editor = new ZoneEditor(model, api, () => this.#changes++);
  }

  get set() {
    return this.all.value?.set ?? null;
  }

  get editing() {
    return this.shown && this.page === "editor";
  }

  /** The alerts that were raised since the page opened, and that the viewer has yet to see. */
  get fresh() {
    const isFresh = (/** @type {Alert} */ { alertId, timeMs, lateMs = UNTOLD_LATE_MS }) => timeMs + lateMs >= this.#openedMs && !this.#seen.has(alertId);
    return this.recent.value?.alerts.filter(isFresh) ?? [];
  }

  dismissFresh() {
    if (!this.recent.value || this.fresh.length === 0) return;
    this.#seen = new Set(this.recent.value.alerts.map(({ alertId }) => alertId));
    this.#model.changed();
  }

  /** @param {boolean} shown */
  show(shown) {
    this.shown = shown && Boolean(this.#model.can.actions);
    if (this.shown && this.page !== "editor" && this.fresh.length > 0) this.page = "alerts";
    this.#model.changed();
  }

  /** @param {"zones" | "alerts"} page */
  turnTo(page) {
    this.page = page;
    this.#model.changed();
  }

  /** Starts a new zone on the place on view. */
  add() {
    const { place, can } = this.#model;
    if (!place || !can.admin) return;
    this.editor.begin(place);
    this.page = "editor";
    this.#model.setPin(null);
  }

  /**
   * @param {Zone} zone
   * @param {boolean} frames Whether the camera goes to it.
   */
  choose(zone, frames) {
    const [model, [west, north, east, south]] = [this.#model, zone.area];
    this.editor.begin(zone);
    this.page = "editor";
    model.setPin(null);
    if (!frames) return;
    model.lookAt(zone, { x: west, y: north });
    model.view.fit([{ x: west, y: north }, { x: east, y: south }], { share: 0.6 });
  }

  /** @param {boolean} kept */
  keep(kept) {
    this.kept = kept;
    this.#model.changed();
  }

  /** @returns {Link} */
  toLink() {
    return { hidesZones: !this.kept };
  }

  /** @param {Link} link */
  open({ hidesZones }) {
    this.keep(!hidesZones);
  }

  /** @param {number} localMs */
  poll(localMs) {
    this.replay.poll(localMs);
    if (this.#model.can.actions) this.#fetch(localMs);
    if (this.page === "editor" && this.editor.gone) this.turnTo("zones");
    if (this.shown && this.page === "alerts") this.dismissFresh();
    this.#publish();
  }

  /** @param {number} localMs */
  #fetch(localMs) {
    const changes = this.#changes;
    const ask = async (/** @type {AbortSignal} */ signal) => ({ set: new ZoneSet(await fetchZones(this.#api, signal)), changes });
    this.all.keep({ about: null, detail: changes, reads: "zones", ask }, localMs);
    if (this.shown || this.set?.all.length || this.recent.answered) {
      this.recent.keep({ about: null, reads: "alerts", ask: (signal) => fetchAlerts(this.#api, undefined, signal) }, localMs);
    }
    if (this.editing) this.editor.poll(this.all.value?.changes === changes ? this.set : null, localMs);
    else this.editor.rest();
  }

  #publish() {
    const model = this.#model;
    const { place, world, clock, can } = model;
    const { shown, editing, editor, kept, set } = this;
    const { watched } = this.replay;
    const listed = !shown ? null : editing ? editor.list.value : this.recent.value;
    // A film is made to be passed on, and must not tell where the alarms are.
    const isFilming = clock.allowanceMs !== null;
    const form = editing ? editor.form : null;
    if (!this.#pictureChanged(place, world?.fromMs, set, shown, kept, listed, form, editor.stored, editor.drawing, watched, isFilming)) return;
    model.redraw();
    if (!place || isFilming) return void (model.overlay.zones = null);
    const [area, { from }] = [form && samePlace(form.place, place) ? areaOf(form) : null, timeOf(world)];
    const isHere = (/** @type {Alert} */ alert) => samePlace(alert, place) && alert.timeMs >= from && alert.timeMs < (world?.toMs ?? Infinity);
    model.overlay.zones = {
      place,
      zones: set && (shown || kept) ? set.on(place) : NO_ZONES,
      bold: shown,
      except: area && (editor.stored?.name ?? null),
      chosen: area && { name: form?.name.trim() ?? "", area, editable: Boolean(can.admin) && !editor.drawing },
      alerts: listed?.alerts.filter(isHere) ?? [],
      watched,
    };
  }
}
