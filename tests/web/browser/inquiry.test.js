// Asking about the past: who was here, journeys, the heatmap, downloads, timelapses and worlds.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";

import { minutesAgo, position, walk } from "../harness/events.js";
import { guardedMapTest, mapTest } from "../harness/map-test.js";
import { eventually } from "../harness/wait.js";

const START = minutesAgo(20);
const VANDAL = "=<b>mal/lory</b>";
const SCENE = { instanceId: "7", surface: "vulcanus" };
const atScene = { instance: "7", surface: "vulcanus", x: 812, y: -344, zoom: 2 };

const heartbeat = (instanceId, fields) => ({ type: "heartbeat", instanceId, ...fields });

/** The vandal crosses the spot from second 17 to 23, eve watches it from afar, and the others are elsewhere. */
async function recordIncident(spoor) {
  await spoor.send([heartbeat("7", { instanceName: "Server 12" }), heartbeat("1", { instanceName: "Server 1" })]);
  await spoor.record([
    ...walk("early", minutesAgo(120), 5, () => [812, -344], SCENE),
    ...walk(VANDAL, START, 40, (second) => [612 + 10 * second, -344], SCENE),
    ...walk("far", START, 40, () => [812, -264], SCENE),
    ...walk("eve", START + 60_000, 20, () => [0, 0], { instanceId: "7" }),
    ...walk("twin", START + 120_000, 5, () => [812, -344], { surface: "vulcanus" }),
  ]);
  await spoor.send(
    walk("eve", START + 60_000, 20, () => [815, -340], { ...SCENE, kind: "camera" }),
    "?backfill=cameras",
  );
  await eventually(async () => assert.equal((await spoor.get("v1/paths?kind=camera")).sessions.length, 1));
}

async function paste(map, text) {
  await map.page.evaluate((text) => navigator.clipboard.writeText(text), text);
  await map.page.keyboard.press("ControlOrMeta+v");
}

function listsVisitors(map, names) {
  return eventually(async () => assert.deepEqual(await map.page.locator("#visits-list bdi").allInnerTexts(), names));
}

async function download(map, selector) {
  const [file] = await Promise.all([map.page.waitForEvent("download"), map.page.locator(selector).click()]);
  return { name: file.suggestedFilename(), bytes: await readFile(await file.path()) };
}

mapTest("one paste names who was there, and one click shows it", async ({ spoor, map }) => {
  await recordIncident(spoor);
  await map.open(spoor.url, { instance: "1", surface: "vulcanus" });
  await map.says("#instance-name", /Server 1/);
  await paste(map, "something was wrecked at [gps=812,-344,vulcanus] on Server 12 in the last hour");
  await listsVisitors(map, ["eve", VANDAL]);
  await map.says("#visits-list li:first-child", /Camera/);
  await map.says("#visits-warnings", /Not reporting/);

  await paste(map, `[gps=812,-344,vulcanus] or [gps=1,2] on Server 12 at <t:${Math.round(minutesAgo(120) / 1000)}:R>`);
  await map.says("#report-notes", /2 tags.*812/);
  await listsVisitors(map, ["early"]);
  await paste(map, "[gps=812,-344,vulcanus] on Server 12 in the last hour");
  await listsVisitors(map, ["eve", VANDAL]);

  await map.page.locator("#visits-list .replay").last().click();
  await map.shows({ mode: "playback", instance: "7", players: [VANDAL, "far"] });
  const { timeMs } = await map.state();
  assert.ok(timeMs > START + 13_000 && timeMs < START + 24_000, `${timeMs - START} ms into the walk`);
  await map.page.locator("#visits-list .replay").first().click();
  await map.shows({ cameras: [{ playerId: "eve", x: 815, y: -340 }] });

  await map.page.locator("#visits-period").selectOption("6h");
  await listsVisitors(map, ["eve", VANDAL, "early"]);
  await map.page.locator("#download-button").click();
  const csv = await download(map, "#download-visits");
  assert.equal(csv.name, "7_vulcanus_visits.csv");
  assert.deepEqual(String(csv.bytes).match(/^[^,\n]*,[^,]*/gm), [
    "\uFEFFplayerId,kind",
    "early,player",
    `'${VANDAL},player`,
    "eve,camera",
  ]);
  await map.page.keyboard.press("Escape");
  await map.page.locator("#ask").click();
  await map.page.mouse.move(...(await map.pointAt(812, -300)));
  await map.page.mouse.down();
  await map.page.mouse.move(...(await map.pointAt(852, -300)), { steps: 3 });
  await map.page.mouse.up();
  await listsVisitors(map, ["far"]);
  assert.equal((await map.state()).area.radius, 40);

  await map.page.route("**/v1/near?*", (route) => route.fulfill({ status: 422, json: { detail: "Narrow it." } }));
  map.expectsNetworkErrors = true;
  await map.page.locator("#visits-again").click();
  await map.says("#visits-summary", /Narrow it/);
});

