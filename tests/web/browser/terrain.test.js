// Terrain under the players, judged by the canvas's pixels.

import assert from "node:assert/strict";

import { chunk, minutesAgo, position, walk } from "../harness/events.js";
import { guardedMapTest, mapTest } from "../harness/map-test.js";
import { BLUE, GREEN, hold, nameOf, RED, showsColours, TILES, tilesAsked, WHITE } from "../harness/terrain.js";
import { eventually } from "../harness/wait.js";

const START = minutesAgo(30);
const HERE = { instance: "1", surface: "nauvis" };

/** A square of chunks, with `left` and `top` in chunks. */
const block = (left, top, side, colour, fields) =>
  Array.from({ length: side ** 2 }, (_, n) =>
    chunk(left + (n % side), top + Math.floor(n / side), () => colour, fields),
  );

const settles = (map, level) =>
  map.until(({ terrain }) => assert.deepEqual([terrain.level, terrain.complete], [level, true]));
const look = (map, link) =>
  map.page.evaluate((hash) => (location.hash = hash), String(new URLSearchParams({ ...HERE, ...link })));

mapTest("terrain lies under live and replayed players", async ({ spoor, map }) => {
  await spoor.record(walk("bo", START, 10, (second) => [second, -10]));
  const then = { timeMs: START };
  await spoor.send([chunk(-1, -1, () => RED, then), chunk(0, -1, () => GREEN, then), chunk(-1, 0, () => BLUE, then)]);
  await spoor.send([position("ada", -9, 9)]);
  await map.open(spoor.url, { ...HERE, x: 0, y: 0, zoom: 4 });
  const corners = [[-20, -20, "red"], [20, -20, "green"], [-20, 20, "blue"], [20, 20, "ground"], [-40, -20, "ground"]];
  await showsColours(map, ...corners);
  await map.paints("ada", -9, 9, "marker");

  await map.seek(START + 5000);
  await map.paints("bo", 5, -10, "marker");
  await showsColours(map, ...corners);
  const inBounds = /^[03]\/(0|-1)\/(0|-1)$/;
  assert.deepEqual(tilesAsked(map).filter((tile) => !inBounds.test(tile)), []);

  await look(map, { surface: "gleba", x: 0, y: 0, zoom: 4 });
  await map.shows({ surface: "gleba", terrain: null });
  await showsColours(map, [-20, -20, "ground"]);
  await map.page.locator("#dimmer-button").waitFor({ state: "hidden" });
});

for (const deviceScaleFactor of [1, 1.5, 2]) {
  mapTest(
    `at a pixel ratio of ${deviceScaleFactor}, terrain is crisp from near and seamless from afar`,
    async ({ spoor, map }) => {
      const stripes = chunk(20_000, -20_000, (column) => (column % 2 === 0 ? RED : BLUE));
      await spoor.send([stripes, ...block(4, 4, 16, WHITE)]);
      await map.open(spoor.url, { ...HERE, x: 640_016.3, y: -639_984.2, zoom: 64 });
      // The chunks of one request may be folded in several rounds.
      await map.until(({ terrain }) => assert.equal(terrain.chunks, 1 + 16 ** 2));
      await settles(map, 0);
      await showsColours(map, [640_016.05, -639_984.5, "red"], [640_015.95, -639_984.5, "blue"]);
      const across = await map.pixelsAt(640_014.5, -639_984.5, 200);
      assert.deepEqual(new Set(across.map(nameOf)), new Set(["red", "blue"]));

      for (const zoom of [1.37, 0.77, 0.3, 0.11]) {
        await look(map, { x: 384.4, y: 384.4, zoom });
        await map.until(({ view }) => assert.equal(view.zoom, zoom));
        await settles(map, Math.max(0, Math.ceil(-Math.log2(zoom * deviceScaleFactor))));
        // The row crosses the edges of tiles. A gap would be darker than its start, and an overlap far lighter.
        const reds = (await map.pixelsAt(150, 333, Math.floor(460 * zoom * deviceScaleFactor))).map(([red]) => red);
        assert.ok(Math.min(...reds) >= 160 && Math.max(...reds) <= 180, `at zoom ${zoom}: ${[...new Set(reds)]}`);
      }
    },
    { deviceScaleFactor },
  );
}

