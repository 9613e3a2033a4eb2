// An instance that was reset: each of its worlds is a place of its own.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFile } from "node:fs/promises";

import { chunk, leave, minutesAgo, walk } from "../harness/events.js";
import { guardedMapTest, mapTest } from "../harness/map-test.js";
import { binary, environment } from "../harness/spoor.js";
import { eventually } from "../harness/wait.js";

const [SPRING, SUMMER] = [minutesAgo(150), minutesAgo(20)];
const SPRING_END = SPRING + 90_000;
const HERE = { instance: "1", surface: "nauvis" };

const heartbeat = (worldId, timeMs) => ({ type: "heartbeat", instanceId: "1", worldId, timeMs });

/** A walk east from the origin that ends with leaving. */
function stay(name, startMs, seconds, surface = "nauvis") {
  const steps = walk(name, startMs, seconds, (second) => [second, 0], { surface });
  return [...steps, leave(name, { timeMs: startMs + seconds * 1000 })];
}

async function choose(map, picker, name) {
  await map.page.locator(`#${picker}-button`).click();
  await map.page.getByRole("option", { name }).click();
}

async function offers(map, picker, names) {
  await map.page.locator(`#${picker}-button`).click();
  try {
    const titles = map.page.locator(`#${picker}-list .title`);
    await eventually(async () => assert.deepEqual((await titles.allTextContents()).sort(), names));
  } finally {
    await map.page.keyboard.press("Escape");
  }
}

function lists(map, selector, texts) {
  return eventually(async () => assert.deepEqual(await map.page.locator(selector).allInnerTexts(), texts));
}

async function download(map, selector) {
  await map.page.locator("#download-button").click();
  const [file] = await Promise.all([map.page.waitForEvent("download"), map.page.locator(selector).click()]);
  await map.page.keyboard.press("Escape");
  return String(await readFile(await file.path()));
}

/** Which of some names a text holds. */
const among = (text, names) => names.filter((name) => text.includes(name));

/** The colours in the timeline's column at a time. */
function columnAt(map, timeMs) {
  return map.page.evaluate((timeMs) => {
    const axis = document.getElementById("axis");
    const [from, to] = [Number(axis.ariaValueMin), Number(axis.ariaValueMax)];
    const x = Math.round(((timeMs - from) / (to - from)) * axis.width);
    const { data } = axis.getContext("2d").getImageData(x - 2, 0, 5, axis.height);
    return [...new Set(Array.from({ length: data.length / 4 }, (_, n) => data.slice(4 * n, 4 * n + 3).join()))];
  }, timeMs);
}

