// The routes of Spoor's public API that the page uses. They are its only way to the server.

import { ApiError, Http, json, revalidated } from "./http.js";
import { InstanceList } from "./instance-list.js";
import { decodePaths, PACKED_PATHS } from "./packed-paths.js";
import { Revisions } from "./revisions.js";

/** @import { Query, Transport } from "./http.js" */
/** @import { Change, Coverage, FoundTag, TagList } from "./types.js" */
/** @import { Access, Activity, Filter, NearQuery, PathsPage, PathsQuery, Place } from "./types.js" */
/** @import { Gap, HeatGrid, Heatmap, PlayerTotals, Stay, TerrainAt, TerrainSummary, Tile, TileRow, Visit } from "./types.js" */
/** @import { Action, Involved, RailCode, RailTable, RevisionsAnswer } from "./types.js" */
/** @import { Address, TileRange } from "../logic/tiles.js" */

/**
 * @template Q, Answer
 * @typedef {(query: Q, signal?: AbortSignal) => Promise<Answer>} Route
 */

const DOWNLOAD_TIMEOUT_MS = 600_000;
/** A request on a connection that has died must not hold up the next. */
const REVISIONS_TIMEOUT_MS = 3000;

export class ApiClient {
  /** Called on any sign that the token may no longer be good. */
  onDoubt = () => {};
  /** What every answer that is kept is checked against. */
  revisions = new Revisions();

  #instanceList = new InstanceList((cursor, headers) => this.#get("v1/instances", { limit: 10_000, cursor }, { headers }));

  /**
   * @param {string} base The page's address.
   * @param {Transport} [transport]
   */
  constructor(base, transport = {}) {
    this.http = new Http(base, transport);
  }

  /**
   * This is how a doubt about the token is settled, so its refusal raises no new one.
   * @returns {Promise<Access>}
   */
  async access() {
    const response = await this.http.get(this.http.url("v1/access"));
    return { ...(await json(response)), nowMs: Date.parse(response.headers.get("date") ?? "") || Date.now() };
  }

