// Which terrain the map shows, on stand-ins for the server and the rest of the model.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settled } from "node:timers/promises";

import { ApiError } from "../../../web/api/http.js";
import { Revisions } from "../../../web/api/revisions.js";
import { Viewport } from "../../../web/logic/viewport.js";
import { Terrain } from "../../../web/model/terrain.js";

const NAUVIS = { instanceId: "1", surface: "nauvis" };
const ORIGIN = { z: 0, x: 0, y: 0 };
const bounds = { left: 0, top: 0, right: 32, bottom: 32 };
const summary = (worldId, version = "1") => ({ worldId, chunks: 1, bounds, updatedMs: 0, version });

function watched() {
  const cluster = { catalog: { value: {} }, feed: { status: "live" }, hearOfWorld() {} };
  const model = { place: NAUVIS, world: null, live: true, cluster, view: new Viewport(), overlay: {} };
  Object.assign(model, { changed() {}, redraw() {} });
  const server = { answer: async () => summary("spring"), summaries: [], tiles: [] };
  const terrain = new Terrain(model, {
    revisions: new Revisions(),
    terrain: (place, world) => (server.summaries.push(world), server.answer()),
    async tile(place, world) {
      server.tiles.push(world);
      const image = { world, closed: false, close: () => (image.closed = true) };
      return { image, etag: null };
    },
  });
  const runAt = async (localMs) => {
    for (let frame = 0; frame < 3; frame++) await settled(terrain.advance(localMs + frame, 1));
  };
  return { model, server, terrain, runAt, shown: () => model.overlay.terrain?.imageAt(ORIGIN) ?? null };
}

test("the summary is asked for every few seconds, and tiles only when its version changes", async () => {
  const { server, runAt } = watched();
  for (const localMs of [0, 1000, 4000]) await runAt(localMs);
  assert.deepEqual([server.summaries.length, server.tiles.length], [2, 2]);
  server.answer = async () => summary("spring", "2");
  await runAt(8000);
  assert.deepEqual([server.summaries.length, server.tiles.length], [3, 4]);
});

test("a reset frees the old world's tiles, even if the version is the same", async () => {
  const { server, terrain, runAt, shown } = watched();
  await runAt(0);
  const old = shown();
  server.answer = async () => summary("summer");
  await runAt(4000);
  assert.deepEqual([old.closed, shown().world, terrain.chart.worldId], [true, "summer", "summer"]);
});

test("playback waits to learn the worlds, and names one that has ended", async () => {
  const { model, server, runAt } = watched();
  model.live = false;
  model.cluster.catalog.value = null;
  await runAt(0);
  model.cluster.catalog.value = {};
  model.world = { worldId: "spring", fromMs: 0, toMs: 9 };
  await runAt(10);
  assert.deepEqual(server.summaries, ["spring"]);
});

test("a late answer about a place that was left is ignored", async () => {
  const { model, server, terrain, runAt } = watched();
  const answers = [];
  server.answer = () => new Promise((resolve) => answers.push(resolve));
  await runAt(0);
  model.place = { ...NAUVIS, surface: "gleba" };
  await runAt(10);
  answers[0](summary("spring"));
  await runAt(20);
  assert.deepEqual([answers.length, terrain.chart], [2, null]);
});

test("terrain outlasts a failure, and goes when the server has none", async () => {
  const none = async () => ({ ...summary("spring", "2"), chunks: 0, bounds: null });
  for (const gone of [none, () => Promise.reject(new ApiError("no such world", 404))]) {
    const { server, terrain, runAt, shown } = watched();
    await runAt(0);
    server.answer = () => Promise.reject(new ApiError("busy", 503));
    await runAt(4000);
    const image = shown();
    assert.equal(image.closed, false);
    server.answer = gone;
    await runAt(8000);
    assert.deepEqual([terrain.chart, shown(), image.closed], [null, null, true]);
  }
});

test("terrain that is off is still known, fetches no tiles, and comes back as bright as it was", async () => {
  const { model, server, terrain, runAt } = watched();
  terrain.dim(0.25);
  terrain.toggle();
  await runAt(0);
  assert.deepEqual([terrain.chart.chunks, model.overlay.terrain, server.tiles], [1, null, []]);
  terrain.toggle();
  assert.equal(model.overlay.terrain.brightness, 0.25);
});