mapTest("an old world is a place of its own", async ({ spoor, map }, t) => {
  await spoor.send([heartbeat("spring", SPRING), heartbeat("summer", SUMMER)]);
  await spoor.send([
    chunk(0, 0, () => 0xf800, { worldId: "spring", surface: "aquilo", timeMs: SPRING }),
    chunk(0, 0, () => 0xf800, { worldId: "summer", surface: "fulgora" }),
    chunk(0, 0, () => 0xf800, { instanceId: "bare", surface: "moon" }),
  ]);
  await spoor.record([
    ...stay("oldtimer", SPRING - 60_000, 10, "vulcanus"),
    ...stay("ada", SPRING, 20),
    ...stay("oldtimer", SPRING_END - 5000, 5),
    ...stay("ada", SUMMER + 1000, 40),
    ...stay("newcomer", SUMMER + 1000, 30),
    ...stay("newcomer", SUMMER + 60_000, 5, "gleba"),
  ]);
  await eventually(async () => {
    for (const place of ["1/surfaces/fulgora", "bare/surfaces/moon"]) {
      assert.equal((await spoor.get(`v1/instances/${place}/terrain`)).chunks, 1);
    }
  });

  const open = async (link) => {
    await map.open(spoor.url, { ...HERE, ...link });
    await map.shows({ ...HERE, following: link?.follow ?? null, ...(link?.t ? { timeMs: link.t } : { mode: "live" }) });
    await map.says("#world-name", /spring|summer/);
  };
  const stopsAtTheEnd = async () => {
    await map.says("#notice", /end of world .?spring/);
    await map.says("#state", /paused/i);
    await map.shows({ mode: "playback", timeMs: SPRING_END });
  };
  const press = (key) => map.page.keyboard.press(key);
  const names = ["oldtimer", "ada", "newcomer"];

  await t.test("it opens at its last activity", async () => {
    await open();
    await choose(map, "world", /spring/);
    await map.shows({ timeMs: SPRING_END, players: ["oldtimer"] });
  });

  await t.test("playing and stepping stop at its edges, and lead on to the next", async () => {
    await open({ t: SPRING_END - 3000 });
    await map.page.locator("#skip-idle").click();
    await map.page.locator("#speed").selectOption("1000");
    await map.page.locator("#play").click();
    await stopsAtTheEnd();
    await map.page.locator("#step-forward").click();
    await stopsAtTheEnd();
    await map.page.locator("#speed").selectOption("1");
    await map.page.getByRole("button", { name: "Next world" }).click();
    await map.shows({ world: "summer", players: ["ada", "newcomer"] });
    await map.page.locator("#play").click();
    await map.page.locator("#speed").selectOption("1000");
    await map.page.locator("#step-back").click();
    await map.shows({ world: "summer", timeMs: SUMMER });
    await map.page.locator("#speed").selectOption("1");
    await map.page.locator("#skip-idle").click();
  });

  await t.test("Play at its end plays it from its first activity", async () => {
    await open({ t: SPRING_END });
    await stopsAtTheEnd();
    await map.page.locator("#play").click();
    await map.shows({ world: "spring", surface: "vulcanus", players: ["oldtimer"] });
    await map.says("#state", /replay/i);
  });

  await t.test("a report's note does not call its last hour the last hour", async () => {
    await open();
    await map.page.locator("#player-search").fill("[gps=0,0]");
    await map.says("#report-notes", /last hour/);
    await choose(map, "world", /spring/);
    await map.says("#report-notes", /on nauvis\.\s*$/);
  });

  await t.test("following a player skips to its end and no further", async () => {
    await open({ t: SPRING + 30_000, follow: "ada" });
    await map.page.locator("#play").click();
    await stopsAtTheEnd();
  });

  await t.test("a film ends with it", async () => {
    await open({ t: SPRING_END - 200 });
    await map.shows({ status: "ready" });
    await Promise.all([map.page.waitForEvent("download"), map.page.locator("#record").click()]);
    await stopsAtTheEnd();
  });

  await t.test("a journey and its totals keep to it", async () => {
    await open({ t: SPRING + 5000, follow: "ada" });
    await map.page.locator("#following-journey").click();
    await map.says("#journey", /Played\s+20 s\s+Travelled\s+20 tiles\s+1 session while world .?spring/);
    await map.page.locator("#go-live").click();
    await map.says("#journey", /Played\s+40 s\s+Travelled\s+40 tiles\s+1 session while world .?summer/);
    await open({ follow: "oldtimer" });
    await map.page.locator("#following-journey").click();
    await map.says("#journey", /No sessions while world .?summer[^]*spring/);
    await map.page.locator("#journey-list .replay").click();
    await map.says("#journey-summary", /2 sessions while world .?spring/);
    await map.page.locator("#journey-close").click();
  });

  await t.test("the timeline marks the reset", async () => {
    await open();
    await eventually(async () => assert.ok((await columnAt(map, SUMMER)).includes("127,184,255")));
  });

  await t.test("the timeline has only its bars", async () => {
    const hasBar = async (timeMs) => {
      return (await columnAt(map, timeMs)).some((colour) => ["156,106,46", "74,71,65"].includes(colour));
    };
    await open({ t: SPRING + 3_600_000 });
    await map.page.locator("#axis-out").click();
    await eventually(async () => assert.deepEqual([await hasBar(SPRING), await hasBar(SUMMER + 30_000)], [true, false]));
  });

  await t.test("the surface picker keeps to it", async () => {
    await open({ t: SPRING });
    await offers(map, "surface", ["aquilo", "nauvis", "vulcanus"]);
    await map.page.locator("#go-live").click();
    await offers(map, "surface", ["fulgora", "gleba", "nauvis"]);
    await choose(map, "surface", /gleba/);
    await choose(map, "world", /spring/);
    await map.shows({ surface: "nauvis", players: ["oldtimer"] });
  });

  await t.test("an instance with only terrain is in the pickers", async () => {
    await open();
    await offers(map, "instance", ["1", "bare"]);
    await choose(map, "instance", /bare/);
    await map.until(({ surface, terrain }) => assert.deepEqual([surface, terrain?.chunks], ["moon", 1]));
  });

  await t.test("downloads keep to it", async () => {
    await open({ t: SPRING });
    assert.deepEqual(among(await download(map, "#download-positions"), names), ["oldtimer", "ada"]);
    assert.deepEqual(among(await download(map, "#download-paths"), names), ["oldtimer", "ada"]);
    await map.page.locator("#go-live").click();
    assert.deepEqual(among(await download(map, "#download-positions"), names), ["ada", "newcomer"]);
  });

  await t.test("a period that crosses the reset answers for both", async () => {
    await open({ x: 0, y: 0, zoom: 2 });
    await map.page.locator("#map").focus();
    await press("q");
    await map.page.locator("#visits-period").selectOption("6h");
    await lists(map, "#visits-list .world", ["summer", "summer", "spring", "spring"]);
    await map.says("#visits-warnings", /reset/);
    assert.match(await download(map, "#download-visits"), /,worldId\r\nada,.*,spring\r\n[^]*,summer\r\n$/);
    assert.deepEqual(among(await download(map, "#download-paths"), names), ["ada", "newcomer"]);
    await map.page.locator("#visits-list .replay", { hasText: "oldtimer" }).click();
    await map.shows({ world: "spring", players: ["oldtimer"] });
    await lists(map, "#visits-list .world", ["summer", "summer", "spring", "spring"]);
    await map.page.locator("#visits-list .replay", { hasText: "newcomer" }).click();
    await map.shows({ world: "summer", players: ["ada", "newcomer"] });

    const heat = map.page.waitForResponse(/v1\/heatmap/);
    await press("h");
    const { cells } = await (await heat).json();
    assert.equal(Math.round(cells.reduce((sum, [, , ms]) => sum + ms, 0) / 1000), 70);
  });

  await t.test("so does spoor near", async () => {
    const flags = ["near", "0,0", "--instance=1", "--from=-6h", `--url=${spoor.url}`];
    const table = execFileSync(binary(), flags, { env: environment(), encoding: "utf8" });
    assert.match(table, /WORLD[^]*oldtimer +1 +spring[^]*newcomer +1 +summer/);
  });
});

