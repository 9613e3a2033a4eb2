// The rail planner's hold on the map: while it is open, taps, hovers and Enter go to its draft.

import { blankDraft, clicked } from "../logic/rail-draft.js";
import { byId, setAttribute } from "./dom.js";

/** @import { Inquiry } from "../model/inquiry.js" */
/** @import { RailPlan } from "../model/rail-plan.js" */
/** @import { MapStage, Tool } from "./map-stage.js" */

/**
 * @param {RailPlan} plan
 * @param {Inquiry} inquiry
 * @param {MapStage} stage
 * @param {() => void} disarmAreaTool
 */
export function bindRailTool(plan, inquiry, stage, disarmAreaTool) {
  let holding = false;
  /** Enter was used last, so with no mouse on the map, its middle is the cursor. */
  let byKeys = false;
  const ordinary = stage.tool;
  /** @type {Tool} */
  const tool = {
    takesDoubleClicks: true,
    tap(spot) {
      byKeys = false;
      plan.edit((draft) => clicked(draft, spot));
    },
    hover(spot) {
      if (!spot) return plan.leave();
      byKeys = false;
      plan.aim(spot);
    },
  };
  byId("rail-button").addEventListener("click", () => toggle());
  byId("map").addEventListener("keydown", ({ key }) => {
    if (key !== "Enter" || !plan.shown) return;
    tool.tap(stage.spot(), false);
    byKeys = true;
  });

  document.addEventListener("keydown", (event) => {
    const { key, ctrlKey, metaKey, shiftKey, altKey, target } = event;
    if (!plan.shown || key.toLowerCase() !== "z" || !(ctrlKey || metaKey) || shiftKey || altKey) return;
    // A field has its own undo.
    if (target instanceof Element && target.matches("input:not([type=checkbox], [readonly]), textarea, dialog *")) return;
    event.preventDefault();
    plan.undo();
  });

  function toggle() {
    plan.show(!plan.shown);
    if (plan.shown) byId("map").focus();
    update();
  }

  /** Drops a start that has led to nothing yet, and otherwise closes the planner, which keeps the railway. */
  function backOut() {
    const { draft } = plan;
    if (draft?.start && !draft.laid && !draft.pinned) plan.edit(blankDraft);
    else toggle();
  }

  function update() {
    // The questions about the past use the same taps, and the same corner for their panels.
    if (holding && (stage.tool !== tool || inquiry.area || inquiry.journey.player !== null)) plan.giveWay();
    if (plan.shown && !holding) {
      inquiry.close();
      disarmAreaTool();
      ordinary.hover(null);
      stage.tool = tool;
    } else if (!plan.shown && stage.tool === tool) {
      stage.tool = ordinary;
    }
    holding = plan.shown;
    setAttribute(byId("rail-button"), "aria-pressed", plan.shown);
    // Without a mouse, the start's arrow waits in the middle, to show what rotating does.
    if (plan.shown && (byKeys || !plan.draft?.start)) plan.aim(stage.spot());
  }

  return { toggle, backOut, update };
}
