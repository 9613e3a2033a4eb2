// Fetching the paths around the playhead.

import assert from "node:assert/strict";
import { test } from "node:test";

import { ActionWindow } from "../../../web/api/action-window.js";
import { ApiError } from "../../../web/api/http.js";
import { PathWindow } from "../../../web/api/path-window.js";
import { Revisions } from "../../../web/api/revisions.js";

const HOUR = 3_600_000;
const filter = { instance: "1", surface: "nauvis" };
const need = (timeMs, fields) => ({ filter, timeMs, trailMs: 60_000, speed: 0, latestMs: 1000 * HOUR, ...fields });
const page = (startMs, fields) => ({ sessions: [{ startMs, legs: [] }], partial: false, ...fields });

function windowOn(answer) {
  const queries = [];
  const api = { paths: async (query) => answer(query, queries.push(query)), revisions: new Revisions() };
  const paths = new PathWindow(api, () => {});
  return { paths, queries };
}

test("only minutes around a paused playhead are fetched, and steps need no more", async () => {
  const { paths, queries } = windowOn(() => page(0));
  for (let step = 0; step < 10; step++) await paths.update(need(HOUR + step * 1000), step * 5000);
  assert.equal(queries.length, 1);
  assert.ok(queries[0].from <= HOUR - 60_000 && queries[0].to - queries[0].from < HOUR / 6);
  assert.ok(paths.covers(filter, HOUR));
  assert.ok(!paths.covers({ ...filter, surface: "gleba" }, HOUR));
});

test("playback at 1000× never runs out of paths", async () => {
  const { paths, queries } = windowOn(() => page(0));
  for (let nowMs = 0; nowMs < 60_000; nowMs += 100) {
    await paths.update(need(HOUR + nowMs * 1000, { speed: 1000 }), nowMs);
    assert.ok(paths.covers(filter, HOUR + (nowMs + 2000) * 1000));
  }
  assert.ok(queries.length <= 20);
});

test("at a day a second, a window that the server finds too large is narrowed", async () => {
  const { paths, queries } = windowOn(({ from, to }) => (to - from > 24 * HOUR ? Promise.reject(new ApiError("narrow it", 422)) : page(0)));
  await paths.update(need(HOUR, { speed: 86_400 }), 0);
  assert.deepEqual([paths.error, queries.length, queries[0].tolerance], [null, 3, 16]);
  assert.deepEqual([paths.covers(filter, 13 * HOUR), paths.covers(filter, 14 * HOUR)], [true, false]);
});

test("a timelapse fetches only removals, and a pause the other actions", async () => {
  const asked = [];
  const api = { actions: async ({ action }) => (asked.push(action), { actions: [], partial: false }), revisions: new Revisions() };
  const actions = new ActionWindow(api, () => {});
  await actions.update(need(HOUR, { speed: 3600 }), 0);
  await actions.update(need(HOUR), 5000);
  assert.deepEqual(asked, ["removals", undefined]);
});

test("pausing fetches the detail that fast playback left out", async () => {
  const { paths, queries } = windowOn(() => page(0));
  await paths.update(need(HOUR, { speed: 1000 }), 0);
  await paths.update(need(HOUR), 5000);
  assert.deepEqual(
    queries.map((query) => query.tolerance),
    [1, undefined],
  );
});

test("a slow answer does not replace a newer one", async () => {
  let release;
  const slow = new Promise((resolve) => (release = resolve));
  const { paths } = windowOn((_, count) => (count === 1 ? slow : page(2)));
  const first = paths.update(need(HOUR), 0);
  await paths.update(need(9 * HOUR), 1000);
  release(page(1));
  await first;
  assert.deepEqual(paths.sessions, page(2).sessions);
});

test("pages are joined", async () => {
  const { paths } = windowOn(({ cursor }) => (cursor ? page(2) : page(1, { next: "more" })));
  await paths.update(need(HOUR), 0);
  assert.deepEqual([paths.sessions.length, paths.truncated], [2, false]);
});

test("an endless answer is cut, and marked as cut", async () => {
  const { paths } = windowOn(() => page(1, { next: "more" }));
  await paths.update(need(HOUR), 0);
  assert.ok(paths.truncated);
});

test("a failed or partial answer is asked for again, after a wait", async () => {
  const answers = [() => Promise.reject(new Error("down")), () => page(1, { partial: true }), () => page(1)];
  const { paths } = windowOn((_, count) => answers[count - 1]());
  const seen = [];
  for (const nowMs of [0, 500, 5000, 5500, 10_000]) {
    await paths.update(need(HOUR), nowMs);
    seen.push(paths.error ?? paths.partial);
  }
  assert.deepEqual(seen, ["down", "down", true, true, false]);
});

test("an answer that lacks what is damaged is asked for again only after a minute", async () => {
  let asked = 0;
  const { paths } = windowOn(() => (asked++, page(1, { partial: true, lacks: [{ reason: "unreadable" }] })));
  const seen = [];
  for (const nowMs of [0, 5000, 59_000, 61_000]) {
    await paths.update(need(HOUR), nowMs);
    seen.push(asked);
  }
  assert.deepEqual(seen, [1, 1, 1, 2]);
});