guardedMapTest("a world that came back is one, by its public id and without the hidden", [], async ({ spoor, map }) => {
  const [seeded, AGAIN, LAST] = ["123456-0", minutesAgo(10), minutesAgo(5)];
  const worlds = [[seeded, SPRING], ["summer", SUMMER], [seeded, AGAIN], ["winter", LAST]];
  await spoor.send(worlds.map(([worldId, timeMs]) => heartbeat(worldId, timeMs)));
  await spoor.record([
    ...stay("ada", SPRING, 20),
    ...stay("ada", SUMMER + 1000, 40),
    ...stay("bridger", AGAIN - 10_000, 20),
    ...stay("ada", AGAIN + 20_000, 10),
    ...stay("spy", AGAIN + 60_000, 5),
    ...stay("spy", AGAIN + 120_000, 5, "secret"),
  ]);
  const headers = { authorization: `Bearer ${spoor.token("--scope=admin")}`, "content-type": "application/json" };
  assert.ok((await fetch(`${spoor.url}/v1/players/spy/privacy`, { method: "PUT", headers, body: '{"mode":"hidden"}' })).ok);
  const { publicId } = (await spoor.get("v1/instances")).instances[0].worlds[0];

  await map.open(spoor.url, { ...HERE, world: publicId, x: 0, y: 0, zoom: 2 });
  await map.page.locator("#token").fill(spoor.token("--scope=history"));
  await map.page.locator("#sign-in-submit").click();
  await map.shows({ timeMs: AGAIN + 30_000, players: ["ada"] });
  await offers(map, "surface", ["nauvis"]);

  await map.page.keyboard.press("q");
  await map.page.locator("#visits-period").selectOption("all");
  await lists(map, "#visits-list bdi", ["ada", "bridger", "bridger", "ada", "ada"]);
  await lists(map, "#visits-list .world", [publicId, publicId, "summer", "summer", publicId]);
  await map.page.locator("#visits-list .button").first().click();
  await map.says("#journey", /Played\s+30 s\s+Travelled\s+30 tiles\s+2 sessions/);
  assert.deepEqual(among(await download(map, "#download-positions"), ["ada", "bridger", "spy"]), ["ada", "bridger"]);
  assert.doesNotMatch(await map.page.locator("body").innerText(), /123456/);
});
