// The map of an evidence link, drawn with the main map's layers over one picture of the ground.

import { SharpCanvas } from "../draw/canvas.js";
import { drawDeedCaptions, drawDeeds } from "../draw/deeds.js";
import { drawGrid, drawGround } from "../draw/ground.js";
import { labelLayer } from "../draw/labels.js";
import { drawArea } from "../draw/picks.js";
import { playerLayer } from "../draw/players.js";
import { stack } from "../draw/renderer.js";
import { drawTrails } from "../draw/trails.js";
import { watchChanges } from "../logic/changes.js";
import { find } from "./dom.js";
import { watchGestures } from "./gestures.js";

/** @import { Layer } from "../draw/canvas.js" */
/** @import { Spot } from "../logic/viewport.js" */
/** @import { Exhibit } from "../model/exhibit.js" */

/** Dimmed, so that players and what they do stand out. */
const GROUND_OPACITY = 0.7;
/** How much of the map's width or height the circle fills at first. */
const FILL = 0.86;

/**
 * @param {Exhibit} exhibit
 * @returns {() => void} Draws a frame, if it differs from the last.
 */
export function bindExhibitStage(exhibit) {
  const { view } = exhibit;
  const element = find("map", HTMLCanvasElement);
  const canvas = new SharpCanvas(element, () => view.resize(canvas.width, canvas.height));
  const [changed, resized] = [watchChanges(), watchChanges()];
  const pan = (/** @type {Spot} */ by) => view.panBy(by.x, by.y);
  watchGestures(element, { drag: pan, slide: pan, zoom: (factor, at) => view.zoomAt(factor, at.x, at.y), tap() {}, hover() {} });
  // As on the main map, for tests and scripts, which cannot read a canvas.
  Object.defineProperty(globalThis, "spoorMap", { value: Object.freeze({ state: () => stateOf(exhibit) }) });

  /** @type {Layer} */
  function drawPicture({ context }) {
    const [image, about] = [exhibit.ground.value, exhibit.about.value];
    if (!image || !about) return;
    const { left, top, right, bottom } = about.ground;
    context.globalAlpha = GROUND_OPACITY;
    context.imageSmoothingEnabled = (right - left) * view.zoom < image.width;
    context.drawImage(image, view.screenX(left), view.screenY(top), (right - left) * view.zoom, (bottom - top) * view.zoom);
  }
  const shapes = stack(drawDeeds, drawArea, drawTrails, playerLayer());
  const render = stack(drawGround, drawPicture, drawGrid, shapes, labelLayer(() => {}), drawDeedCaptions);

  return () => {
    const { about, happenings, ground, timeMs, speed } = exhibit;
    if (!about.value || canvas.width === 0) return;
    const { x, y, radius } = about.value;
    if (resized(canvas.width, canvas.height)) view.moveTo({ x, y, zoom: (FILL * Math.min(view.width, view.height)) / (2 * radius) });
    if (!changed(happenings.value, ground.value, timeMs, speed, view.x, view.y, view.zoom, view.width, view.height, canvas.ratio)) return;
    const { scene } = exhibit;
    canvas.begin();
    if (scene) render(canvas, view, scene);
  };
}

/** @param {Exhibit} exhibit */
function stateOf({ scene, view, timeMs, happenings, ending }) {
  return {
    status: ending ?? (happenings.value ? "ready" : "loading"),
    mode: "playback",
    timeMs,
    instance: scene?.place?.instanceId ?? null,
    surface: scene?.place?.surface ?? null,
    view: { x: view.x, y: view.y, zoom: view.zoom },
    area: scene?.area ? { x: scene.area.x, y: scene.area.y, radius: scene.area.radius } : null,
    players: scene?.players.map(({ playerId, x, y }) => ({ playerId, x, y })) ?? [],
    actions: scene?.deeds.map(({ playerId, action, target, count, x, y }) => ({ playerId, action, target, count, x, y })) ?? [],
  };
}
