// Terrain through time: scrubbing, playing, comparing and filming it, judged by pixels and by what is downloaded.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";

import { chunk, minutesAgo } from "../harness/events.js";
import { mapTest } from "../harness/map-test.js";
import { assertNear } from "../harness/near.js";
import { BLUE, GREEN, hold, nameOf, RED, showsColours, TILES, tilesAsked, WHITE } from "../harness/terrain.js";
import { eventually } from "../harness/wait.js";
import { watch } from "../harness/watch-film.js";

const HOUR = 3_600_000;
const NOW = minutesAgo(0);
const hour = (count) => NOW - (100 - count) * HOUR;
/** Nobody ever plays. A first world grows for two days, and a second begins a day after that. */
const [BEGUN, BUILT, WRECKED, RESET, PAVED] = [0, 24, 48, 72, 99].map(hour);
const VIEW = { instance: "1", surface: "nauvis", x: 0, y: 0, zoom: 4 };
/** Three spots, each in a tile of its own: one that changes, one that stays, and one that is charted later. */
const SPOTS = [[20.5, 20.5], [-20.5, 20.5], [20.5, -20.5]];

async function chart(spoor) {
  const heartbeat = (worldId, timeMs) => ({ type: "heartbeat", instanceId: "1", worldId, timeMs });
  await spoor.send([heartbeat("spring", BEGUN), heartbeat("summer", RESET)], "?backfill=past");
  const chunks = [
    [0, 0, RED, BEGUN], [-1, 0, BLUE, BEGUN], [0, 0, GREEN, BUILT], [0, -1, WHITE, BUILT], [0, 0, BLUE, WRECKED],
    [0, 0, WHITE, RESET], [0, 0, RED, PAVED],
  ];
  await spoor.send(chunks.map(([x, y, colour, timeMs]) => chunk(x, y, () => colour, { timeMs, worldId: timeMs < RESET ? "spring" : "summer" })));
  await eventually(async () => {
    const latest = (world) => spoor.get(`v1/instances/1/surfaces/nauvis/terrain?world=${world}`);
    assert.deepEqual([(await latest("spring")).updatedMs, (await latest("summer")).updatedMs], [WRECKED, PAVED]);
    assert.equal((await spoor.get("v1/instances")).instances[0].worlds.length, 2);
  });
}

