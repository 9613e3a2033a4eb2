// Planning a railway on an island with a lake in its middle.

import assert from "node:assert/strict";

import { minutesAgo, position, shore, walk } from "../harness/events.js";
import { MapPage } from "../harness/map-page.js";
import { guardedMapTest, mapTest } from "../harness/map-test.js";
import { arrives, chart, click, copyBlueprint, crossLake, end, entitiesOf, hasPieces, isLake } from "../harness/rail-island.js";
import { move, openPlanner, PLACE, press, railOf, sockets, startEastwards, VIEW, WIDE } from "../harness/rail-island.js";
import { eventually } from "../harness/wait.js";

mapTest("the line follows the cursor round a lake, rotates, is pinned, and becomes a blueprint", async ({ spoor, map }) => {
  const { keyboard } = map.page;
  await openPlanner(spoor, map);
  await move(map, -50, 1);
  await keyboard.press("r");
  await railOf(map, ({ start }) => assert.deepEqual(start, { ...end(-50, 1, "ese"), state: "loose" }));
  await keyboard.press("Shift+R");
  await click(map, -50, 1);
  assert.equal(sockets(map), 0);

  await move(map, -30, 1);
  await arrives(map, end(-30, 1, "e"));
  await map.says("#rail-figures", /Tiles long\s+20\s+Pieces\s+10\s+Rail items\s+10/);
  await map.says("#rail-to", /^-30, 1, heading E$/);
  for (const key of ["r", "Shift+R"]) await keyboard.press(key);
  await move(map, 50, 0);
  const round = await arrives(map, end(50, 1, "e"));
  assert.deepEqual(round.filter(({ x, y }) => isLake(x, y)), []);
  await map.says("#rail-to", /^Snapped to 50, 1, heading E$/);

  await keyboard.press("r");
  await map.says("#rail-to", /heading ESE$/);
  for (let turn = 0; turn < 5; turn++) await keyboard.press("Shift+R");
  await click(map, 51, 0);
  await move(map, 20, 60);
  const line = await arrives(map, end(51, 0, "n"));
  const entities = await copyBlueprint(map, line.length - 1);
  assert.equal(entities.length, line.length - 1);
  const items = entities.reduce((sum, { name }) => sum + ({ "straight-rail": 1, "half-diagonal-rail": 2 }[name] ?? 3), 0);
  await map.says("#rail-items", new RegExp(`^${items}$`));
  assert.equal(sockets(map), 1);
});

mapTest("legacy rails have eight directions, and a blueprint of their own", async ({ spoor, map }) => {
  await openPlanner(spoor, map);
  await crossLake(map);
  await press(map, "Legacy");
  await press(map, "Rotate clockwise");
  await map.says("#rail-to", /heading SE$/);
  const { geometry, line } = await railOf(map, ({ searching }) => assert.equal(searching, false));
  const names = (await copyBlueprint(map, line.length - 1)).map(({ name }) => name);
  assert.deepEqual([geometry, new Set(names)], ["legacy", new Set(["straight-rail", "curved-rail"])]);
});

mapTest("manual clicks lay a few pieces each into one line, which can be undone", async ({ spoor, map }) => {
  const { keyboard, mouse } = map.page;
  await openPlanner(spoor, map);
  await press(map, "Manual");
  await click(map, -50, 41);
  // Only diagonal rails end at the corner that is nearest.
  await move(map, -42.6, 41.4);
  await hasPieces(map, 0, 4);
  await move(map, 50, 41);
  await hasPieces(map, 0, 5);
  await click(map, 50, 41);
  await hasPieces(map, 5, 5);
  await mouse.down({ clickCount: 2 });
  await mouse.up({ clickCount: 2 });
  await hasPieces(map, 10, 5);
  assert.equal((await map.state()).view.zoom, VIEW.zoom);
  await click(map, -10, 80);
  const { line } = await railOf(map, ({ line }) => assert.equal(line.length, 16));
  assert.notEqual(line.at(-1).direction, "e");
  assert.equal((await copyBlueprint(map, 15)).length, 15);

  await keyboard.press("z");
  await hasPieces(map, 10, 5);
  await eventually(() => assert.match(map.page.url(), /&rail=2\.0_-50_41_e_10_AAA$/));
  await press(map, "Clear");
  await hasPieces(map, 0, 0);
  await press(map, "Undo");
  await hasPieces(map, 10, 5);
});

