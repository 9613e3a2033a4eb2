// Questions about the past: what a sentence asks, periods and worlds, and the heatmap's grid.

import assert from "node:assert/strict";
import { test } from "node:test";

import { allPages } from "../../../web/api/pages.js";
import { gridFor, heatColour } from "../../../web/logic/heat.js";
import { PERIODS, spanOf } from "../../../web/logic/periods.js";
import { TimeFormat } from "../../../web/logic/time-format.js";
import { timeIn } from "../../../web/logic/time-words.js";
import { Viewport } from "../../../web/logic/viewport.js";
import { worldAt, worldsOf } from "../../../web/logic/worlds.js";

const HOUR = 3_600_000;

test("a sentence's time is a moment or a whole day, in the page's zone", () => {
  const [format, nowMs] = [new TimeFormat("Europe/Berlin"), Date.parse("2026-12-30T08:00Z")];
  for (const [text, from, to = from] of [
    ["wrecked [gps=1,2] Yesterday!", "2026-12-28T23:00Z", "2026-12-29T22:59:59.999Z"],
    ["25.10.2026", "2026-10-24T22:00Z", "2026-10-25T22:59:59.999Z"],
    ["on 29.12.2026 18:00", "2026-12-29T17:00Z"],
    ["Yesterday at 6:05 PM", "2026-12-29T17:05Z"],
    ["2026-12-29T18:00:07", "2026-12-29T17:00:07Z"],
    ["2026-12-29T18:00:00+02:00", "2026-12-29T16:00Z"],
    ["8:30", "2026-12-30T07:30Z"],
    ["at <t:1790000000:R>", "2026-09-21T14:13:20Z"],
  ]) {
    assert.deepEqual(timeIn(text, format, nowMs), { from: Date.parse(from), to: Date.parse(to) }, text);
  }
  for (const text of ["", "31.02.2026", "today 25:00", "a ratio of 1:30 at [gps=1,2]"]) {
    assert.equal(timeIn(text, format, nowMs), null, text);
  }
});

test("a period ends with the last play in the world at the playhead, and may cross a reset", () => {
  const known = [
    { worldId: "old", fromMs: HOUR, toMs: 10 * HOUR, surfaces: [{ surface: "nauvis", fromMs: HOUR, toMs: 8 * HOUR }] },
    { worldId: "new", fromMs: 10 * HOUR, toMs: null },
  ];
  const worlds = worldsOf([{ instanceId: "1", worlds: known }], "1");
  const span = (id, timeMs) =>
    spanOf(
      PERIODS.find((period) => period.id === id),
      { nowMs: 12 * HOUR, timeMs, world: worldAt(worlds, timeMs), day: new TimeFormat("UTC").dayAt(timeMs) },
    );
  assert.deepEqual(span("1h", 12 * HOUR), { from: 11 * HOUR, to: 12 * HOUR });
  assert.deepEqual(span("6h", 12 * HOUR), { from: 6 * HOUR, to: 12 * HOUR });
  assert.deepEqual(span("1h", 5 * HOUR), { from: 7 * HOUR, to: 8 * HOUR });
  assert.deepEqual(span("all", 0), { from: 0, to: 12 * HOUR });
  assert.deepEqual(span("playhead", 5 * HOUR), { from: 4.5 * HOUR, to: 5.5 * HOUR });
  assert.deepEqual(span("day", 11 * HOUR), { from: 0, to: 12 * HOUR });
  assert.deepEqual(worldsOf([{ instanceId: "1", worlds: known.slice(1) }], "1"), []);
});

test("the heatmap's grid covers the view with a bounded number of cells", () => {
  const view = new Viewport();
  view.resize(1200, 800);
  for (const zoom of [1 / 64, 0.3, 1, 5, 64]) {
    view.moveTo({ x: -812.5, y: 344, zoom });
    const { cell, minX, minY, maxX, maxY } = gridFor(view);
    const [first, last] = [view.toWorld(0, 0), view.toWorld(1200, 800)];
    assert.ok(minX <= first.x && minY <= first.y && maxX >= last.x && maxY >= last.y);
    assert.ok(((maxX - minX) / cell) * ((maxY - minY) / cell) < 40_000);
  }
});

test("more time is a lighter colour", () => {
  const light = [1, 1000, 10_000, 100_000, HOUR].map((ms) => heatColour(ms, HOUR)).map(([r, g, b]) => r + g + b);
  assert.ok(light.every((value, index) => index === 0 || value > light[index - 1]));
});

test("a cursor is followed to its end, and an endless one is cut and says so", async () => {
  const two = await allPages(async (cursor) => (cursor ? { partial: true } : { partial: false, next: "a" }));
  assert.deepEqual([two.pages.length, two.partial, two.more], [2, true, false]);
  assert.equal((await allPages(async () => ({ partial: false, next: "a" }))).more, true);
});
