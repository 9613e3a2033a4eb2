// Where a player went: their totals, and their sessions across the cluster, for the time in which the world on view ran.

import { Held } from "../api/held.js";
import { allPages } from "../api/pages.js";
import { coverageOf } from "../logic/lacks.js";
import { filterOf, samePlace } from "../logic/places.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Action, PlayerTotals, Stay } from "../api/types.js" */
/** @import { Span } from "../logic/periods.js" */
/** @import { MapModel } from "./map-model.js" */

/** A replay of a removal starts this long before it, and shows so many tiles round it. */
const REMOVAL = { leadMs: 3000, radius: 64 };
/** Remote views far outnumber sessions in person, so they come in larger pages. */
const WITH_CAMERAS = { kind: "all", limit: 5000 };

export class JourneyQuestion {
  /** @type {string | null} Whom `answer` is about. */
  player = null;
  /**
   * A player who has no totals in this world may have some `elsewhere`.
   * @type {Held<{totals: PlayerTotals | null, elsewhere: PlayerTotals | null, stays: Stay[], partial: boolean, more: boolean}>}
   */
  answer;

  /** The page has had something of this player. */
  #wasRecorded = false;
  /** @type {Held<Action[]>} The first removal of the remote view that was chosen last. */
  #removal;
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
    this.#removal = new Held(api.revisions, () => this.#playRemoval());
  }

  /** Whether the player may have been hidden or erased since the journey was opened, so that their name has to go. */
  get withdrawn() {
    return this.#wasRecorded && !this.answer.value?.totals && !this.answer.value?.elsewhere;
  }

  /** @param {string} player */
  open(player) {
    if (!this.#model.can.history) return;
    this.close();
    this.player = player;
  }

  close() {
    this.player = null;
    this.#wasRecorded = false;
    this.answer.drop();
    this.#removal.drop();
    this.#model.changed();
  }

  /** @param {Stay} stay */
  replay(stay) {
    this.#removal.drop();
    if (stay.kind === "camera") return this.#findRemoval(stay);
    this.#model.showPlace(stay);
    this.#model.follow(this.answer.value?.totals?.playerId ?? this.player);
    this.#model.playFrom(stay.startMs);
  }

  /** @param {PlayerTotals} totals Pauses where the player was last seen, in whichever world. */
  showLastSeen(totals) {
    this.#model.showPlace(totals);
    this.#model.follow(totals.playerId);
    this.#model.clock.playing = false;
    this.#model.seek(totals.lastSeenMs);
  }

  /** @param {number} localMs */
  poll(localMs) {
    const { player } = this;
    if (player === null) return;
    this.#wasRecorded ||= Boolean(this.answer.value?.totals ?? this.answer.value?.elsewhere);
    const { runs, world } = this.#model;
    const ask = async (/** @type {AbortSignal} */ signal) => {
      const parts = await Promise.all(runs.map((run) => this.#fetch(player, run, signal)));
      const totals = parts.flatMap((part) => part.totals).reduce(addedUp, null);
      const ever = world && !totals ? await this.#api.players({ player }, signal) : null;
      const stays = parts.flatMap((part) => part.stays).reverse();
      const more = parts.some((part) => part.more);
      return { totals, elsewhere: ever?.players.at(0) ?? null, stays, more, ...coverageOf([...parts, ever]) };
    };
    this.answer.keep({ about: [player, runs], reads: { history: { player } }, ask }, localMs);
  }

  /** @param {Stay} stay Following would lead to the player's body, so its replay looks at what they removed. */
  #findRemoval(stay) {
    const filter = { ...filterOf(stay), player: this.player ?? undefined, from: stay.startMs, to: stay.endMs ?? Infinity };
    const query = { ...filter, action: "removals", limit: 1 };
    this.#removal.once({ history: filter }, async (signal) => (await this.#api.actions(query, signal)).actions);
  }

  #playRemoval() {
    const removal = this.#removal.value?.at(0);
    if (!removal) return;
    this.#model.lookAt(removal, { x: removal.x, y: removal.y, radius: REMOVAL.radius });
    this.#model.playFrom(removal.timeMs, REMOVAL.leadMs);
  }

  /**
   * @param {string} player
   * @param {Span} run
   * @param {AbortSignal} signal
   */
  async #fetch(player, run, signal) {
    const kinds = this.#model.can.actions ? WITH_CAMERAS : {};
    const [{ players, ...coverage }, { pages, ...caveats }] = await Promise.all([
      this.#api.players({ player, ...run }, signal),
      allPages((cursor) => this.#api.journey({ player, ...run, ...kinds, cursor }, signal)),
    ]);
    const all = pages.flatMap(({ sessions }) => sessions);
    const inPerson = all.filter(({ kind }) => kind !== "camera");
    const stays = all.filter((stay) => stay.kind !== "camera" || removedFromAfar(stay, inPerson));
    return { totals: players, stays: stays.map((stay) => cutTo(stay, run)), ...caveats, ...coverageOf([coverage, caveats]) };
  }
}

/**
 * Whether a remote view has removals that no session in person counts, as on another surface than the player's.
 * @param {Stay} camera
 * @param {Stay[]} inPerson
 */
function removedFromAfar(camera, inPerson) {
  const covers = (/** @type {Stay} */ { startMs, endMs }) => startMs <= camera.startMs && (endMs ?? Infinity) >= (camera.endMs ?? Infinity);
  return Boolean(camera.removed) && !inPerson.some((stay) => samePlace(stay, camera) && covers(stay));
}

/**
 * @param {PlayerTotals | null} earlier
 * @param {PlayerTotals} later
 * @returns {PlayerTotals | null}
 */
function addedUp(earlier, later) {
  if (!earlier) return later;
  return {
    ...later,
    firstSeenMs: earlier.firstSeenMs,
    playedMs: earlier.playedMs + later.playedMs,
    distance: earlier.distance + later.distance,
    sessions: earlier.sessions + later.sessions,
  };
}

/**
 * @param {Stay} stay
 * @param {Span} run
 * @returns {Stay}
 */
function cutTo(stay, { from, to }) {
  const endMs = Math.min(stay.endMs ?? Infinity, to);
  return { ...stay, startMs: Math.max(stay.startMs, from), endMs: endMs === Infinity ? null : endMs };
}
