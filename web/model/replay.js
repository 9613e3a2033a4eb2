// History at the playhead: the paths and actions of the place on view, the followed player's paths, and who else was on.

import { ActionWindow } from "../api/action-window.js";
import { Held } from "../api/held.js";
import { fetchPaths } from "../api/pages.js";
import { PathWindow } from "../api/path-window.js";
import { coverageOf } from "../logic/lacks.js";
import { whereaboutsOf, withoutGhosts } from "../logic/moves.js";
import { sameName } from "../logic/names.js";
import { castAt, nextAppearance, OPEN_HOLD_MS } from "../logic/paths.js";
import { filterOf, samePlace } from "../logic/places.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Filter, Place, Presence } from "../api/types.js" */
/** @import { Abilities } from "../logic/access.js" */
/** @import { Whereabouts } from "../logic/moves.js" */

/** @typedef {{place: Place | null, following: string | null, timeMs: number}} Focus */

const ROSTER_GAP_MS = { paused: 500, playing: 3000 };
/** For questions about when, and not where: every leg comes back as little more than its ends. */
const ENDS_ONLY_TILES = 1000;

export class Replay {
  /**
   * Who was on anywhere in the cluster. It trails the playhead a little.
   * @type {Held<{players: Presence[], whereabouts: Whereabouts, partial: boolean}>}
   */
  roster;

  #api;
  #here;
  #followed;
  /** Null for a viewer who may not read them. */
  #actions;
  #waitsForActions = true;

  /**
   * @param {ApiClient} api
   * @param {Abilities} can
   * @param {() => void} onChange
   */
  constructor(api, can, onChange) {
    this.#api = api;
    this.#here = new PathWindow(api, onChange);
    this.#followed = new PathWindow(api, onChange);
    this.#actions = can.actions ? new ActionWindow(api, onChange) : null;
    this.roster = new Held(api.revisions, onChange);
  }

