// One zone that is being looked at, drawn or changed: its form, its preview, and what an admin does with it.

import { Held } from "../api/held.js";
import { ApiError } from "../api/http.js";
import { deleteZone, fetchAlerts, previewZone, saveZone, testZone } from "../api/zones.js";
import { inSentence, messageOf } from "../logic/wording.js";
import { blankForm, bodyOf, formOf, rulesOf } from "../logic/zone-form.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Place, Zone, ZoneBody } from "../api/types.js" */
/** @import { AlertList } from "../api/zones.js" */
/** @import { ZoneForm } from "../logic/zone-form.js" */
/** @import { Area, ZoneSet } from "../logic/zones.js" */
/** @import { MapModel } from "./map-model.js" */

/** @typedef {(question: string, label: string) => Promise<boolean>} Ask Whether the viewer agrees. */

export class ZoneEditor {
  /** @type {Zone | null} The zone that the form was made from. Null until a new one is saved. */
  stored = null;
  /** @type {ZoneForm} It is replaced, and never changed. */
  form;
  /** The next drag on the map draws the area. */
  drawing = false;
  /** A change or a trial is on its way. */
  busy = false;
  /** @type {{message: string, failed: boolean} | null} How the last thing that the viewer did has ended. */
  outcome = null;
  /** It has been deleted, here or elsewhere, and there is nothing left to show. */
  gone = false;
  /** @type {{rules: ZoneBody, askedMs: number} | null} What `preview` is about. */
  previewed = null;
  /** @type {Held<AlertList & {count: number}>} */
  preview;
  /** @type {Held<AlertList>} Those that it has really raised. */
  alerts;

  #model;
  #api;
  #onChanged;
  /** @type {Zone | null} What the latest list of zones has under its name. */
  #listed = null;
  /** @type {ZoneSet | null} A list that was fetched before the form was made or saved says nothing new. */
  #heard = null;

  /**
   * @param {MapModel} model
   * @param {ApiClient} api
   * @param {() => void} onChanged Called when the server's zones may have changed. Lists from before must not be passed on.
   */
  constructor(model, api, onChanged) {
    this.#model = model;
    this.#api = api;
    this.#onChanged = onChanged;
    this.form = blankForm({ instanceId: "", surface: "" });
    this.preview = new Held(api.revisions, () => model.changed());
    this.alerts = new Held(api.revisions, () => model.changed());
  }

  /** Whether the form has something that is not saved. */
  get dirty() {
    return JSON.stringify(this.form) !== JSON.stringify(this.stored ? formOf(this.stored) : blankForm(this.form.place));
  }

  /** The alerts that go with the form: those of its preview, if there is one. */
  get list() {
    return this.previewed ? this.preview : this.alerts;
  }

  /** @param {Zone | Place} subject A zone, or the place for a new one. */
  begin(subject) {
    this.stored = this.#listed = "name" in subject ? subject : null;
    this.form = this.stored ? formOf(this.stored) : blankForm(subject);
    [this.drawing, this.gone, this.outcome, this.previewed] = [!this.stored, false, null, null];
    this.rest();
    this.#model.changed();
  }

  /** Drops the answers, while nobody looks at them. */
  rest() {
    this.preview.drop();
    this.alerts.drop();
  }

