// Which terrain the map shows, on stand-ins for the server and the rest of the model.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settled } from "node:timers/promises";

import { ApiError } from "../../../web/api/http.js";
import { Revisions } from "../../../web/api/revisions.js";
import { CHANGED, CHARTED, markDifference } from "../../../web/logic/difference.js";
import { formatLink, parseLink } from "../../../web/logic/link.js";
import { PlaybackClock } from "../../../web/logic/playback-clock.js";
import { Viewport } from "../../../web/logic/viewport.js";
import { ALWAYS } from "../../../web/logic/worlds.js";
import { Terrain } from "../../../web/model/terrain.js";

const NAUVIS = { instanceId: "1", surface: "nauvis" };
const [MINUTE, NOW] = [60_000, 1e10];
const bounds = { left: 0, top: 0, right: 32, bottom: 32 };
const summary = (worldId, version = "1", historyVersion = "1") => ({ worldId, chunks: 1, bounds, updatedMs: NOW, version, historyVersion });
/** A tile that changes every minute. */
const minutely = (timeMs) => {
  const minute = Math.floor(timeMs / MINUTE);
  return { version: String(minute), sinceMs: minute * MINUTE, untilMs: (minute + 1) * MINUTE };
};

function watched() {
  const cluster = { catalog: { value: {} }, feed: { status: "live" }, nowMs: NOW, hearOfWorld() {} };
  const clock = new PlaybackClock();
  const model = {
    ...{ place: NAUVIS, world: null, worlds: [], reach: ALWAYS, cluster, clock, view: new Viewport(), redraw() {} },
    ...{ overlay: { rail: null }, scene: { place: NAUVIS }, comparison: { heldMs: null, onView: false } },
    get live() {
      return clock.mode === "live";
    },
  };
  const server = { answer: async () => summary("spring"), rowAt: () => ({ version: "a" }), summaries: [], lists: [], tiles: [] };
  /** Each request for tiles takes `server.delayMs` of the frames' time. */
  let [nowMs, waiting] = [0, []];
  const delay = () => server.delayMs && new Promise((resolve) => waiting.push({ dueMs: nowMs + server.delayMs, resolve }));
  const revisions = new Revisions();
  const terrain = new Terrain(model, {
    revisions,
    terrain: (place, world) => (server.summaries.push(world), server.answer()),
    async tiles({ timeMs }) {
      server.lists.push(timeMs);
      await delay();
      return { tiles: [{ x: 0, y: 0, ...server.rowAt(timeMs) }] };
    },
    async tile({ world, timeMs }) {
      server.tiles.push(timeMs);
      await delay();
      const { version } = (server.pictureAt ?? server.rowAt)(timeMs);
      const image = { world, version, closed: false, close: () => (image.closed = true) };
      return { image, version };
    },
  });
  const shown = () => model.overlay.terrain?.tiles.pictureAt({ z: 0, x: 0, y: 0 })?.image ?? null;
  /** Runs frames of 10 ms, and returns what each showed. */
  async function run(frames, eachFrame = () => {}) {
    const seen = [];
    while (seen.length < frames) {
      nowMs += 10;
      for (const { dueMs, resolve } of waiting) if (dueMs <= nowMs) resolve();
      waiting = waiting.filter(({ dueMs }) => dueMs > nowMs);
      clock.advance(10, NOW, model.terrainTimes?.loadedToMs);
      eachFrame(seen.length);
      terrain.advance(nowMs, 1);
      assert.ok(!shown()?.closed, "an image on screen has been freed");
      seen.push({ version: shown()?.version, timeMs: clock.timeMs });
      await settled();
    }
    return seen;
  }
  const runAt = (localMs) => ((nowMs = localMs), run(5));
  return { model, clock, server, terrain, revisions, run, runAt, shown };
}

const versionsIn = (frames) => frames.map(({ version }) => version).filter((version, n, all) => n === 0 || version !== all[n - 1]);

test("the summary is asked for every few seconds, the list when it changes, and tiles only when theirs do", async () => {
  const { server, runAt } = watched();
  const counts = () => [server.summaries.length, server.lists.length, server.tiles.length];
  for (const localMs of [0, 1000, 4000]) await runAt(localMs);
  assert.deepEqual(counts(), [2, 2, 2]);
  server.answer = async () => summary("spring", "2");
  await runAt(8000);
  assert.deepEqual(counts(), [3, 4, 2]);
  [server.answer, server.rowAt] = [async () => summary("spring", "3"), () => ({ version: "b" })];
  assert.deepEqual(versionsIn(await runAt(12_000)), ["a", "b"]);
  assert.deepEqual(counts(), [4, 6, 4]);
  assert.deepEqual(new Set([...server.lists, ...server.tiles]), new Set([undefined]), "live never names a time");
});

test("a reset replaces the old world's tiles without a gap, even if the versions are the same", async () => {
  const { server, terrain, runAt, shown } = watched();
  await runAt(0);
  server.answer = async () => summary("summer");
  assert.deepEqual(versionsIn(await runAt(4000)), ["a"]);
  assert.deepEqual([shown().world, terrain.chart.worldId], ["summer", "summer"]);
});

test("playback waits to learn the worlds, and names one that has ended", async () => {
  const { model, clock, server, runAt } = watched();
  clock.seek(5, NOW);
  model.cluster.catalog.value = null;
  await runAt(0);
  model.cluster.catalog.value = {};
  model.world = { worldId: "spring", fromMs: 0, toMs: 9 };
  await runAt(100);
  assert.deepEqual(server.summaries, ["spring"]);
});

