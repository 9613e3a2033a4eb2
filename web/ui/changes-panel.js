// The answer to "when did it change": the changes, newest first, and the steps from one to the next.

import { watchChanges } from "../logic/changes.js";
import { formatGps } from "../logic/gps.js";
import { PERIODS } from "../logic/periods.js";
import { nameOfTag } from "../logic/tags.js";
import { stepsFrom } from "../logic/terrain-changes.js";
import { counted, inSentence } from "../logic/wording.js";
import { CHANGES_RADIUS } from "../model/changes-question.js";
import { formatSpan, replayRow, showList } from "./answer-rows.js";
import { byId, find, make, setAttribute, setOutcome, setText, show } from "./dom.js";

/** @import { Change } from "../api/types.js" */
/** @import { Span } from "../logic/periods.js" */
/** @import { Inquiry } from "../model/inquiry.js" */
/** @import { MapModel } from "../model/map-model.js" */

/**
 * @param {MapModel} model
 * @param {Inquiry} inquiry
 * @param {((span: Span) => void) | undefined} widenTimeline
 */
export function bindChangesPanel(model, inquiry, widenTimeline) {
  const question = inquiry.changes;
  const [period, radius] = [find("changes-period", HTMLSelectElement), find("changes-radius", HTMLInputElement)];
  const [askedAnew, answeredAnew, foundAnew] = [watchChanges(), watchChanges(), watchChanges()];
  const steps = () => stepsFrom(question.answer.value?.changes ?? [], model.worldTimeMs);
  period.append(...PERIODS.map(({ id, label }) => new Option(label, id)));
  period.addEventListener("change", () => question.choosePeriod(PERIODS[period.selectedIndex]));
  [radius.min, radius.max] = [String(CHANGES_RADIUS.least), String(CHANGES_RADIUS.most)];
  radius.addEventListener("change", () => question.asked && question.open(question.asked.area, radius.valueAsNumber || undefined));
  byId("pin-changes").addEventListener("click", () => model.pin && inquiry.askChanges(model.pin));
  byId("changes-close").addEventListener("click", () => question.close());
  for (const way of /** @type {const} */ (["previous", "next"])) {
    byId(`changes-${way}`).addEventListener("click", () => {
      const change = steps()[way];
      if (change) question.stepTo(change);
    });
  }

  /** @param {Change} change */
  function rowOf(change) {
    const { fromMs, toMs, tiles } = change;
    const when = toMs - fromMs < 1000 ? model.format.short(toMs) : formatSpan(model.format, fromMs, toMs);
    const row = replayRow([when], counted(tiles, "tile"), () => question.stepTo(change));
    row.children[0].setAttribute("title", "Go to this change");
    row.dataset.time = String(toMs);
    const compare = make("button", "button", "Compare");
    compare.title = "Compare before and after";
    compare.addEventListener("click", () => question.compare(change));
    row.append(compare);
    return row;
  }

  return () => {
    const { asked, answer } = question;
    show(byId("changes"), asked !== null && inquiry.journey.player === null);
    if (!asked) return;
    const { area, world } = asked;
    const name = model.scene.tagSet?.at(area);
    const spot = name ? `“${inSentence(nameOfTag(name))}”` : formatGps({ ...area, surface: inSentence(area.place.surface) });
    const during = world === undefined ? "" : `, in world ${inSentence(world)}`;
    setText(byId("changes-place"), `${spot} on ${inSentence(model.nameOf(area.place.instanceId))}${during}`);
    if (askedAnew(asked)) [period.value, radius.value] = [question.period.id, String(area.radius)];
    const changes = answer.value?.changes ?? [];
    // Once for each question, so that the viewer can zoom in again.
    if (changes.length > 0 && foundAnew(asked)) widenTimeline?.({ from: changes[0].fromMs, to: changes[changes.length - 1].toMs });
    const { fromMs: historyMs = Infinity } = model.terrainTimes;
    if (answeredAnew(asked, answer.value, answer.error, model.format, historyMs)) {
      const begins = asked.span.from < historyMs && historyMs < Infinity ? ` Its history begins ${model.format.short(historyMs)}.` : "";
      const summary = changes.length > 0 ? `${counted(changes.length, "change")}, in green on the timeline` : `No change of the terrain was charted here.${begins}`;
      setOutcome(byId("changes-summary"), answer.error, answer.value ? summary : "Looking…");
      showList("changes-list", changes.toReversed(), rowOf, "Show earlier ones");
    }

    const { previous, current, next } = steps();
    setAttribute(byId("changes-previous"), "aria-disabled", !previous);
    setAttribute(byId("changes-next"), "aria-disabled", !next);
    const marked = byId("changes-list").querySelector("[aria-current]");
    const due = model.live ? null : byId("changes-list").querySelector(`[data-time="${current?.toMs}"] .replay`);
    if (marked === due) return;
    marked?.removeAttribute("aria-current");
    due?.setAttribute("aria-current", "true");
  };
}
