// The parts of Spoor's public API that the map reads. docs/api.md gives their rules.

/** @typedef {[timeMs: number, tick: number, x: number, y: number]} Point */

/** @typedef {{instanceId: string, surface: string}} Place */

/** @typedef {Place & {playerId: string}} Presence */

/** @typedef {Presence & {x: number, y: number, tick: number, timeMs: number}} Position */

/**
 * @typedef {{isSnapshot: boolean, nowMs: number, staleSinceMs: number | null, left: Presence[]}
 *   & ({of: "roster", joined: Presence[]} | {of: "positions", positions: Position[]})} Frame
 */

/** @typedef {Coverage & {tags: Tag[], sinceMs?: number, untilMs?: number, truncated?: boolean, etag: string | null}} TagList */

/** @typedef {{roster: boolean, place: Place | null}} Watch What the live socket is to send. */

/** @typedef {Presence & {sessionId?: string, startMs: number, endMs: number | null, legs: Point[][]}} Session */

/** @typedef {{partial: boolean, lacks?: {reason: "recent" | "unreadable"}[]}} Coverage */

/** @typedef {Coverage & {sessions: Session[], next?: string}} PathsPage */

/** @typedef {{instance?: string, surface?: string, world?: string, player?: string}} Filter */

/** @typedef {Filter & {from?: number, to?: number, kind?: string, tolerance?: number, limit?: number, split?: "true", cursor?: string}} PathsQuery */

/** @typedef {Filter & {x: number, y: number, radius: number, from: number, to: number, cursor?: string}} NearQuery */

/** @typedef {{fromMs: number, toMs: number, players: number, playerMs: number, removed?: number}} Bucket */

/** @typedef {{stepMs: number, buckets: Bucket[], partial: boolean}} Activity */

/** @typedef {{surface: string, fromMs: number, toMs: number}} SurfaceSpan From the first play on a surface to the last. */

/**
 * @typedef {object} World
 * @property {string} worldId
 * @property {string} [publicId]
 * @property {number} fromMs
 * @property {number | null} toMs When the next began.
 * @property {SurfaceSpan[]} [surfaces]
 * @property {string[]} [charted] The surfaces with terrain.
 */

/** @typedef {{playerId: string, kind: string, worldId?: string, enterMs: number, exitMs: number, closestMs: number, distance: number}} Visit */

/** @typedef {{fromMs: number, toMs: number, reasons?: string[]}} Gap A time when a visit or an action may have gone unseen. */

/** @typedef {"visible" | "hidden" | "untracked"} Mode */

/** @typedef {Coverage & {players: {playerId: string, mode: Mode}[], unnamed: number}} PlayerModes */

/** @typedef {{action: string, target?: string, owner?: string, count: number}} Tally */

/** @typedef {Presence & Tally & {x: number, y: number, area?: number[], remote?: boolean, timeMs: number}} Action */

/**
 * A row of an incident: a player who acted in its circle, or passed it.
 * @typedef {object} Involved
 * @property {string} playerId
 * @property {number} removed
 * @property {number} removedOfOthers
 * @property {number} remote How many of `removed` were removed from remote view.
 * @property {number} built
 * @property {Tally[]} targets
 * @property {number} visits
 * @property {number} firstMs
 * @property {number} lastMs
 * @property {number} [firstRemovalMs]
 * @property {number} [lastRemovalMs]
 * @property {number} firstSeenMs Anywhere in the cluster.
 * @property {Place & {x: number, y: number, timeMs: number, worldId?: string}} moment Their first removal, or else action, or else visit.
 */

/** @typedef {Place & {kind: string, startMs: number, endMs: number | null, endReason: string | null, distance: number} & StayCounts} Stay */

/** @typedef {{removed?: number, built?: number}} StayCounts */

/** @typedef {{online: boolean, firstSeenMs: number, lastSeenMs: number}} Sighting */

/** @typedef {Presence & Sighting & {playedMs: number, distance: number, sessions: number}} PlayerTotals */

/** @typedef {{cell: number, minX: number, minY: number, maxX: number, maxY: number}} HeatGrid */

/** @typedef {Coverage & {cell: number, cells: [x: number, y: number, amount: number][]}} Heatmap */

/** @typedef {{left: number, top: number, right: number, bottom: number}} Bounds Right and bottom are outside. */