  /** @type {() => Promise<RevisionsAnswer>} */
  latestRevisions = async () => json(await this.#get("v1/revisions", {}, { timeoutMs: REVISIONS_TIMEOUT_MS }));

  instances = (isRoutine = false) => this.#instanceList.fetch(isRoutine);

  /** @type {Route<Filter & {from?: number, to?: number, step?: number, of?: "removals"}, Activity>} */
  activity = (query, signal) => this.#json("v1/activity", withWindow(query), signal);

  /** @type {Route<NearQuery, {visits: Visit[], gaps: Gap[], partial: boolean, next?: string}>} */
  near = (query, signal) => this.#json("v1/near", withWindow(query), signal);

  /** @type {Route<NearQuery, {players: Involved[], gaps: Gap[], partial: boolean, next?: string}>} */
  incident = (query, signal) => this.#json("v1/incident", withWindow(query), signal);

  /** @type {Route<PathsQuery & {action?: string}, {actions: Action[], partial: boolean, next?: string}>} */
  actions = (query, signal) => this.#json("v1/actions", withWindow(query), signal);

  /** @type {Route<Filter & {from?: number, to?: number}, {players: PlayerTotals[], partial: boolean}>} */
  players = (query, signal) => this.#json("v1/players", withWindow(query), signal);

  /** @type {Route<PathsQuery & {player: string}, {sessions: Stay[], partial: boolean, next?: string}>} */
  journey = ({ player, ...query }, signal) =>
    this.#json(`v1/players/${encodeURIComponent(player)}/journey`, withWindow(query), signal);

  /** @type {Route<Filter & HeatGrid & {from: number, to: number, of?: string}, Heatmap>} */
  heatmap = (query, signal) => this.#json("v1/heatmap", withWindow(query), signal);

  /** @type {Route<PathsQuery, PathsPage>} */
  paths = async (query, signal) => {
    const headers = { accept: `${PACKED_PATHS}, application/json;q=0.5` };
    const response = await this.#get("v1/paths", withWindow(query), { signal, headers });
    if (response.headers.get("content-type") !== PACKED_PATHS) return json(response);
    // A body that breaks off is as good as empty, which the decoder calls cut short.
    return decodePaths(new Uint8Array(await response.arrayBuffer().catch(() => new ArrayBuffer(0))));
  };

  /**
   * One page of paths, visits or suspects as CSV. The pages of an answer join into one file.
   * @param {"paths" | "near" | "incident"} route
   * @param {PathsQuery | NearQuery} query
   * @param {AbortSignal} signal
   */
  async csv(route, query, signal) {
    const options = { signal, timeoutMs: DOWNLOAD_TIMEOUT_MS, headers: { accept: "text/csv" } };
    const response = await this.#get(`v1/${route}`, withWindow(query), options);
    const { headers } = response;
    const [rows, next] = [Number(headers.get("spoor-rows")), headers.get("spoor-next") ?? undefined];
    return { blob: await response.blob(), partial: headers.has("spoor-partial"), rows, next };
  }

  /** @type {Route<Place & {world?: string}, {blob: Blob, partial: boolean}>} A surface's history in Clusterio's format. */
  positions = async ({ world, ...place }, signal) => {
    const response = await this.#get(`${routeOf(place)}/positions`, { world }, { signal, timeoutMs: DOWNLOAD_TIMEOUT_MS });
    return { blob: await response.blob(), partial: response.headers.has("spoor-partial") };
  };

  /** @type {(place: Place, world: string | undefined, signal?: AbortSignal) => Promise<TerrainSummary>} */
  terrain = (place, world, signal) => this.#json(`${routeOf(place)}/terrain`, { world }, signal);

  /** @type {(at: TerrainAt, range: TileRange, signal?: AbortSignal) => Promise<{tiles: TileRow[]}>} */
  tiles = (at, range, signal) => this.#json(`${routeOf(at.place)}/tiles`, { ...range, ...worldAndTime(at) }, signal);

  /**
   * The browser decodes the picture on another thread.
   * @param {TerrainAt} at
   * @param {Address} address
   * @param {AbortSignal} [signal]
   * @returns {Promise<Tile>}
   */
  async tile(at, { z, x, y }, signal) {
    const response = await this.#get(`${routeOf(at.place)}/tiles/${z}/${x}/${y}.png`, worldAndTime(at), { signal });
    // A proxy may have made the ETag a weak one.
    const version = response.headers.get("etag")?.replace(/^(?:W\/)?"(.*)"$/, "$1");
    return { image: await createImageBitmap(await response.blob()), version };
  }

  /** @type {(place: Place, query: Omit<NearQuery, "cursor">, signal?: AbortSignal) => Promise<{changes: Change[]}>} */
  changes = (place, query, signal) => this.#json(`${routeOf(place)}/changes`, withWindow(query), signal);

  /** @type {(place: Place, timeMs?: number, signal?: AbortSignal, known?: TagList) => Promise<TagList>} Gives `known` back if it still holds. */
  tags = (place, timeMs, signal, known) => {
    const time = timeMs === undefined ? timeMs : spell(timeMs);
    return revalidated(known, (headers) => this.#get(`${routeOf(place)}/tags`, { time }, { signal, headers }));
  };

  /** @type {Route<Filter & {name: string, sentence?: "true", from?: number, time?: number, limit: number}, {places: FoundTag[], truncated?: boolean, partial: boolean}>} */
  places = ({ time, ...query }, signal) => this.#json("v1/places", { ...withWindow(query), time: time === undefined ? time : spell(time) }, signal);

  /** @type {() => Promise<{geometries: RailTable[]}>} */
  railGeometries = () => this.#json("v1/rail/geometries");

  /** @type {Route<RailCode, {blueprint: string}>} */
  railLine = ({ geometry, from: { x, y, direction }, pieces, bits }, signal) =>
    this.#json("v1/rail/line", { geometry, from: `${x},${y},${direction}`, pieces, bits }, signal);

  /** Opens the live socket, for the whole cluster. */
  openLive = () => this.http.openSocket(this.http.url("v1/live", { format: "compact" }));

  /** @type {Route<{place: Place, world: string | undefined, code: RailCode}, {blocked: number[], uncharted: number[]}>} */
  checkRail = ({ place, world, code: { from, ...code } }, signal) =>
    this.#json(`${routeOf(place)}/rail/check`, { world, ...code, from: `${from.x},${from.y},${from.direction}` }, signal);

  /** @type {(place: Place, world: string | undefined) => WebSocket} Opens the rail planner's socket. */
  openRail = (place, world) => this.http.openSocket(this.http.url(`${routeOf(place)}/rail`, { world }));

  /**
   * Any route, with JSON in and out. The answer is null if it has no body.
   * @param {string} method
   * @param {string} route Each `{name}` in it is filled in from `names`.
   * @param {{names?: Record<string, string>, query?: Query, body?: unknown, headers?: Record<string, string>, signal?: AbortSignal}} [options]
   */
  async send(method, route, { names = {}, query = {}, ...options } = {}) {
    const path = route.replace(/\{(\w+)\}/g, (_, key) => {
      if (names[key] !== "." && names[key] !== "..") return encodeURIComponent(names[key]);
      // A URL would resolve these, and so lead to another route. The API takes them as parameters.
      query = { ...query, [key]: names[key] };
      return "-";
    });
    const response = await this.#doubting(this.http.request(method, this.http.url(path, query), options));
    return response.status === 204 ? null : json(response);
  }

  /**
   * @param {string} route
   * @param {Query} [query]
   * @param {AbortSignal} [signal]
   */
  async #json(route, query, signal) {
    return json(await this.#get(route, query, { signal }));
  }

  /**
   * @param {string} route
   * @param {Query | undefined} query
   * @param {Parameters<Http["get"]>[1]} options
   */
  #get(route, query, options) {
    return this.#doubting(this.http.get(this.http.url(route, query), options));
  }

  /** @param {Promise<Response>} request */
  async #doubting(request) {
    try {
      return await request;
    } catch (error) {
      if (error instanceof ApiError && [401, 403].includes(error.status)) this.onDoubt();
      throw error;
    }
  }
}

/** @param {Place} place */
function routeOf({ instanceId, surface }) {
  return `v1/instances/${encodeURIComponent(instanceId)}/surfaces/${encodeURIComponent(surface)}`;
}

/** @param {TerrainAt} at */
function worldAndTime({ world, timeMs }) {
  return { world, time: timeMs === undefined ? undefined : spell(Math.floor(timeMs)) };
}

/**
 * The API takes whole milliseconds, and the playhead has fractions.
 * @param {PathsQuery} query
 */
function withWindow(query) {
  return {
    ...query,
    from: query.from === undefined ? undefined : spell(Math.floor(query.from)),
    to: query.to === undefined || query.to === Infinity ? undefined : spell(Math.ceil(query.to)),
  };
}

/**
 * The API refuses a number that does not have 13 digits, as it may be in the wrong unit. Such a time goes as text.
 * @param {number} timeMs
 */
function spell(timeMs) {
  return timeMs >= 1e12 && timeMs < 1e13 ? timeMs : new Date(Math.max(0, timeMs)).toISOString();
}
