// The controls of a comparison of two times: its tool, its bar, and dragging its line on the map.

import { byId, find, setAttribute, setText, show } from "./dom.js";
import { toast } from "./toast.js";

/** @import { Spot } from "../logic/viewport.js" */
/** @import { Inquiry } from "../model/inquiry.js" */
/** @import { MapModel } from "../model/map-model.js" */
/** @import { RailPlan } from "../model/rail-plan.js" */
/** @import { Terrain } from "../model/terrain.js" */
/** @import { MapStage } from "./map-stage.js" */

/** A drag that starts within so many pixels of the line moves it. */
const GRIP_PIXELS = 16;

/**
 * @param {MapModel} model
 * @param {Terrain} terrain
 * @param {Inquiry} inquiry
 * @param {RailPlan} railPlan
 * @param {MapStage} stage
 */
export function bindComparisonBar(model, terrain, inquiry, railPlan, stage) {
  const { comparison } = model;
  const slider = find("swipe", HTMLInputElement);
  slider.addEventListener("input", () => comparison.slide(slider.valueAsNumber / 100));
  byId("compare-button").addEventListener("click", toggle);
  byId("compare-close").addEventListener("click", () => comparison.close());
  byId("compare-swap").addEventListener("click", () => comparison.swap());
  byId("compare-difference").addEventListener("click", () => comparison.choose(comparison.mode === "swipe" ? "difference" : "swipe"));

  const isOnLine = (/** @type {number} */ x) => {
    const { mode, lineX } = comparison.layout;
    return comparison.onView && mode === "swipe" && !stage.tool.drag && Math.abs(x - lineX) <= GRIP_PIXELS;
  };
  /** @type {{start: Spot, grips: boolean} | null} The drag that is going on. */
  let drag = null;
  stage.grips = (at, start) => {
    if (drag?.start !== start) drag = { start, grips: isOnLine(start.x) };
    if (drag.grips) comparison.dragTo(at.x);
    return drag.grips;
  };
  byId("map").addEventListener("pointermove", ({ offsetX, buttons }) => {
    if (buttons === 0) byId("map").classList.toggle("on-line", isOnLine(offsetX));
  });

  /** Live, it looks back over the chosen period. In playback it holds the playhead's time, for the viewer to move on. */
  function toggle() {
    if (!model.can.history) return;
    if (comparison.onView) return comparison.close();
    if (!terrain.chart) return toast("There is no terrain here to compare.");
    if (railPlan.shown) railPlan.giveWay();
    if (comparison.heldMs !== null) return;
    const sinceMs = Math.max(inquiry.span.from, model.reach.from, terrain.chart.historyFromMs ?? 0);
    comparison.hold(model.live ? sinceMs : model.clock.timeMs);
    if (!model.live) toast("This time is held. Move on the timeline to compare it with another.");
  }

  function update() {
    const { heldMs, onView, share } = comparison;
    const { format, live, clock } = model;
    setAttribute(byId("compare-button"), "aria-pressed", onView);
    show(byId("compare-button"), terrain.chart !== null || onView);
    show(byId("compare"), onView);
    if (heldMs === null) return;
    const { mode, isEarlier } = comparison.layout;
    const times = [`${format.short(heldMs)}, held`, live ? "Live" : format.short(clock.timeMs)];
    const [before, after] = isEarlier ? times : times.toReversed();
    const [first, second] = mode === "swipe" ? ["Left", "Right"] : ["From", "To"];
    setText(byId("compare-before"), `${first}: ${before}`);
    setText(byId("compare-after"), `${second}: ${after}`);
    setAttribute(byId("compare-difference"), "aria-pressed", mode === "difference");
    show(byId("compare-key"), mode === "difference");
    show(slider, mode === "swipe");
    slider.valueAsNumber = 100 * share;
    setAttribute(slider, "aria-valuetext", `${Math.round(100 * share)}% shows the earlier time`);
  }

  return { toggle, update };
}
