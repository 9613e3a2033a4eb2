// The rail planner: its draft and the way back through earlier ones, the server's part in it, and its part of a link.

import { Held } from "../api/held.js";
import { RailSocket } from "../api/rail-socket.js";
import { samePlace } from "../logic/places.js";
import { aimed, answered, blankDraft, draftOf, inWorld, openRequestOf } from "../logic/rail-draft.js";
import { RailGeometry } from "../logic/rail-geometry.js";
import { formatRail, MAX_PIECES, parseRail } from "../logic/rail-line.js";
import { pictureOf } from "../logic/rail-picture.js";
import { messageOf } from "../logic/wording.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Place } from "../api/types.js" */
/** @import { Link } from "../logic/link.js" */
/** @import { Draft } from "../logic/rail-draft.js" */
/** @import { RailLine } from "../logic/rail-line.js" */
/** @import { Spot } from "../logic/viewport.js" */
/** @import { MapModel } from "./map-model.js" */

const UNDO_STEPS = 500;

export class RailPlan {
  /** While it is closed, the draft is kept, but is neither on the map nor in the link. */
  shown = false;
  /** @type {Draft | null} Null until the geometries are here. */
  draft = null;
  /** @type {RailLine | null} The railway so far. */
  line = null;
  /** @type {string | null} What is wrong with the link's railway. */
  damage = null;
  /** @type {Held<RailGeometry[]>} The default comes first. */
  geometries;
  socket;

  #model;
  #api;
  /** @type {Draft[]} */
  #earlier = [];
  /** @type {Place | null} Where the drafts are. */
  #place = null;
  /** The world on view, by its start, which is 0 for the first one even before there is a second. */
  #world = 0;
  /** @type {{text: string, frame: boolean} | null} A link's railway, until the geometries are here. */
  #linked = null;

  /**
   * @param {MapModel} model
   * @param {ApiClient} api
   */
  constructor(model, api) {
    this.#model = model;
    this.#api = api;
    this.geometries = new Held(api.revisions, () => model.changed());
    this.socket = new RailSocket({
      open: (place, world) => api.openRail(place, world),
      onAnswer: (request, answer) => this.draft && this.#set(answered(this.draft, request, answer, this.#world)),
      onDrop: () => api.onDoubt(),
    });
  }

  get canUndo() {
    return this.#earlier.length > 0;
  }

  /** @param {boolean} shown */
  show(shown) {
    this.shown = shown;
    this.damage = null;
    if (shown && !samePlace(this.#place, this.#model.place)) this.#startOver();
    this.#publish();
    this.#model.changed();
  }

  /** @param {Spot} spot */
  aim(spot) {
    if (this.draft) this.#set(aimed(this.draft, spot));
  }

  /**
   * Does what the viewer asked for.
   * @param {(draft: Draft) => Draft} change
   */
  edit(change) {
    if (!this.shown || !this.draft || !this.#model.place) return;
    const [before, after] = [this.draft, change(this.draft)];
    // Only a change to what is fixed is worth an undo. `#set` sees to laid pieces, which may come with an answer.
    const isFixed = (/** @type {Draft} */ { pinned, manual }) => pinned && !manual;
    const matters = after.start !== before.start || isFixed(before) || isFixed(after);
    if (after !== before && after.laid === before.laid && matters) this.#remember(before);
    if (after.start) this.#model.framing = false;
    this.damage = null;
    this.#set(after);
    this.#model.changed();
  }

  undo() {
    if (!this.shown || !this.canUndo) return;
    this.draft = this.#earlier.pop() ?? null;
    this.#publish();
    this.#model.changed();
  }

  /** @returns {Link} */
  toLink() {
    const { shown, line } = this;
    const rail = line && line.pieces.length <= MAX_PIECES ? formatRail(line) : undefined;
    return shown ? { rail: this.#linked?.text ?? rail } : {};
  }

  /** @param {Link} link */
  open({ rail, x, y, zoom }) {
    this.#linked = rail === undefined ? null : { text: rail, frame: (x ?? y ?? zoom) === undefined };
    this.show(rail !== undefined);
  }

  /**
   * Called for each frame.
   * @param {number} localMs
   */
  advance(localMs) {
    if (!this.shown) return;
    const ask = async () => (await this.#api.railGeometries()).geometries.map((table) => new RailGeometry(table));
    this.geometries.keep({ about: null, reads: "nothing", ask }, localMs);
    const { place, world } = this.#model;
    const geometries = this.geometries.value;
    if (!geometries || !place) return;
    if (!samePlace(this.#place, place)) {
      // A followed player may lead elsewhere, and the railway waits for the viewer to come back.
      if (this.draft?.start && !this.#linked) return this.show(false);
      this.#startOver();
    }
    this.#world = world?.fromMs ?? 0;
    this.#set(inWorld(this.draft ?? blankDraft({ geometry: geometries[0] }), this.#world));
    if (this.#linked) this.#takeLink(this.#linked, geometries);
    const request = this.draft && openRequestOf(this.draft);
    this.socket.poll(request && { place, world: world?.toMs ? world.worldId : undefined, request }, localMs);
  }

  /**
   * @param {{text: string, frame: boolean}} linked
   * @param {RailGeometry[]} geometries
   */
  #takeLink({ text, frame }, geometries) {
    this.#linked = null;
    try {
      const line = parseRail(text, geometries);
      if (this.draft?.start) this.#remember(this.draft);
      this.draft = draftOf(line);
      if (frame) this.#model.view.fit([line.from, ...line.pieces.map(({ to }) => to)]);
      this.#model.framing = false;
    } catch (error) {
      this.damage = messageOf(error);
    }
    this.socket.close();
    this.#publish();
    this.#model.changed();
  }

  #startOver() {
    this.#place = this.#model.place;
    this.#earlier = [];
    this.draft &&= blankDraft(this.draft);
    this.#publish();
  }

  /** @param {Draft} draft */
  #set(draft) {
    const before = this.draft;
    if (draft === before) return;
    // The click that laid pieces must not be left waiting, or an undo would lay them again.
    if (before && draft.laid !== before.laid) this.#remember({ ...before, pinned: before.pinned && !before.manual });
    this.draft = draft;
    this.#publish();
  }

  /** @param {Draft} draft */
  #remember(draft) {
    this.#earlier = [...this.#earlier.slice(1 - UNDO_STEPS), draft];
  }

  #publish() {
    const { shown, draft } = this;
    const picture = draft && pictureOf(draft);
    this.line = picture?.line ?? null;
    if (!shown || !draft?.start) this.socket.close();
    this.#model.overlay.rail = shown ? picture : null;
    this.#model.redraw();
  }
}
