// Nothing stale passes for current: what an open tab holds follows directives, late data and the viewer's choices.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";

import { minutesAgo, position, walk } from "../harness/events.js";
import { guardedMapTest, mapTest } from "../harness/map-test.js";
import { eventually } from "../harness/wait.js";

const START = minutesAgo(20);
const HERE = { instance: "1", surface: "nauvis", x: 0, y: 0, zoom: 4 };
const PAUSED_MS = START + 10_000;

const stand = (name, x, startMs = START, fields = {}) => walk(name, startMs, 20, () => [x, 0], fields);

async function order(spoor, method, route, body, token) {
  const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(`${spoor.url}/v1/${route}`, { method, headers, body: JSON.stringify(body) });
  assert.ok(response.ok, await response.text());
}

async function askAtOrigin(map) {
  await map.page.locator("#ask").click();
  await map.page.mouse.click(...(await map.pointAt(0, 0)));
}

function lists(map, selector, names) {
  return eventually(async () => assert.deepEqual((await map.page.locator(selector).allInnerTexts()).sort(), names));
}

const listsVisitors = (map, names) => lists(map, "#visits-list bdi", names);
const listsRoster = (map, names) => lists(map, "#player-list .name", names);

function neverNames(map, name) {
  return eventually(async () => {
    assert.ok(!(await map.page.locator("body").innerText()).includes(name));
    assert.ok(!JSON.stringify(await map.state()).includes(name));
  });
}

/** How many players the bar of the timeline at the playhead counts, by the last answer that has it. */
function watchBars(map) {
  const bars = { players: null };
  map.page.on("response", async (response) => {
    if (!response.url().includes("/v1/activity")) return;
    const { buckets } = await response.json().catch(() => ({}));
    bars.players = buckets?.find(({ fromMs, toMs }) => fromMs <= PAUSED_MS && PAUSED_MS < toMs)?.players ?? bars.players;
  });
  return (players) => eventually(() => assert.equal(bars.players, players));
}

async function savedVisits(map) {
  await map.page.locator("#download-button").click();
  const [file] = await Promise.all([map.page.waitForEvent("download"), map.page.locator("#download-visits").click()]);
  await map.page.locator("#download-button").click();
  return String(await readFile(await file.path()));
}

/** Waits until the page has heard from the server so many more times. */
async function polls(map, times) {
  const count = () => map.requests.filter(({ pathname }) => pathname === "/v1/revisions").length;
  const wanted = count() + times + 1;
  await eventually(() => assert.ok(count() >= wanted));
}

guardedMapTest("a hidden or erased player leaves a paused tab, until shown again", [], async (given) => {
  const { spoor, map } = given;
  const admin = spoor.token("--scope=admin");
  const setMode = (mode) => order(spoor, "PUT", "players/mallory/privacy", { mode }, admin);
  const long = walk("mallory", START, 50, () => [10, 0]);
  await spoor.send(stand("mallory", 5, START, { kind: "camera" }), "?backfill=cameras");
  await spoor.record([...stand("ada", 0), ...long]);
  const barsCount = watchBars(map);
  await map.open(spoor.url, HERE);
  // Cameras need a token.
  await map.page.locator("#token").fill(spoor.token("--scope=history"));
  await map.page.locator("#token").press("Enter");
  await map.shows({ status: "ready" });
  await map.page.locator("#heat").click();
  await askAtOrigin(map);
  await map.page.locator("#visits-list .replay", { hasText: "Camera" }).click();
  await map.shows({ cameras: [{ playerId: "mallory", x: 5, y: 0 }] });
  await map.page.locator("#play").click();
  await map.seek(PAUSED_MS);
  await map.says("#legend-most", /50 s/);
  await barsCount(2);

  await setMode("hidden");
  await neverNames(map, "mallory");
  await map.shows({ players: ["ada"], cameras: [] });
  await listsVisitors(map, ["ada"]);
  await map.says("#legend-most", /20 s/);
  await barsCount(1);
  assert.deepEqual((await savedVisits(map)).match(/ada|mallory/g), ["ada"]);

  await setMode("visible");
  await listsVisitors(map, ["ada", "mallory", "mallory"]);
  await listsRoster(map, ["ada", "mallory"]);
  await map.page.locator("#player-list .player", { hasText: "mallory" }).click();
  await map.page.locator("#following-journey").click();
  await map.says("#journey", /mallory[^]*50 s/);

  // The erasure comes while the connection is lost, and afterwards no question gets an answer.
  await map.page.route("**/v1/**", (route) => route.abort());
  await order(spoor, "DELETE", "players/mallory", undefined, admin);
  await map.page.route("**/v1/revisions", (route) => route.continue());
  await neverNames(map, "mallory");
  await map.shows({ players: [], following: null });
  await map.page.unrouteAll();
  await map.shows({ players: ["ada"] });
  await map.says("#journey", /Nothing is recorded/);
  await neverNames(map, "mallory");
});

