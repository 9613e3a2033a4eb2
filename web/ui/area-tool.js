// The tool for one "who was here": a tap asks with the last radius, and a drag from the middle draws another.

import { byId, setAttribute } from "./dom.js";
import { toast } from "./toast.js";

/** @import { Inquiry } from "../model/inquiry.js" */
/** @import { MapModel } from "../model/map-model.js" */
/** @import { MapStage, Tool } from "./map-stage.js" */

/**
 * @param {MapModel} model
 * @param {Inquiry} inquiry
 * @param {MapStage} stage
 */
export function bindAreaTool(model, inquiry, stage) {
  const ordinary = stage.tool;
  /** @type {Tool} */
  const tool = {
    tap(spot) {
      arm(false);
      inquiry.askAround(spot);
    },
    hover: () => ordinary.hover(null),
    drag(from, to, done) {
      const { place, overlay } = model;
      const radius = Math.hypot(to.x - from.x, to.y - from.y);
      overlay.area = place && { place, ...from, radius };
      model.redraw();
      if (!done) return;
      arm(false);
      inquiry.askAround(from, radius);
    },
  };
  const isArmed = () => stage.tool === tool;
  byId("ask").addEventListener("click", () => arm(!isArmed()));
  byId("pin-ask").addEventListener("click", () => model.pin && inquiry.askAround(model.pin));

  /** @param {boolean} armed */
  function arm(armed) {
    stage.tool = armed ? tool : ordinary;
    setAttribute(byId("ask"), "aria-pressed", armed);
    toast(armed ? "Pick a spot, or drag out a circle from it." : "");
    model.overlay.area = inquiry.area;
    model.setPin(null);
  }

  return { isArmed, disarm: () => arm(false) };
}
