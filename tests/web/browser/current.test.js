// What is old, left behind or missing is never shown as if it were the present.

import assert from "node:assert/strict";

import { chunk, position, walk } from "../harness/events.js";
import { MapPage } from "../harness/map-page.js";
import { mapTest } from "../harness/map-test.js";
import { Nats } from "../harness/nats.js";
import { Spoor } from "../harness/spoor.js";
import { eventually } from "../harness/wait.js";

const origin = { instance: "1", surface: "nauvis", x: 0, y: 0, zoom: 4 };

mapTest("while NATS is frozen or stopped, every viewer is told since when the map is old", async ({ map, browser }) => {
  const nats = await Nats.start();
  const newcomer = await MapPage.create(browser, { viewport: { width: 390, height: 664 } });
  map.expectsNetworkErrors = newcomer.expectsNetworkErrors = true;
  let spoor;
  const isStale = async (tab) => {
    await tab.shows({ status: "stale", players: ["ada"] });
    await tab.says("#notice", /positions are old.* since \d\d:\d\d:\d\d/);
    assert.equal(await tab.page.locator("#state").textContent(), "Stale");
  };
  try {
    spoor = await Spoor.start("--nats-url", nats.url, "--live-silence=10m");
    await spoor.send([position("ada", 1, 2)]);
    await map.open(spoor.url, origin);
    await map.shows({ status: "live", players: ["ada"] });

    nats.freeze();
    await isStale(map);
    nats.thaw();
    await map.shows({ status: "live" });

    await nats.stop();
    await isStale(map);
    await newcomer.open(spoor.url, origin);
    await isStale(newcomer);

    await nats.launch();
    for (const tab of [map, newcomer]) await tab.shows({ status: "live", players: ["ada"] });
    await eventually(() => spoor.send([position("ada", 7, 8)]));
    await newcomer.showsPlayer("ada", 7, 8);
  } finally {
    nats.thaw();
    await spoor?.close();
    await nats.close();
    await newcomer.close();
  }
});

mapTest("a player who moves on without a sessionEnd leaves no ghost, live or in playback", async ({ spoor, map }) => {
  const startMs = Date.now() - 12_000;
  const there = { instanceId: "2" };
  await spoor.send([...walk("ada", startMs, 2, () => [5, 5]), ...walk("bo", startMs, 2, () => [9, 9])]);
  await map.open(spoor.url, origin);
  await map.page.getByRole("button", { name: "ada" }).click();
  await map.shows({ following: "ada", players: ["ada", "bo"] });

  await spoor.send(walk("Ada", startMs + 4000, 1, () => [-20, 0], there));
  await map.shows({ instance: "2", following: "Ada", players: ["Ada"] });
  await map.says("#player-total", /2 online/);
  await spoor.send([{ type: "sessionEnd", playerId: "Ada", timeMs: startMs + 5000, ...there }]);
  await map.says("#notice", /Ada is offline/);
  await map.shows({ instance: "2" });

  // The session on the first instance is still open, and history would hold her at its last point.
  await eventually(async () => assert.ok((await spoor.get("v1/paths?instance=2")).sessions[0].endMs));
  const afterMs = Math.ceil((startMs + 6000) / 1000) * 1000;
  await map.seek(afterMs);
  await map.says("#notice", /ada was offline/i);
  await map.page.evaluate((hash) => (location.hash = hash), String(new URLSearchParams({ ...origin, t: afterMs })));
  await map.shows({ instance: "1", following: null, status: "ready", players: ["bo"] });
  await map.says("#player-total", /^1 /);

  // One whom two instances go on reporting is on both, and the camera stays with one of them.
  await map.page.locator("#go-live").click();
  const reportTwice = async (x) => {
    for (const fields of [there, {}]) await spoor.send([position("bo", x, 0, fields)]);
  };
  for (const x of [10, 12, 14]) await reportTwice(x);
  await map.showsPlayer("bo", 14, 0);
  await map.page.getByRole("button", { name: "bo" }).first().click();
  await map.shows({ following: "bo", instance: "1" });
  await reportTwice(16);
  await spoor.send([position("bo", 40, 0, there), position("cy", 0, 0, there)]);
  await map.says("#player-total", /3 online/);
  await map.shows({ instance: "1", players: ["bo"] });
});

mapTest("terrain that cannot be loaded gets a notice, which goes once it is there", async ({ spoor, map }) => {
  map.expectsNetworkErrors = true;
  await spoor.send([chunk(0, 0, () => 0xf800), position("ada", -9, -9)]);
  const refuse = (detail) => (route) => route.fulfill({ status: 503, json: { detail } });
  const [summary, tiles] = [/\/terrain(\?|$)/, /\/tiles\//];
  await map.page.route(summary, refuse("no summary"));
  await map.page.route(tiles, refuse("no tile"));
  await map.open(spoor.url, origin);
  await map.says("#notice", /terrain could not be loaded\. no summary/);
  await map.page.unroute(summary);
  await map.says("#notice", /terrain could not be loaded\. no tile/);
  await map.page.unroute(tiles);
  await map.until(({ terrain }) => assert.ok(terrain.complete));
  await map.page.locator("#notice").waitFor({ state: "hidden" });
});
