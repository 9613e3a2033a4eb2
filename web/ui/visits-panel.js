// The answer to "who was here": the visits, newest first, and the times about which nothing is known.

import { watchChanges } from "../logic/changes.js";
import { formatGps } from "../logic/gps.js";
import { formatDuration } from "../logic/time-format.js";
import { counted, inSentence } from "../logic/wording.js";
import { RADIUS } from "../model/visits-question.js";
import { formatSpan, replayRow, showAnswer, worldBadge } from "./answer-rows.js";
import { byId, find, make, setText, show } from "./dom.js";
import { nobodyOnThisServer } from "./report-panel.js";

/** @import { Gap, Visit, World } from "../api/types.js" */
/** @import { Inquiry } from "../model/inquiry.js" */
/** @import { MapModel } from "../model/map-model.js" */
/** @import { PastedReport } from "../model/pasted-report.js" */

const GAPS_SHOWN = 3;
const NAMES_SHOWN = 6;
/** @type {Record<string, string>} */
const REASONS = {
  silent: "Not reporting",
  hole: "Hole in a path",
  dropped: "Events dropped",
  erased: "Erased",
  expired: "No longer kept",
};

/**
 * @param {MapModel} model
 * @param {Inquiry} inquiry
 * @param {PastedReport} report
 */
export function bindVisitsPanel(model, inquiry, report) {
  const radius = find("visits-radius", HTMLInputElement);
  const changed = watchChanges();
  [radius.min, radius.max] = [String(RADIUS.least), String(RADIUS.most)];
  radius.addEventListener("change", () => inquiry.visits.askAgain(radius.valueAsNumber || undefined));
  byId("visits-again").addEventListener("click", () => inquiry.visits.askAgain());
  byId("visits-close").addEventListener("click", () => inquiry.visits.close());

  /** @param {Gap[]} gaps */
  function describe(gaps) {
    const longestFirst = gaps.toSorted((a, b) => b.toMs - b.fromMs - (a.toMs - a.fromMs));
    const lines = longestFirst
      .slice(0, GAPS_SHOWN)
      .sort((a, b) => b.fromMs - a.fromMs)
      .map(({ fromMs, toMs, reasons = ["silent"] }) => {
        return `${reasons.map((reason) => REASONS[reason]).join(", ")}: ${formatSpan(model.format, fromMs, toMs)}`;
      });
    return gaps.length > GAPS_SHOWN ? [...lines, `And ${counted(gaps.length - GAPS_SHOWN, "shorter gap")}`] : lines;
  }

  /** @param {World[]} begun The worlds that began within the period. */
  function describeResets(begun) {
    if (begun.length === 0) return [];
    if (begun.length > 1) return [`The map was reset ${begun.length} times in this period. Each visit names its world.`];
    return [`The map was reset at ${model.format.short(begun[0].fromMs)}, when world ${inSentence(begun[0].worldId)} began.`];
  }

  /** @param {Visit} visit */
  function rowOf(visit) {
    const { playerId, kind, worldId, enterMs, exitMs, distance } = visit;
    const { colours, format } = model;
    const swatch = make("span", "swatch");
    swatch.style.background = colours.of(playerId);
    const title = [swatch, make("bdi", "clipped", playerId)];
    if (kind === "camera") title.push(make("span", "badge", "Camera"));
    if (worldId !== undefined && model.worlds.length > 0) title.push(worldBadge(worldId));
    const nearest = `within ${counted(Math.ceil(distance), "tile")}`;
    const detail = [format.short(enterMs), formatDuration(exitMs - enterMs), nearest].join(" · ");
    const row = replayRow(title, detail, () => inquiry.visits.replay(visit));
    const journey = make("button", "button", "Journey");
    journey.addEventListener("click", () => inquiry.journey.open(playerId));
    row.append(journey);
    return row;
  }

  return () => {
    const { asked, answer: question } = inquiry.visits;
    const { format, worlds } = model;
    show(byId("visits"), asked !== null && inquiry.journey.player === null);
    if (!changed(asked, question.value, question.error, format, worlds.length, nobodyOnThisServer(report)) || !asked) return;

    const { area, span } = asked;
    const { visits = [], gaps = [] } = question.value ?? {};
    const tag = formatGps({ ...area, surface: inSentence(area.place.surface) });
    setText(byId("visits-place"), `${tag} on ${inSentence(model.nameOf(area.place.instanceId))}`);
    setText(byId("visits-span"), `${formatSpan(format, span.from, span.to)} ${format.zone}`);
    radius.value = String(area.radius);

    const names = [...new Set(visits.map(({ playerId }) => playerId))];
    const others = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "";
    let summary = `${counted(visits.length, "visit")} by ${names.slice(0, NAMES_SHOWN).map(inSentence).join(", ")}${others}`;
    if (names.length === 0) summary = gaps.length > 0 ? "Nobody was recorded here." : "Nobody was here.";
    if (names.length === 0 && question.value?.partial) summary = "No visit was found, but the answer is partial.";
    if (names.length === 0) summary = nobodyOnThisServer(report) ?? summary;
    const resets = describeResets(worlds.filter(({ fromMs }) => span.from < fromMs && fromMs <= span.to));
    showAnswer("visits", question, { summary, warnings: [...resets, ...describe(gaps)], items: visits, rowOf });
  };
}
