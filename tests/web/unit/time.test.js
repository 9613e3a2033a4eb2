// The time axis, and times as text.

import assert from "node:assert/strict";
import { test } from "node:test";

import { MAX_SPAN_MS, MIN_SPAN_MS, TimeAxis } from "../../../web/logic/time-axis.js";
import { TimeFormat, formatDuration } from "../../../web/logic/time-format.js";
import { assertNear } from "../harness/near.js";

const HOUR = 3_600_000;
const NOW = Date.parse("2026-09-21T22:30:09Z");

function axisOver(fromMs, spanMs) {
  const axis = new TimeAxis();
  axis.spanMs = spanMs;
  axis.place(fromMs, 0, NOW);
  return axis;
}

function tickLabels(zone, from, hours) {
  const format = new TimeFormat(zone);
  const ticks = axisOver(Date.parse(from), hours * HOUR).ticks(HOUR, (timeMs) => format.offsetAt(timeMs));
  return ticks.map((timeMs) => format.tick(timeMs, HOUR));
}

test("zooming the axis keeps the time under the pointer, within its limits", () => {
  const axis = axisOver(NOW - 5 * HOUR, HOUR);
  const timeMs = axis.timeAt(0.25);
  axis.zoomAt(1e9, 0.25, NOW);
  assert.equal(axis.spanMs, MIN_SPAN_MS);
  assertNear(axis.shareOf(timeMs), 0.25);
  axis.zoomAt(1e-12, 0.25, NOW);
  assert.equal(axis.spanMs, MAX_SPAN_MS);
});

test("the axis cannot be dragged into the future", () => {
  const axis = axisOver(NOW - 5 * HOUR, HOUR);
  axis.panBy(100, NOW);
  assertNear(axis.shareOf(NOW), 0.95, 0.05);
});

test("the axis turns its page only for a time that is off it", () => {
  const axis = axisOver(NOW - 5 * HOUR, HOUR);
  axis.reveal(NOW - 4.1 * HOUR, NOW);
  assert.equal(axis.fromMs, NOW - 5 * HOUR);
  axis.reveal(NOW - 20 * HOUR, NOW);
  assertNear(axis.shareOf(NOW - 20 * HOUR), 0.5, 0.4);
});

test("ticks are round on the zone's clock, and midnight shows the day", () => {
  assert.deepEqual(tickLabels("Asia/Kathmandu", "2026-09-01T17:00:00Z", 3), ["23:00", "2 Sep", "01:00"]);
});

test("ticks leave out the hour that summer time skips", () => {
  assert.deepEqual(tickLabels("Europe/Oslo", "2026-03-29T00:00:00Z", 2), ["01:00", "03:00", "04:00"]);
});

test("a time is written in one named zone", () => {
  assert.equal(new TimeFormat("UTC").full(NOW), "Mon 21 Sep 2026, 22:30:09 UTC");
  assert.equal(new TimeFormat("Europe/Oslo").full(NOW), "Tue 22 Sep 2026, 00:30:09 Europe/Oslo");
  assert.equal(new TimeFormat("America/St_Johns").clock(NOW), "20:00:09");
});

test("a typed time is read in that zone, in summer and in winter", () => {
  const format = new TimeFormat("Europe/Oslo");
  assert.equal(format.fromInput(format.toInput(NOW)), NOW);
  assert.equal(format.fromInput("2026-01-05T12:00"), Date.parse("2026-01-05T11:00Z"));
  assert.equal(format.fromInput(""), null);
});

test("a duration is written in its two largest units, and the smaller is rounded", () => {
  const lengths = [150_000, HOUR - 400, 2 * HOUR - 60_000, 2 * HOUR - 20_000, 47.5 * HOUR, 71.9 * HOUR, 219 * HOUR];
  assert.deepEqual(lengths.map(formatDuration), ["2 min 30 s", "1 h", "1 h 59 min", "2 h", "47 h 30 min", "3 d", "9 d 3 h"]);
  assert.deepEqual([-5, 45_000, 59_900, 3 * HOUR, 216 * HOUR].map(formatDuration), [
    "0 s",
    "45 s",
    "1 min",
    "3 h",
    "9 d",
  ]);
});
