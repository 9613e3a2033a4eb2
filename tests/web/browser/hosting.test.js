// Serving the page to the public: under a sub-path, and with names that players chose.

import assert from "node:assert/strict";

import { minutesAgo, position, walk } from "../harness/events.js";
import { mapTest } from "../harness/map-test.js";
import { startProxy } from "../harness/proxy.js";
import { eventually } from "../harness/wait.js";

mapTest("live and playback work under a sub-path", async ({ spoor, map }) => {
  const start = minutesAgo(30);
  await spoor.record(walk("bo", start, 10, (second) => [second, 0]));
  const proxy = await startProxy(spoor.url, "/games/factorio");
  map.expectsNetworkErrors = true;
  try {
    await map.open(proxy.url);
    await map.shows({ status: "live" });
    await spoor.send([position("ada", 3, 4)]);
    await map.showsPlayer("ada", 3, 4);
    await map.seek(start + 5000);
    await map.showsPlayer("bo", 5, 0);
    await eventually(() => assert.ok(map.page.url().startsWith(`${proxy.url}/#`) && map.page.url().includes("t=")));
  } finally {
    await proxy.close();
  }
});

mapTest("hostile names stay text, under a strict policy", async ({ spoor, map }) => {
  const hostile = (what) => `"'><img src=x id=injected onerror=alert(1)>${what}`;
  const [player, surface, instanceId, instanceName] = ["player", "../surface", "&id=", "name"].map(hostile);
  const start = minutesAgo(30);
  await spoor.send([{ type: "heartbeat", instanceId, instanceName }]);
  await spoor.record(walk(player, start, 20, (second) => [4 * second, 0], { instanceId, surface }));
  await spoor.send([player, "__proto__"].map((name) => position(name, 0, 0, { instanceId, surface })));
  const { page } = map;
  const hasText = (selector, text) => page.locator(selector).filter({ hasText: text, visible: true }).waitFor();

  const policy = (await map.open(spoor.url)).headers()["content-security-policy"];
  assert.match(policy, /default-src 'none'/);
  assert.doesNotMatch(policy, /unsafe|\*|https?:/);

  await map.shows({ instance: instanceId, surface, players: [player, "__proto__"] });
  await page.getByRole("button", { name: player }).click();
  await hasText("#following", player);
  for (const [picker, name] of [
    ["instance", instanceName],
    ["surface", surface],
  ]) {
    await hasText(`#${picker}-button`, name);
    await page.locator(`#${picker}-button`).click();
    await hasText(`#${picker}-list`, player);
    await page.keyboard.press("Escape");
  }
  await map.seek(start + 20_000);
  await map.showsPlayer(player, 80, 0);
  await page.mouse.move(...(await map.pointAt(60, 0)));
  await hasText("#tooltip", player);
  await page.mouse.click(...(await map.pointAt(60, 0)));
  await hasText("#pin", surface);
  await map.seek(start - 60_000);
  await hasText("#notice", player);

  assert.ok((await page.title()).includes(instanceName));
  assert.equal(await page.locator("#injected").count(), 0);
});