mapTest("a blocked end says why, and uncharted land can be allowed", async ({ spoor, map }) => {
  await openPlanner(spoor, map);
  await crossLake(map);
  await click(map, 0, 1);
  await map.says("#rail-status", /^The end is blocked/);
  await railOf(map, ({ line, end }) => assert.deepEqual([line, end.state], [[], "refused"]));
  assert.equal(await map.page.locator("#rail-copy").isDisabled(), true);

  await click(map, 120, 1);
  await railOf(map, ({ end, searching }) => assert.deepEqual([end.x, end.state, searching], [120, "refused", false]));
  await map.says("#rail-status", /^The end is blocked.*Uncharted land is blocked unless you allow it/);
  await map.page.getByLabel("Allow uncharted land").check();
  await arrives(map, end(120, 1, "e"));
  await map.page.keyboard.press("r");
  await map.says("#rail-to", /heading ESE$/);

  await press(map, "Clear");
  await click(map, 0, 1);
  await move(map, 50, 1);
  await map.says("#rail-status", /^The start is blocked: no rail fits there/);
}, WIDE);

mapTest("a link draws the same line with no socket, over the heatmap and at any zoom", async ({ spoor, map }) => {
  const { page } = map;
  await spoor.record(walk("bo", minutesAgo(5), 100, (second) => [second - 50, 1]));
  await openPlanner(spoor, map);
  const line = await crossLake(map);
  await page.locator("#share").click();
  await map.says("#toast", /Copied a link/);
  const link = await map.clipboard();
  const { rail } = Object.fromEntries(new URLSearchParams(new URL(link).hash.slice(1)));
  await page.goto("about:blank");
  await page.goto(link);
  assert.deepEqual(await arrives(map, end(50, 1, "e")), line);
  await move(map, 20, 60);
  await page.keyboard.press("h");
  await map.says("#legend-text", /Time per/);
  assert.equal((await copyBlueprint(map, line.length - 1)).length, line.length - 1);

  const { x, y } = line.reduce((furthest, end) => (Math.abs(end.y) > Math.abs(furthest.y) ? end : furthest));
  for (const zoom of [0.5, 3, 30]) {
    await map.open(spoor.url, { ...PLACE, x, y, zoom, rail });
    await map.until(({ view }) => assert.equal(view.zoom, zoom));
    await eventually(async () => {
      const pixels = await map.pixelsAt(x - 1, y, Math.ceil(2 * zoom));
      assert.ok(pixels.some(([, green, blue]) => green > 170 && blue > 200), `no rail at zoom ${zoom}`);
    });
  }
  await map.open(spoor.url, { ...PLACE, rail });
  await map.until(({ view }) => assert.ok(view.zoom < 30));
  await map.framesOn(0, (1 + y) / 2);
  assert.equal(sockets(map), 1);
});

mapTest("a damaged railway in a link is told of, and the rest of the link holds", async ({ spoor, map }) => {
  await chart(spoor);
  await map.open(spoor.url, { ...VIEW, rail: "2.0_0_1_e_99_AA" });
  await map.says("#rail-status", /^The railway in this link is damaged: its path code does not match/);
  await map.shows({ surface: "nauvis", view: { x: VIEW.x, y: VIEW.y, zoom: VIEW.zoom }, players: ["ada"] });
  await crossLake(map);
  await map.says("#rail-status", /move the end/);
});

mapTest("without a clipboard, the blueprint is in a field, selected", async ({ spoor, map }) => {
  await map.page.addInitScript(() => {
    delete Navigator.prototype.clipboard;
    document.execCommand = () => false;
  });
  await map.open(spoor.url, { ...VIEW, rail: "2.0_0_1_e_8_AA" });
  await press(map, "Copy blueprint");
  await map.says("#rail-fallback", /refused to copy/);
  assert.equal(entitiesOf(await map.page.evaluate(() => String(getSelection()))).length, 8);
  await press(map, "Clear");
  await map.page.locator("#rail-fallback").waitFor({ state: "hidden" });
});

