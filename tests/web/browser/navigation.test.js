// Getting about: mouse, keys, touch, pickers, links and gps tags.

import assert from "node:assert/strict";

import { minutesAgo, position, walk } from "../harness/events.js";
import { MapPage } from "../harness/map-page.js";
import { mapTest } from "../harness/map-test.js";
import { assertNear } from "../harness/near.js";
import { eventually } from "../harness/wait.js";

const origin = { instance: "1", surface: "nauvis", x: 0, y: 0, zoom: 4 };

mapTest("the mouse and the keyboard pan and zoom", async ({ spoor, map }) => {
  await spoor.send([position("ada", 0, 0)]);
  await map.open(spoor.url, origin);
  await map.shows({ players: ["ada"] });
  const { mouse, keyboard } = map.page;
  const [x, y] = await map.pointAt(20, 20);
  await mouse.move(x, y);
  await map.says("#coordinates", /^20\.\d, 20\.\d$/);
  await mouse.down();
  await mouse.move(x + 40, y - 80, { steps: 3 });
  await mouse.up();
  await map.shows({ view: { x: -10, y: 20, zoom: 4 } });

  await mouse.wheel(0, -200);
  const { view } = await map.until((state) => assert.ok(state.view.zoom > 4));
  assertNear(await map.pointAt(20, 20), [x + 40, y - 80], 1);

  await keyboard.press("ArrowRight");
  await keyboard.press("-");
  await map.until((state) =>
    assert.ok(state.view.x > view.x && state.view.y === view.y && state.view.zoom < view.zoom),
  );
  await map.says("#scale", /^[125]0* tiles$/);
});

mapTest(
  "a phone is sharp, fits its screen, and works by touch",
  async ({ spoor, map }) => {
    await spoor.send([position("ada", 10, 20), position("bo", 900, 900)]);
    await map.open(spoor.url, origin);
    await map.paints("ada", 10, 20, "marker");
    const { page } = map;
    assertNear(await page.locator("#map").evaluate((canvas) => canvas.width / canvas.clientWidth), 3, 0.01);
    // Fonts differ from one machine to the next, so it has to fit in a very wide one too.
    for (const spacing of ["2px", "normal"]) {
      await page.locator("body, button, select").evaluateAll((elements, spacing) => {
        for (const element of elements) element.style.letterSpacing = spacing;
      }, spacing);
      // All at once, since a control may come or go meanwhile.
      const boxes = await page.locator("button:visible, select:visible, canvas").evaluateAll((controls) =>
        controls.map((control) => ({ id: control.id, ...control.getBoundingClientRect().toJSON() })),
      );
      assert.ok(boxes.length > 5);
      for (const { id, left, top, right, bottom } of boxes) {
        assert.ok(left >= 0 && top >= 0 && right <= 360 && bottom <= 740, `#${id} is cut off with ${spacing} spacing`);
      }
    }
    await map.paints("ada", 10, 20, "marker");

    const screen = await page.context().newCDPSession(page);
    async function gesture(...stages) {
      for (const [index, fingers] of stages.entries()) {
        const touchPoints = fingers.map((x, id) => ({ x, y: 250, id }));
        await screen.send("Input.dispatchTouchEvent", { type: index ? "touchMove" : "touchStart", touchPoints });
      }
      await screen.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
    }
    await page.touchscreen.tap(...(await map.pointAt(10, 20)));
    await map.shows({ following: "ada", view: { x: 10, y: 20, zoom: 4 } });
    await page.locator("#players-toggle").tap();
    await page.getByRole("button", { name: "bo", exact: true }).tap();
    await map.shows({ following: "bo", view: { x: 900, y: 900, zoom: 4 } });
    await page.locator("#players").waitFor({ state: "hidden" });

    await gesture([200], [160], [120]);
    await map.shows({ following: null, view: { x: 920, y: 900, zoom: 4 } });
    await gesture([140, 220], [120, 240], [100, 260]);
    await map.until(({ view }) => assertNear(view.zoom, 8));
  },
  { viewport: { width: 360, height: 740 }, deviceScaleFactor: 3, isMobile: true, hasTouch: true },
);

