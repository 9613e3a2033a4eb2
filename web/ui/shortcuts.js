// The page's keys. The help dialog in index.html lists them.

import { rotated } from "../logic/rail-draft.js";
import { find } from "./dom.js";
import { ZOOM_STEP } from "./map-stage.js";

/** @import { Inquiry } from "../model/inquiry.js" */
/** @import { MapModel } from "../model/map-model.js" */
/** @import { RailPlan } from "../model/rail-plan.js" */

const PAN_PIXELS = 64;

/**
 * @param {MapModel} model
 * @param {Inquiry} inquiry
 * @param {RailPlan} plan
 * @param {Record<"search" | "copyTag" | "ask" | "toggleTerrain" | "toggleTags" | "toggleComparison" | "toggleRail" | "toggleZones" | "dismiss", () => void>} commands
 */
export function bindShortcuts(model, inquiry, plan, commands) {
  /** @type {[keys: string[], run: (event: KeyboardEvent) => void][]} */
  const bindings = [
    [["arrowleft", "a"], (event) => model.pan(stride(event), 0)],
    [["arrowright", "d"], (event) => model.pan(-stride(event), 0)],
    [["arrowup", "w"], (event) => model.pan(0, stride(event))],
    [["arrowdown", "s"], (event) => model.pan(0, -stride(event))],
    [["+", "="], () => model.zoom(ZOOM_STEP)],
    [["-", "_"], () => model.zoom(1 / ZOOM_STEP)],
    [["f"], () => model.frameEveryone()],
    [[" ", "k"], () => model.togglePlay()],
    [[","], () => model.changeClock((clock, nowMs) => clock.step(-1, nowMs))],
    [["."], () => model.changeClock((clock, nowMs) => clock.step(1, nowMs))],
    [["["], () => model.changeClock((clock) => clock.shiftSpeed(-1))],
    [["]"], () => model.changeClock((clock) => clock.shiftSpeed(1))],
    [["l"], () => model.goLive()],
    [["u"], () => model.useUtc(!model.utc)],
    [["c"], commands.copyTag],
    [["q"], commands.ask],
    [["h"], () => inquiry.heat.toggle()],
    [["t"], commands.toggleTerrain],
    [["g"], commands.toggleTags],
    [["b"], commands.toggleComparison],
    [["p"], commands.toggleRail],
    [["o"], commands.toggleZones],
    [["r"], (event) => plan.edit((draft) => rotated(draft, event.shiftKey ? -1 : 1))],
    [["z"], () => plan.undo()],
    [["/"], commands.search],
    [["?"], () => find("help", HTMLDialogElement).showModal()],
    [["escape"], commands.dismiss],
  ];

  /** @type {Element | null} A button that has the focus only because it was clicked, and not by the viewer's choice. */
  let clicked = null;
  document.addEventListener("pointerdown", ({ target }) => (clicked = target instanceof Element ? target.closest("button") : null));

  document.addEventListener("keydown", (event) => {
    if (event.key === "Tab") clicked = null;
    // Many layouts type brackets with AltGr, which reports itself as Ctrl and Alt.
    const modified = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    if (event.defaultPrevented || modified || document.querySelector("dialog[open], :popover-open")) return;
    if (event.target instanceof Element && event.target !== clicked && keepsKey(event.target, event.key)) return;
    const binding = bindings.find(([keys]) => keys.includes(event.key.toLowerCase()));
    if (!binding) return;
    event.preventDefault();
    binding[1](event);
  });
}

/**
 * Whether a control needs a key for itself. A row that replays something has Enter for that, so that Space can pause it.
 * @param {Element} control
 * @param {string} key
 */
function keepsKey(control, key) {
  if (key === "Escape") return false;
  if (control.matches("input[type=range]")) return /^(Arrow|Page|Home|End)/.test(key);
  return control.matches(key === " " ? "input, select, summary, button:not(.replay)" : "input:not([type=checkbox], [readonly]), select");
}

/** @param {KeyboardEvent} event */
function stride(event) {
  return event.shiftKey ? 4 * PAN_PIXELS : PAN_PIXELS;
}
