// Moves the model on in time: the playhead, the roster, the live trails, the camera, and the scene of each frame.

import { deedsOf, lingerAt } from "../logic/actions.js";
import { watchChanges } from "../logic/changes.js";
import { movesSince } from "../logic/paths.js";
import { buildDirectory, samePlace } from "../logic/places.js";
import { DETAILED_SPEED, SETTLE_MS } from "../logic/playback-clock.js";
import { composeScene, NOBODY, subjectOf } from "../logic/scene.js";
import { worldAt } from "../logic/worlds.js";

/** @import { Cast } from "../logic/paths.js" */
/** @import { MapModel } from "./map-model.js" */

/** How often the roster is rebuilt, and a still map redrawn for its fading trails. */
const SLOW_TICK_MS = 1000;
const SKIP_RETRY_MS = 3000;

/**
 * @param {MapModel} model
 * @param {{settleTime: () => void, settlePlace: () => void}} linkedView
 */
export function sceneLoop(model, linkedView) {
  let frameMs = 0;
  let slowTick = { localMs: -Infinity, revision: 0 };
  let skipAfterMs = 0;
  const lineChanged = watchChanges();

  /**
   * Does the work that need not be done for every frame. It goes on while the tab is hidden.
   * @param {number} localMs
   */
  function poll(localMs) {
    const { cluster } = model;
    cluster.feed.wanted = model.watch;
    cluster.poll(localMs);
    if (model.revision === slowTick.revision && localMs - slowTick.localMs < SLOW_TICK_MS) return;
    linkedView.settleTime();
    slowTick = { localMs, revision: model.revision };
    model.roster = model.live ? cluster.store.roster() : model.replay.everyone(model.focus);
    model.directory = buildDirectory(cluster.instances, model.roster, model.worldTimeMs);
    for (const { players } of model.directory.flatMap(({ surfaces }) => surfaces)) model.colours.meet(players);
    linkedView.settlePlace();
    if (!model.place || !model.live) return cluster.dropTrails();
    const here = model.roster.filter((presence) => samePlace(presence, model.place));
    cluster.keepTrails(model.place, here.length, model.trailMs, localMs);
    const { trails, timeMs, trailMs } = model.scene;
    model.dirty ||= trails.some((trail) => movesSince(trail, timeMs - trailMs));
  }

  /**
   * Moves time on, and builds the model's `scene`.
   * @param {number} localMs
   * @returns {boolean} Whether it needs drawing.
   */
  function advance(localMs) {
    const { clock, cluster, replay, scene } = model;
    advanceClock(localMs);
    if (!model.dirty) return false;

    if (model.following !== null) {
      const where = model.live ? cluster.store.find(model.following, model.place) : replay.followed(model.focus);
      if (where) model.enter(where);
      // Another server may spell the name in another case.
      if (where && where.playerId !== model.following) model.follow(where.playerId);
    }
    const liveCast = model.live && model.place && cluster.knows(model.place) ? cluster.store.castAt(model.place, localMs) : null;
    const cast = model.live && model.place ? liveCast : replay.cast(model.focus, model.trailMs);
    // The last picture stays while the next is on its way, or a scrub would flicker.
    const holds = !cast && isOnView(scene) && replay.progress(model.focus).error === null;
    if (cast) aim(cast);
    const deeds = deedsOf(model.lingering, { timeMs: clock.timeMs, lingerMs: lingerAt(clock.speed) }, model.view);
    model.scene = holds ? composeScene(model, scene, scene.timeMs) : composeScene(model, { ...(cast ?? NOBODY), deeds }, clock.timeMs);
    revealLine();
    model.dirty = liveCast?.moving ?? false;
    return true;
  }

  /** @param {MapModel["scene"]} scene */
  function isOnView({ place, timeMs }) {
    return samePlace(place, model.place) && worldAt(model.worlds, timeMs)?.fromMs === model.world?.fromMs;
  }

  /** @param {number} localMs */
  function advanceClock(localMs) {
    const { clock, cluster, replay } = model;
    const [wasLive, wasMs] = [model.live, clock.timeMs];
    // A film takes whole steps, and waits for each frame where it lands.
    const isFilming = clock.allowanceMs !== null;
    const loadedToMs = wasLive || isFilming ? Infinity : Math.min(replay.progress(model.focus).loadedToMs, model.terrainTimes.loadedToMs);
    clock.advance(localMs - frameMs, cluster.nowMs, loadedToMs);
    frameMs = localMs;
    if (model.live !== wasLive) model.changed();
    if (model.live) return;
    // A link may name a time that has not come, which shows only once the server's time is known.
    if (cluster.timeKnown && clock.timeMs > cluster.nowMs) model.seek(clock.timeMs);
    const latestMs = cluster.nowMs - SETTLE_MS;
    // A timelapse may pass more actions than can be fetched. Only a film of it has the time to wait for them.
    const waitsForActions = clock.rate <= DETAILED_SPEED || isFilming;
    const playback = { trailMs: model.trailMs, lingerMs: lingerAt(clock.speed), speed: clock.rate, latestMs, waitsForActions };
    replay.load(model.focus, playback, localMs);
    model.dirty ||= clock.timeMs !== wasMs;
    if (clock.playing && model.skipIdle && model.idle) skip(localMs);
  }

  /** @param {number} localMs */
  async function skip(localMs) {
    if (localMs < skipAfterMs) return;
    skipAfterMs = Infinity;
    const before = model.clock.seeks;
    await model.skipToActivity();
    skipAfterMs = model.clock.seeks === before ? localMs + SKIP_RETRY_MS : 0;
  }

  /** @param {Cast} cast */
  function aim({ players }) {
    if (model.framing && players.length > 0) {
      model.view.fit(players);
      model.framing = false;
    }
    const followed = model.following !== null && players.find(({ playerId }) => playerId === model.following);
    if (followed) model.view.centreOn(followed);
  }

  /** A line between two ends on the map may go a long way round. Once it is pinned and found, all of it is shown. */
  function revealLine() {
    const { scene, view, followed } = model;
    const { line, end, searching } = scene.rail ?? {};
    const found = line && end?.state === "fixed" && !searching ? line : null;
    if (!lineChanged(found?.length, found?.to.x, found?.to.y) || !found || followed) return;
    if (view.shows(found.from) && view.shows(found.to)) view.reveal(subjectOf(scene));
  }

  return { poll, advance };
}
