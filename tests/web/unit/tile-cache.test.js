// Keeping terrain tiles and their versions, on a stand-in for the network.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settled } from "node:timers/promises";

import { MAX_REQUESTS, MAX_TILES, TileCache } from "../../../web/api/tile-cache.js";
import { MAX_ADDRESSES, MAX_SPELLS, TileVersions } from "../../../web/api/tile-versions.js";

const row = (count, from = 0) => Array.from({ length: count }, (_, n) => from + n);

function newPicture() {
  const image = { closed: false, close: () => (image.closed = true) };
  return { image };
}

/** A cache, and its requests, which the test answers. */
function watched() {
  const requests = [];
  const cache = new TileCache();
  const order = (key) => ({ key, load: (signal) => new Promise((resolve, reject) => requests.push({ key, signal, resolve, reject })) });
  const want = (keys, nowMs, onScreen = []) => cache.want(keys.map(order), onScreen, nowMs);
  /** Wants some tiles, answers the requests that have started, and returns their keys. */
  const round = async (keys, nowMs, answer = grant, onScreen = []) => {
    want(keys, nowMs, onScreen);
    const started = requests.splice(0);
    started.forEach(answer);
    await settled();
    return keysOf(started);
  };
  return { cache, requests, want, round };
}

const keysOf = (requests) => requests.map(({ key }) => key);
const grant = ({ key, resolve }) => resolve({ key, picture: newPicture() });
const refuse = ({ reject }) => reject(new Error("busy"));

test("a few tiles are fetched at a time, in order, each once, and the next without waiting for a frame", async () => {
  const { requests, want, round } = watched();
  for (const nowMs of [0, 16]) want(row(6), nowMs);
  assert.deepEqual(await round(row(6), 32), row(MAX_REQUESTS));
  assert.deepEqual(keysOf(requests), [4, 5]);
  await round(row(6), 48);
  assert.deepEqual(await round(row(6), 1e9), []);
});

test("a request that is no longer wanted is cancelled when another needs its turn, and a late image is freed", async () => {
  const { cache, requests, want } = watched();
  want(row(4), 0);
  want([1, 2, 3], 16);
  assert.equal(requests[0].signal.aborted, false);
  want([1, 2, 3, 4], 32);
  assert.deepEqual(keysOf(requests.filter(({ signal }) => signal.aborted)), [0]);
  const picture = newPicture();
  requests[0].resolve({ key: 0, picture });
  await settled();
  assert.deepEqual([picture.image.closed, cache.get(0)], [true, undefined]);
});

test("a tile that changed on its way is kept as what it is", async () => {
  const { cache, round } = watched();
  await round(["listed"], 0, ({ resolve }) => resolve({ key: "newer", picture: newPicture() }));
  assert.deepEqual([cache.get("listed"), cache.get("newer").image.closed], [undefined, false]);
});

test("a server that keeps failing is asked less and less, and then heard", async () => {
  const { cache, round } = watched();
  const askedMs = [];
  for (let nowMs = 0; nowMs < 100_000; nowMs += 500) {
    if ((await round([0], nowMs, refuse)).length > 0) askedMs.push(nowMs);
  }
  assert.deepEqual([askedMs, cache.error], [[0, 1000, 3000, 7000, 15_000, 31_000, 61_000, 91_000], "busy"]);
  await round([0], 121_000);
  assert.deepEqual([cache.get(0).image.closed, cache.error], [false, null]);
});

test("a failure rests all requests briefly, and a broken tile does not hold up the others", async () => {
  const { round } = watched();
  await round(row(20), 0, refuse);
  assert.deepEqual(await round(row(20), 999), []);
  assert.deepEqual(await round(row(20), 1000), [4, 5, 6, 7]);
});

test("the least recently wanted images are freed, but none on screen, and clearing frees the rest", async () => {
  const { cache, requests, want, round } = watched();
  await round([0], 0);
  const images = [];
  for (let key = 1; key < MAX_TILES + 10; key++) {
    await round([key], key, grant, [cache.get(0)]);
    images.push(cache.get(key).image);
  }
  want([-1], 1e6, [cache.get(0)]);
  assert.deepEqual(
    images.map(({ closed }) => closed),
    images.map((_, index) => index < 10),
  );
  assert.deepEqual([cache.get(0).image.closed, cache.get(1)], [false, undefined]);
  cache.clear();
  assert.ok(images.every(({ closed }) => closed) && requests[0].signal.aborted);
});

test("tiles that never arrived push no image out", async () => {
  const { cache, want, round } = watched();
  await round([0], 0);
  for (let pass = 1; pass < 10; pass++) want(row(100, pass * 100), pass);
  assert.equal(cache.get(0).image.closed, false);
});

test("versions are kept of only so many tiles and times", async () => {
  const versions = new TileVersions(async ({ minX }, timeMs) => [{ x: minX, y: 0, version: "v", sinceMs: timeMs, untilMs: timeMs + 1 }]);
  const at = (x) => ({ z: 0, x, y: 0 });
  const list = (x, timeMs) => settled(versions.want([{ addresses: [at(x)], timeMs }], 0));
  for (const timeMs of row(MAX_SPELLS + 1)) await list(0, timeMs);
  assert.deepEqual([versions.at(at(0), 0), versions.at(at(0), 1).version], [undefined, "v"]);
  for (const x of row(MAX_ADDRESSES, 1)) await list(x, 1);
  assert.deepEqual([versions.at(at(0), 1), versions.at(at(1), 1).version], [undefined, "v"]);
});

test("a list that lacks a tile is a failure, and is not asked for again at once", async () => {
  let asked = 0;
  const versions = new TileVersions(async () => (asked++, []));
  for (const nowMs of [0, 16, 32]) await settled(versions.want([{ addresses: [{ z: 0, x: 0, y: 0 }], timeMs: 5 }], nowMs));
  assert.deepEqual([asked, versions.error], [1, "The server's list of tiles is not whole."]);
});