mapTest("terrain shows from as far as the camera goes", async ({ spoor, map }) => {
  await spoor.send(block(-96, 32, 32, GREEN));
  await map.open(spoor.url, { ...HERE, x: 0, y: 0, zoom: 1 / 1024 });
  await settles(map, 10);
  await showsColours(map, [-2560, 1536, "green"], [-2560, 3584, "ground"]);
});

mapTest("other levels stand in while the right one loads, and are drawn only once", async ({ spoor, map }) => {
  await spoor.send([...block(0, 0, 4, RED), chunk(7, 7, () => BLUE)]);
  const releaseFine = await hold(map, "**/tiles/0/**");
  await map.open(spoor.url, { ...HERE, x: 145, y: 145, zoom: 2 });
  await showsColours(map, [50, 50, "red"], [240, 240, "blue"], [170, 170, "ground"]);
  assert.equal((await map.state()).terrain.complete, false);
  const coarse = await map.pixelsAt(50, 50);
  releaseFine();
  await settles(map, 0);
  assert.deepEqual(await map.pixelsAt(50, 50), coarse);

  await hold(map, TILES);
  await look(map, { x: 145, y: 145, zoom: 0.5 });
  await map.until(({ terrain }) => assert.deepEqual([terrain.level, terrain.complete], [1, false]));
  assert.deepEqual(await map.pixelsAt(50, 50), coarse);
});

mapTest("a changed chunk shows while live, with the old one in place until then", async ({ spoor, map }) => {
  await spoor.send([chunk(0, 0, () => RED), chunk(-1, 0, () => BLUE)]);
  await map.open(spoor.url, { ...HERE, x: 0, y: 0, zoom: 4 });
  await map.until(({ terrain }) => assert.deepEqual([terrain.chunks, terrain.complete], [2, true]));

  const before = tilesAsked(map).length;
  const release = await hold(map, TILES);
  await spoor.send([chunk(0, 0, () => GREEN)]);
  await map.until(({ terrain }) => assert.equal(terrain.complete, false));
  await showsColours(map, [10, 10, "red"], [-10, 10, "blue"]);
  release();
  await showsColours(map, [10, 10, "green"], [-10, 10, "blue"]);
  assert.deepEqual(tilesAsked(map).slice(before).sort(), ["0/0/0", "3/0/0"]);
});

mapTest("a still backdrop follows its tiles and the window", async ({ spoor, map }) => {
  await spoor.send([chunk(0, 0, () => RED), position("ada", -20, -20)]);
  await map.open(spoor.url, { ...HERE, x: 0, y: 0, zoom: 4 });
  await settles(map, 0);
  await spoor.send([position("ada", -20, 20)]);
  await map.paints("ada", -20, 20, "marker");
  await showsColours(map, [10, 10, "red"]);
  await spoor.send([chunk(0, 0, () => BLUE)]);
  await showsColours(map, [10, 10, "blue"]);
  await map.page.setViewportSize({ width: 950, height: 700 });
  await map.frames(3);
  await showsColours(map, [1, 1, "blue"], [31, 31, "blue"], [33, 33, "ground"]);
});

mapTest("tiles that fail leave the map working, and come by themselves", async ({ spoor, map }) => {
  map.expectsNetworkErrors = true;
  await spoor.send([chunk(0, 0, () => RED), position("ada", -9, -9)]);
  const failures = [{ status: 503, json: { detail: "busy" } }, { contentType: "image/png", body: "not a picture" }];
  let failed = 0;
  await map.page.route(TILES, (route) => route.fulfill(failures[failed++ % 2]));
  await map.open(spoor.url, { ...HERE, x: 0, y: 0, zoom: 4 });
  await eventually(() => assert.ok(failed >= 4));
  await map.paints("ada", -9, -9, "marker");
  await map.says("#notice", /terrain could not be loaded/);
  await map.page.unrouteAll({ behavior: "wait" });
  await showsColours(map, [10, 10, "red"]);
});

