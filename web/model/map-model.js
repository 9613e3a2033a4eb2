// The state of the page, and everything a viewer can do to it. It knows nothing of the DOM.
// scene-loop.js moves it on in time, and linked-view.js reads it from a link and writes it to one.

import { reaches } from "../logic/access.js";
import { lingerAt } from "../logic/actions.js";
import { Colours } from "../logic/colours.js";
import { folded, sameName } from "../logic/names.js";
import { latestActivity, samePlace } from "../logic/places.js";
import { PlaybackClock } from "../logic/playback-clock.js";
import { camerasAt, composeScene, NOBODY } from "../logic/scene.js";
import { TimeFormat } from "../logic/time-format.js";
import { Viewport } from "../logic/viewport.js";
import { endOf, firstPlayed, lastPlayed, runsOf, timeOf, worldAt, worldsOf } from "../logic/worlds.js";
import { Cluster } from "./cluster.js";
import { Comparison } from "./comparison.js";
import { Replay } from "./replay.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Mode, Place, Presence, World } from "../api/types.js" */
/** @import { Abilities, Limits } from "../logic/access.js" */
/** @import { InstanceEntry } from "../logic/places.js" */
/** @import { Overlay, Pin } from "../logic/scene.js" */
/** @import { Spot } from "../logic/viewport.js" */

/** From this speed on, the viewer is watching the factory as much as its players. */
const GROWTH_SPEED = 100;
/** The time on each side of an alert that is being watched, which is played even if nobody is on the map. */
const ALERT_MS = 5000;

export class MapModel {
  view = new Viewport();
  colours = new Colours();
  localZone = new Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC";
  format = new TimeFormat(this.localZone);
  utc = false;
  trailMs = 120_000;
  skipIdle = true;
  /** @type {Place | null} */
  place = null;
  /** @type {string | null} */
  following = null;
  /** @type {string | null} */
  highlighted = null;
  /** @type {Pin | null} */
  pin = null;
  /** @type {Spot | null} */
  cursor = null;
  /** @type {Presence[]} Who is on in the whole cluster, at the time on show. */
  roster = [];
  /** @type {Map<string, Mode>} Who is not visible, by folded name. Only a moderator's page knows. */
  modes = new Map();
  /** @type {InstanceEntry[]} */
  directory = [];
  /** @type {Overlay} What the `Inquiry`, the `Terrain`, the `RailPlan` and the `Zones` put on the map. */
  overlay = { area: null, heat: null, cameras: [], terrain: null, rail: null };
  comparison = new Comparison(this);
  /**
   * What the `Terrain` knows of times: when the world on view was first charted (undefined until the server has said, and
   * infinite if it does not know), when the view next changes, and how far playback may run before it waits for tiles.
   * @type {{fromMs: number | undefined, nextChangeMs: number, loadedToMs: number}}
   */
  terrainTimes = { fromMs: undefined, nextChangeMs: Infinity, loadedToMs: Infinity };
  /** @type {(() => boolean)[]} Each says whether its part of the map is that of the playhead. A film waits for them all. */
  awaited = [];
  /** The last frame. */
  scene;
  /** Rises with every change that the controls should show at once. */
  revision = 0;
  /** @type {number | undefined} The time of a link that needs history. It stays in the URL, for after a sign-in. */
  withheldMs;
  /** @type {string | undefined} A link's world that the instance has never had, until the viewer has read so. */
  unknownWorld;
  /** @type {string | undefined} A link's instance that the viewer may not see. It stays in the URL, for after a sign-in. */
  withheldInstance;
  /** The camera has not been placed, and frames the first players that it sees. */
  framing = true;
  /** The tab is out of sight. */
  hidden = false;
  /** @type {string | null} Who was being followed at the last directive, until it is known whether they may still be shown. */
  doubted = null;
  /** `scene` is out of date. */
  dirty = true;

  /**
   * @param {ApiClient} api
   * @param {Abilities & Limits} can
   * @param {number} nowMs The server's time, roughly.
   */
  constructor(api, can, nowMs) {
    this.can = can;
    this.clock = new PlaybackClock(can, () => this.reach);
    const onFrame = () => (this.dirty ||= this.live);
    this.cluster = new Cluster(api, can, nowMs, { onChange: () => this.changed(), onFrame });
    this.replay = new Replay(api, can, () => this.changed());
    this.scene = composeScene(this, NOBODY, 0);
  }

  get live() {
    return this.clock.mode === "live";
  }

  /** What the live socket has to send. Even playback waits for an empty server's first player. */
  get watch() {
    const roster = this.doubted !== null || (!this.hidden && (this.live || this.empty));
    return { roster, place: this.live && !this.hidden ? this.place : null };
  }

  get focus() {
    return { place: this.place, following: this.following, timeMs: this.clock.timeMs };
  }

  /** Whether the server has nothing to show, whatever place a link or an earlier server has left on view. */
  get empty() {
    if (!this.can.history || !this.cluster.catalog.value || this.scene.terrain) return false;
    return !this.directory.some(({ surfaces }) => surfaces.length > 0);
  }

