// The layers under the players. Without a GPU, scaling terrain takes much of a frame, so a still picture is kept.

import { watchChanges } from "../logic/changes.js";
import { paintSprite } from "./canvas.js";

/** @import { Layer } from "./canvas.js" */

/**
 * @param {Layer} draw Fills the canvas, and depends on nothing in a scene but its place, its terrain and its zones.
 * @returns {Layer}
 */
export function backdropLayer(draw) {
  const copy = paintSprite(1, 1, 1, () => {});
  let copied = false;
  const changed = watchChanges();
  copy.addEventListener("contextrestored", () => (copied = false));

  return (canvas, view, scene) => {
    const { context, ratio } = canvas;
    const { zones, bold, except } = scene.zones ?? {};
    const still = !changed(scene.terrain, scene.place, zones, bold, except, view.x, view.y, view.zoom, view.width, view.height, ratio);
    if (still && copied) {
      context.resetTransform();
      context.drawImage(copy, 0, 0);
      return;
    }
    draw(canvas, view, scene);
    // A moving camera would pay for a copy that it never uses.
    copied = still && (scene.terrain !== null || Boolean(zones?.length));
    if (!copied) return;
    if (copy.width !== context.canvas.width) copy.width = context.canvas.width;
    if (copy.height !== context.canvas.height) copy.height = context.canvas.height;
    copy.getContext("2d")?.drawImage(context.canvas, 0, 0);
  };
}
