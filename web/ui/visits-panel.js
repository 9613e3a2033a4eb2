// The answer to "who was here": its summary, the visits, newest first, and the times about which nothing is known.

import { watchChanges } from "../logic/changes.js";
import { formatGps } from "../logic/gps.js";
import { coverageOf } from "../logic/lacks.js";
import { isSuspect, verdictOf } from "../logic/suspects.js";
import { nameOfTag } from "../logic/tags.js";
import { formatDuration } from "../logic/time-format.js";
import { counted, inSentence } from "../logic/wording.js";
import { RADIUS } from "../model/visits-question.js";
import { describeGaps, formatSpan, journeyButton, playerTitle, replayRow, showAnswer, worldBadge } from "./answer-rows.js";
import { byId, find, make, setText, show } from "./dom.js";
import { nobodyOnThisServer } from "./report-panel.js";

/** @import { Gap, Visit, World } from "../api/types.js" */
/** @import { Inquiry } from "../model/inquiry.js" */
/** @import { MapModel } from "../model/map-model.js" */
/** @import { PastedReport } from "../model/pasted-report.js" */

const NAMES_SHOWN = 6;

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

  /** @param {World[]} begun The worlds that began within the period. */
  function describeResets(begun) {
    if (begun.length === 0) return [];
    if (begun.length > 1) return [`The map was reset ${begun.length} times in this period. Each visit names its world.`];
    return [`The map was reset at ${model.format.short(begun[0].fromMs)}, when world ${inSentence(begun[0].worldId)} began.`];
  }

  /** @param {Visit} visit */
  function rowOf(visit) {
    const { playerId, kind, worldId, enterMs, exitMs, distance } = visit;
    const { format } = model;
    const title = playerTitle(playerId, model);
    if (kind === "camera") title.push(make("span", "badge", "Camera"));
    if (worldId !== undefined && model.worlds.length > 0) title.push(worldBadge(worldId));
    const nearest = `within ${counted(Math.ceil(distance), "tile")}`;
    const detail = [format.short(enterMs), formatDuration(exitMs - enterMs), nearest].join(" · ");
    const row = replayRow(title, detail, () => inquiry.visits.replay(visit));
    row.append(journeyButton(() => inquiry.journey.open(playerId)));
    return row;
  }

  /** @param {{visits: Visit[], gaps: Gap[], partial: boolean}} answer */
  function summaryOf({ visits, gaps, partial }) {
    const names = [...new Set(visits.map(({ playerId }) => playerId))];
    const others = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "";
    if (names.length > 0) return `${counted(visits.length, "visit")} by ${names.slice(0, NAMES_SHOWN).map(inSentence).join(", ")}${others}`;
    if (partial) return nobodyOnThisServer(report) ?? "No visit was found, but the answer is partial.";
    return nobodyOnThisServer(report) ?? (gaps.length > 0 ? "Nobody was recorded here." : "Nobody was here.");
  }

  /** The visits and the incident as one answer. Suspects stand by themselves, and "nobody" needs both. */
  function outcome() {
    const { answer, incident, answered } = inquiry.visits;
    const [seen, done] = [answer.value, incident.value];
    const gaps = done?.gaps ?? seen?.gaps ?? [];
    const value = { ...coverageOf([seen, done]), more: Boolean(seen?.more || done?.more) };
    if (done?.players.some(isSuspect)) {
      const failures = answer.error === null ? [] : [`The visits could not be loaded. ${answer.error}`];
      return { value, error: null, summary: verdictOf(done), failures, gaps };
    }
    const failures = incident.error === null ? [] : [`What players did could not be loaded. ${incident.error}`];
    if (!seen || !answered) return { value: null, error: answer.error, summary: "", failures, gaps };
    const visited = summaryOf({ ...seen, gaps, partial: value.partial || incident.error !== null });
    const summary = done && seen.visits.length > 0 ? `${verdictOf(done)} ${visited}` : visited;
    return { value, error: answer.error, summary, failures, gaps };
  }

  return () => {
    const { asked, answer, incident } = inquiry.visits;
    const { format, worlds } = model;
    show(byId("visits"), asked !== null && inquiry.journey.player === null);
    const answers = [answer.value, answer.error, incident.value, incident.error];
    const mapTag = model.scene.tagSet?.at(asked?.area ?? null);
    const named = mapTag ? `“${inSentence(nameOfTag(mapTag))}”, ` : "";
    if (!changed(asked, ...answers, named, format, model.modes, worlds.length, nobodyOnThisServer(report)) || !asked) return;

    const { area, span } = asked;
    const tag = formatGps({ ...area, surface: inSentence(area.place.surface) });
    setText(byId("visits-place"), `${named}${tag} on ${inSentence(model.nameOf(area.place.instanceId))}`);
    setText(byId("visits-span"), `${formatSpan(format, span.from, span.to)} ${format.zone}`);
    radius.value = String(area.radius);

    const { summary, failures, gaps, ...question } = outcome();
    const resets = describeResets(worlds.filter(({ fromMs }) => span.from < fromMs && fromMs <= span.to));
    showAnswer("visits", question, { summary, warnings: [...failures, ...resets, ...describeGaps(format, gaps)], items: answer.value?.visits ?? [], rowOf });
  };
}