test("a late answer about a place that was left is ignored", async () => {
  const { model, server, terrain, runAt } = watched();
  const answers = [];
  server.answer = () => new Promise((resolve) => answers.push(resolve));
  await runAt(0);
  model.place = { ...NAUVIS, surface: "gleba" };
  await runAt(100);
  answers[0](summary("spring"));
  await runAt(200);
  assert.deepEqual([answers.length, terrain.chart], [2, null]);
});

test("terrain outlasts a failure, and goes when the server has none", async () => {
  const none = async () => ({ ...summary("spring", "2"), chunks: 0, bounds: null });
  for (const gone of [none, () => Promise.reject(new ApiError("no such world", 404))]) {
    const { model, server, terrain, runAt, shown } = watched();
    await runAt(0);
    server.answer = () => Promise.reject(new ApiError("busy", 503));
    await runAt(4000);
    assert.equal(shown().closed, false);
    server.answer = gone;
    await runAt(8000);
    assert.deepEqual([terrain.chart, model.scene.terrain, terrain.settled], [null, null, true]);
  }
});

test("terrain that is off is still known, fetches no tiles, and comes back as bright as it was", async () => {
  const { model, server, terrain, runAt } = watched();
  terrain.dim(0.25);
  terrain.toggle();
  await runAt(0);
  assert.deepEqual([terrain.chart.chunks, model.overlay.terrain, server.lists, server.tiles], [1, null, [], []]);
  terrain.toggle();
  assert.equal(model.overlay.terrain.brightness, 0.25);
});

test("a tile that changes between its list and its download is fetched once", async () => {
  const { server, terrain, run, shown } = watched();
  server.pictureAt = () => ({ version: "b" });
  await run(20);
  assert.deepEqual([shown().version, terrain.complete, server.tiles.length], ["b", true, 2]);
});

test("a drag shows some of the times that it passes, and ends at the right one", async () => {
  const { clock, server, run } = watched();
  Object.assign(server, { rowAt: minutely, delayMs: 40 });
  clock.seek(0, NOW);
  await run(30);
  server.tiles = [];
  const frames = [...(await run(100, (n) => clock.seek((n + 1) * MINUTE, NOW))), ...(await run(30))];
  assert.deepEqual([frames.every(({ version }) => version), frames.at(-1).version], [true, "100"]);
  assert.ok(versionsIn(frames).length > 8 && server.tiles.length < 15, `${versionsIn(frames)} of ${server.tiles}`);
});

test("slow playback has each change on the very frame, since it is fetched ahead", async () => {
  const { clock, server, run } = watched();
  Object.assign(server, { rowAt: minutely, delayMs: 40 });
  clock.seek(0, NOW);
  await run(30);
  Object.assign(clock, { playing: true, speed: 100 });
  for (const { version, timeMs } of await run(400)) assert.equal(version, minutely(timeMs).version);
});

test("an hour a second runs on without a stop, on a few pictures a second that are never of the future", async () => {
  const { clock, server, terrain, run, shown } = watched();
  Object.assign(server, { rowAt: minutely, delayMs: 60 });
  clock.seek(0, NOW);
  await run(40);
  Object.assign(clock, { playing: true, speed: 3600 });
  const frames = await run(500);
  assert.equal(clock.timeMs, 300 * MINUTE);
  const lags = frames.map(({ version, timeMs }) => Math.floor(timeMs / MINUTE) - version);
  assert.ok(Math.min(...lags) >= 0 && Math.max(...lags) <= 20, `minutes behind: ${lags}`);
  assert.ok(server.tiles.length <= 50, `${server.tiles.length} downloads`);
  clock.playing = false;
  await run(40);
  assert.deepEqual([shown().version, terrain.complete], ["300", true]);
});

test("playback waits for terrain that is a second behind, but not for terrain that fails", async () => {
  const { clock, server, run } = watched();
  server.rowAt = minutely;
  clock.seek(0, NOW);
  await run(10);
  server.delayMs = 2000;
  Object.assign(clock, { playing: true, speed: 3600 });
  await run(150);
  assert.equal(clock.timeMs, 61 * MINUTE);
  server.rowAt = () => assert.fail("busy");
  await run(200);
  assert.ok(clock.timeMs > 120 * MINUTE);
});

test("new chunks leave the past alone, a rewritten past is listed again, and a directive drops pictures at once", async () => {
  const { clock, server, revisions, runAt, shown } = watched();
  clock.seek(MINUTE, NOW);
  await runAt(0);
  server.lists = [];
  [server.answer, server.rowAt] = [async () => summary("spring", "2"), () => ({ version: "b" })];
  await runAt(4000);
  assert.deepEqual([shown().version, server.lists], ["a", []]);
  server.answer = async () => summary("spring", "2", "2");
  assert.deepEqual(versionsIn(await runAt(8000)), ["a", "b"]);

  const image = shown();
  server.rowAt = () => ({ version: "c" });
  revisions.accept({ directives: "erased" });
  assert.deepEqual([shown(), image.closed], [null, true]);
  assert.deepEqual(versionsIn(await runAt(8100)), [undefined, "c"]);
});

test("a difference tells a change from land that only one time has", () => {
  const [grass, belt, none] = [[60, 80, 30, 255], [60, 80, 31, 255], [0, 0, 0, 0]];
  const [a, b] = [[grass, grass, none, none], [grass, belt, grass, none]].map((pixels) => Uint8ClampedArray.from(pixels.flat()));
  assert.deepEqual([...markDifference(a, b)], [none, CHANGED, CHARTED, none].flat());
});

test("a link keeps a comparison, and leaves out what makes no sense", () => {
  for (const link of [{ compareMs: 5, swipe: 0.25 }, { compareMs: 5, difference: true }]) assert.deepEqual(parseLink(formatLink(link)), link);
  assert.deepEqual(parseLink("compare=soon&swipe=2&show=all"), {});
});
