// Reading a report, by the table in tests/reports.json.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { readReport } from "../../../web/logic/report.js";

const { clusters, cases } = JSON.parse(readFileSync(new URL("../../reports.json", import.meta.url), "utf8"));
const iso = (timeMs) => new Date(timeMs).toISOString().replace(".000", "");

function settingOf({ instances, now, zone }) {
  const known = clusters[instances].map((some) => ({ ...some, surfaces: some.surfaces.map((surface) => ({ surface })) }));
  return { instances: known, nowMs: Date.parse(now), zone };
}

for (const { text, expected, ...setting } of cases) {
  test(`a report is read: ${text}`, () => {
    const { question, candidates, places, tag, tags, span, assumed, unread } = readReport(text, settingOf(setting));
    if (question) return assert.deepEqual({ question, ...(expected.candidates && { candidates: candidates.sort() }) }, expected);
    const where = { servers: places.map(({ instanceId }) => instanceId), surface: places[0].surface, spot: [tag.x, tag.y] };
    const read = { ...where, from: iso(span.from), to: iso(span.to), assumed, unread, tags: tags.length };
    assert.deepEqual(read, { unread: [], tags: 1, ...expected });
  });
}

test("a correction replaces one part of a report, and the rest stands", () => {
  const setting = settingOf(cases[0]);
  const text = "[gps=1,2,vulcanus] or [gps=3,4] on Server 99 in the last 2 hours";
  const { places, span } = readReport(text, setting, { instanceId: "12", tag: 1 });
  assert.deepEqual([places, span.to - span.from], [[{ instanceId: "12", surface: "nauvis" }], 7_200_000]);
  const everywhere = readReport(text, setting, { instanceId: null, time: "last 5 min" });
  assert.deepEqual([everywhere.places.length, everywhere.span.to - everywhere.span.from], [2, 300_000]);
});

test("any mix of a report's words gives a period that can be asked about", () => {
  const words = [...new Set(cases.flatMap(({ text }) => text.split(" "))), "9".repeat(400), "0", "99:99", "0000-00-00"];
  let seed = 1;
  const word = () => words[(seed = (seed * 48_271) % 2_147_483_647) % words.length];
  const setting = settingOf(cases[0]);
  for (let round = 0; round < 500; round++) {
    const text = `[gps=1,2] ${Array.from({ length: 1 + (round % 6) }, word).join(" ")}`;
    const { from, to } = readReport(text, setting).span;
    assert.ok(Number.isSafeInteger(from) && Number.isSafeInteger(to) && from >= 0 && from <= to, text);
  }
});

test("a time in the future gives a period in order, whatever else is in question", () => {
  const { question, span } = readReport("[gps=1,2] on Server 99 today at 23:00", settingOf(cases[0]));
  assert.deepEqual([question, span.to - span.from], ["unknownServer", 3_600_000]);
});
