// The heatmap's switch, and the legend that says what its colours mean.

import { formatDuration } from "../logic/time-format.js";
import { caveatsOf } from "./answer-rows.js";
import { byId, find, setAttribute, setOutcome, setText, show } from "./dom.js";

/** @import { Inquiry } from "../model/inquiry.js" */

/** In the order of the legend's field. */
const KINDS = /** @type {const} */ (["time", "removals", "built"]);
const WORDS = {
  time: { everyone: "Time", one: "This player's time", none: "No time was spent in this view." },
  removals: { everyone: "Removed", one: "Removed by this player", none: "No removal was recorded in this view." },
  built: { everyone: "Built", one: "Built by this player", none: "No building was recorded in this view." },
};

/** @param {Inquiry} inquiry */
export function bindHeatLegend(inquiry) {
  const kind = find("legend-of", HTMLSelectElement);
  byId("heat").addEventListener("click", () => inquiry.heat.toggle());
  kind.addEventListener("change", () => inquiry.heat.choose(KINDS[kind.selectedIndex]));

  return () => {
    const { on, of, answer } = inquiry.heat;
    setAttribute(byId("heat"), "aria-pressed", on);
    show(byId("legend"), on);
    if (!on) return;
    const { value, error } = answer;
    const whose = inquiry.journey.player === null ? WORDS[of].everyone : WORDS[of].one;
    let text = "Loading…";
    if (value) text = `${whose} per ${value.grid.cell}×${value.grid.cell} tiles`;
    if (value?.cells.length === 0) text = WORDS[of].none;
    setOutcome(byId("legend-text"), error, [text, ...caveatsOf(value)].join(" "));
    show(byId("legend-scale"), Boolean(value?.cells.length));
    const { least = 0, most = 0 } = value ?? {};
    setText(byId("legend-least"), of === "time" ? `${least / 1000} s` : String(least));
    setText(byId("legend-most"), of === "time" ? formatDuration(most) : Math.round(most).toLocaleString("en"));
  };
}