mapTest(
  "on a phone, a tap asks, a journey replays, and the heatmap shows where time went",
  async ({ spoor, map }) => {
    await recordIncident(spoor);
    await map.open(spoor.url, atScene);
    await map.shows({ status: "live" });
    const red = () =>
      map.page.evaluate(() => {
        const canvas = document.getElementById("map");
        return canvas.getContext("2d").getImageData(canvas.width / 2 + 4, canvas.height / 2 + 164, 1, 1).data[0];
      });
    assert.ok((await red()) < 60);
    await map.page.locator("#heat").tap();
    await map.says("#legend", /4×4 tiles[^]*40 s/);
    await eventually(async () => assert.ok((await red()) > 200));
    await map.page.locator("#heat").tap();

    await map.page.locator("#ask").tap();
    await map.page.touchscreen.tap(...(await map.pointAt(812, -344)));
    await listsVisitors(map, ["eve", VANDAL]);
    await map.page.locator("#visits-list .button").last().tap();
    await map.says("#journey", /<b>mal\/lory<\/b>[^]*Server 12 · vulcanus[^]*40 s[^]*400 tiles/);
    await map.page.locator("#journey-list .replay").tap();
    await map.shows({ mode: "playback", following: VANDAL, players: [VANDAL, "far"] });
  },
  { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true },
);

guardedMapTest("files and films need the history scope, and use the token", ["--anonymous=live"], async (given) => {
  const { spoor, map } = given;
  await recordIncident(spoor);
  await spoor.send([position("ada", 0, 0, SCENE)]);
  await map.open(spoor.url, atScene);
  await map.shows({ status: "live", players: ["ada"] });
  await map.page.keyboard.press("h");
  await paste(map, "[gps=812,-344,vulcanus]");
  await map.says("#pin-tag", /812/);
  for (const id of ["ask", "heat", "download-button", "record", "pin-ask", "visits", "legend"]) {
    assert.equal(await map.page.locator(`#${id}`).isVisible(), false, id);
  }
  assert.ok(!map.requests.some(({ pathname }) => /v1\/(near|heatmap)/.test(pathname)));

  await map.page.locator("#sign-in-button").click();
  await map.page.locator("#token").fill(spoor.token("--scope=history"));
  await map.page.locator("#sign-in-submit").click();
  await map.page.locator("#download-button").click();
  const csv = await download(map, "#download-paths");
  assert.equal(csv.name, "7_vulcanus_paths.csv");
  assert.match(String(csv.bytes), /\r\n'=<b>mal\/lory<\/b>,7,vulcanus,.*,612,-344,player,\w+,1\r\n/);
  assert.doesNotMatch(String(csv.bytes), /early/);
  const positions = await download(map, "#download-positions");
  assert.equal(positions.name, "7_vulcanus.positions");
  assert.ok(positions.bytes.includes(VANDAL) && positions.bytes.includes("early"));
  await map.page.keyboard.press("Escape");

  await map.seek(START);
  await map.page.locator("#record").click();
  await map.until(({ timeMs }) => assert.ok(timeMs > START + 3000));
  const film = await download(map, "#play");
  assert.match(film.name, /^7_vulcanus_.*\.webm$/);
  assert.ok(film.bytes.includes("webm") && film.bytes.length > 2000, `${film.bytes.length} bytes`);
});

mapTest("the map opens in the latest world, and a link keeps another", async ({ spoor, map }) => {
  const resetMs = minutesAgo(10);
  await spoor.send([
    heartbeat("1", { worldId: "spring", timeMs: START }),
    heartbeat("1", { worldId: "summer", timeMs: resetMs }),
  ]);
  await spoor.record([...walk("old", resetMs - 70_000, 60, () => [0, 0]), ...walk("new", resetMs + 1000, 5, () => [0, 0])]);
  await map.open(spoor.url, { instance: "1", surface: "nauvis" });
  await map.says("#world-name", /summer/);
  await paste(map, "[gps=0,0]");
  await listsVisitors(map, ["new", "old"]);

  await map.page.locator("#world-button").click();
  await map.page.getByRole("option", { name: /spring/ }).click();
  await listsVisitors(map, ["old"]);
  await eventually(() => assert.match(map.page.url(), /world=spring/));
  await map.page.locator("#go-live").click();
  await eventually(() => assert.doesNotMatch(map.page.url(), /world=/));
  await map.page.evaluate(() => (location.hash = "instance=1&world=spring"));
  await map.shows({ mode: "playback", players: ["old"] });
});
