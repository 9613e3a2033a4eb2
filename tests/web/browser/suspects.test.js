// Who did it: the ranked suspects, the replay of their deeds, and removals on the timeline, in a journey and as a heatmap.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";

import { action, leave, minutesAgo, position, walk } from "../harness/events.js";
import { guardedMapTest, mapTest } from "../harness/map-test.js";
import { eventually } from "../harness/wait.js";

const START = minutesAgo(20);
const [WRECKED, ALONE] = [START + 60_000, START + 180_000];
const GRIEFER = "=<b>mallory</b>";
const HERE = { instance: "1", surface: "nauvis" };
const ASKED = { ...HERE, near: "0,0,32", period: `${START},${START + 240_000}` };
const PASSERS = Array.from({ length: 30 }, (_, n) => `passer${n}`);

const lists = (map, selector, texts) => eventually(async () => assert.deepEqual(await map.page.locator(selector).allInnerTexts(), texts));
const draws = (map, words) => map.until(({ actions }) => assert.deepEqual(actions.map(({ action }) => action), words));
const goTo = (map, link) => map.page.evaluate((fragment) => (location.hash = fragment), String(new URLSearchParams(link)));

async function paste(map, text) {
  await map.page.evaluate((text) => navigator.clipboard.writeText(text), text);
  await map.page.keyboard.press("ControlOrMeta+v");
}

/**
 * The griefer stands on another planet, and looks on from outside the circle. Bo mines more, but their own, and builds
 * when nobody's position is known. The server records actions for five minutes, and then only positions.
 */
async function recordIncident(spoor, passers) {
  const beat = (n) => ({ type: "heartbeat", instanceId: "1", instanceName: "Server 12", timeMs: START + n * 30_000, actions: n <= 10 });
  const remote = { area: [-20, -10, 20, 10], owner: "ada", remote: true };
  await spoor.send(Array.from({ length: 21 }, (_, n) => beat(n)), "?backfill=beats");
  await spoor.send(walk(GRIEFER, WRECKED - 5000, 15, () => [0, 36], { kind: "camera" }), "?backfill=cameras");
  await spoor.record([
    position("bo", 0, 0, { instanceId: "2", timeMs: minutesAgo(25) }),
    position("bo", 900, 0, { timeMs: minutesAgo(200) }),
    ...passers.flatMap((name) => [...walk(name, START, 2, (second) => [60 * (second % 2), 5]), leave(name, { timeMs: START + 2000 })]),
    ...walk(GRIEFER, WRECKED - 30_000, 40, () => [0, 0], { surface: "gleba" }),
    action("bo", "mined", 9, 20, START + 1000, { target: "stone-wall", count: 900, owner: "bo" }),
    action(GRIEFER, "deconstructed", 6, -3, WRECKED, { ...remote, target: "transport-belt", count: 120 }),
    action(GRIEFER, "deconstructed", 6, -3, WRECKED + 1000, { ...remote, target: "<i>lab</i>", count: 14 }),
    action("bo", "built", -9, 20, ALONE, { target: "pipe", count: 3 }),
  ]);
  await eventually(async () => assert.equal((await spoor.get("v1/actions")).actions.length, 4));
}

