// Timelapses, judged by playing the file that was saved.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";

import { chunk, minutesAgo, walk } from "../harness/events.js";
import { mapTest } from "../harness/map-test.js";
import { assertNear } from "../harness/near.js";
import { eventually } from "../harness/wait.js";
import { FRAMES_A_SECOND, watch } from "../harness/watch-film.js";

const START = minutesAgo(20);
const SPEED = 30;
const link = { instance: "1", surface: "nauvis", x: 0, y: 0, zoom: 4, t: START };
/** A tile a second, which is a tile a frame, up to near the edge of the view. */
const xAt = (second) => Math.min(second, 100) - 40;

mapTest(
  "a film holds every moment, with its terrain, however slow the machine and the server",
  async ({ spoor, map, browser }) => {
    const { page } = map;
    await spoor.send([chunk(0, -1, () => 0xf800, { timeMs: START })]);
    await spoor.record(walk("ada", START, 600, (second) => [xAt(second), 10]));
    await eventually(async () => assert.equal((await spoor.get("v1/instances/1/surfaces/nauvis/terrain")).chunks, 1));
    const devtools = await page.context().newCDPSession(page);

    // A page that is not served over HTTPS or from this machine has no VideoEncoder.
    for (const hasEncoder of [true, false]) {
      let release;
      const released = new Promise((resolve) => (release = resolve));
      await page.route("**/tiles/**", (route) => released.then(() => route.continue()));
      await page.goto("about:blank");
      await map.open(spoor.url, link);
      await map.shows({ status: "ready", timeMs: START });
      if (!hasEncoder) await page.evaluate(() => delete globalThis.VideoEncoder);
      await page.locator("#speed").selectOption(String(SPEED));
      // A toast may be gone before a busy machine gets to look at it.
      await page.locator("#toast").evaluate((toast) => {
        const note = () => (toast.dataset.last = toast.textContent || toast.dataset.last);
        new MutationObserver(note).observe(toast, { childList: true, characterData: true, subtree: true });
      });

      await page.locator("#record").click();
      await map.frames(10);
      await devtools.send("Emulation.setCPUThrottlingRate", { rate: 4 });
      release();
      const saving = page.waitForEvent("download", { timeout: 0 });
      await page.evaluate(async (untilMs) => {
        while (spoorMap.state().timeMs < untilMs) await new Promise(requestAnimationFrame);
        document.getElementById("play").click();
      }, START + 20_000);
      await devtools.send("Emulation.setCPUThrottlingRate", { rate: 1 });
      const bytes = await readFile(await (await saving).path());

      const { timeMs, players } = await map.state();
      const [[marker], { x }] = [await map.pixelsAt(players[0].x, 10), players[0]];
      const spots = [[0, 16, -16], [0, xAt(0), 10], [1, x, 10]];
      const { seconds, colours: [ground, first, last] } = await watch(browser, bytes, link.zoom, spots);
      assertNear({ seconds }, { seconds: (timeMs - START) / 1000 / SPEED + 1 / FRAMES_A_SECOND }, 0.002);
      assert.ok(ground[0] > 120 && ground[1] < 60, `the first frame has ${ground} for red terrain`);
      assertNear({ ...first }, { ...marker }, 40);
      assertNear({ ...last }, { ...marker }, 40);
      assert.equal(await page.locator("#toast").getAttribute("data-last"), "Saved the timelapse.");
      await page.unrouteAll({ behavior: "wait" });
    }

    await page.locator("#record").click();
    const { timeMs } = await map.state();
    await map.until((state) => assert.ok(state.timeMs > timeMs));
    await fetch(`${spoor.url}/v1/players/ada/privacy`, {
      method: "PUT",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ mode: "hidden" }),
    });
    await map.says("#toast", /recording was dropped/);
  },
  { viewport: { width: 640, height: 480 } },
);