mapTest(
  "the map plays the world",
  async ({ spoor, map, browser }, t) => {
    const { page } = map;
    await chart(spoor);
    const go = (link) => page.evaluate((hash) => (location.hash = hash), String(new URLSearchParams({ ...VIEW, ...link })));
    const has = (...names) => showsColours(map, ...SPOTS.map((spot, index) => [...spot, names[index]]));
    const settles = (timeMs) => map.until((state) => assert.deepEqual([state.timeMs, state.terrain?.complete], [timeMs, true]));
    const visit = (timeMs, link) => go({ t: timeMs, ...link }).then(() => settles(timeMs));

    /** The pictures that the spots had in the frames while something was done, without repeats. */
    async function picturesDuring(act) {
      await page.evaluate((spots) => {
        const canvas = document.getElementById("map");
        const frames = (globalThis.seen = []);
        (function look() {
          const { view } = spoorMap.state();
          const pixelAt = ([x, y]) => canvas.getContext("2d").getImageData(canvas.width / 2 + x * view.zoom, canvas.height / 2 + y * view.zoom, 1, 1);
          frames.push(spots.map((spot) => [...pixelAt(spot).data.slice(0, 3)]));
          if (globalThis.seen === frames) requestAnimationFrame(look);
        })();
      }, SPOTS);
      await act();
      await map.frames(2);
      const frames = await page.evaluate(() => [globalThis.seen, (globalThis.seen = null)][0]);
      return frames.map((pixels) => pixels.map(nameOf).join(" ")).filter((picture, n, all) => picture !== all[n - 1]);
    }

    /** From now on, notes the captions that films are given. It returns what gives them, without repeats. */
    async function noteCaptions() {
      await page.evaluate(() => {
        const [{ prototype }, captions] = [CanvasRenderingContext2D, (globalThis.captions = new Set())];
        const { fillText } = prototype;
        prototype.fillText = function (text, ...rest) {
          if (!this.canvas.isConnected && text.includes(" · nauvis")) captions.add(text);
          fillText.call(this, text, ...rest);
        };
      });
      return () => page.evaluate(() => [...globalThis.captions]);
    }

    await t.test("a scrub across a change downloads the tiles that differ, and never flashes", async () => {
      await map.open(spoor.url, { ...VIEW, t: BUILT - HOUR });
      await settles(BUILT - HOUR);
      await has("red", "blue", "ground");
      const before = tilesAsked(map).length;
      const release = await hold(map, "**/tiles/0/0/0.png*");
      const pictures = await picturesDuring(async () => {
        await page.locator("#axis").focus();
        // The last picture stays while the next is on its way, so a press that did not wait for it would go too far.
        for (let { timeMs } = await map.state(); timeMs < BUILT; ) {
          await page.keyboard.press("PageUp");
          ({ timeMs } = await map.until((state) => assert.ok(state.timeMs > timeMs)));
        }
        await eventually(() => assert.equal(tilesAsked(map).length, before + 2));
        await map.frames(3);
        release();
        await has("green", "blue", "white");
      });
      // On a very slow machine, the tile that is here is shown without waiting for the other.
      assert.deepEqual(pictures.filter((picture) => picture !== "red blue white"), ["red blue ground", "green blue white"]);
      assert.deepEqual(tilesAsked(map).slice(before).sort(), ["0/0/-1", "0/0/0"]);
      await page.unrouteAll({ behavior: "wait" });
    });

    await t.test("a scrub back asks for nothing, and land that was not charted yet goes", async () => {
      const asked = () => map.requests.filter(({ pathname }) => pathname.includes("/tiles")).length;
      const before = asked();
      assert.deepEqual(await picturesDuring(() => visit(BUILT - 1)), ["green blue white", "red blue ground"]);
      await visit(BUILT);
      await has("green", "blue", "white");
      assert.equal(asked(), before);
    });

    await t.test("another level of another time takes over without a flash", async () => {
      const release = await hold(map, TILES);
      const pictures = await picturesDuring(async () => {
        await go({ t: BEGUN, zoom: 0.9 });
        await map.until(({ terrain }) => assert.equal(terrain.level, 1));
        await map.frames(3);
        release();
        await settles(BEGUN);
      });
      assert.deepEqual([pictures[0], pictures.at(-1)], ["green blue white", "red blue ground"]);
      assert.deepEqual(pictures.filter((picture) => !/^(green|red) blue/.test(picture)), []);
      await page.unrouteAll({ behavior: "wait" });
    });

    await t.test("a scrub across a reset shows one world or the other", async () => {
      await visit(WRECKED);
      const pictures = await picturesDuring(() => visit(RESET + HOUR).then(() => visit(WRECKED)));
      assert.deepEqual(pictures, ["blue blue white", "white ground ground", "blue blue white"]);
    });

    await t.test("playback passes every change although nobody played, and stops at the world's end", async () => {
      await visit(BEGUN);
      await page.locator("#speed").selectOption({ label: "24 h/s" });
      const pictures = await picturesDuring(async () => {
        await page.locator("#play").click();
        await settles(RESET - 1);
      });
      assert.deepEqual(pictures, ["red blue ground", "green blue white", "blue blue white"]);
    });

    await t.test("a time before anything was charted says so", async () => {
      await visit(BEGUN - 1);
      await has("ground", "ground", "ground");
      await map.says("#terrain-note", /^No terrain before /);
      await visit(BEGUN);
      await page.locator("#terrain-note").waitFor({ state: "hidden" });
    });

    await t.test("the timeline takes in a place's changes, though they lie days apart", async () => {
      await visit(WRECKED, { changes: "20,20,8" });
      await map.says("#changes-summary", /^2 changes/);
      await eventually(async () => {
        const [from, to] = await Promise.all(["min", "max"].map((end) => page.locator("#axis").getAttribute(`aria-value${end}`)));
        assert.ok(from < BUILT && to > WRECKED);
      });
    });

    await t.test("a comparison of a change has its line through the place", async () => {
      await page.locator("#changes-list").getByRole("button", { name: "Compare" }).first().click();
      await eventually(async () => {
        const [[x], box, { comparison }] = [await map.pointAt(20, 20), await page.locator("#map").boundingBox(), await map.state()];
        assertNear(comparison, { lineX: x - box.x }, 1);
      });
      await showsColours(map, [17.5, 20.5, "green"], [22.5, 20.5, "blue"]);
    });

    await t.test("the timeline leaves a playhead that is far from the changes", async () => {
      await page.goto("about:blank");
      await map.open(spoor.url, { ...VIEW, t: hour(-2000), changes: "20,20,8" });
      await map.says("#changes-summary", /^2 changes/);
      await page.locator("#axis").click();
      await map.until(({ timeMs }) => assertNear({ timeMs }, { timeMs: (BUILT + WRECKED) / 2 }, HOUR));
    });

    await t.test("the rail planner shows the terrain that it plans on, and says so", async () => {
      await visit(BEGUN);
      await page.locator("#rail-button").click();
      await map.says("#terrain-note", /Planning on this world's last terrain/);
      await has("blue", "blue", "white");
      await page.locator("#rail-close").click();
      await has("red", "blue", "ground");
    });

    await t.test("a swipe compares two times, by keyboard, mouse and finger", async () => {
      await page.keyboard.press("b");
      await map.seek(BUILT);
      await page.locator("#swipe").press("Home");
      await has("green", "blue", "white");
      await page.keyboard.press("End");
      await has("red", "blue", "ground");
      await map.says("#compare", /Left: .*, held\s+Right: /);

      const box = await page.locator("#map").boundingBox();
      const lineAt = async () => [box.x + (await map.state()).comparison.lineX, box.y + box.height / 2];
      const [[left], [right], { view }] = [await map.pointAt(10, 0), await map.pointAt(28, 0), await map.state()];
      const [from, y] = await lineAt();
      await page.mouse.move(from, y);
      await page.mouse.down();
      await page.mouse.move(left, y, { steps: 3 });
      await page.mouse.up();
      await showsColours(map, [5.5, 20.5, "red"], [20.5, 20.5, "green"]);
      const devtools = await page.context().newCDPSession(page);
      for (const [type, x] of [["touchStart", left], ["touchMove", left + 20], ["touchMove", right], ["touchEnd"]]) {
        await devtools.send("Input.dispatchTouchEvent", { type, touchPoints: x ? [{ x, y }] : [] });
      }
      await showsColours(map, [20.5, 20.5, "red"], [30.5, 20.5, "green"]);
      assert.deepEqual((await map.state()).view, view);

      await page.locator("#compare-swap").click();
      const { comparison } = await settles(BEGUN);
      await showsColours(map, [20.5, 20.5, "red"], [30.5, 20.5, "green"]);
      await eventually(() => assert.match(page.url(), new RegExp(`t=${BEGUN}&compare=${BUILT}&swipe=0\\.\\d+`)));
      await page.reload();
      assertNear((await settles(BEGUN)).comparison, { heldMs: BUILT, share: comparison.share }, 0.001);
    });

    await t.test("the difference marks what changed and what was charted, also against another world", async () => {
      const nameMark = ([red, green, blue]) => (red > 240 && blue > 200 ? "changed" : green > 90 && blue > red + 40 ? "charted" : "same");
      const marks = (...names) =>
        eventually(async () => assert.deepEqual(await Promise.all(SPOTS.map(async (spot) => nameMark((await map.pixelsAt(...spot))[0]))), names));
      await page.locator("#compare-difference").click();
      await marks("changed", "same", "charted");
      await eventually(() => assert.match(page.url(), /show=difference/));
      await go({ compare: BEGUN, show: "difference" });
      await marks("same", "charted", "same");
      await page.keyboard.press("Escape");
      await map.shows({ comparison: null });
      await has("red", "ground", "ground");
    });

    await t.test("each frame of a film over days has its own terrain", async () => {
      await visit(BUILT - 4 * HOUR);
      await page.locator("#speed").selectOption({ label: "24 h/s" });
      await page.locator("#skip-idle").click();
      await page.route(TILES, (route) => map.frames(6).then(() => route.continue()));
      const captions = await noteCaptions();
      const [file] = await Promise.all([page.waitForEvent("download"), page.locator("#record").click()]);
      await page.unrouteAll({ behavior: "wait" });
      // A frame is 48 minutes, so the changes are in frames 5 and 35, and the world ends in frame 65.
      const spots = [4, 5, 34, 35].map((frame) => [(frame + 0.5) / 66, ...SPOTS[0]]);
      const { seconds, colours } = await watch(browser, await readFile(await file.path()), VIEW.zoom, spots);
      assertNear({ seconds }, { seconds: 66 / 30 }, 0.002);
      assert.deepEqual(colours.map(nameOf), ["red", "green", "green", "blue"]);
      const [all, clockAt] = [await captions(), (timeMs) => new Date(timeMs).toISOString().slice(11, 19)];
      assert.equal(all.length, 66);
      assert.match(all[5], new RegExp(`${clockAt(BUILT)}[^·]* · 24 h/s · 1 · nauvis$`));
    });

    await t.test("a late chunk and an erasure show in a paused tab", async () => {
      await visit(BUILT + 2 * HOUR);
      await spoor.send([chunk(0, 0, () => WHITE, { worldId: "spring", timeMs: BUILT + HOUR })]);
      await has("white", "blue", "white");
      const response = await fetch(`${spoor.url}/v1/instances/1/surfaces/nauvis?from=${BUILT}&to=${BUILT + HOUR + 1}`, { method: "DELETE" });
      assert.ok(response.ok, await response.text());
      await has("red", "blue", "ground");
    });

    await t.test("the timeline opens on the terrain's history", async () => {
      await page.goto("about:blank");
      await map.open(spoor.url, VIEW);
      await eventually(async () => assert.ok((await page.locator("#axis").getAttribute("aria-valuemin")) < Date.now() - 5 * HOUR));
    });

    await t.test("terrain that retention has thinned does not pass for an earlier time's", async () => {
      await page.goto("about:blank");
      await spoor.stop();
      await spoor.launch("--retention=30min", "--upkeep-interval=200ms");
      await eventually(async () => assert.ok((await spoor.get("v1/instances/1/surfaces/nauvis/terrain")).historyFromMs > PAVED));
      await map.open(spoor.url, { ...VIEW, t: PAVED - HOUR });
      await has("red", "ground", "ground");
      // The question's panel moves the camera, and may push a spot off this small canvas.
      await go({ t: PAVED - HOUR, near: "20,20,8", period: `${PAVED - HOUR},${PAVED}` });
      await map.says("#terrain-note", /^Oldest terrain kept: /);
      await map.says("#before-after-text", /history does not go back/);

      const captions = await noteCaptions();
      await page.keyboard.press("b");
      await page.locator("#record").click();
      await eventually(async () => assert.match((await captions())[0] ?? "", / · nauvis · terrain as of .+ · compared with .+/));
    });
  },
  { viewport: { width: 640, height: 640 }, hasTouch: true },
);
