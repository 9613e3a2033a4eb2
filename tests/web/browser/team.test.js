// A team at work: a moderator with two of three servers, and the admin who watches over them.

import assert from "node:assert/strict";

import { leave, minutesAgo, position, walk } from "../harness/events.js";
import { MapPage } from "../harness/map-page.js";
import { guardedMapTest } from "../harness/map-test.js";
import { findObstructions } from "../harness/obstructions.js";
import { eventually } from "../harness/wait.js";

const START = minutesAgo(30);
const SERVERS = { 1: "Main Bus", 2: "Spaghetti", 3: "Secret Base" };
const MARKUP = "<img src=x>_and_a_name_that_is_much_too_long_for_any_phone";
const SCREENS = [
  { width: 320, height: 568 },
  { width: 844, height: 390 },
  { width: 1200, height: 760 },
];

async function populate(spoor) {
  await spoor.record([...walk("griefer", START, 10, (second) => [second, 0]), leave("griefer", { timeMs: START + 10_000 })]);
  await spoor.send([
    ...Object.entries(SERVERS).map(([instanceId, instanceName]) => ({ type: "heartbeat", instanceId, instanceName })),
    position("streamer", 1, 2),
    position(MARKUP, 30, 20),
    position("linus", 3, 4, { instanceId: "2" }),
    position("zoltan", 5, 6, { instanceId: "3" }),
  ]);
  await eventually(async () => assert.equal((await spoor.get("v1/players")).players.length, 5));
}

async function signIn(map, spoor, token) {
  map.expectsNetworkErrors = true;
  await map.open(spoor.url, { instance: "1", surface: "nauvis" });
  await map.page.locator("#token").fill(token);
  await map.page.locator("#token").press("Enter");
  await map.shows({ status: "live", players: [MARKUP, "streamer"] });
}

/** Checks that every control can be reached on each screen, and ends on the largest. */
async function fitsEveryScreen({ page }, state, screens = SCREENS) {
  for (const screen of screens) {
    await page.setViewportSize(screen);
    await page.evaluate(async () => {
      for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
    });
    const where = `${screen.width}×${screen.height}, ${state}`;
    if (process.env.SPOOR_SCREENSHOTS) await page.screenshot({ path: `${process.env.SPOOR_SCREENSHOTS}/${where}.png` });
    assert.deepEqual(await page.evaluate(findObstructions), [], where);
  }
}

