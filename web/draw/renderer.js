// Draws a scene as a stack of layers. To show something new on the map, write a layer and put it in the stack.

import { backdropLayer } from "./backdrop.js";
import { drawDeedCaptions, drawDeeds } from "./deeds.js";
import { drawGrid, drawGround } from "./ground.js";
import { drawHeat } from "./heat.js";
import { labelLayer } from "./labels.js";
import { drawArea, drawPointers } from "./picks.js";
import { playerLayer } from "./players.js";
import { drawRail } from "./rail.js";
import { terrainLayer } from "./terrain.js";
import { drawTags, tagLabelLayer } from "./tags.js";
import { drawTrails } from "./trails.js";
import { drawAlerts, drawZones } from "./zones.js";

/** @import { Layer } from "./canvas.js" */

/** @returns {Layer} The whole map. */
export function createRenderer() {
  const backdrop = backdropLayer(stack(drawGround, terrainLayer(), drawGrid, drawZones));
  const shapes = stack(drawHeat, drawAlerts, drawTags, drawDeeds, drawArea, drawTrails, drawRail, playerLayer(), drawPointers);
  return stack(backdrop, shapes, labelLayer(tagLabelLayer()), drawDeedCaptions);
}

/**
 * @param {Layer[]} layers From the bottom up.
 * @returns {Layer}
 */
export function stack(...layers) {
  return (canvas, view, scene) => {
    for (const layer of layers) {
      canvas.context.save();
      layer(canvas, view, scene);
      canvas.context.restore();
    }
  };
}