  /** The entry of the instance on view. */
  get instance() {
    return this.directory.find(({ instanceId }) => instanceId === this.place?.instanceId) ?? null;
  }

  /** The worlds of the instance on view, if it has several. */
  get worlds() {
    return worldsOf(this.cluster.instances, this.place?.instanceId);
  }

  /** The time that decides which world of an instance is on view. */
  get worldTimeMs() {
    return this.live ? Infinity : this.clock.timeMs;
  }

  /** The world on view. With `place`, it is where the viewer is. Null unless the instance has several. */
  get world() {
    return worldAt(this.worlds, this.worldTimeMs);
  }

  /** The times in which that world ran. */
  get runs() {
    return runsOf(this.worlds, this.world);
  }

  /** How far playback may go. A followed player may play on elsewhere after the last activity here, until the reset. */
  get reach() {
    const { world } = this;
    return this.following === null ? { ...timeOf(world), to: endOf(world) } : timeOf(world);
  }

  /** Whether playback has stopped where nothing more happens in this world. */
  get atWorldEnd() {
    return !this.live && !this.clock.playing && this.clock.timeMs >= endOf(this.world);
  }

  /** @param {string} instanceId */
  nameOf(instanceId) {
    return this.directory.find((entry) => entry.instanceId === instanceId)?.name ?? instanceId;
  }

  /**
   * The word that marks a player whom others do not see. It is empty for the rest.
   * @param {string} playerId
   */
  markOf = (playerId) => (this.modes.size > 0 && this.modes.get(folded(playerId))) || "";

  /** The followed player, if they are on the map. */
  get followed() {
    return this.scene.players.find(({ playerId }) => playerId === this.following) ?? null;
  }

  redraw() {
    this.dirty = true;
  }

  /** Asks for a new frame, a new roster, and for the controls to catch up. */
  changed() {
    this.dirty = true;
    this.revision++;
  }

  /** The actions that are still on the map at the playhead. Those before a reset were on another map. */
  get lingering() {
    const fromMs = Math.max(this.clock.timeMs - lingerAt(this.clock.speed), timeOf(this.world).from);
    return this.live ? [] : this.replay.actionsSince(this.focus, fromMs);
  }

  /** Whether the playhead is at a time when the followed player, or else everyone here, is away and has done nothing. */
  get idle() {
    if (this.live || !this.replay.progress(this.focus).loaded) return false;
    const { following, overlay } = this;
    if (Math.abs((overlay.zones?.watched?.timeMs ?? Infinity) - this.clock.timeMs) <= ALERT_MS) return false;
    if (this.lingering.some(({ playerId }) => following === null || sameName(playerId, following))) return false;
    if (following !== null) return this.replay.followed(this.focus) === null;
    if (camerasAt(this, this.clock.timeMs).length > 0) return false;
    return this.scene.players.length === 0 && this.replay.cast(this.focus, 0)?.players.length === 0;
  }

  /** @param {Place} place */
  showPlace(place) {
    if (samePlace(place, this.place)) return;
    this.following = null;
    this.framing = true;
    this.view.moveTo({ x: 0, y: 0 });
    this.enter(place);
  }

  /**
   * Goes live in the latest world, and otherwise pauses at the world's last activity. The surface stays if anyone was
   * on it in that world.
   * @param {World} world
   */
  showWorld(world) {
    const played = lastPlayed(world, this.place?.surface);
    this.#enterSurface(played?.surface);
    if (world.toMs === null && (this.can.live || !played)) return this.goLive();
    this.clock.playing = false;
    this.seek(played?.toMs ?? endOf(world));
  }

  /** Plays or pauses. At the end of a world there is nothing left to play, so it starts over. */
  togglePlay() {
    const played = this.world && this.atWorldEnd ? firstPlayed(this.world) : null;
    const { fromMs: chartedMs = Infinity } = this.terrainTimes;
    if (!played && this.atWorldEnd && chartedMs < this.clock.timeMs) return this.playFrom(Math.max(chartedMs, this.reach.from));
    if (!played) return this.changeClock((clock, nowMs) => clock.toggle(nowMs));
    this.#enterSurface(played.surface);
    this.playFrom(played.fromMs);
  }

  /** Plays the world after this one from its first activity. */
  playNextWorld() {
    const next = worldAt(this.worlds, this.world?.toMs ?? Infinity);
    if (!next) return;
    const played = firstPlayed(next);
    this.leaveSpot();
    if (!played) return this.showWorld(next);
    this.#enterSurface(played.surface);
    this.playFrom(played.fromMs);
  }

  /** Another world is another map, so the camera looks for its players, unless the spot is what is being asked about. */
  leaveSpot() {
    this.framing ||= !this.overlay.area && !this.overlay.rail;
    this.setPin(null);
  }