mapTest("a pasted report ranks the suspects, and one click shows the deed", async ({ spoor, map }, t) => {
  const { page } = map;
  await recordIncident(spoor, PASSERS);
  await map.open(spoor.url, { instance: "2", surface: "nauvis" });
  await map.shows({ status: "live" });

  await t.test("the remote griefer is first, on the server where it happened, and passers-by are folded", async () => {
    await paste(map, "who wrecked [gps=0,0]?");
    await lists(map, "#suspects-list bdi", [GRIEFER, "bo"]);
    await map.says("#visits-summary", /^=<b>mallory<\/b> removed 134 things, all belonging to others/);
    await map.says("#suspects-list > :first-child", /New[^]*120 transport-belt\s+ada’s[^]*14 <i>lab<\/i>\s+ada’s[^]*remote view[^]*:00 – [\d:]+:01[^]*30 s before/);
    await map.says("#suspects-list > :last-child", /^bo\s+900 removed · 3 built[^]*stone-wall\s+their own[^]*3 h before/);
    await map.says("#visits-warnings", /Not reporting[^]*Not recording actions/);
    assert.equal(await page.locator("#visits .fold .replay:visible").count(), 0);
    await page.locator("#passers-title").click();
    assert.deepEqual((await page.locator("#passers-list bdi").allInnerTexts()).sort(), PASSERS.toSorted());
    await page.locator("#visits-fold-title").click();
    assert.equal(await page.locator("#visits-list .replay:visible").count(), 60);
  });

  await t.test("the table downloads, with text kept as text", async () => {
    await page.locator("#download-button").click();
    const [file] = await Promise.all([page.waitForEvent("download"), page.locator("#download-suspects").click()]);
    assert.equal(file.suggestedFilename(), "1_nauvis_suspects.csv");
    assert.match(String(await readFile(await file.path())), /^\uFEFFplayerId,.*\r\n'=<b>mallory<\/b>,.*\r\nbo,/);
    await page.keyboard.press("Escape");
  });

  await t.test("a click plays the moment with the camera, and its link opens the same", async () => {
    const cameras = [{ playerId: GRIEFER, x: 0, y: 36 }];
    await page.locator("#suspects-list .replay").first().click();
    await draws(map, ["deconstructed", "deconstructed"]);
    await page.locator("#play").click();
    await map.seek(WRECKED + 1000);
    await eventually(() => assert.match(page.url(), new RegExp(`t=${WRECKED + 1000}.*camera=`)));
    await page.reload();
    await map.shows({ cameras, timeMs: WRECKED + 1000 });
    await lists(map, "#suspects-list bdi", [GRIEFER, "bo"]);
    await draws(map, ["deconstructed", "deconstructed"]);
    const redness = async (x, y) => (await map.pixelsAt(x, y)).map(([red, , blue]) => red - blue)[0];
    await eventually(async () => assert.ok((await redness(6, -3)) > 120 && (await redness(15, -5)) > (await redness(15, -15)) + 20));
    await map.seek(WRECKED - 1000);
    await draws(map, []);
  });

  await t.test("removals are on the timeline", async () => {
    await map.says("#axis-caption", /removals in red/);
    const hasRed = (canvas) => {
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      return data.some((red, n) => n % 4 === 0 && red === 255 && data[n + 1] === 77);
    };
    await eventually(async () => assert.ok(await page.locator("#axis").evaluate(hasRed)));
  });

  await t.test("the heatmap shows removals or building", async () => {
    await page.locator("#heat").click();
    await page.locator("#legend-of").selectOption("Removals");
    await map.says("#legend", /Removed per[^]*900/);
    await page.locator("#legend-of").selectOption("Building");
    await map.says("#legend", /Built per/);
    await page.locator("#heat").click();
  });

  await t.test("a journey has what was removed from another planet, and plays it", async () => {
    await page.locator("#suspects-list .button").first().click();
    await map.says("#journey-list", /nauvis\s+Camera\s+134 removed[^]*gleba/);
    await page.locator("#journey-list .replay").first().click();
    await map.until(({ actions }) => assert.ok(actions.length > 0));
  });

  await t.test("skipping idle time stops at a moment that has only an action", async () => {
    await goTo(map, { ...HERE, x: 0, y: 0, zoom: 4, t: ALONE - 30_000 });
    await map.shows({ status: "ready", timeMs: ALONE - 30_000 });
    await page.locator("#play").click();
    await draws(map, ["built"]);
    assert.ok((await map.frames(5)).every(({ actions }) => actions.length === 1));
  });

  await t.test("nobody is cleared by a time without actions, or by a failure", async () => {
    const ask = (from) => goTo(map, { ...ASKED, near: "60,5,4", period: `${START},${from}` });
    await ask(START + 240_000);
    await map.says("#visits-summary", /^Nothing was removed\. 30 visits/);
    await ask(START + 540_000);
    await map.says("#visits-summary", /^No removal was recorded, but/);
    map.expectsNetworkErrors = true;
    await page.route("**/v1/incident?*", (route) => route.fulfill({ status: 422, json: { detail: "Narrow it." } }));
    await goTo(map, { ...ASKED, near: "5000,0,4" });
    await map.says("#visits-warnings", /could not be loaded\. Narrow it/);
    await map.says("#visits-summary", /partial/);
  });
});

guardedMapTest("actions need a token, and follow late data and hiding", ["--anonymous=history"], async ({ spoor, map }) => {
  const { page } = map;
  const refused = [];
  page.on("response", (response) => response.status() >= 400 && refused.push(response.url()));
  await recordIncident(spoor, ["cy"]);
  await map.open(spoor.url, { ...ASKED, t: WRECKED + 1000 });
  await lists(map, "#visits-list bdi", ["cy", "cy"]);
  await page.locator("#heat").click();
  await map.says("#legend", /Time per/);
  await map.shows({ status: "ready", actions: [] });
  assert.equal(await page.locator("#legend-of, #suspects-list, #visits summary").filter({ visible: true }).count(), 0);
  assert.deepEqual(refused, []);

  await page.locator("#sign-in-button").click();
  await page.locator("#token").fill(spoor.token("--scope=history"));
  await page.locator("#sign-in-submit").click();
  await lists(map, "#suspects-list bdi", [GRIEFER, "bo"]);
  await spoor.send([action("late", "destroyed", 3, 3, WRECKED + 500, { count: 500, owner: GRIEFER })]);
  await lists(map, "#suspects-list bdi", ["late", GRIEFER, "bo"]);
  await draws(map, ["deconstructed", "destroyed", "deconstructed"]);

  const headers = { authorization: `Bearer ${spoor.token("--scope=admin")}`, "content-type": "application/json" };
  const route = `${spoor.url}/v1/players/${encodeURIComponent(GRIEFER)}/privacy`;
  assert.ok((await fetch(route, { method: "PUT", headers, body: '{"mode":"hidden"}' })).ok);
  await lists(map, "#suspects-list bdi", ["bo", "late"]);
  await draws(map, ["destroyed"]);
  assert.doesNotMatch(await page.locator("body").textContent(), /mallory/);
});
