// Renews the pictures in the docs from `spoor serve --demo`. An argument names another folder to put them in.

import assert from "node:assert/strict";
import path from "node:path";
import { fileURLToPath } from "node:url";

import { launchChromium } from "./harness/chromium.js";
import { MapPage } from "./harness/map-page.js";
import { Spoor } from "./harness/spoor.js";
import { eventually } from "./harness/wait.js";

const FOLDER = process.argv[2] ?? fileURLToPath(new URL("../../docs", import.meta.url));
const SCREEN = { viewport: { width: 1360, height: 820 }, deviceScaleFactor: 1.5, timezoneId: "Europe/Oslo" };
/** Either side of the lake south of the demo's main base. */
const LINE = { from: [-34, 191], to: [106, 225] };

/** Opens a view of the demo's main base, takes a picture of what `prepare` returns, and closes the tab. */
async function shoot(name, view, prepare) {
  const map = await MapPage.create(browser, SCREEN);
  await map.open(spoor.url, { instance: "Main Bus", surface: "nauvis", ...view });
  await map.until(({ status, players, terrain }) => assert.ok(status === "live" && players.length > 0 && terrain.complete));
  const clip = await prepare(map);
  await map.until(({ terrain }) => assert.ok(terrain.complete));
  await map.page.evaluate(() => document.activeElement.blur());
  const file = path.join(FOLDER, name);
  await map.page.screenshot({ path: file, clip, animations: "disabled" });
  await map.close();
  console.log(file);
}

/** The demo charts its terrain bit by bit, so this waits until the count of chunks has stopped growing. */
async function charted() {
  let last = { chunks: 0, sinceMs: performance.now() };
  await eventually(async () => {
    const { instances } = await spoor.get("v1/instances");
    const { instanceId } = instances.find(({ name }) => name === "Main Bus");
    const { chunks } = await spoor.get(`v1/instances/${instanceId}/surfaces/nauvis/terrain`);
    if (chunks !== last.chunks) last = { chunks, sinceMs: performance.now() };
    assert.ok(chunks > 0 && performance.now() - last.sinceMs > 2000, "the demo is still charting");
  });
}

const spoor = await Spoor.start("--demo", "--terrain-interval=200ms");
let browser;
try {
  browser = await launchChromium();
  await charted();

  await shoot("map.png", { x: 0, y: -30, zoom: 0.67 }, async ({ page }) => {
    const trails = page.waitForResponse(/v1\/paths/);
    await page.locator("#trails").selectOption({ label: "10 min" });
    await (await trails).finished();
    await page.waitForLoadState("networkidle");
  });

  await shoot("rail.png", { x: 36, y: 205, zoom: 3 }, async (map) => {
    const { page } = map;
    await page.locator("#rail-button").click();
    await map.says("#rail-status", /start/);
    for (const end of [LINE.from, LINE.to]) await page.mouse.click(...(await map.pointAt(...end)));
    await map.until(({ rail }) => assert.ok(rail.line.length > 1 && !rail.searching));
    const { x, y, width, height } = await page.locator("#map").boundingBox();
    return { x: 0, y, width: x + width, height };
  });
} finally {
  await browser?.close();
  await spoor.close();
}
