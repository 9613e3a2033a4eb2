// Map tags, when a place changed, and an incident's before and after.

import assert from "node:assert/strict";

import { action, chunk, minutesAgo, position, tag, walk } from "../harness/events.js";
import { MapPage } from "../harness/map-page.js";
import { guardedMapTest, mapTest } from "../harness/map-test.js";
import { eventually } from "../harness/wait.js";

const VIEW = { instance: "1", surface: "nauvis", x: 0, y: 0, zoom: 4 };
const TERRAIN = "v1/instances/1/surfaces/nauvis";
const heartbeat = (instanceId, worldId, timeMs) => ({ type: "heartbeat", instanceId, instanceName: `Server ${instanceId}`, worldId, timeMs });
const showsTags = (map, labels) => map.until(({ tags }) => assert.deepEqual(tags.map(({ label }) => label).sort(), labels));
const apart = (a, b) => a.x + a.width <= b.x || b.x + b.width <= a.x || a.y + a.height <= b.y || b.y + b.height <= a.y;

async function paste({ page }, text) {
  await page.evaluate((text) => navigator.clipboard.writeText(text), text);
  await page.keyboard.press("ControlOrMeta+v");
}

mapTest("tags follow the playhead and its world, keep clear of each other, and are places", async ({ spoor, map }, context) => {
  const { page } = map;
  const start = minutesAgo(30);
  const at = (minute) => ({ timeMs: start + minute * 60_000 });
  const HTML = "<img src=x onerror=alert(1)>";
  await spoor.record([heartbeat("1", "old", start), tag("a", "Ruin", 5, 5, at(1)), ...walk("old", start, 2, () => [0, 0])]);
  await spoor.record([
    heartbeat("1", "new", at(5).timeMs),
    heartbeat("2", "other", start),
    tag("a", "Shop", -40, 20, at(6)),
    tag("b", "Camp", 40, 40, at(6)),
    tag("a", "[item=iron-plate] Mall", 20, -20, { ...at(10), icon: "item/iron-plate", playerId: "ada" }),
    { type: "tag", instanceId: "1", surface: "nauvis", tagId: "b", removed: true, ...at(10) },
    tag("c", "Smelter", 300, 70, { ...at(6), instanceId: "2" }),
    ...Array.from({ length: 2000 }, (_, n) => tag(`ore${n}`, `Ore ${n}`, 5000 + 9 * (n % 50), 9 * Math.floor(n / 50), at(6))),
    ...walk("bo", at(12).timeMs, 3, () => [22, -22]),
    ...walk("cy", at(12).timeMs, 3, () => [300, 72], { instanceId: "2" }),
  ]);
  await map.open(spoor.url, VIEW);

  await context.test("live, and at the playhead", async () => {
    await showsTags(map, ["iron plate Mall"]);
    // The 2,000 tags out of view are not sent again.
    await page.waitForResponse((response) => response.url().endsWith("/tags") && response.status() === 304);
    await showsTags(map, ["iron plate Mall"]);
    await spoor.send([tag("d", HTML, -20, 30)]);
    await showsTags(map, [HTML, "iron plate Mall"]);
    assert.deepEqual(await map.pixelsAt(20, -20), [[0xe9, 0xe2, 0xcf]]);
    await map.seek(at(7).timeMs);
    await showsTags(map, ["Camp", "Shop"]);
    await map.open(spoor.url, { ...VIEW, t: at(2).timeMs });
    await showsTags(map, ["Ruin"]);
    await map.open(spoor.url, VIEW);
    await showsTags(map, [HTML, "iron plate Mall"]);
  });

  await context.test("inspection, and who was there", async () => {
    await page.mouse.move(...(await map.pointAt(-20, 30)));
    await map.says("#tooltip-name", /^<img src=x/);
    await page.mouse.click(...(await map.pointAt(21, -20)));
    await map.says("#pin", /iron plate Mall\s+Icon: iron plate · Last changed by ada\s+\[gps=20,-20,nauvis\]/);
    await page.locator("#pin-ask").click();
    await map.says("#visits-place", /“iron plate Mall”, \[gps=20,-20/);
    await map.says("#visits-summary", /bo/);
    await map.says("#before-after-text", /not charted/);
    await page.locator("#visits-close").click();
  });

  await context.test("the switch is kept in the link", async () => {
    await page.locator("#tags-button").click();
    await showsTags(map, []);
    await eventually(() => assert.match(page.url(), /tags=off/));
    await page.reload();
    await page.locator("#tags-button[aria-pressed=false]").waitFor();
    await page.keyboard.press("g");
    await showsTags(map, [HTML, "iron plate Mall"]);
  });

  await context.test("thousands leave room for each other and for a player", async () => {
    await spoor.send([position("ada", 5220, 180)]);
    await map.open(spoor.url, { ...VIEW, x: 5220, y: 180, zoom: 1.4 });
    const { tags, players } = await map.until(({ tags, players }) => assert.ok(tags.length > 10 && players.length === 1));
    assert.ok(tags.length < 80);
    assert.equal(tags.reduce((sum, { others }) => sum + 1 + others, 0), 2000);
    const labels = tags.flatMap(({ labelBox }) => labelBox ?? []);
    const ada = { x: players[0].screenX - 5, y: players[0].screenY - 5, width: 10, height: 10 };
    assert.ok(labels.length >= 5);
    for (const label of labels) assert.ok([ada, ...labels].every((box) => box === label || apart(box, label)));
  });

  await context.test("the search finds them on every server, and so does a report", async () => {
    await page.locator("#player-search").fill("smelt");
    await page.getByRole("button", { name: "Smelter Server 2" }).click();
    await map.shows({ instance: "2" });
    await map.says("#pin-name", /Smelter/);
    await map.shows({ view: { x: 300, y: 70, zoom: 2 } });
    await page.locator("#player-search").fill("ore 1234");
    await page.locator("#player-search").press("Enter");
    await map.says("#pin-name", /^Ore 1234$/);
    await paste(map, "someone took the furnaces at the smelter in the last 2 hours");
    await map.shows({ instance: "2", area: { x: 300, y: 70, radius: 32 } });
    await map.says("#report-notes", /Read “smelter” as the map tag at \[gps=300,70,nauvis\] on Server 2/);
    await map.says("#visits-summary", /cy/);
    await paste(map, "the camp is gone");
    await map.shows({ instance: "1", area: { x: 40, y: 40, radius: 32 } });
  });
});

guardedMapTest("a hidden author leaves an open card, and a viewer with only live asks for no past", [], async ({ spoor, map, browser }) => {
  await spoor.send([position("bo", 50, 50), tag("a", "Mall", 0, 0, { playerId: "mallory" })]);
  const watcher = await MapPage.create(browser);
  watcher.expectsNetworkErrors = true;
  try {
    for (const [tab, scopes] of [[map, ["--scope=live", "--scope=history"]], [watcher, ["--scope=live"]]]) {
      await tab.open(spoor.url, { ...VIEW, ...(tab === watcher && { t: minutesAgo(5) }) });
      await tab.page.locator("#token").fill(spoor.token(...scopes));
      await tab.page.locator("#token").press("Enter");
      await showsTags(tab, ["Mall"]);
      await tab.page.locator("#player-search").fill("mall");
      await tab.page.locator("#player-search").press("Enter");
      await tab.says("#pin-name", /Mall/);
    }
    assert.doesNotMatch(await watcher.page.locator("#pin").innerText(), /mallory|Changes/);
    assert.deepEqual(watcher.requests.filter((url) => url.searchParams.has("time") || url.pathname.endsWith("/changes")), []);
  } finally {
    await watcher.close();
  }
  await map.says("#pin-facts", /mallory/);
  const headers = { authorization: `Bearer ${spoor.token("--scope=admin")}`, "content-type": "application/json" };
  assert.ok((await fetch(`${spoor.url}/v1/players/mallory/privacy`, { method: "PUT", headers, body: '{"mode":"hidden"}' })).ok);
  await map.says("#pin-facts", /^Map tag$/);
  assert.doesNotMatch(await map.page.content(), /mallory/);
});

mapTest("a place's changes can be stepped through and compared, and an incident opens with before and after", async ({ spoor, map }, context) => {
  const { page } = map;
  const start = minutesAgo(50);
  const at = (minute) => start + minute * 60_000;
  const [GREEN, BLUE] = [0x07e0, 0x001f];
  const land = (x, minute, built) => chunk(x, 0, (column, row) => (built && column < 20 && row < 20 ? BLUE : GREEN), { timeMs: at(minute) });
  // The first factory is built, wrecked and repaired. The second is wrecked, and is charted again only long after.
  await spoor.record([
    ...[land(0, 0, false), land(0, 2, true), land(0, 13, false), land(0, 20, true), land(10, 0, true), land(10, 40, false), land(20, 0, true)],
    ...[10, 330, 650].map((x) => action("mallory", "mined", x, 10, at(10), { target: "wall", count: 9, owner: "ada" })),
    ...walk("mallory", at(10), 2, () => [10, 10]),
  ]);
  await eventually(async () => {
    assert.equal((await spoor.get(`${TERRAIN}/changes?x=10&y=10&radius=1000`)).changes?.length, 4);
    assert.equal((await spoor.get("v1/actions")).actions.length, 3);
  });
  await map.open(spoor.url, VIEW);
  const compares = (beforeMs, afterMs) => map.until(({ comparison, timeMs }) => assert.deepEqual([comparison?.heldMs, timeMs], [beforeMs, afterMs]));

  await context.test("changes", async () => {
    await map.shows({ status: "live" });
    await page.mouse.click(...(await map.pointAt(10, 10)));
    await page.locator("#pin-changes").click();
    await map.says("#changes-summary", /^3 changes/);
    await map.says("#changes-list li:first-child", /400 tiles/);
    await map.says("#axis-caption", /changes in green/);
    for (const [way, minute] of [["previous", 20], ["previous", 13], ["previous", 2], ["next", 13]]) {
      await page.locator(`#changes-${way}`).click();
      await map.shows({ mode: "playback", timeMs: at(minute) });
    }
    await page.locator("#changes-list li:nth-child(2) [aria-current]").waitFor();

    const axis = page.locator("#axis");
    const [from, to] = await Promise.all(["min", "max"].map(async (end) => Number(await axis.getAttribute(`aria-value${end}`))));
    const position = { x: ((at(20) - from) / (to - from)) * (await axis.boundingBox()).width + 2, y: 30 };
    await axis.hover({ position });
    await map.says("#axis-tip", /400 tiles changed/);
    await axis.click({ position });
    await map.shows({ timeMs: at(20) });

    await eventually(() => assert.match(page.url(), /changes=[\d.]+,[\d.]+,32/));
    await page.reload();
    await page.locator("#changes-list li:last-child .button").click();
    await compares(at(2) - 1, at(2));
    await page.keyboard.press("Escape");
  });

  await context.test("an incident", async () => {
    const middleOf = (id) => page.locator(id).evaluate((canvas) => [...canvas.getContext("2d").getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data]);
    await paste(map, "wrecked at [gps=10,10]");
    await map.says("#before-after-text", /^With the removals, 400 tiles changed/);
    assert.ok(await page.locator("#changes").isHidden());
    assert.deepEqual([await middleOf("#before-picture"), await middleOf("#after-picture")], [[0, 0, 255, 255], [0, 255, 0, 255]]);
    await page.locator("#before-after-pictures").click();
    await compares(at(13) - 1, at(13));
    await map.says("#visits-summary", /mallory removed 9/);

    await paste(map, "[gps=330,10]");
    await map.says("#before-after-text", /^No change was charted within 15 minutes.*400 tiles changed/);
    await paste(map, "[gps=650,10]");
    await map.says("#before-after-text", /^No change of the terrain was charted after the removals/);
    assert.ok(await page.locator("#before-after-pictures").isHidden());
    await paste(map, "[gps=650,10] last 5 min");
    await map.says("#before-after-text", /^No change of the terrain was charted here in this period/);
    await paste(map, "[gps=150,10]");
    await map.says("#before-after-text", /^This place was not charted/);
  });
});