mapTest("the dimmer works from the keyboard, turns terrain off, and is remembered", async ({ spoor, map }) => {
  const { page } = map;
  const redIs = (low, high) =>
    eventually(async () => {
      const [[red]] = await map.pixelsAt(10.5, 10.5);
      assert.ok(red >= low && red <= high, `red is ${red}`);
    });
  await spoor.send([chunk(0, 0, () => RED)]);
  await map.open(spoor.url, { ...HERE, x: 0, y: 0, zoom: 4 });
  await redIs(155, 170);
  await page.getByRole("button", { name: "Terrain" }).press("Enter");
  await page.keyboard.press("End");
  await redIs(255, 255);
  await page.getByRole("slider", { name: "Terrain brightness" }).fill("20");
  await redIs(60, 75);
  await map.says("#dimmer", /20%[^]*1 chunk charted/);
  await page.reload();
  await redIs(60, 75);

  await page.keyboard.press("t");
  await redIs(0, 30);
  await page.reload();
  const asked = tilesAsked(map).length;
  await page.getByRole("button", { name: "Terrain" }).click();
  await map.says("#dimmer", /Off/);
  assert.equal(tilesAsked(map).length, asked);
  await page.keyboard.press("Escape");
  await page.keyboard.press("t");
  await redIs(155, 170);
});

mapTest("a surface without players opens on its terrain, until one comes", async ({ spoor, map }) => {
  await spoor.send(block(100, -50, 8, GREEN));
  await map.open(spoor.url, HERE);
  await map.framesOn(3328, -1472);
  await showsColours(map, [3210, -1590, "green"], [3445, -1355, "green"]);
  await map.says("#notice", /Nobody is here now/);
  await spoor.send([position("ada", 3, 4)]);
  await map.framesOn(3, 4);
});

mapTest("a reset replaces the terrain, and playback shows the world of its time", async ({ spoor, map }) => {
  const heartbeat = (worldId, timeMs) => ({ type: "heartbeat", instanceId: "1", worldId, timeMs });
  await spoor.send([heartbeat("spring", START), ...block(0, 0, 2, RED, { worldId: "spring", timeMs: START })]);
  await spoor.record(walk("old", START + 1000, 10, () => [-9, -9]));
  await map.open(spoor.url, { ...HERE, x: 0, y: 0, zoom: 4 });
  await showsColours(map, [10, 10, "red"], [50, 50, "red"]);

  await spoor.send([heartbeat("summer", minutesAgo(10)), chunk(0, 0, () => BLUE, { worldId: "summer" })]);
  await showsColours(map, [10, 10, "blue"], [50, 50, "ground"]);
  await map.seek(START + 5000);
  await showsColours(map, [10, 10, "red"], [50, 50, "red"]);
  await map.page.locator("#go-live").click();
  await showsColours(map, [10, 10, "blue"], [50, 50, "ground"]);
});

for (const scope of ["live", "history"]) {
  guardedMapTest(`a token with only the ${scope} scope shows terrain`, [], async ({ spoor, map }) => {
    await spoor.record(walk("bo", START, 10, () => [-9, -9]));
    await spoor.send([chunk(0, 0, () => RED, { timeMs: START })]);
    const token = spoor.token(`--scope=${scope}`);
    await map.open(spoor.url, { ...HERE, x: 0, y: 0, zoom: 4 });
    await map.page.locator("#token").fill(token);
    await map.page.locator("#sign-in-submit").click();
    await showsColours(map, [10, 10, "red"]);
    await spoor.send([chunk(0, 0, () => GREEN, { timeMs: START + 5000 })]);
    await showsColours(map, [10, 10, "green"]);
    if (scope === "live") {
      await look(map, { x: 0, y: 0, zoom: 2, t: START, compare: START });
      await map.page.keyboard.press("b");
      await map.shows({ mode: "live", comparison: null, view: { x: 0, y: 0, zoom: 2 } });
      await settles(map, 0);
      assert.deepEqual(map.requests.filter(({ searchParams }) => searchParams.has("time")), []);
    }
    assert.ok(!map.requests.some((url) => String(url).includes(token)));
  });
}
