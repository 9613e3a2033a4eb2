// What an evidence link says about itself, the list of what happened, and the controls of its playback.

import { deedInWords } from "../logic/actions.js";
import { watchChanges } from "../logic/changes.js";
import { formatGps } from "../logic/gps.js";
import { formatDuration } from "../logic/time-format.js";
import { counted, inSentence } from "../logic/wording.js";
import { caveatsOf, describeGaps, formatSpan, playerTitle, replayRow, showList } from "./answer-rows.js";
import { byId, find, make, setAttribute, setOutcome, setText } from "./dom.js";

/** @import { Action, Session } from "../api/types.js" */
/** @import { Exhibit } from "../model/exhibit.js" */

/**
 * @param {Exhibit} exhibit
 * @returns {() => void} Brings the controls up to date.
 */
export function bindExhibitPanel(exhibit) {
  const { format, colours } = exhibit;
  const [playhead, speed] = [find("playhead", HTMLInputElement), find("speed", HTMLSelectElement)];
  const changed = watchChanges();
  byId("play").addEventListener("click", () => exhibit.toggle());
  byId("skip-idle").addEventListener("click", () => (exhibit.skipIdle = !exhibit.skipIdle));
  speed.addEventListener("change", () => (exhibit.speed = Number(speed.value)));
  playhead.addEventListener("input", () => {
    exhibit.playing = false;
    exhibit.seek(playhead.valueAsNumber);
  });
  // The slider's own step is a millisecond.
  playhead.addEventListener("keydown", (event) => {
    const steps = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    if (steps === undefined) return;
    event.preventDefault();
    exhibit.seek(exhibit.timeMs + steps * 1000 * exhibit.speed);
  });

  /** @param {Session | Action} event */
  function rowOf(event) {
    const what = "legs" in event ? `was here for ${formatDuration((event.endMs ?? event.startMs) - event.startMs)}` : wordsFor(event);
    const detail = `${format.short(timeOf(event))} · ${what}`;
    return replayRow(playerTitle(event.playerId, { colours }), detail, () => exhibit.replay(timeOf(event)));
  }

  function showHappenings() {
    const { value, error } = exhibit.happenings;
    const events = [...(value?.sessions ?? []), ...(value?.actions ?? [])].sort((a, b) => timeOf(a) - timeOf(b));
    const names = [...new Set(events.map(({ playerId }) => playerId))];
    colours.meet(names);
    const found = value && `${counted(value.sessions.length, "visit")} and ${counted(value.actions.length, "action")} by ${counted(names.length, "player")}`;
    setOutcome(byId("evidence-summary"), error, names.length > 0 || !value ? (found ?? "Looking…") : "This link shows nobody.");
    const noGround = exhibit.ground.error === null ? [] : [`The ground could not be loaded. ${exhibit.ground.error}`];
    const warnings = [...caveatsOf(value), ...noGround, ...describeGaps(format, value?.gaps ?? [])];
    byId("evidence-warnings").replaceChildren(...warnings.map((text) => make("li", "", text)));
    showList("evidence-list", events, rowOf, "Show later ones");
  }

  return () => {
    const { about, happenings, ground, timeMs } = exhibit;
    if (changed(happenings.value, happenings.error, ground.error)) showHappenings();
    if (!about.value) return;
    const { instanceId, instanceName, surface, x, y, radius, fromMs, toMs, expiresMs } = about.value;
    const tag = formatGps({ x, y, surface: inSentence(surface) });
    setText(byId("evidence-place"), `Within ${counted(radius, "tile")} of ${tag} on ${inSentence(instanceName ?? instanceId)}`);
    setText(byId("evidence-span"), `${formatSpan(format, fromMs, toMs)} ${format.zone}`);
    setText(byId("evidence-expiry"), `The link expires on ${format.full(expiresMs)}.`);
    setText(byId("play"), exhibit.playing ? "Pause" : "Play");
    setText(byId("clock"), format.short(timeMs));
    setAttribute(byId("skip-idle"), "aria-pressed", exhibit.skipIdle);
    setAttribute(playhead, "max", toMs);
    setAttribute(playhead, "min", fromMs);
    setAttribute(playhead, "aria-valuetext", format.short(timeMs));
    playhead.valueAsNumber = Math.floor(timeMs);
  };
}

/** @param {Session | Action} event */
function timeOf(event) {
  return "legs" in event ? event.startMs : event.timeMs;
}

/** @param {Action} action */
function wordsFor(action) {
  const whose = action.owner === undefined ? "" : ` of ${inSentence(action.owner)}`;
  return `${deedInWords(action)}${whose}${action.remote ? ", from remote view" : ""}`;
}