  /**
   * Fetches what playback needs next.
   * @param {Focus} focus
   * @param {{trailMs: number, lingerMs: number, speed: number, latestMs: number, waitsForActions: boolean}} playback
   * @param {number} localMs
   */
  load(focus, { lingerMs, waitsForActions, ...playback }, localMs) {
    this.#waitsForActions = waitsForActions;
    const { place, timeMs } = focus;
    for (const { paths, filter } of this.#sources(focus)) paths.update({ filter, timeMs, ...playback }, localMs);
    if (place) this.#actions?.update({ filter: filterOf(place), timeMs, ...playback, trailMs: lingerMs }, localMs);
    const minGapMs = playback.speed > 0 ? ROSTER_GAP_MS.playing : ROSTER_GAP_MS.paused;
    const ask = async (/** @type {AbortSignal} */ signal) => {
      // Near the present, the last sample of someone who stands in an open session may lie before the playhead.
      // There it also looks ahead, so that a move to another instance is known by the time the playhead reaches it.
      const query = {
        from: Math.min(timeMs, playback.latestMs - OPEN_HOLD_MS),
        to: timeMs > playback.latestMs - OPEN_HOLD_MS ? Math.max(timeMs, playback.latestMs) : timeMs,
        tolerance: ENDS_ONLY_TILES,
      };
      const answer = await fetchPaths(this.#api, query, signal);
      const whereabouts = whereaboutsOf(answer.sessions);
      const { players } = castAt(withoutGhosts(answer.sessions, whereabouts, timeMs), timeMs, 0);
      return { players, whereabouts, ...coverageOf([answer]) };
    };
    this.roster.keep({ about: null, detail: timeMs, reads: { history: { to: timeMs } }, ask, minGapMs }, localMs);
  }

  /**
   * How the paths and actions for this moment stand. `loadedToMs` is how far the playhead may run.
   * @param {Focus} focus
   */
  progress(focus) {
    /** @type {{held: PathWindow | ActionWindow, filter: Filter}[]} */
    const sources = this.#sources(focus).map(({ paths, filter }) => ({ held: paths, filter }));
    // Paths are worth playing without the actions, so their failure is told apart and holds nothing up.
    const actions = this.#waitsForActions && this.#actions?.error === null ? this.#actions : null;
    if (focus.place && actions) sources.push({ held: actions, filter: filterOf(focus.place) });
    const loaded = sources.length > 0 && sources.every(({ held, filter }) => held.covers(filter, focus.timeMs));
    return {
      loaded,
      loadedToMs: loaded ? Math.min(...sources.map(({ held }) => held.range?.toMs ?? 0)) : focus.timeMs,
      error: sources.find(({ held }) => held.error !== null)?.held.error ?? null,
      actionsError: this.#actions?.error ?? null,
      ...coverageOf(sources.map(({ held }) => held)),
      truncated: sources.some(({ held }) => held.truncated),
    };
  }

  /**
   * What was done in the place on view from some time up to the playhead, oldest first.
   * @param {Focus} focus
   * @param {number} fromMs
   */
  actionsSince({ place, timeMs }, fromMs) {
    if (!place || !this.#actions?.covers(filterOf(place), timeMs)) return [];
    return this.#actions.items.filter((action) => action.timeMs >= fromMs && action.timeMs <= timeMs);
  }

  /**
   * Where the followed player was, on whichever instance and surface.
   * @param {Focus} focus
   */
  followed({ following, timeMs }) {
    if (following === null || !this.#followed.covers({ player: following }, timeMs)) return null;
    const { sessions } = this.#followed;
    return castAt(withoutGhosts(sessions, whereaboutsOf(sessions), timeMs), timeMs, 0).players.at(0) ?? null;
  }

  /**
   * Null while the paths are not loaded.
   * @param {Focus} focus
   * @param {number} trailMs
   */
  cast(focus, trailMs) {
    // While a new place loads, the followed player's own paths keep them on the map.
    const source = this.#sources(focus).find(({ paths, filter }) => paths.covers(filter, focus.timeMs));
    if (!source) return null;
    const sessions = source.paths.sessions.filter((session) => samePlace(session, focus.place));
    const whereabouts = this.roster.value?.whereabouts ?? new Map();
    return castAt(withoutGhosts(sessions, whereabouts, focus.timeMs), focus.timeMs, trailMs);
  }

  /**
   * Who was on in the cluster. Those on the map are known for this very moment, and the others as of the last answer.
   * @param {Focus} focus
   */
  everyone(focus) {
    const everywhere = this.roster.value?.players ?? [];
    if (!this.progress(focus).loaded) return everywhere;
    const here = this.cast(focus, 0)?.players ?? [];
    const names = new Set(here.map(({ playerId }) => playerId.toLowerCase()));
    const elsewhere = everywhere.filter((other) => !samePlace(other, focus.place));
    return [...here, ...elsewhere.filter(({ playerId }) => !names.has(playerId.toLowerCase()))];
  }

  /**
   * When the followed player, or else anyone in this place, next appears or acts here. Null if they never do.
   * @param {Focus} focus
   */
  async nextActivity(focus) {
    const times = (await Promise.all([this.#nextAppearance(focus), this.#nextAction(focus)])).flatMap((timeMs) => timeMs ?? []);
    return times.length === 0 ? null : Math.min(...times);
  }

  /** @param {Focus} focus */
  async #nextAction({ place, following, timeMs }) {
    if (!place || !this.#actions) return null;
    const filter = filterOf(place);
    const held = this.#actions.covers(filter, timeMs) ? this.#actions.items : [];
    const soon = held.find((action) => action.timeMs > timeMs && (following === null || sameName(action.playerId, following)));
    if (soon) return soon.timeMs;
    const { actions } = await this.#api.actions({ ...filter, player: following ?? undefined, from: Math.floor(timeMs) + 1, limit: 1 });
    return actions.at(0)?.timeMs ?? null;
  }

  /** @param {Focus} focus */
  async #nextAppearance(focus) {
    const source = this.#sources(focus).at(-1);
    if (!source) return null;
    const { paths, filter } = source;
    let from = focus.timeMs;
    if (paths.range && paths.covers(filter, from)) {
      const soonMs = nextAppearance(paths.sessions, from);
      if (soonMs !== null && soonMs <= paths.range.toMs) return soonMs;
      from = paths.range.toMs;
    }
    const { sessions } = await this.#api.paths({ ...filter, from, limit: 1, split: "true", tolerance: ENDS_ONLY_TILES });
    return sessions.length === 0 ? null : Math.max(from, sessions[0].startMs);
  }

  /** @param {Focus} focus */
  #sources({ place, following }) {
    /** @type {{paths: PathWindow, filter: Filter}[]} */
    const sources = [];
    if (place) sources.push({ paths: this.#here, filter: filterOf(place) });
    if (following !== null) sources.push({ paths: this.#followed, filter: { player: following } });
    return sources;
  }
}
