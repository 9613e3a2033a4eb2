// The terrain's dimmer, which this device remembers, and the note for when the terrain is not that of the playhead.

import { tryStorage } from "../api/storage.js";
import { counted } from "../logic/wording.js";
import { byId, find, setAttribute, setText, show } from "./dom.js";

/** @import { MapModel } from "../model/map-model.js" */
/** @import { Terrain } from "../model/terrain.js" */

const STORAGE_KEY = "spoor.terrain-brightness";
const PANEL_GAP = 8;

/**
 * @param {MapModel} model
 * @param {Terrain} terrain
 */
export function bindTerrainControls(model, terrain) {
  const slider = find("dimmer-slider", HTMLInputElement);
  const remember = () => tryStorage(() => localStorage.setItem(STORAGE_KEY, String(terrain.brightness)));
  const remembered = Number.parseFloat(tryStorage(() => localStorage.getItem(STORAGE_KEY)) ?? "");
  if (remembered >= 0 && remembered <= 1) terrain.dim(remembered);
  slider.addEventListener("input", () => {
    terrain.dim(slider.valueAsNumber / 100);
    remember();
  });
  byId("dimmer").addEventListener("beforetoggle", () => {
    const { left, bottom } = byId("camera").getBoundingClientRect();
    byId("dimmer").style.setProperty("--inset", `auto ${innerWidth - left + PANEL_GAP}px ${innerHeight - bottom}px auto`);
  });

  function toggle() {
    if (!terrain.chart) return;
    terrain.toggle();
    remember();
  }

  function noteOf() {
    const { isLatest, beforeHistory } = terrain;
    if (isLatest) return `Planning on ${model.world?.toMs ? "this world's last" : "today's"} terrain`;
    if (!beforeHistory) return "";
    const when = model.format.short(beforeHistory.fromMs);
    return beforeHistory.standsIn ? `Oldest terrain kept: ${when}` : `No terrain before ${when}`;
  }

  function update() {
    const { chart, brightness } = terrain;
    const { format, scene } = model;
    const note = scene.terrain ? noteOf() : "";
    show(byId("dimmer-button"), chart !== null);
    show(byId("terrain-note"), note !== "");
    setText(byId("terrain-note"), note);
    if (!chart) {
      if (byId("dimmer").matches(":popover-open")) byId("dimmer").hidePopover();
      return;
    }
    const percent = Math.round(100 * brightness);
    const words = percent === 0 ? "Off" : `${percent}%`;
    slider.valueAsNumber = percent;
    setAttribute(slider, "aria-valuetext", words);
    setText(byId("dimmer-value"), words);
    byId("dimmer-button").classList.toggle("off", percent === 0);
    setText(byId("dimmer-chunks"), `${counted(chart.chunks, "chunk")} charted`);
    setText(byId("dimmer-updated"), chart.updatedMs === null ? "" : `Updated ${format.full(chart.updatedMs)}`);
  }

  return { toggle, update };
}
