// The part of "who was here" that shows the terrain before and after, or says why it does not.

import { contextOf } from "../draw/canvas.js";
import { watchChanges } from "../logic/changes.js";
import { LAG_MS } from "../logic/terrain-changes.js";
import { counted } from "../logic/wording.js";
import { formatSpan } from "./answer-rows.js";
import { byId, find, setOutcome, show } from "./dom.js";

/** @import { Snapshot } from "../api/snapshot.js" */
/** @import { BeforeAfter, Outcome } from "../model/before-after.js" */
/** @import { Inquiry } from "../model/inquiry.js" */
/** @import { MapModel } from "../model/map-model.js" */

const LAG = `${LAG_MS / 60_000} minutes`;

/**
 * @param {MapModel} model
 * @param {Inquiry} inquiry
 * @param {BeforeAfter} beforeAfter
 */
export function bindBeforeAfter(model, inquiry, beforeAfter) {
  const changed = watchChanges();
  byId("before-after-pictures").addEventListener("click", () => beforeAfter.compare());
  byId("before-after-all").addEventListener("click", () => {
    const { area } = inquiry.visits.asked ?? {};
    if (area) inquiry.askChanges(area, area.radius);
  });

  /** @param {Outcome} outcome */
  function sentenceOf({ kind, subject: { deed, span }, changes, shown }) {
    if (kind === "uncharted") return "This place was not charted then, so there is no before and after.";
    if (kind === "firstCharted") return `This place was not yet charted when the ${deed ? "removals" : "period"} began, so there is no before and after.`;
    if (kind === "notKept") return `The terrain's history does not go back to when the ${deed ? "removals" : "period"} began, and has no change to show.`;
    if (!shown) {
      if (deed) return "No change of the terrain was charted after the removals. The game charts a place again only when a player or a radar sees it.";
      return `No change of the terrain was charted here in this period${span.to > model.cluster.nowMs ? ", so far" : ""}.`;
    }
    const { beforeMs, afterMs, tiles } = shown;
    const when = afterMs - beforeMs < 1000 ? model.format.short(afterMs) : formatSpan(model.format, beforeMs + 1, afterMs);
    const what = `${counted(tiles, "tile")} changed, charted ${when}`;
    if (kind === "deed") return `With the removals, ${what}.`;
    if (kind === "later") return `No change was charted within ${LAG} of the removals. The next may be theirs, or someone else's: ${what}.`;
    return changes.some(({ toMs }) => toMs <= beforeMs || toMs > afterMs) ? `In the period's largest change, ${what}.` : `${what}.`;
  }

  /**
   * @param {"before" | "after"} side
   * @param {Snapshot} snapshot
   */
  function paint(side, { picture }) {
    const canvas = find(`${side}-picture`, HTMLCanvasElement);
    [canvas.width, canvas.height] = [picture.width, picture.height];
    contextOf(canvas, {}).drawImage(picture, 0, 0);
  }

  return () => {
    const { value, error } = beforeAfter.answer;
    if (!changed(value, error, model.format)) return;
    show(byId("before-after"), value !== null || error !== null);
    show(byId("before-after-pictures"), Boolean(value?.shown));
    show(byId("before-after-all"), value !== null && value.kind !== "uncharted");
    const { radius } = value?.subject.area ?? {};
    const cut = radius !== undefined && radius < (inquiry.visits.asked?.area.radius ?? 0) ? ` Only the middle ${counted(radius, "tile")} were looked at.` : "";
    setOutcome(byId("before-after-text"), error && `The terrain's changes could not be loaded. ${error}`, value ? sentenceOf(value) + cut : "");
    if (!value?.shown) return;
    paint("before", value.shown.before);
    paint("after", value.shown.after);
  };
}
