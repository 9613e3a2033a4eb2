// The playback controls, and the time on show.

import { speedInWords, SPEEDS } from "../logic/playback-clock.js";
import { formatDuration } from "../logic/time-format.js";
import { timeIn } from "../logic/time-words.js";
import { byId, find, setAttribute, setText } from "./dom.js";

/** @import { MapModel } from "../model/map-model.js" */

const TRAILS_MS = [0, 30_000, 120_000, 600_000, 3_600_000];

/** @param {MapModel} model */
export function bindTransport(model) {
  const speedField = find("speed", HTMLSelectElement);
  byId("play").addEventListener("click", () => model.togglePlay());
  byId("step-back").addEventListener("click", () => model.changeClock((clock, nowMs) => clock.step(-1, nowMs)));
  byId("step-forward").addEventListener("click", () => model.changeClock((clock, nowMs) => clock.step(1, nowMs)));
  byId("go-live").addEventListener("click", () => model.goLive());
  byId("utc").addEventListener("click", () => model.useUtc(!model.utc));
  byId("skip-idle").addEventListener("click", () => {
    model.skipIdle = !model.skipIdle;
    model.changed();
  });

  speedField.append(...SPEEDS.map((speed) => new Option(speedInWords(speed), String(speed))));
  speedField.addEventListener("change", () => model.changeClock((clock) => (clock.speed = Number(speedField.value))));

  const trails = find("trails", HTMLSelectElement);
  trails.append(...TRAILS_MS.map((ms) => new Option(ms > 0 ? formatDuration(ms) : "Off", String(ms))));
  trails.value = String(model.trailMs);
  trails.addEventListener("change", () => {
    model.trailMs = Number(trails.value);
    model.changed();
  });

  const jump = byId("jump");
  const field = find("jump-time", HTMLInputElement);
  jump.addEventListener("beforetoggle", () => {
    field.value = model.format.toInput(model.clock.timeMs).replace("T", " ");
    field.setCustomValidity("");
    setText(byId("jump-zone"), model.format.zone);
  });
  field.addEventListener("input", () => field.setCustomValidity(""));
  jump.addEventListener("submit", (event) => {
    event.preventDefault();
    const time = timeIn(field.value, model.format, model.cluster.presentMs);
    field.setCustomValidity(time ? "" : "Write a time such as yesterday, 18:00 or 29.12.2026 18:00.");
    if (!time) return void field.reportValidity();
    model.seek(time.from);
    jump.hidePopover();
  });

  return () => {
    const { clock, format, live, skipIdle, utc } = model;
    const running = live || clock.playing;
    setAttribute(byId("play"), "aria-label", running ? "Pause" : "Play");
    setAttribute(find("play-icon", SVGUseElement), "href", running ? "#i-pause" : "#i-play");
    setAttribute(byId("step-forward"), "aria-disabled", live);
    setAttribute(byId("go-live"), "aria-pressed", live);
    setAttribute(byId("skip-idle"), "aria-pressed", skipIdle);
    setAttribute(byId("utc"), "aria-pressed", utc);
    if (speedField.value !== String(clock.speed)) speedField.value = String(clock.speed);
    setText(byId("clock"), format.clock(clock.timeMs));
    setText(byId("date"), format.date(clock.timeMs));
    setText(byId("zone"), format.zone);
  };
}
