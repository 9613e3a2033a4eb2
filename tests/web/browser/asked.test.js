// The map answers the question that was asked: reports, names, links, and what keys and clicks mean.

import assert from "node:assert/strict";

import { leave, minutesAgo, position, walk } from "../harness/events.js";
import { MapPage } from "../harness/map-page.js";
import { mapTest } from "../harness/map-test.js";
import { assertNear } from "../harness/near.js";
import { eventually } from "../harness/wait.js";

const TAG = "[gps=812,-344,vulcanus]";
const START = minutesAgo(20);
const [ONE, TWELVE] = ["1", "7"].map((instanceId) => ({ instanceId, surface: "vulcanus" }));
const heartbeat = (instanceId, instanceName, fields) => ({ type: "heartbeat", instanceId, instanceName, ...fields });
const NAMES = [heartbeat("1", "Server 1"), heartbeat("7", "Server 12")];
const stay = (name, startMs, place) => walk(name, startMs, 5, () => [812, -344], place);

async function paste(map, text) {
  await map.page.evaluate((text) => navigator.clipboard.writeText(text), text);
  await map.page.keyboard.press("ControlOrMeta+v");
}

function lists(map, names) {
  return eventually(async () => assert.deepEqual(await map.page.locator("#visits-list bdi").allInnerTexts(), names));
}

function goTo(map, link) {
  return map.page.evaluate((fragment) => (location.hash = fragment), String(new URLSearchParams(link)));
}