  /** @param {Partial<ZoneForm>} fields */
  change(fields) {
    this.form = { ...this.form, ...fields };
    this.outcome = null;
    if (fields.edges) this.drawing = false;
    // A preview of other rules would mislead.
    if (this.previewed && JSON.stringify(this.previewed.rules) !== JSON.stringify(this.#rulesIfAny())) this.previewed = null;
    this.#model.changed();
  }

  /**
   * @param {Area} area Of the place on view.
   * @param {boolean} done Otherwise the drag goes on.
   */
  draw(area, done) {
    const { drawing } = this;
    this.change({ place: this.#model.place ?? this.form.place, edges: area.map(String) });
    this.drawing = drawing && !done;
  }

  /** @param {boolean} drawing */
  arm(drawing) {
    [this.drawing, this.outcome] = [drawing, null];
    this.#model.changed();
  }

  /** @param {Ask} agrees */
  save(agrees) {
    return this.#work(async () => {
      const { form, stored } = this;
      const [name, body] = [stored?.name ?? form.name.trim(), bodyOf(form, stored)];
      if (name === "") throw new Error("Give the zone a name.");
      if (name === "." || name === "..") throw new Error("A zone cannot be called . or ..");
      if (JSON.stringify(this.#listed) !== JSON.stringify(stored)) {
        const question = `${inSentence(name)} was ${this.#listed ? "changed" : "deleted"} while you were editing it. Save yours anyway?`;
        if (!(await agrees(question, "Save"))) return "";
      }
      const saved = await saveZone(this.#api, name, body, !stored).catch((error) => {
        if (!(error instanceof ApiError && error.status === 412)) throw error;
        throw new Error(`There is a zone called ${inSentence(name)} already. Choose another name.`);
      });
      this.#onChanged();
      this.stored = this.#listed = saved;
      // What was typed meanwhile stays, as a change that is not saved.
      this.form = this.form === form ? formOf(saved) : { ...this.form, name: saved.name, url: this.form.url === form.url ? "" : this.form.url };
      [this.drawing, this.previewed] = [false, null];
      return "Saved. The zone is watching.";
    });
  }

  /** @param {Ask} agrees */
  delete(agrees) {
    return this.#work(async () => {
      const name = this.stored?.name;
      if (name === undefined || !(await agrees(`Delete the zone ${inSentence(name)}? Its past alerts stay.`, "Delete"))) return "";
      await deleteZone(this.#api, name).catch((error) => {
        if (!(error instanceof ApiError && error.status === 404)) throw error;
      });
      this.#onChanged();
      this.gone = true;
      return "";
    });
  }

  test() {
    return this.#work(async () => {
      const { stored, form } = this;
      if (!stored?.webhook || form.format !== stored.webhook.format || form.url.trim() !== "") {
        throw new Error("Save first. A trial message goes to the webhook that is saved.");
      }
      this.outcome = { message: "Sending…", failed: false };
      const { delivered, detail } = await testZone(this.#api, stored.name);
      if (!delivered) throw new Error(`The trial message was not delivered: ${detail}`);
      return "The trial message was delivered.";
    });
  }

  askPreview() {
    return this.#work(async () => {
      this.previewed = { rules: rulesOf(this.form, this.stored), askedMs: this.#model.cluster.nowMs };
      this.preview.drop();
      return "";
    });
  }

  /**
   * @param {ZoneSet | null} zones Null while they are unknown, or older than this editor's last change.
   * @param {number} localMs
   */
  poll(zones, localMs) {
    if (zones && zones !== this.#heard && !this.busy) this.#hear(zones);
    const { stored, previewed } = this;
    if (previewed) {
      const { rules, askedMs } = previewed;
      const reads = { history: { instance: rules.instanceId, to: askedMs } };
      this.preview.keep({ about: rules, reads, ask: (signal) => previewZone(this.#api, rules, signal) }, localMs);
    } else {
      this.preview.drop();
    }
    if (stored) this.alerts.keep({ about: stored.name, reads: "alerts", ask: (signal) => fetchAlerts(this.#api, stored.name, signal) }, localMs);
  }

  /**
   * A form without changes follows what others do to its zone. One with changes asks before it replaces theirs.
   * @param {ZoneSet} zones
   */
  #hear(zones) {
    this.#heard = zones;
    if (!this.stored) return;
    this.#listed = zones.named(this.stored.name);
    if (this.dirty || JSON.stringify(this.#listed) === JSON.stringify(this.stored)) return;
    if (this.#listed) [this.stored, this.form, this.previewed] = [this.#listed, formOf(this.#listed), null];
    else this.gone = true;
    this.#model.changed();
  }

  #rulesIfAny() {
    try {
      return rulesOf(this.form, this.stored);
    } catch {
      return null;
    }
  }

  /** @param {() => Promise<string>} run One at a time. It gives a sentence to tell, or none. */
  async #work(run) {
    if (this.busy) return;
    [this.busy, this.outcome] = [true, null];
    this.#model.changed();
    this.outcome = await run().then(
      (message) => (message ? { message, failed: false } : null),
      (error) => ({ message: messageOf(error), failed: true }),
    );
    this.busy = false;
    this.#model.changed();
  }
}