  /** @param {string | undefined} surface One of the instance on view. */
  #enterSurface(surface) {
    if (!this.place || surface === undefined || surface === this.place.surface) return;
    this.framing = true;
    this.enter({ ...this.place, surface });
  }

  /** @param {string | null} playerId */
  follow(playerId) {
    this.following = playerId;
    this.changed();
  }

  /**
   * Moves the camera by hand, which ends following.
   * @param {number} dx
   * @param {number} dy
   */
  pan(dx, dy) {
    if (this.following !== null) this.follow(null);
    this.framing = false;
    this.view.panBy(dx, dy);
    this.redraw();
  }

  /**
   * @param {number} factor
   * @param {Spot} [at] The pixel that stays put. A followed player stays in the middle.
   */
  zoom(factor, at) {
    this.framing = false;
    if (at && !this.followed) this.view.zoomAt(factor, at.x, at.y);
    else this.view.zoomAt(factor);
    this.redraw();
  }

  frameEveryone() {
    this.framing = true;
    this.follow(null);
  }

  /**
   * @param {Place} place
   * @param {Spot & {radius?: number}} spot
   */
  lookAt(place, spot) {
    this.enter(place);
    this.framing = false;
    this.view.centreOn(spot);
    this.follow(null);
  }

  /** @param {Pin | null} pin */
  setPin(pin) {
    this.pin = pin;
    this.changed();
  }

  /**
   * @param {string | null} playerId
   * @param {Spot | null} [cursor]
   */
  highlight(playerId, cursor = null) {
    if (playerId === this.highlighted && cursor?.x === this.cursor?.x && cursor?.y === this.cursor?.y) return;
    this.highlighted = playerId;
    this.cursor = cursor;
    this.redraw();
  }

  /** @param {(clock: PlaybackClock, nowMs: number) => void} change */
  changeClock(change) {
    change(this.clock, this.cluster.nowMs);
    this.changed();
  }

  goLive() {
    this.changeClock((clock, nowMs) => clock.goLive(nowMs));
  }

  /** @param {number} timeMs */
  seek(timeMs) {
    this.changeClock((clock, nowMs) => clock.seek(timeMs, nowMs));
  }

  /**
   * @param {number} timeMs
   * @param {number} [leadMs] It starts this much earlier, as far as the world of that time goes back.
   */
  playFrom(timeMs, leadMs = 0) {
    this.seek(Math.max(timeMs - leadMs, timeOf(worldAt(this.worlds, timeMs)).from));
    this.clock.playing = true;
  }

  /** Goes to the end of this idle stretch, or if it has none, to the world's end or to live. */
  async skipToActivity() {
    const { place, following } = this;
    const seeks = this.clock.seeks;
    // If the question fails, the playhead stays in the idle time, where it can be asked again.
    const playedMs = await this.replay.nextActivity(this.focus).catch(() => 0);
    // The viewer may have gone elsewhere while the server was asked.
    if (this.live || seeks !== this.clock.seeks || place !== this.place || following !== this.following) return;
    const { world } = this;
    const timeMs = this.#orChangeOfTerrain(playedMs);
    if (world?.toMs && (timeMs ?? Infinity) >= world.toMs) {
      this.clock.playing = false;
      this.seek(Math.max(this.clock.timeMs, endOf(world)));
    } else if (timeMs === null && !this.can.live) this.showLatest();
    else if (timeMs === null) this.goLive();
    else if (timeMs > this.clock.timeMs) this.seek(timeMs);
  }

  /**
   * Fast playback does not skip a change of the terrain in view, nor does any that has nothing else left to show.
   * @param {number | null} playedMs The next activity of a player.
   */
  #orChangeOfTerrain(playedMs) {
    const { playing, speed } = this.clock;
    const { nextChangeMs } = this.terrainTimes;
    const isWatched = playing && this.following === null && (playedMs === null || speed >= GROWTH_SPEED);
    if (!isWatched || nextChangeMs === Infinity || nextChangeMs > endOf(this.world)) return playedMs;
    // A second of viewing shows what was there before.
    return Math.min(playedMs ?? Infinity, nextChangeMs - speed * 1000);
  }

  /** @param {boolean} utc */
  useUtc(utc) {
    this.utc = utc;
    this.format = new TimeFormat(utc ? "UTC" : this.localZone);
    this.changed();
  }

  /**
   * Pauses at the last that history has of the place on view. For a viewer without the live scope, this is going live.
   * @param {Partial<Place>} [within] Where to look while no place is on view.
   */
  showLatest(within = {}) {
    const latest = latestActivity(this.cluster.instances, this.place ?? within);
    if (!latest) return;
    if (!this.place) this.enter(latest.place);
    this.clock.playing = false;
    this.seek(latest.timeMs);
  }

  /** @param {Place} place It comes on view, while the camera and the followed player stay. */
  enter({ instanceId, surface }) {
    if (samePlace({ instanceId, surface }, this.place) || !reaches(this.can, instanceId)) return;
    this.place = { instanceId, surface };
    this.unknownWorld = this.withheldInstance = undefined;
    this.setPin(null);
  }
}