mapTest("the keys alone plan a line, and Escape backs out without losing it", async ({ spoor, map }) => {
  const { keyboard } = map.page;
  await chart(spoor);
  await map.open(spoor.url, { ...PLACE, x: -50, y: 41, zoom: 4 });
  await map.shows({ players: ["ada"], rail: null });
  await keyboard.press("p");
  await map.says("#rail-status", /Pick the start/);
  for (const key of ["Enter", "d"]) await keyboard.press(key);
  await arrives(map, end(-34, 41, "e"));
  await keyboard.press("Escape");
  await hasPieces(map, 0, 0);
  for (const key of ["Enter", "Shift+D", "Enter", "s"]) await keyboard.press(key);
  const line = await arrives(map, end(30, 41, "e"));

  await keyboard.press("Escape");
  await map.shows({ rail: null });
  await eventually(() => assert.doesNotMatch(map.page.url(), /rail/));
  for (const key of ["r", "z", "p"]) await keyboard.press(key);
  assert.deepEqual(await arrives(map, end(30, 41, "e")), line);
});

mapTest("the planner gives way to a question about the past, and stays with its surface", async ({ spoor, map }) => {
  const { page } = map;
  await openPlanner(spoor, map);
  const line = await crossLake(map);
  await page.locator("#ask").click();
  await map.shows({ rail: null });
  await click(map, 40, 40);
  await map.says("#visits", /Who was here/);
  await page.keyboard.press("p");
  assert.deepEqual(await arrives(map, end(50, 1, "e")), line);
  await page.locator("#visits").waitFor({ state: "hidden" });

  await spoor.send([position("cy", 0, 0, { surface: "gleba" })]);
  await page.locator("#surface-button").click();
  await page.getByRole("option", { name: /gleba/ }).click();
  await map.shows({ surface: "gleba", rail: null });
  await click(map, 30, 30);
  await map.says("#pin", /This spot/);
  await page.keyboard.press("p");
  await hasPieces(map, 0, 0);
});

mapTest("a line is planned again over the terrain of another world", async ({ spoor, map }) => {
  const heartbeat = (worldId, timeMs) => ({ type: "heartbeat", instanceId: "1", worldId, timeMs });
  await spoor.send([heartbeat("spring", minutesAgo(30))]);
  await chart(spoor);
  await spoor.send([heartbeat("summer", minutesAgo(1)), shore(-2, 0, isLake, { worldId: "summer" })]);
  await eventually(async () => assert.equal((await spoor.get("v1/instances/1/surfaces/nauvis/terrain")).chunks, 1));
  await map.open(spoor.url, { ...VIEW, t: minutesAgo(20) });
  await map.page.locator("#world-button").waitFor();
  await map.page.keyboard.press("p");
  await map.says("#rail-status", /Pick the start/);
  const line = await crossLake(map);

  await map.page.locator("#go-live").click();
  await map.says("#rail-status", /^The end is blocked/);
  await hasPieces(map, 0, 0);
  await map.seek(minutesAgo(20));
  assert.deepEqual(await arrives(map, end(50, 1, "e")), line);
});

mapTest("a slow search does not go on showing the refusal before it", async ({ spoor, map }) => {
  let gate = Promise.resolve();
  let release;
  await map.page.routeWebSocket(/\/rail$/, (socket) => {
    socket.connectToServer().onMessage((answer) => gate.then(() => socket.send(answer)));
  });
  await openPlanner(spoor, map);
  await startEastwards(map);
  await click(map, 0, 1);
  await map.says("#rail-status", /^The end is blocked/);
  gate = new Promise((resolve) => (release = resolve));
  await click(map, 50, 1);
  await map.says("#rail-status", /^Searching/);
  release();
  await arrives(map, end(50, 1, "e"));
});

mapTest("a hidden tab gives its planner up after a minute", async ({ spoor, map }) => {
  await openPlanner(spoor, map);
  const opened = map.page.waitForEvent("websocket", (socket) => socket.url().endsWith("/rail"));
  await crossLake(map);
  const socket = await opened;
  // A hidden tab has timers, but no frames.
  await map.page.evaluate(async () => {
    const lastFrame = new Promise(requestAnimationFrame);
    globalThis.requestAnimationFrame = () => 0;
    await lastFrame;
    const now = performance.now.bind(performance);
    performance.now = () => now() + 60_000;
  });
  await eventually(() => assert.ok(socket.isClosed()));
});

