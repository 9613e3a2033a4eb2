// The rail planner: a draft for each surface, the server's part in it, and its part of a link.

import { Held } from "../api/held.js";
import { RailSocket } from "../api/rail-socket.js";
import { railStore } from "../api/rail-store.js";
import { samePlace } from "../logic/places.js";
import { aimed, answered, awaitsLeg, blankDraft, draftOf, onTerrain, openRequestOf } from "../logic/rail-draft.js";
import { RailGeometry } from "../logic/rail-geometry.js";
import { encodeLine, formatRail, isSameLine, MAX_PIECES, parseRail } from "../logic/rail-line.js";
import { pictureOf } from "../logic/rail-picture.js";
import { CursorRest } from "../logic/rail-rest.js";
import { blockedWords, droppedWords, REPLANNED } from "../logic/rail-words.js";
import { inSentence, messageOf } from "../logic/wording.js";
import { RailCheck } from "./rail-check.js";
import { RailHistory } from "./rail-history.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Place, RailAnswer, RailRequest } from "../api/types.js" */
/** @import { Link } from "../logic/link.js" */
/** @import { Draft } from "../logic/rail-draft.js" */
/** @import { RailLine } from "../logic/rail-line.js" */
/** @import { Spot } from "../logic/viewport.js" */
/** @import { MapModel } from "./map-model.js" */
/** @import { Terrain } from "./terrain.js" */

export class RailPlan {
  /** While it is closed, the draft is kept, but is neither on the map nor in the link. */
  shown = false;
  /** @type {RailLine | null} The railway so far. */
  line = null;
  /** @type {string | null} What is wrong with the link's railway. */
  damage = null;
  /** @type {string | null} What has become of the railway, until the next edit. */
  news = null;
  /** @type {string | null} Where the railway is, when the planner has closed by itself. Whoever shows it clears it. */
  farewell = null;
  /** @type {Held<RailGeometry[]>} The default comes first. */
  geometries;
  socket;
  check;

  #model;
  #terrain;
  #api;
  /** @type {Map<string, RailHistory>} */
  #histories = new Map();
  /** @type {{place: Place, history: RailHistory} | null} Null until the geometries and the place are known. */
  #here = null;
  #rest = new CursorRest();
  #wasLost = false;
  /** @type {{text: string, frame: boolean, reloaded: boolean} | null} A link's railway, until the geometries are here. */
  #linked = null;
  /** Whether the next link is only the address that the page was reloaded with. */
  #reloaded = railStore.wasReloaded();