mapTest("a report is answered as it was written, whatever was asked before", async ({ spoor, map }, t) => {
  await spoor.send(NAMES);
  const yesterdayMs = Math.floor(Date.now() / 86_400_000) * 86_400_000 - 43_200_000;
  await spoor.record([
    ...stay("old", yesterdayMs, ONE),
    ...stay("earlier", minutesAgo(200), TWELVE),
    ...stay("early", minutesAgo(110), TWELVE),
    ...stay("vandal", START, TWELVE),
  ]);
  await map.open(spoor.url, { instance: "1", surface: "vulcanus" });
  await map.says("#instance-name", /Server 1$/);

  await t.test("its server and its period are the ones that it says", async () => {
    await paste(map, `${TAG} on server12 in the last 2 hrs`);
    await lists(map, ["vandal", "early"]);
    await map.says("#report-notes", /“server12” as Server 12/);
    await paste(map, `${TAG} on Server 1 yesterday`);
    await lists(map, ["old"]);
    await paste(map, `${TAG} on instance 7 two hours ago`);
    await lists(map, ["early"]);
  });

  await t.test("with neither, it is about the last hour on every server", async () => {
    await paste(map, `${TAG} on Server 1 yesterday`);
    await lists(map, ["old"]);
    await paste(map, `${TAG} a while ago`);
    await lists(map, ["vandal"]);
    await map.says("#report-reading", /all 2 [^]*“a while ago” was not understood[^]*last hour[^]*Server 12: vandal/);
    await paste(map, "[gps=0,0,vulcanus]");
    await map.says("#visits-summary", /Nobody .* any of the 2 servers/);
  });

  await t.test("an unknown server gets a question, and a reading can be corrected", async () => {
    await paste(map, `[gps=0,0,vulcanus] or ${TAG} on Server 99`);
    await map.says("#report-question", /“Server 99”/);
    assert.equal(await map.page.locator("#visits").isVisible(), false);
    await map.page.locator("#report-server").selectOption("Server 12");
    await map.page.locator("#report-ask").click();
    await map.says("#report-notes", /Server 12.*2 tags, this is \[gps=0,0/);
    await map.page.locator("#report-change").click();
    await map.page.locator("#report-tag").selectOption(TAG);
    await map.page.locator("#report-time").fill("last 4 hours");
    await map.page.keyboard.press("Enter");
    await lists(map, ["vandal", "early", "earlier"]);
  });
});

mapTest("names, keys and clicks do what was meant", async ({ spoor, map }, t) => {
  const { page } = map;
  await spoor.send(NAMES);
  const brief = (startMs) => walk("Sam", startMs, 1, () => [0, 0]);
  const long = Array.from({ length: 715 }, (_, n) => position("Sam", 0, 0, { timeMs: minutesAgo(200) + n * 10_000 }));
  await spoor.record([...long, leave("Sam", { timeMs: long.at(-1).timeMs }), ...brief(START), leave("Sam", { timeMs: START + 1000 })]);
  await spoor.send([
    ...["Climax", "Samantha", "bo"].map((name, n) => position(name, 40 * n, 30, { instanceId: "7" })),
    position("Max", 60, 0),
  ]);
  await map.open(spoor.url, { instance: "7", surface: "nauvis", x: 0, y: 0, zoom: 4 });
  await map.says("#player-total", /4 online/);
  async function search(name) {
    await page.locator("#player-search").fill(name);
    await page.keyboard.press("Enter");
  }

  await t.test("an exact name wins in a picker", async () => {
    await page.locator("#instance-button").click();
    await page.getByLabel("Search instances").fill("server 1");
    await page.keyboard.press("Enter");
    await map.shows({ instance: "1" });
  });

  await t.test("an exact name wins in the search", async () => {
    await search("max");
    await map.shows({ following: "Max" });
  });

  await t.test("Esc stops following after a search", async () => {
    await search("clim");
    await map.shows({ following: "Climax" });
    await page.keyboard.press("Escape");
    await map.shows({ following: null });
  });

  await t.test("a double click follows, in the list and on the map", async () => {
    await page.locator("#player-search").fill("");
    await goTo(map, { instance: "7", surface: "nauvis", x: 0, y: 0, zoom: 4 });
    await page.getByRole("button", { name: "bo", exact: true }).dblclick();
    assert.equal((await map.frames(2))[1].following, "bo");
    // Following Samantha brings bo under the pointer.
    await goTo(map, { instance: "7", surface: "nauvis", x: 0, y: 30, zoom: 4 });
    await map.shows({ following: null, view: { x: 0, y: 30, zoom: 4 } });
    const [x, y] = await map.pointAt(40, 30);
    const mouse = await page.context().newCDPSession(page);
    // Each click is given its time, since a busy machine would stretch the time between them.
    const timestamp = Date.now() / 1000;
    for (const clickCount of [1, 2]) {
      for (const type of ["mousePressed", "mouseReleased"]) {
        await mouse.send("Input.dispatchMouseEvent", { type, x, y, button: "left", clickCount, timestamp: timestamp + clickCount / 10 });
      }
      await map.frames(2);
    }
    await map.shows({ following: "Samantha" });
  });

  await t.test("Enter finds a player who is offline, in any case", async () => {
    await search("sAM");
    await map.says("#journey-name", /^Sam$/);
  });

  await t.test("durations add up", async () => {
    await page.locator("#player-search").fill("Sam");
    await page.locator("#player-look-up").click();
    await map.says("#journey", /Played\s+1 h 59 min[^]*· 1 s ·[^]*· 1 h 59 min ·/);
  });

  await t.test("Space pauses what a click on a row or a button began", async () => {
    await page.locator("#journey-list .replay").last().click();
    await map.says("#state", /Replay/i);
    await page.keyboard.press("Space");
    await map.says("#state", /Paused/i);
    await page.locator("#zoom-in").click();
    await page.keyboard.press("Space");
    await map.says("#state", /Replay/i);
  });

  await t.test("a link closes the journey that was open", async () => {
    await goTo(map, { instance: "7", surface: "nauvis" });
    await page.locator("#journey").waitFor({ state: "hidden" });
  });

  await t.test("a search for another player closes it too, so that Esc stops following", async () => {
    await search("Sam");
    await map.says("#journey-name", /^Sam$/);
    await search("bo");
    await map.shows({ following: "bo" });
    await page.keyboard.press("Escape");
    await map.shows({ following: null });
  });
});

mapTest("a link opens what its sender saw, or says why not", async ({ spoor, map, browser }, t) => {
  const { page } = map;
  await t.test("an empty server has its card, whatever the address holds", async () => {
    await map.open(spoor.url, { instance: "demo", surface: "gleba", x: 900, y: 900, zoom: 4, t: START, follow: "sim" });
    await map.says("#welcome", /Connect a game/i);
    await spoor.send([position("ada", 5, 5)]);
    await map.shows({ status: "live", instance: "1", following: null, players: ["ada"] });
  });

  await spoor.send([heartbeat("7", "Server 12", { worldId: "spring" })]);
  await spoor.record(stay("vandal", START, TWELVE));
  await spoor.send(walk("eve", START + 60_000, 100, () => [815, -340], { ...TWELVE, kind: "camera" }), "?backfill=cameras");
  await eventually(async () => assert.equal((await spoor.get("v1/paths?kind=camera")).sessions.length, 1));
  await page.reload();

  await t.test("it may give a display name, and a surface in another case", async () => {
    await goTo(map, { instance: "server 12", surface: "Vulcanus", t: START + 1000 });
    await map.shows({ instance: "7", surface: "vulcanus", players: ["vandal"] });
  });

  await t.test("what the server does not have gets a message", async () => {
    await goTo(map, { instance: "7", surface: "atlantis", t: START });
    await map.says("#notice", /surface named atlantis on Server 12/);
    await goTo(map, { instance: "99" });
    await map.says("#notice", /no instance named 99/);
    await goTo(map, { instance: "7", surface: "vulcanus", world: "winter" });
    await map.says("#notice", /no world named winter/);
  });

  await t.test("a phone shows the same area, pinned spot and camera", async () => {
    await goTo(map, { instance: "7", surface: "vulcanus", x: 812, y: -344, zoom: 4 });
    await paste(map, `${TAG} on Server 12`);
    await lists(map, ["eve", "vandal"]);
    await page.locator("#visits-list .replay").first().click();
    const cameras = [{ playerId: "eve", x: 815, y: -340 }];
    await map.shows({ cameras });
    await page.locator("#play").click();
    await page.mouse.click(...(await map.pointAt(880, -310)));
    await map.says("#pin-tag", /gps/);
    await eventually(() => assert.match(page.url(), /pin=/));
    await page.locator("#share").click();
    await eventually(async () => assert.match(await map.clipboard(), /^http/));
    const areaOn = async (tab) => {
      const [{ view }, { width, height }] = [await tab.state(), await tab.page.locator("#map").boundingBox()];
      return [0.5, -0.5].flatMap((side) => [view.x + (side * width) / view.zoom, view.y + (side * height) / view.zoom]);
    };
    const [right, bottom, left, top] = await areaOn(map);

    const link = new URL(await map.clipboard()).hash.slice(1);
    const { view } = await map.state();
    await page.reload();
    await map.shows({ cameras });
    await map.until((state) => assertNear(state.view, view, 0.01));

    const phone = await MapPage.create(browser, { viewport: { width: 390, height: 664 }, isMobile: true, hasTouch: true });
    try {
      await phone.open(spoor.url, link);
      await phone.shows({ cameras, area: { x: 812, y: -344, radius: 32 } });
      await lists(phone, ["eve", "vandal"]);
      assert.equal(await phone.page.locator("#pin-tag").textContent(), await page.locator("#pin-tag").textContent());
      const seen = await areaOn(phone);
      assert.ok(seen[0] > right - 1 && seen[1] > bottom - 1 && seen[2] < left + 1 && seen[3] < top + 1, String(seen));
    } finally {
      await phone.close();
    }
  });
});
