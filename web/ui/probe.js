// `spoorMap.state()`: what was last drawn, for tests and scripts, which cannot read a canvas.

/** @import { RailLine } from "../logic/rail-line.js" */
/** @import { RailPicture } from "../logic/rail-picture.js" */
/** @import { MapModel } from "../model/map-model.js" */
/** @import { Status } from "../model/status.js" */
/** @import { Terrain } from "../model/terrain.js" */

/**
 * @param {MapModel} model
 * @param {Terrain} terrain
 * @returns {(status: Status["kind"]) => void} Notes what has just been drawn.
 */
export function bindProbe(model, terrain) {
  let drawn = capture(model, terrain, "connecting");
  Object.defineProperty(globalThis, "spoorMap", { value: Object.freeze({ state: () => stateOf(drawn) }) });
  return (status) => (drawn = capture(model, terrain, status));
}

/**
 * This runs for every frame, so it copies only what may change before `stateOf` reads it.
 * @param {MapModel} model
 * @param {Terrain} terrain
 * @param {Status["kind"]} status
 */
function capture({ scene, view, clock, comparison, world }, { chart, level, brightness, complete, timeMs }, status) {
  return {
    status,
    scene,
    world: world?.worldId ?? null,
    terrain: chart && { worldId: chart.worldId, chunks: chart.chunks, level, brightness, complete, timeMs },
    comparison: comparison.onView ? { heldMs: comparison.heldMs, share: comparison.share, ...comparison.layout, complete } : null,
    view: { ...view },
    mode: clock.mode,
    timeMs: clock.mode === "live" ? clock.timeMs : scene.timeMs,
  };
}

/** @param {ReturnType<typeof capture>} drawn */
function stateOf({ status, scene, world, terrain, comparison, view, mode, timeMs }) {
  return {
    mode,
    timeMs,
    instance: scene.place?.instanceId ?? null,
    surface: scene.place?.surface ?? null,
    world,
    view: { x: view.x, y: view.y, zoom: view.zoom },
    following: scene.following,
    players: scene.players.map(({ playerId, x, y }) => ({
      playerId,
      x,
      y,
      screenX: (x - view.x) * view.zoom + view.width / 2,
      screenY: (y - view.y) * view.zoom + view.height / 2,
    })),
    cameras: scene.cameras.map(({ playerId, x, y }) => ({ playerId, x, y })),
    actions: scene.deeds.map(({ playerId, action, target, count, x, y, area }) => ({ playerId, action, target, count, x, y, area })),
    tags: scene.tags.map(({ tag: { tagId, x, y, label }, others, label: box }) => ({ tagId, x, y, label, others, labelBox: box ?? null })),
    area: scene.area && { x: scene.area.x, y: scene.area.y, radius: scene.area.radius },
    zones: scene.zones?.zones.map(({ name, area }) => ({ name, area })) ?? [],
    chosenZone: scene.zones?.chosen ?? null,
    alerts: scene.zones?.alerts.map(({ playerId, trigger, x, y }) => ({ playerId, trigger, x, y })) ?? [],
    watchedAlert: scene.zones?.watched ?? null,
    terrain,
    comparison,
    rail: scene.rail && railOf(scene.rail),
    status,
  };
}

/** @param {RailPicture} rail */
function railOf({ geometry, line, offer, start, end, searching }) {
  const endsOf = (/** @type {RailLine | null} */ rails) => (rails ? [rails.from, ...rails.pieces.map(({ to }) => to)] : []);
  return structuredClone({ geometry: geometry.name, start, end, line: endsOf(line), offer: endsOf(offer), searching });
}