mapTest(
  "on a phone, the heatmap's legend is clear of the player list's button, with the planner or without",
  async ({ spoor, map }) => {
    const { page } = map;
    await chart(spoor);
    await map.open(spoor.url, VIEW);
    await page.locator("#heat").tap();
    await map.says("#legend-text", /time/i);
    for (const state of ["visible", "hidden"]) {
      await page.locator("#rail-button").tap();
      await page.locator("#rail").waitFor({ state });
      for (const width of [320, 375]) {
        await page.setViewportSize({ width, height: 667 });
        await eventually(async () => assert.equal(await page.evaluate(() => document.documentElement.clientWidth), width));
        const [button, legend] = [await page.locator("#players-toggle").boundingBox(), await page.locator("#legend").boundingBox()];
        assert.ok(legend.y + legend.height < button.y, `they overlap at ${width} px, with the planner ${state}`);
      }
    }
  },
  { viewport: { width: 375, height: 667 }, hasTouch: true, isMobile: true },
);

mapTest(
  "a phone plans by touch",
  async ({ spoor, map }, context) => {
    const tap = async (x, y) => map.page.touchscreen.tap(...(await map.pointAt(x, y)));
    await chart(spoor);
    await map.open(spoor.url, { ...PLACE, x: 10, y: 40, zoom: 2 });
    await map.page.locator("#rail-button").tap();
    await map.says("#rail-status", /Pick the start/);
    await tap(-50, 41);
    await tap(30, 41);
    await arrives(map, end(30, 41, "e"));
    await map.page.locator("#rail-manual").tap();
    await tap(60, 41);
    await hasPieces(map, 45, 0);

    await context.test("and is told of no key or click", async () => {
      const status = map.page.locator("#rail-status");
      assert.equal(await status.innerText(), "Each tap lays the next few pieces.");
      await press(map, "Clear");
      await press(map, "Ghost");
      await map.says("#rail-status", /^Pick the start\. ↻ rotates it\.$/);
      await tap(-22, 1);
      await tap(60, 1);
      await map.says("#rail-status", /^The start is blocked: .* Rotate it with ↻\.$/);
    });

    await context.test("and sees the way out of a blocked line without scrolling", async () => {
      await map.page.setViewportSize({ width: 320, height: 568 });
      await map.open(spoor.url, { ...PLACE, rail: "2.0_-40_1_e_40_AAAAAAA" });
      await map.says("#rail-status", /The line is blocked/);
      await map.page.locator("#rail-controls").evaluate((controls) => controls.scrollTo(0, 0));
      const [button, room] = [await map.page.locator("#rail-replan").boundingBox(), await map.page.locator("#rail-controls").boundingBox()];
      assert.ok(button.y + button.height <= room.y + room.height + 1, JSON.stringify({ button, room }));
      await map.page.touchscreen.tap(button.x + button.width / 2, button.y + button.height / 2);
      await map.says("#rail-status", /^40 laid pieces were removed/);
      await map.page.locator("#rail-copy").waitFor();
    });
  },
  { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true },
);

mapTest("a busy or absent server is told of, and the line comes when it can", async ({ spoor, map, browser }) => {
  await spoor.stop();
  await spoor.launch("--rail-plans=1");
  const other = await MapPage.create(browser);
  try {
    await openPlanner(spoor, other);
    await crossLake(other);
    await openPlanner(spoor, map);
    await click(map, -50, 1);
    await click(map, 50, 1);
    for (const key of ["r", "Shift+R"]) await map.page.keyboard.press(key);
    await click(map, 50, 1);
    await map.says("#rail-status", /^Too many people are planning/);
    await press(other, "Close");
    await arrives(map, end(50, 1, "e"));
  } finally {
    await other.close();
  }

  map.expectsNetworkErrors = true;
  await spoor.stop();
  await click(map, 60, 1);
  await map.says("#rail-status", /^Connection lost/);
  assert.deepEqual((await map.state()).rail.line.at(-1), end(50, 1, "e"));
  assert.equal(await map.page.locator("#rail-copy").isDisabled(), true);
  await spoor.launch();
  await arrives(map, end(60, 1, "e"));
});

for (const scope of ["live", "history"]) {
  guardedMapTest(`a token with only the ${scope} scope plans and copies`, [], async ({ spoor, map }) => {
    await chart(spoor);
    const token = spoor.token(`--scope=${scope}`);
    await map.open(spoor.url, VIEW);
    await map.page.locator("#token").fill(token);
    await map.page.locator("#sign-in-submit").click();
    await map.page.locator("#rail-button").click();
    await map.says("#rail-status", /Pick the start/);
    const line = await crossLake(map);
    assert.equal((await copyBlueprint(map, line.length - 1)).length, line.length - 1);
    assert.ok(!map.requests.some((url) => String(url).includes(token)));
  });
}
