// The page's keys, and pasting a [gps=…] tag. The help dialog in index.html lists them.

import { formatGps, instanceIn, parseGps } from "../logic/gps.js";
import { periodAround, periodIn } from "../logic/periods.js";
import { rotated } from "../logic/rail-draft.js";
import { timeIn } from "../logic/time-words.js";
import { inSentence } from "../logic/wording.js";
import { find } from "./dom.js";
import { ZOOM_STEP } from "./map-stage.js";
import { toast } from "./toast.js";

/** @import { Inquiry } from "../model/inquiry.js" */
/** @import { MapModel } from "../model/map-model.js" */
/** @import { RailPlan } from "../model/rail-plan.js" */

const PAN_PIXELS = 64;

/**
 * @param {MapModel} model
 * @param {Inquiry} inquiry
 * @param {RailPlan} plan
 * @param {Record<"search" | "copyTag" | "ask" | "toggleTerrain" | "toggleRail" | "closeList" | "dismiss", () => void>} commands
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
    [[" ", "k"], () => model.changeClock((clock, nowMs) => clock.toggle(nowMs))],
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
    [["p"], commands.toggleRail],
    [["r"], (event) => plan.edit((draft) => rotated(draft, event.shiftKey ? -1 : 1))],
    [["z"], () => plan.undo()],
    [["/"], commands.search],
    [["?"], () => find("help", HTMLDialogElement).showModal()],
    [["escape"], commands.dismiss],
  ];

  document.addEventListener("keydown", (event) => {
    // Many layouts type brackets with AltGr, which reports itself as Ctrl and Alt.
    const modified = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    if (event.defaultPrevented || modified || document.querySelector("dialog[open], :popover-open")) return;
    const owner = event.key === " " ? "input, select, button" : "input:not([type=checkbox], [readonly]), select";
    if (event.target instanceof Element && event.target.matches(owner)) return;
    const binding = bindings.find(([keys]) => keys.includes(event.key.toLowerCase()));
    if (!binding) return;
    event.preventDefault();
    binding[1](event);
  });

  const goToTag = (/** @type {string} */ text) => {
    const gps = parseGps(text);
    if (!gps && text.includes("[gps=")) toast("That tag is not a place. One looks like [gps=12,-3,nauvis].");
    if (!gps) return false;
    const instanceId = instanceIn(text, model.directory);
    const time = periodIn(text) ? null : timeIn(text, model.format, model.cluster.nowMs);
    if (time && time.from > model.cluster.nowMs) {
      toast(`${model.format.full(time.from)} is in the future.`);
    } else if (model.goTo(gps, instanceId)) {
      commands.closeList();
      const tags = text.split(/\[gps=/i).length - 1;
      if (tags > 1) toast(`That has ${tags} tags. This is ${formatGps({ ...gps, surface: inSentence(gps.surface) })}.`, 8000);
      if (time) model.seek(time.from);
      inquiry.period = (time ? periodAround(time) : periodIn(text)) ?? inquiry.period;
      inquiry.askAround(gps);
    } else {
      const where = instanceId === undefined ? "" : ` on ${inSentence(model.nameOf(instanceId))}`;
      toast(`Nothing has been recorded on a surface named ${inSentence(gps.surface)}${where}.`);
    }
    return true;
  };
  document.addEventListener("paste", (event) => {
    if (goToTag(event.clipboardData?.getData("text/plain") ?? "")) event.preventDefault();
  });
  // A phone's keyboard may put text into a field without a paste event.
  const search = find("player-search", HTMLInputElement);
  search.addEventListener("input", () => {
    if (!parseGps(search.value)) return;
    goToTag(search.value);
    search.value = "";
  });
}

/** @param {KeyboardEvent} event */
function stride(event) {
  return event.shiftKey ? 4 * PAN_PIXELS : PAN_PIXELS;
}