mapTest("the pickers cope with 200 instances, and say who is where", async ({ spoor, map }) => {
  const ids = Array.from({ length: 200 }, (_, n) => String(n + 1));
  await spoor.send([
    ...ids.map((instanceId) => ({ type: "heartbeat", instanceId, instanceName: `Server ${instanceId}` })),
    ...ids.map((instanceId) => position(`player${instanceId}`, 0, 0, { instanceId })),
    position("ada", 5, 5, { instanceId: "137", surface: "aquilo" }),
  ]);
  await map.open(spoor.url, origin);
  const options = (name) => map.page.getByRole("listbox", { name }).getByRole("option");
  await map.says("#player-total", /201 online/);
  await map.page.locator("#instance-button").click();
  assert.equal(await options("Instances").count(), 200);
  await options("Instances").filter({ hasText: "Server 200" }).click();
  await map.shows({ instance: "200", players: ["player200"] });

  await map.page.locator("#instance-button").click();
  await map.page.getByLabel("Search instances").fill("ada");
  await map.says("#instance-list", /^Server 137\s+2 online\s+ada, player137$/);
  await map.page.keyboard.press("Enter");
  await map.page.locator("#surface-button").click();
  await options("Surfaces").filter({ hasText: "player137" }).click();
  await map.shows({ instance: "137", surface: "nauvis", players: ["player137"] });
});

mapTest("the URL brings another viewer to the same place, zoom, time and player", async ({ spoor, map, browser }) => {
  const start = minutesAgo(30);
  await spoor.record(
    walk("a&b #1", start, 20, (second) => [2 * second, 7], { instanceId: "x/y", surface: "Nauvis Orbit" }),
  );
  await map.open(spoor.url);
  await map.seek(start + 10_000);
  await map.page.getByRole("button", { name: "a&b #1" }).click();
  await map.page.getByRole("button", { name: "Zoom out" }).click();
  await map.frames(2);
  const shared = { following: "a&b #1", instance: "x/y", surface: "Nauvis Orbit", players: ["a&b #1"] };
  const { view } = await map.shows(shared);
  await map.page.getByRole("button", { name: "Copy link" }).click();
  await eventually(async () => assert.equal(await map.clipboard(), map.page.url()));

  const other = await MapPage.create(browser, { timezoneId: "Asia/Tokyo" });
  await other.open(spoor.url, new URL(map.page.url()).hash.slice(1));
  const opened = await other.shows({ ...shared, timeMs: start + 10_000 });
  assertNear(opened.view, view, 0.01);
  await other.close();
});

mapTest("pasting a gps tag goes there, and a spot is copied as one", async ({ spoor, map }) => {
  await spoor.send([position("ada", 0, 0), position("bo", 0, 0, { surface: "fulgora" })]);
  await map.open(spoor.url, { ...origin, follow: "ada" });
  await map.says("#player-total", /2 online/);
  async function paste(text) {
    await map.page.evaluate((text) => navigator.clipboard.writeText(text), text);
    await map.page.keyboard.press("ControlOrMeta+v");
  }
  await paste("bo: look [gps=-120.5,64,fulgora]");
  await map.shows({ surface: "fulgora", following: null, view: { x: -120.5, y: 64, zoom: 4 } });
  await paste("[gps=1,2,atlantis]");
  await map.says("#toast", /atlantis/);

  await map.page.keyboard.press("Escape");
  await map.page.mouse.click(...(await map.pointAt(-100.5, 94.5)));
  await map.page.getByRole("button", { name: "Copy GPS tag" }).click();
  await eventually(async () => assert.match(await map.clipboard(), /^\[gps=-100\.\d,94\.\d,fulgora\]$/));
});

mapTest("a tag finds a space platform by the game's name for it, and is copied with that", async ({ spoor, map }) => {
  const [earlier, surface] = ["Aurora (platform-3)", "[WIP] Boreas (platform-3)"];
  await spoor.record([position("cy", 0, 0, { surface: earlier, timeMs: minutesAgo(9) })]);
  await spoor.send([position("ada", 0, 0), position("bo", 0, 0, { surface })]);
  await map.open(spoor.url, origin);
  await map.says("#player-total", /2 online/);
  await map.page.locator("#player-search").fill("[gps=30,20,platform-3]");
  await map.shows({ surface, view: { x: 30, y: 20, zoom: 4 } });

  await map.page.locator("#player-search").blur();
  await map.page.keyboard.press("c");
  await eventually(async () => assert.match(await map.clipboard(), /^\[gps=[\d.-]+,[\d.-]+,platform-3\]$/));
});

mapTest("a link that makes no sense still opens the map", async ({ spoor, map }) => {
  await spoor.send([position("ada", 3, 4)]);
  await map.open(spoor.url, { x: "1e999", y: "NaN", zoom: "-2", t: "yesterday", tz: "Mars" });
  await map.shows({ status: "live", players: ["ada"] });
  await map.page.evaluate(() => (location.hash = "t=9000000000000000"));
  await map.until(({ mode, timeMs }) => assert.ok(mode === "playback" && timeMs <= Date.now()));
});
