// The parts of Spoor's public API that the map reads. docs/api.md gives their rules.

/** @typedef {[timeMs: number, tick: number, x: number, y: number]} Point */

/** @typedef {{instanceId: string, surface: string}} Place */

/** @typedef {Place & {playerId: string}} Presence */

/** @typedef {Presence & {x: number, y: number, tick: number, timeMs: number}} Position */

/** @typedef {{type: "snapshot" | "update", nowMs: number, positions: Position[], left: Presence[]}} Frame */

/** @typedef {Presence & {startMs: number, endMs: number | null, legs: Point[][]}} Session */

/** @typedef {{sessions: Session[], partial: boolean, next?: string}} PathsPage */

/** @typedef {{instance?: string, surface?: string, player?: string}} Filter */

/** @typedef {Filter & {from?: number, to?: number, tolerance?: number, limit?: number, cursor?: string}} PathsQuery */

/** @typedef {{fromMs: number, toMs: number, players: number, playerMs: number}} Bucket */

/** @typedef {{stepMs: number, buckets: Bucket[], partial: boolean}} Activity */

/**
 * @typedef {object} Instance
 * @property {string} instanceId
 * @property {string | null} [name]
 * @property {number | null} [lastHeardMs]
 * @property {{surface: string, fromMs: number, toMs: number}[]} surfaces
 */

/**
 * @typedef {object} Access
 * @property {string[]} scopes The caller's, with those that are open to everyone.
 * @property {string | null} tokenId
 * @property {number | null} expiresMs
 * @property {boolean} signIn False if the server has no secret.
 * @property {number} nowMs The server's time to within a second, from the answer's `Date` header.
 */

export {};