guardedMapTest("a hidden player leaves a live tab that gets no frames", ["--anonymous=live"], async ({ spoor, map }) => {
  const timeMs = Date.now();
  await spoor.send([position("ada", -20, 0), position("mallory", 0, 0, { timeMs, tick: 60 })]);
  await map.open(spoor.url, HERE);
  await map.shows({ status: "live", players: ["ada", "mallory"] });
  await spoor.send([position("mallory", 20, 0, { timeMs: timeMs + 500, tick: 90 })]);
  await map.showsPlayer("mallory", 20, 0);
  await map.page.mouse.click(...(await map.pointAt(10, 0)));
  await map.says("#pin-name", /mallory/);
  await map.page.locator("#player-list .player", { hasText: "mallory" }).click();
  await map.shows({ following: "mallory" });

  await map.page.evaluate(() => void (globalThis.requestAnimationFrame = () => 0));
  await order(spoor, "PUT", "players/mallory/privacy", { mode: "hidden" }, spoor.token("--scope=admin"));
  await neverNames(map, "mallory");
  await map.shows({ players: ["ada"], following: null });
});

mapTest("late data shows in a paused tab, and live play makes it fetch nothing", async ({ spoor, map }) => {
  const crowd = Array.from({ length: 110 }, (_, n) => position(`p${n}`, 0, 5, { timeMs: START - 60_000 - n * 1000 }));
  await spoor.record([...crowd, ...stand("ada", 0)]);
  const barsCount = watchBars(map);
  await map.open(spoor.url, HERE);
  await map.shows({ status: "live" });
  await map.seek(PAUSED_MS);
  await map.page.locator("#heat").click();
  await map.says("#legend-most", /20 s/);
  await askAtOrigin(map);
  await map.page.locator("#visits-list .more").click();
  const panel = map.page.locator("#visits");
  const scrolled = await panel.evaluate((element) => element.scrollTop);
  assert.ok(scrolled > 1000);

  const fetches = () => map.requests.filter(({ pathname }) => /v1\/(paths|near)/.test(pathname)).length;
  const before = fetches();
  for (const x of [0, 1]) {
    // It is dated a little ahead, so that it is on time on a slow machine too.
    await spoor.send([position("now", 500 + x, 500, { timeMs: Date.now() + 1500 })]);
    await polls(map, 0);
  }
  await polls(map, 1);
  assert.equal(fetches(), before);

  await map.page.evaluate(() => {
    const watch = () => {
      globalThis.flickered ||= spoorMap.state().players.length === 0 || !document.querySelector("#visits-list li");
      requestAnimationFrame(watch);
    };
    watch();
  });
  // As from a spool that drains.
  await spoor.send([...walk("late", START, 50, () => [10, 0]), ...stand("far", 0, START, { instanceId: "2" })]);
  await map.shows({ players: ["ada", "late"] });
  await listsRoster(map, ["ada", "far", "late"]);
  await map.says("#visits-summary", /112 visits/);
  await map.says("#legend-most", /50 s/);
  await barsCount(2);
  assert.equal(await map.page.locator("#visits-list .replay").count(), 112);
  assert.ok((await panel.evaluate((element) => element.scrollTop)) >= scrolled);
  assert.equal(await map.page.evaluate(() => globalThis.flickered), false);

  await map.page.locator("#visits-list li", { hasText: "ada" }).getByText("Journey").click();
  await map.says("#journey-summary", /1 session/);
  await spoor.record(stand("ada", 0, minutesAgo(10), { instanceId: "2" }));
  await map.says("#journey-summary", /2 sessions/);
});

mapTest("visits and their download are those of the world and the instance on view", async ({ spoor, map }) => {
  const resetMs = minutesAgo(10);
  const heartbeat = (worldId, timeMs) => ({ type: "heartbeat", instanceId: "1", worldId, timeMs });
  await spoor.send([heartbeat("spring", START), heartbeat("summer", resetMs)]);
  await spoor.record([...stand("old", 0), ...stand("new", 0, resetMs + 1000), ...stand("far", 0, START, { instanceId: "2" })]);
  await map.open(spoor.url, HERE);
  await map.says("#world-name", /summer/);
  await map.page.locator("#heat").click();
  await askAtOrigin(map);
  await map.page.locator("#visits-period").selectOption("15m");
  await listsVisitors(map, ["new"]);
  await map.seek(PAUSED_MS);
  await listsVisitors(map, ["old"]);
  assert.deepEqual((await savedVisits(map)).match(/^(old|new)/gm), ["old"]);

  await map.page.locator("#instance-button").click();
  await map.page.getByRole("option", { name: /far/ }).click();
  await map.shows({ instance: "2", area: null });
  await map.page.locator("#visits").waitFor({ state: "hidden" });
  await map.page.locator("#download-button").click();
  await map.page.locator("#download-paths").waitFor();
  assert.equal(await map.page.locator("#download-visits").isVisible(), false);
});
