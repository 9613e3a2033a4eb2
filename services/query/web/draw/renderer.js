// Draws a scene as a stack of layers. To show something new on the map, write a layer and put it in the stack.

import { drawArea } from "./area.js";
import { drawGrid, drawGround } from "./ground.js";
import { heatLayer } from "./heat.js";
import { labelLayer } from "./labels.js";
import { drawMarks } from "./marks.js";
import { playerLayer } from "./players.js";
import { drawTrails } from "./trails.js";

/** @import { Scene } from "../logic/scene.js" */
/** @import { Viewport } from "../logic/viewport.js" */
/** @import { SharpCanvas } from "./canvas.js" */

/** @typedef {(canvas: SharpCanvas, view: Viewport, scene: Scene) => void} Layer */

/** @returns {Layer} The whole map. */
export function createRenderer() {
  /** @type {Layer[]} From the bottom up. */
  const layers = [drawGround, drawGrid, heatLayer(), drawArea, drawTrails, playerLayer(), drawMarks, labelLayer()];
  return (canvas, view, scene) => {
    const context = canvas.begin();
    for (const layer of layers) {
      context.save();
      layer(canvas, view, scene);
      context.restore();
    }
  };
}
