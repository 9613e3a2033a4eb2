// The heatmap's switch, and the legend that says what its colours mean.

import { LEAST_MS } from "../logic/heat.js";
import { formatDuration } from "../logic/time-format.js";
import { caveatsOf } from "./answer-rows.js";
import { byId, setAttribute, setOutcome, setText, show } from "./dom.js";

/** @import { Inquiry } from "../model/inquiry.js" */

/** @param {Inquiry} inquiry */
export function bindHeatLegend(inquiry) {
  byId("heat").addEventListener("click", () => inquiry.heat.toggle());

  return () => {
    const { on, answer } = inquiry.heat;
    setAttribute(byId("heat"), "aria-pressed", on);
    show(byId("legend"), on);
    if (!on) return;
    const { value, error } = answer;
    const whose = inquiry.journey.player === null ? "Time" : "This player's time";
    let text = "Loading…";
    if (value) text = `${whose} per ${value.grid.cell}×${value.grid.cell} tiles`;
    if (value?.cells.length === 0) text = "No time was spent in this view.";
    setOutcome(byId("legend-text"), error, [text, ...caveatsOf(value)].join(" "));
    show(byId("legend-scale"), Boolean(value?.cells.length));
    setText(byId("legend-least"), `${LEAST_MS / 1000} s`);
    setText(byId("legend-most"), formatDuration(value?.mostMs ?? 0));
  };
}