  /**
   * @param {MapModel} model
   * @param {Terrain} terrain
   * @param {ApiClient} api
   */
  constructor(model, terrain, api) {
    this.#model = model;
    this.#terrain = terrain;
    this.#api = api;
    this.geometries = new Held(api.revisions, () => model.changed());
    this.socket = new RailSocket({
      open: (place, world) => api.openRail(place, world),
      onAnswer: (request, answer) => this.#hear(request, answer),
      onDrop: () => api.onDoubt(),
    });
    this.check = new RailCheck(api, () => this.#publish());
  }

  get draft() {
    return this.#here?.history.draft ?? null;
  }

  get canUndo() {
    return this.#here?.history.canUndo ?? false;
  }

  get lost() {
    return this.#model.cluster.lost;
  }

  /** @param {boolean} shown */
  show(shown) {
    if (shown || railStore.read("shown")) railStore.write("shown", shown);
    this.shown = shown;
    this.damage = null;
    if (shown && !samePlace(this.#here?.place ?? null, this.#model.place)) this.#here = null;
    this.#publish();
    this.#model.changed();
  }

  /** Closes the planner when the viewer has not asked for that, and says where the laid pieces are. */
  giveWay() {
    if (this.shown && this.#here && this.draft?.laid) {
      const { instanceId, surface } = this.#here.place;
      const where = `${inSentence(surface)} of ${inSentence(this.#model.nameOf(instanceId))}`;
      this.farewell = `Your railway is kept on ${where}. Open the planner there to go on.`;
    }
    this.show(false);
  }

  /** @param {Spot} spot */
  aim(spot) {
    if (!this.draft) return;
    if (this.draft.start) this.#rest.moveTo(spot);
    this.#set(aimed(this.draft, spot));
  }

  /** The cursor has left the map, and what it crossed on the way was not meant. */
  leave() {
    const spot = this.#rest.take();
    if (spot && this.draft) this.#set(aimed(this.draft, spot));
  }

  /**
   * Does what the viewer asked for.
   * @param {(draft: Draft) => Draft} change
   */
  edit(change) {
    if (!this.shown || !this.#here) return;
    const { history } = this.#here;
    const [before, after] = [history.draft, change(history.draft)];
    // Only a change to what is fixed is worth an undo. `#set` sees to laid pieces, which may come with an answer.
    const isFixed = (/** @type {Draft} */ { pinned, manual }) => pinned && !manual;
    const matters = after.start !== before.start || isFixed(before) || isFixed(after);
    if (after !== before && after.laid === before.laid && matters) history.remember(before);
    if (after.start) this.#model.framing = false;
    if (after !== before) this.news = null;
    this.damage = null;
    this.#rest.take();
    this.#set(after, after.geometry === before.geometry ? "removed" : "removed, since the two kinds of rail do not join");
    history.store();
    this.#model.changed();
  }

  undo() {
    if (!this.shown || !this.#here?.history.canUndo) return;
    this.#here.history.undo();
    this.#here.history.store();
    this.news = null;
    this.#publish();
    this.#model.changed();
  }

  /**
   * Throws if the line is blocked. The terrain may have changed since the page last heard, so it is checked once more.
   * @param {RailLine} line
   * @param {AbortSignal} signal
   */
  async blueprintOf(line, signal) {
    const [where, code] = [this.#where(), encodeLine(line)];
    if (!where) throw new Error("No surface is on view.");
    const [{ blocked }, { blueprint }] = await Promise.all([
      this.#api.checkRail({ ...where, code }, signal),
      this.#api.railLine(code, signal),
    ]);
    if (blocked.length > 0) throw new Error(blockedWords(blocked.map((index) => line.pieces[index])));
    return blueprint;
  }

  /** @returns {Link} */
  toLink() {
    const { shown, line } = this;
    const rail = line && line.pieces.length <= MAX_PIECES ? formatRail(line) : undefined;
    return shown ? { rail: this.#linked?.text ?? rail } : {};
  }

  /** @param {Link} link */
  open({ rail, x, y, zoom }) {
    const reloaded = this.#reloaded;
    this.#reloaded = false;
    this.#linked = rail === undefined ? null : { text: rail, frame: (x ?? y ?? zoom) === undefined, reloaded };
    if (this.#linked || (reloaded && railStore.read("shown"))) this.show(true);
    else this.giveWay();
  }

  /**
   * Called for each frame.
   * @param {number} localMs
   */
  advance(localMs) {
    if (this.#wasLost && !this.lost) this.socket.retryNow();
    this.#wasLost = this.lost;
    if (!this.shown) return;
    const ask = async () => (await this.#api.railGeometries()).geometries.map((table) => new RailGeometry(table));
    this.geometries.keep({ about: null, reads: "nothing", ask }, localMs);
    const [geometries, where] = [this.geometries.value, this.#where()];
    if (!geometries || !where) return;
    if (!this.#here || !samePlace(this.#here.place, where.place)) {
      // A followed player may lead elsewhere, and the railway waits for the viewer to come back.
      if (this.draft?.start && !this.#linked) return this.giveWay();
      this.#here = { place: where.place, history: this.#historyOf(where.place, geometries) };
      this.news = null;
      this.#publish();
    }
    const { history } = this.#here;
    if (this.#linked) this.#takeLink(this.#linked, geometries, history);
    const terrain = JSON.stringify([where.world, this.#terrain.chart?.worldId, this.#terrain.chart?.version]);
    this.#set(onTerrain(history.draft, terrain));
    this.#rest.advance(localMs);
    this.check.poll(where, terrain, localMs);
    const request = openRequestOf(history.draft);
    this.socket.poll(request && { ...where, request }, localMs);
  }

  /** The server knows best which world is the latest, so only one that has ended is named. */
  #where() {
    const { place, world } = this.#model;
    return place && { place, world: world?.toMs ? world.worldId : undefined };
  }

  /**
   * @param {Place} place
   * @param {RailGeometry[]} geometries
   */
  #historyOf({ instanceId, surface }, geometries) {
    const name = JSON.stringify([instanceId, surface]);
    const choices = [...this.#histories.values()].at(-1)?.draft ?? { geometry: geometries[0] };
    const history = this.#histories.get(name) ?? new RailHistory(name, geometries, blankDraft(choices));
    this.#histories.set(name, history);
    return history;
  }

  /**
   * @param {{text: string, frame: boolean, reloaded: boolean}} linked
   * @param {RailGeometry[]} geometries
   * @param {RailHistory} history
   */
  #takeLink({ text, frame, reloaded }, geometries, history) {
    this.#linked = null;
    try {
      const line = parseRail(text, geometries);
      // The address trails the clicks by a moment, so after a reload it may have an earlier draft's line.
      if (!isSameLine(line, this.line) && !(reloaded && history.storedLinks.includes(text))) {
        this.news = null;
        this.#set(draftOf(line), "replaced by the link's railway");
        history.store();
      }
      if (frame) this.#model.view.fit([line.from, ...line.pieces.map(({ to }) => to)]);
      this.#model.framing = false;
    } catch (error) {
      this.damage = messageOf(error);
    }
    this.socket.close();
    this.#model.changed();
  }

  /**
   * @param {RailRequest} request
   * @param {RailAnswer} answer
   */
  #hear(request, answer) {
    const before = this.draft;
    if (!before) return;
    const after = answered(before, request, answer);
    const [was, is] = [before.outcome?.leg, after.outcome?.leg];
    if (before.pinned && !awaitsLeg(before) && was && !isSameLine(was, is)) this.news = is ? REPLANNED : null;
    this.#set(after);
    if (before.pinned) this.#here?.history.store();
  }

  /**
   * Every change to the draft but an undo comes through here, so laid pieces cannot go unremarked or for good.
   * @param {Draft} draft
   * @param {string} [how] What becomes of laid pieces that it lacks.
   */
  #set(draft, how = "removed") {
    const history = this.#here?.history;
    if (!history || draft === history.draft) return;
    const { start, laid, pinned, manual } = history.draft;
    // The click that laid pieces must not be left waiting, or an undo would lay them again.
    if (start && draft.laid !== laid) history.remember({ ...history.draft, pinned: pinned && !manual });
    if (laid && draft.laid?.pieces[0] !== laid.pieces[0]) this.news = droppedWords(laid.pieces.length, how);
    history.draft = draft;
    this.#publish();
  }

  #publish() {
    const { shown, draft } = this;
    this.check.watch(draft?.laid ?? null);
    const picture = draft && pictureOf(draft, this.check.blocked);
    this.line = picture?.line ?? null;
    if (!shown || !draft?.start) this.socket.close();
    this.#model.overlay.rail = shown ? picture : null;
    this.#model.redraw();
  }
}
