// Renews the pictures in the docs from `spoor serve --demo`. An argument names another folder to put them in.

import assert from "node:assert/strict";
import path from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import { TimeFormat } from "../../web/logic/time-format.js";
import { launchChromium } from "./harness/chromium.js";
import { MapPage } from "./harness/map-page.js";
import { Spoor } from "./harness/spoor.js";

const FOLDER = process.argv[2] ?? fileURLToPath(new URL("../../docs", import.meta.url));
const SCREEN = { viewport: { width: 1360, height: 820 }, deviceScaleFactor: 1.5, timezoneId: "Europe/Oslo" };
const SERVER = "Main Bus";
const FILL_GAP_MS = 10_000;
const FILL_PATIENCE_MS = 600_000;
/** Either side of the lake south of the demo's main base. */
const LINE = { from: [-18, 197], to: [106, 225] };

/** Opens a view of the demo's main base, takes a picture of what `prepare` returns, and closes the tab. */
async function shoot(name, view, prepare) {
  const map = await MapPage.create(browser, SCREEN);
  await map.open(spoor.url, { instance: SERVER, surface: "nauvis", ...view });
  await map.until(({ status, players, terrain }) => assert.ok(status === "live" && players.length > 0 && terrain.complete));
  const clip = await prepare(map);
  await map.until(({ terrain }) => assert.ok(terrain.complete));
  await map.page.evaluate(() => document.activeElement.blur());
  const file = path.join(FOLDER, name);
  await map.page.screenshot({ path: file, clip, animations: "disabled" });
  await map.close();
  console.log(file);
}

/** The demo fills in its past, oldest first, and charts its terrain, over a minute or more. */
async function filledIn(beganMs) {
  const deadline = performance.now() + FILL_PATIENCE_MS;
  for (let before = 0; performance.now() < deadline; ) {
    await pause(FILL_GAP_MS);
    const { instanceId } = (await spoor.get("v1/instances")).instances.find(({ name }) => name === SERVER) ?? {};
    const { chunks = 0 } = await spoor.get(`v1/instances/${instanceId}/surfaces/nauvis/terrain`);
    const { sessions = [] } = await spoor.get(`v1/paths?from=${beganMs - 60_000}&to=${beganMs - 30_000}&limit=1`);
    // Players go on charting a little for good.
    if (sessions.length > 0 && chunks < 1.01 * before) return;
    before = chunks;
  }
  throw new Error("The demo has not filled in its past and its terrain.");
}

const beganMs = Date.now();
const spoor = await Spoor.start("--demo", "--terrain-interval=200ms");
let browser;
try {
  browser = await launchChromium();
  await filledIn(beganMs);

  await shoot("map.png", { x: 0, y: -30, zoom: 0.67 }, async (map) => {
    const { page } = map;
    const incident = page.waitForResponse(/v1\/incident/);
    await page.locator("#invitation-accept").click();
    const [griefer] = (await (await incident).json()).players;
    await page.locator("#suspects-list .replay").first().click();
    await map.says("#state", /Replay/i);
    await page.locator("#play").click();
    // All of the damage is still on show, and so is the griefer's camera.
    const timeMs = Math.ceil(griefer.lastRemovalMs / 1000) * 1000;
    await page.locator("#time").click();
    await page.locator("#jump-time").fill(new TimeFormat(SCREEN.timezoneId).toInput(timeMs).replace(/:00$/, ""));
    await page.locator("#jump-time").press("Enter");
    await map.shows({ timeMs, status: "ready" });
    await page.mouse.move(0, 0);
    await map.says("#axis-caption", /removals/);
  });

  await shoot("rail.png", { x: 36, y: 205, zoom: 3 }, async (map) => {
    const { page } = map;
    await page.locator("#invitation-close").click();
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