guardedMapTest("a team moderates from the map", ["--deletion-grace=1s", "--partitions=2"], async ({ spoor, map, browser }, t) => {
  await populate(spoor);
  const token = spoor.token("--name=morgan", "--scope=moderate", "--instance=1,2");
  const member = spoor.token("--scope=history");
  const ask = (as, route, method = "GET") => fetch(`${spoor.url}/v1/${route}`, { method, headers: { authorization: `Bearer ${as}` } });
  const membersSee = async (player) => (await (await ask(member, `players?player=${player}`)).json()).players.length > 0;
  const { page } = map;
  const admin = await MapPage.create(browser);
  const press = (tab, name, within = "#team") => tab.page.locator(within).getByRole("button", { name, exact: true }).first().click();

  try {
    await t.test("a moderator sees their two servers and their own name, and nothing of the third", async () => {
      await signIn(map, spoor, token);
      await page.locator("#instance-button").click();
      await eventually(async () => assert.deepEqual(await page.locator("#instance-list .title").allInnerTexts(), ["Main Bus", "Spaghetti"]));
      await page.keyboard.press("Escape");
      await map.says("#player-list", /linus/);
      await map.says("#account-button", /morgan/);
      await page.locator("#account-button").click();
      await map.says("#account", /Signed in as morgan.*Moderator, on Main Bus, Spaghetti/s);
      // On a wide screen it is a menu, which drops over the list of players.
      await fitsEveryScreen(map, "a moderator's account", SCREENS.slice(0, -1));
      await page.keyboard.press("Escape");
      await page.setViewportSize(SCREENS.at(-1));
      assert.doesNotMatch(await page.content(), /zoltan|Secret Base/);
      assert.equal((await ask(token, "players?instance=3")).status, 403);
    });

    await t.test("they hide a player, whom they still see with a mark, and others no longer do", async () => {
      assert.ok(await membersSee("streamer"));
      await page.locator("#player-list").getByRole("button", { name: "streamer" }).click();
      await page.locator("#following-journey").click();
      await page.locator("#journey-moderate").click();
      await press(map, "Hide");
      await map.says("#team-outcome", /streamer is now hidden/);
      await map.says("#team-players .entries", /streamer\s*hidden/);
      await eventually(async () => assert.equal(await membersSee("streamer"), false));
      await page.locator("#team-close").click();
      await map.says("#player-list", /streamer\s*hidden/);
      await map.says("#journey-mode", /hidden/);
      await map.shows({ players: [MARKUP, "streamer"] });
      await fitsEveryScreen(map, "a hidden player's journey");
    });

    await t.test("they untrack only after a question, and cannot touch a player of the third server", async () => {
      const modeOf = async (player) => (await spoor.get(`v1/players/${encodeURIComponent(player)}/privacy`)).mode;
      await page.locator("#team-button").click();
      const name = page.locator("#team-players").getByLabel("Player", { exact: true });
      await name.fill("zoltan");
      await press(map, "Hide");
      await map.says("#team-outcome.failed", /nobody of that name has played on the instances/);
      await name.fill(MARKUP);
      await press(map, "Untrack");
      await press(map, "Cancel", "#confirm");
      assert.deepEqual([await modeOf("zoltan"), await modeOf(MARKUP)], ["visible", "visible"]);
      await press(map, "Untrack");
      await press(map, "Untrack", "#confirm");
      await map.says("#team-players .entries", /<img src=x>.*untracked/s);
      await fitsEveryScreen(map, "players");
      await press(map, "Make visible", "#team-players .entries");
      await map.says("#team-outcome", /<img src=x>.* is now visible/);
      // The second half of a double click finds the next player's row where that one was.
      await map.says("#team-players .entries", /^streamer/);
      const asked = map.requests.length;
      await page.locator("#team-players .entries").getByRole("button", { name: "Make visible" }).dispatchEvent("click", { detail: 2 });
      assert.deepEqual([await modeOf(MARKUP), await modeOf("streamer")], ["visible", "hidden"]);
      assert.ok(!map.requests.slice(asked).some(({ pathname }) => pathname.endsWith("/streamer/privacy")));
      await spoor.send([position(MARKUP, 30, 20)]);
    });

    await t.test("they cannot erase, on the page or past it", async () => {
      assert.deepEqual(await page.locator("#team").getByRole("tab").allInnerTexts(), ["Players", "Fleet"]);
      assert.equal((await ask(token, "players/griefer", "DELETE")).status, 403);
      assert.ok(await membersSee("griefer"));
    });

    await t.test("an admin finds all that in the audit log", async () => {
      await signIn(admin, spoor, spoor.token("--name=alex", "--scope=admin"));
      await admin.page.locator("#team-button").click();
      await admin.page.locator("#team-tab-audit").click();
      const finds = (check) =>
        eventually(async () => {
          await press(admin, "Show");
          check(await admin.page.locator("#team-audit .entries").innerText());
        });
      await admin.page.getByLabel("Who asked").fill("morgan");
      await finds((log) => {
        assert.match(log, /morgan: Erase griefer\s*refused \(403\).*morgan: Make streamer hidden.*morgan: See the journey of streamer/s);
        assert.doesNotMatch(log, /alex/);
      });
      await fitsEveryScreen(admin, "audit");
      await admin.page.getByLabel("About player").fill("zoltan");
      await finds((log) => assert.match(log, /^morgan: Make zoltan hidden\s*refused \(403\)\s*[^\n]*$/));
    });

    await t.test("a slow count asks nothing once the admin has turned away, and a failure outlives the dialog", async () => {
      /** Presses a button, and lets its request go on only after `meanwhile`. */
      async function pressSlowly(name, meanwhile) {
        const held = new Promise((resolve) => admin.page.route(/v1\/players\//, resolve, { times: 1 }));
        await press(admin, name);
        const route = await held;
        await meanwhile();
        return route;
      }
      await admin.page.locator("#team-tab-erasures").click();
      await admin.page.locator("#team-erasures").getByLabel("Player", { exact: true }).fill("griefer");
      await (await pressSlowly("Count what would go", () => admin.page.locator("#team-tab-players").click())).continue();
      await admin.says("#team-outcome", /Nothing was erased/);

      await admin.page.locator("#team-players").getByLabel("Player", { exact: true }).fill("linus");
      await (await pressSlowly("Hide", () => admin.page.locator("#team-close").click())).abort();
      await admin.says("#toast", /cannot be reached/);
    });

    await t.test("a list that could not be loaded comes back by itself", async () => {
      await admin.page.route("**/v1/privacy", (route) => route.abort());
      await admin.page.locator("#team-button").click();
      await admin.says("#team-problem", /cannot be reached/);
      await admin.page.unroute("**/v1/privacy");
      await admin.says("#team-players .entries", /streamer/);
    });

    await t.test("the admin erases a player after a count and a question, and sees it through", async () => {
      await admin.page.locator("#team-tab-erasures").click();
      const name = admin.page.locator("#team-erasures").getByLabel("Player", { exact: true });
      await name.fill("greifer");
      await press(admin, "Count what would go");
      await admin.says("#team-outcome.failed", /Nothing is recorded of greifer/);
      await name.fill("griefer");
      await press(admin, "Count what would go");
      await admin.says("#confirm", /Erase griefer on every server, for all time\?\s+That takes 1 session \(10 s of play\)/);
      await fitsEveryScreen(admin, "an erasure's question");
      await admin.page.keyboard.press("Escape");
      await admin.says("#team-outcome", /Nothing was erased/);
      assert.deepEqual((await spoor.get("v1/erasures")).erasures, []);
      await press(admin, "Count what would go");
      await press(admin, "Erase", "#confirm");
      await admin.says("#team-erasures .entries", /A player on every server, for all time/);
      await fitsEveryScreen(admin, "erasures");
      assert.equal(await membersSee("griefer"), false);

      await admin.page.getByLabel("Erase", { exact: true }).selectOption("server");
      await admin.page.locator("#team-erasures").getByLabel("Server", { exact: true }).selectOption("3");
      await admin.page.locator("#team-erasures").getByLabel("Surface", { exact: true }).selectOption("nauvis");
      await admin.page.locator("#team-erasures").getByLabel("From").fill(new Date(START).toISOString().slice(0, 16));
      await press(admin, "Count what would go");
      await admin.says("#confirm", /Erase surface nauvis of Secret Base \(id 3\), since .*1 session of 1 player/s);
      await press(admin, "Erase", "#confirm");
      await admin.says("#team-erasures .entries", /done\s*Surface nauvis of Secret Base.*done\s*A player.*last byte is gone/s);
      const { instanceId, surface, fromMs, toMs } = (await spoor.get("v1/erasures")).erasures[0];
      assert.deepEqual([instanceId, surface, fromMs, toMs], ["3", "nauvis", START, undefined]);
      assert.doesNotMatch(await admin.page.content(), /griefer/);
    });

    await t.test("the admin revokes the moderator, whose open tab loses all that it held", async () => {
      assert.match(await page.content(), /streamer/);
      await admin.page.locator("#team-tab-tokens").click();
      await admin.says("#team-tokens .entries", /morgan\s+moderate on Main Bus, Spaghetti/);
      await fitsEveryScreen(admin, "tokens");
      await admin.page.locator("#team-tokens").getByLabel("Find").fill("morgan");
      await press(admin, "Revoke");
      await press(admin, "Revoke", "#confirm");
      await admin.says("#team-tokens .entries", /morgan\s*revoked/);

      await map.says("#sign-in-problem", /revoked/);
      assert.doesNotMatch(await page.content(), /streamer|linus|Main Bus|morgan/);
      const left = await page.evaluate(() => [sessionStorage.length, localStorage.length, typeof globalThis.spoorMap]);
      assert.deepEqual(left, [0, 0, "undefined"]);
      assert.equal((await ask(token, "players")).status, 401);
    });
  } finally {
    await admin.close();
  }
});