/**
 * @typedef {object} TerrainSummary
 * @property {string | null} worldId
 * @property {number} chunks
 * @property {Bounds | null} bounds Null when nothing is charted.
 * @property {number | null} updatedMs
 * @property {string} version Changes whenever a tile may have.
 * @property {number | null} [historyFromMs] How far back its history goes. Earlier times have nothing, or the oldest terrain that is kept.
 * @property {string} [historyVersion] Changes when the past is rewritten.
 */

/** @typedef {{place: Place, world?: string, timeMs?: number}} TerrainAt Without a time, it is the latest. */

/** @typedef {{x: number, y: number, version: string, sinceMs?: number, untilMs?: number}} TileRow An empty version is uncharted. */

/** @typedef {{image: ImageBitmap, version?: string}} Tile */

/** @typedef {{fromMs: number, toMs: number, tiles: number}} Change When so many of the game's tiles changed colour. */

/**
 * One of the game's map tags.
 * @typedef {object} Tag
 * @property {string} tagId
 * @property {number} x
 * @property {number} y
 * @property {string} text As it was written, with the game's rich text.
 * @property {string} label How that reads.
 * @property {string} [icon]
 * @property {string} [playerId] Who changed it last.
 * @property {number} timeMs
 */

/** @typedef {Place & Tag & {match: "whole" | "text" | "prefix" | "word" | "part" | "sentence"}} FoundTag */

/**
 * @typedef {object} ZoneRules
 * @property {number[]} area
 * @property {string[]} on
 * @property {number} [minCount]
 * @property {string[]} [except]
 * @property {string} [playedUnder]
 * @property {string} [cooldown]
 */

/** @typedef {Place & ZoneRules & {webhook?: {format: string, url?: string}}} ZoneBody Without a URL, the stored one stays. */

/** @typedef {Place & ZoneRules & {name: string, webhook?: {format: string}}} Zone */

/** @typedef {Presence & {alertId: string, zone?: string, trigger: string, x: number, y: number, timeMs: number, count?: number, lateMs?: number}} Alert */

/** @typedef {{x: number, y: number, direction: string}} RailEnd The direction is the compass point that a train moves to. */

/** @typedef {{from: RailEnd, to: RailEnd, move: string, length: number, railItems: number}} RailPiece */

/** @typedef {{name: string, pieces: RailPiece[]}} RailTable */

/** @typedef {{geometry: string, from: RailEnd, pieces: number, bits: string}} RailCode */

/**
 * @typedef {object} RailRequest
 * @property {string} geometry
 * @property {RailEnd} from
 * @property {{x: number, y: number, direction?: string}} to
 * @property {RailCode} [laid]
 * @property {boolean} manual
 * @property {boolean} allowUncharted
 * @property {string} terrain Which terrain it is about, so that a change makes it another request. It is not sent.
 */

/** @typedef {{reason: string, detail: string, hints?: string[]}} RailRefusal */

/** @typedef {(RailCode & {type: "plan", id: number}) | (RailRefusal & {type: "noPlan", id: number | null})} RailAnswer */

/**
 * @typedef {object} Instance
 * @property {string} instanceId
 * @property {string | null} [name]
 * @property {World[]} [worlds]
 * @property {SurfaceSpan[]} surfaces
 * @property {string[]} [charted] The surfaces with terrain in its latest world.
 */

/**
 * @typedef {object} Access
 * @property {string[]} scopes The caller's, with those that are open to everyone.
 * @property {string | null} tokenId
 * @property {string | null} [name] Whose token it is.
 * @property {string[] | null} [instances] The only ones that the caller may see, if it is limited.
 * @property {number | null} expiresMs
 * @property {boolean} signIn False if the server has no secret.
 * @property {boolean} actions Whether the caller may see them.
 * @property {number} [delayMs] How far behind the present the caller is kept.
 * @property {boolean} [cameras] Whether the caller may see them.
 * @property {string[]} [publicScopes] Those of `scopes` that the delay and the instances are not true of.
 * @property {string} [demoReport] A player's report of the demo's incident.
 * @property {number} nowMs The server's time to within a second, from the answer's `Date` header.
 */

/**
 * @typedef {object} RevisionsAnswer
 * @property {string} directives
 * @property {string} [zones]
 * @property {string} [alerts]
 * @property {{whole: string, older: Record<string, string>, recent: Record<string, string>, recentFromMs: number}} [history]
 */

export {};
