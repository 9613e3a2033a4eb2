// An admin guards the reactor with a zone. A moderator hears of what it catches, and the public of nothing.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { action, leave, minutesAgo, walk } from "../harness/events.js";
import { MapPage } from "../harness/map-page.js";
import { guardedMapTest } from "../harness/map-test.js";
import { assertNear } from "../harness/near.js";
import { eventually } from "../harness/wait.js";

const HERE = { instance: "1", surface: "nauvis", x: 0, y: 0, zoom: 4 };
const START = minutesAgo(90);
const SECRET = "hook-secret-4f9a";
const MARKUP = "<img src=x>";
const FLAGS = ["--anonymous=live,history", "--webhook-allow=127.0.0.0/8", "--partitions=1"];

/** From the west into the reactor, where they stay. */
const walkIn = (name, startMs, fields) => walk(name, startMs, 6, (second) => [-50 + 8 * second, 0], fields);

async function startWebhook() {
  const hook = { status: 200, bodies: [] };
  const server = createServer(async (request, response) => {
    hook.bodies.push(await json(request));
    response.writeHead(hook.status).end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  return Object.assign(hook, { url: `http://127.0.0.1:${server.address().port}/${SECRET}`, close });
}

async function signIn(map, token) {
  await map.page.locator("#sign-in-button").click();
  await map.page.locator("#token").fill(token);
  await map.page.locator("#token").press("Enter");
  await map.page.locator("#zones-button:visible").waitFor();
  await map.shows({ status: "live" });
  // Otherwise a replay would end by itself, sooner or later than the test looks.
  await map.page.locator("#skip-idle").click();
}

async function drag(map, from, to) {
  const { mouse } = map.page;
  // A panel that has just opened moves the map, which hears of that a frame later.
  await map.frames(3);
  const [start, end] = [await map.pointAt(...from), await map.pointAt(...to)];
  await mouse.move(...start);
  await mouse.down();
  await mouse.move(...end, { steps: 3 });
  await mouse.up();
}

/** Checks that `start` plays an alert from before its moment, at its spot, and returns the state of that frame. */
async function replays(map, { playerId, trigger }, start) {
  await map.page.evaluate(() => {
    const frames = (globalThis.replayed = []);
    requestAnimationFrame(function note() {
      frames.push(spoorMap.state());
      if (globalThis.replayed === frames) requestAnimationFrame(note);
    });
  });
  await start();
  const frames = await eventually(async () => {
    const all = await map.page.evaluate(() => globalThis.replayed);
    const before = all.filter(({ watchedAlert: alert, timeMs }) => alert?.playerId === playerId && timeMs < alert.timeMs && timeMs >= alert.timeMs - 3000);
    assert.ok(new Set(before.map(({ timeMs }) => timeMs)).size > 1, `it does not play: ${JSON.stringify(all.at(-1))}`);
    return before;
  });
  await map.page.evaluate(() => (globalThis.replayed = null));
  const state = frames.at(-1);
  assert.deepEqual([state.mode, state.watchedAlert.trigger], ["playback", trigger]);
  assertNear(state.view, { x: state.watchedAlert.x, y: state.watchedAlert.y }, 10);
  return state;
}

guardedMapTest("a zone is drawn, catches a player, and its alert is replayed", FLAGS, async ({ spoor, map, browser }, t) => {
  const { page } = map;
  const press = (name, within = "#zones") => page.locator(within).getByRole("button", { name, exact: true }).click();
  const stored = async () => (await spoor.get("v1/zones")).zones;
  const shot = (tab, name) => process.env.SPOOR_SCREENSHOTS && tab.page.screenshot({ path: `${process.env.SPOOR_SCREENSHOTS}/zones, ${name}.png` });
  const adminToken = spoor.token("--scope=admin");
  const hook = await startWebhook();
  t.after(hook.close);
  const other = await MapPage.create(browser);
  await spoor.send(walk("spy", START + 120_000, 100, () => [5, 5], { kind: "camera" }), "?backfill=cameras");
  await spoor.record([
    ...walkIn("griefer", START),
    action("griefer", "mined", 2, 2, START + 5000, { count: 12 }),
    leave("griefer", { timeMs: START + 6000 }),
    ...walkIn("ada", START + 60_000),
  ]);

  try {
    await t.test("an admin drags out a zone, and watches what it would have caught", async () => {
      await map.open(spoor.url, HERE);
      await signIn(map, adminToken);
      await page.locator("#zones-button").click();
      await map.says("#zones-summary", /No zones yet/);
      await press("New zone");
      await map.says("#zone-status", /Drag out the zone/);
      await drag(map, [20, 15], [-20, -15]);
      await map.shows({ chosenZone: { name: "", area: [-20, -15, 20, 15], editable: true } });
      await page.getByLabel("Except these players").fill("ada");
      await page.getByLabel("Looks in from remote view").check();
      await press("What would this have caught last week?");
      await map.says("#caught-summary", /3 alerts last week, by 2 players/);
      await map.says("#caught-list", /spy\s+looked into the zone.*griefer\s+removed 12 things.*griefer\s+entered the zone/s);
      await shot(map, "preview");
      const row = (text) => () => page.locator("#caught-list .replay", { hasText: text }).click();
      const { players } = await replays(map, { playerId: "griefer", trigger: "enter" }, row("entered"));
      assert.deepEqual(players.map(({ playerId }) => playerId), ["griefer"]);
      await row("looked")();
      await map.until(({ cameras }) => assert.deepEqual(cameras, [{ playerId: "spy", x: 5, y: 5 }]));
      assert.deepEqual([await stored(), hook.bodies], [[], []]);
      await page.locator("#go-live").click();
    });

    await t.test("refusals give their cause, and the URL is not shown again once it is saved", async () => {
      await press("Save");
      await map.says("#zone-status.failed", /Give the zone a name/);
      await page.getByLabel("Name", { exact: true }).fill("reactor");
      await page.getByLabel("West", { exact: true }).fill("99");
      await press("Save");
      await map.says("#zone-status.failed", /`area`/);
      await page.getByLabel("West", { exact: true }).fill("-20");
      await page.getByLabel("Send alerts to").selectOption("json");
      await page.getByLabel("Webhook URL").fill("not a URL");
      await press("Save");
      await map.says("#zone-status.failed", /`webhook/);
      await page.getByLabel("Webhook URL").fill(hook.url);
      await page.getByLabel("Webhook URL").press("Enter");
      await map.says("#zone-status", /Saved/);
      assert.equal(await page.getByLabel("Webhook URL").inputValue(), "");
      const [{ name, area, on, except, webhook }] = await stored();
      assert.deepEqual([name, area, on, except, webhook], ["reactor", [-20, -15, 20, 15], ["enter", "camera", "removal"], ["ada"], { format: "json" }]);
    });

    await t.test("an edit keeps the webhook, and a trial message tells how it answered", async () => {
      await map.open(spoor.url, HERE);
      await drag(map, [20, 15], [30, 25]);
      await page.getByLabel("Cooldown").fill("5m");
      await page.getByLabel("Played under").fill("2h");
      await page.getByLabel("Least number of removals").fill("3");
      await press("Save");
      await map.says("#zone-status", /Saved/);
      const [{ area, cooldown, playedUnder, minCount }] = await stored();
      assert.deepEqual([area, cooldown, playedUnder, minCount], [[-20, -15, 30, 25], "5m", "2h", 3]);
      hook.status = 500;
      await press("Send a trial");
      await map.says("#zone-status.failed", /not delivered.*500/);
      await shot(map, "form");
      hook.status = 200;
      await press("Send a trial");
      await map.says("#zone-status", /was delivered/);
    });

    await t.test("a zone that is made by keyboard cannot take the name of another", async () => {
      await page.keyboard.press("Escape");
      await press("New zone");
      await page.keyboard.press("Enter");
      await map.until(({ chosenZone }) => assert.equal(chosenZone.area[2] - chosenZone.area[0], 20));
      await page.getByLabel("Name", { exact: true }).fill("reactor");
      await page.keyboard.press("Enter");
      await map.says("#zone-status.failed", /a zone called reactor already/);
      assert.deepEqual((await stored()).map(({ area }) => area), [[-20, -15, 30, 25]]);
      await page.keyboard.press("Escape");
      await press("Discard them", "#confirm");
      await map.says("#zones-list", /^reactor/);
    });

    await t.test("the public sees no zone, and a moderator sees it without a way to change it", async () => {
      await other.open(spoor.url, HERE);
      await other.shows({ status: "live" });
      await other.page.keyboard.press("o");
      await other.frames(3);
      await other.shows({ zones: [] });
      assert.equal(await other.page.locator("#zones-button:visible, #zones:visible").count(), 0);
      assert.deepEqual(other.requests.filter(({ pathname }) => /^\/v1\/(zone|alert)/.test(pathname)), []);

      await signIn(other, spoor.token("--scope=moderate"));
      await other.shows({ zones: [{ name: "reactor", area: [-20, -15, 30, 25] }] });
      await other.page.locator("#zones-button").click();
      await other.says("#zones-list", /reactor/);
      await other.frames(3);
      await other.page.mouse.click(...(await other.pointAt(20, -10)));
      await other.says("#zone-facts", /3 removals.*Except\s+ada.*A JSON webhook/s);
      await other.shows({ chosenZone: { name: "reactor", area: [-20, -15, 30, 25], editable: false } });
      assert.deepEqual(await other.page.locator("#zones :is(button, input, select):visible").evaluateAll((all) => all.map(({ id }) => id)), ["zones-back", "zones-close"]);
      await shot(other, "moderator");
      await other.page.locator("#zones-close").click();
    });

    await t.test("a new alert shows in open tabs, and is replayed from its row and from its link", async () => {
      await press("Recent alerts");
      await map.says("#alerts-summary", /No alert/);
      await spoor.send(walkIn(MARKUP, Date.now() - 6000));
      await other.says("#alarm", /<img src=x> entered reactor/);
      await shot(other, "banner");
      await map.says("#alerts-list", /<img src=x>\s+entered reactor/);
      const alert = { playerId: MARKUP, trigger: "enter" };
      await replays(map, alert, () => page.locator("#alerts-list .replay").click());
      await shot(map, "replay");

      const { link } = await eventually(() => hook.bodies.find(({ playerId }) => playerId === MARKUP) ?? assert.fail(JSON.stringify(hook.bodies)));
      const { players } = await replays(other, alert, () => other.open(spoor.url, new URLSearchParams(new URL(link).hash.slice(1))));
      assert.ok(players.some(({ playerId }) => playerId === MARKUP), JSON.stringify(players));
    });

    await t.test("an erased player's alert leaves both tabs", async () => {
      const request = { method: "DELETE", headers: { authorization: `Bearer ${adminToken}` } };
      assert.ok((await fetch(`${spoor.url}/v1/players/${encodeURIComponent(MARKUP)}`, request)).ok);
      await map.says("#alerts-summary", /No alert/);
      for (const tab of [map, other]) {
        await tab.shows({ alerts: [], watchedAlert: null });
        await eventually(async () => assert.doesNotMatch(await tab.page.locator("body").textContent(), /img src/));
      }
    });

    await t.test("a zone is deleted only after a question, and leaves the moderator's map", async () => {
      await press("Zones");
      await page.locator("#zones-list .replay").click();
      await press("Delete");
      await press("Cancel", "#confirm");
      assert.equal((await stored()).length, 1);
      await press("Delete");
      await press("Delete", "#confirm");
      await map.says("#zones-summary", /No zones yet/);
      await other.shows({ zones: [] });
      assert.deepEqual(await stored(), []);
    });
  } finally {
    // A server that is busy with the erasure may answer 503.
    other.expectsNetworkErrors = true;
    await other.close();
  }
});
