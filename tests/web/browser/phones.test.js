// Small screens: nothing covers anything that matters, players out of view leave hints, and long names keep their ends.

import assert from "node:assert/strict";

import { action, chunk, minutesAgo, position, shore, tag, walk } from "../harness/events.js";
import { MapPage } from "../harness/map-page.js";
import { guardedMapTest, mapTest } from "../harness/map-test.js";
import { findObstructions } from "../harness/obstructions.js";
import { eventually } from "../harness/wait.js";

const SIZES = [
  { width: 320, height: 568 },
  { width: 375, height: 553 },
  { width: 390, height: 664 },
  { width: 844, height: 390 },
];
const PHONE = { viewport: SIZES[0], hasTouch: true, isMobile: true };
const HERE = { instance: "1", surface: "nauvis" };
const ADA = "ada_the_engineer_with_a_very_long_name_01";
const SERVER = "The Great Big Community Cluster, Europe, Server 12";
const WORLDS = ["the-long-winter-marathon-2025", "the-long-winter-marathon-2026"];
const heartbeat = (worldId, timeMs) => ({ type: "heartbeat", instanceId: "1", instanceName: SERVER, worldId, timeMs });

/** An island with a lake, on which Ada has walked and now stands, in the second world of a server with a long name. */
async function populate(spoor) {
  const start = minutesAgo(20);
  await spoor.record([heartbeat(WORLDS[0], start), ...walk("old", start, 2, () => [0, 0])]);
  await spoor.record([
    heartbeat(WORLDS[1], start + 60_000),
    ...[ADA, "bo", "cy"].flatMap((name) => walk(name, start + 120_000, 5, (second) => [4 * second, 30])),
  ]);
  // Far from where the other states ask, Ada has wrecked a bit of everything while di looked on.
  const wrecked = (n) => ({ target: `a-modded-assembling-machine-with-a-long-name-${n}`, count: 12_000 + n, owner: ADA.replace("ada", "eva"), remote: true });
  const deeds = Array.from({ length: 7 }, (_, n) => action(ADA, "deconstructed", 500, 500, start + 122_000, wrecked(n)));
  await spoor.record([...deeds, ...walk("di", start + 120_000, 5, () => [500, 500])]);
  await spoor.record([
    ...[0x4ae4, 0x1a51].map((colour, n) => chunk(15, 15, () => colour, { timeMs: start + 100_000 + n * 30_000 })),
    tag("1", `The mall ${"with a very long name ".repeat(9)}`, 500, 500, { icon: "item/assembling-machine-3", playerId: ADA, timeMs: start + 90_000 }),
  ]);
  await spoor.send([
    ...Array.from({ length: 16 }, (_, n) => shore((n % 4) - 2, Math.floor(n / 4) - 2, (x, y) => Math.hypot(x, y) < 16)),
    position(ADA, 0, 20),
    ...Array.from({ length: 16 }, (_, n) => position(`far${n}`, 900 * Math.cos(n), 900 * Math.sin(n))),
  ]);
  await eventually(async () => assert.equal((await spoor.get("v1/instances/1/surfaces/nauvis/terrain")).chunks, 17));
}

/** Waits until the map has been drawn for the page's layout, which it hears of a frame later. */
const settle = ({ page }) =>
  page.evaluate(async () => {
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  });

/** `check` looks at a state on each of some screens, and adds what it finds to `obstructions`. */
function inspect(map, screens) {
  const { page } = map;
  const obstructions = [];
  const sizes = screens.toReversed();

  // Controls are pressed by script, so that one which is covered is reported with all the others.
  const press = (selector) => page.locator(selector).first().dispatchEvent("click");
  const appears = (selector) => page.locator(selector).first().waitFor();
  async function check(state) {
    // Each state starts at the size where the last one ended.
    for (const size of sizes.reverse()) {
      await page.setViewportSize(size);
      await settle(map);
      const where = `${size.width}×${size.height}, ${state}`;
      let found = await page.evaluate(findObstructions);
      // A banner may have come or gone since the last frame, and the camera has yet to hear of it.
      if (found.length > 0) found = await settle(map).then(() => page.evaluate(findObstructions));
      obstructions.push(...found.map((line) => `${where}: ${line}`));
      if (process.env.SPOOR_SCREENSHOTS) await page.screenshot({ path: `${process.env.SPOOR_SCREENSHOTS}/${where}.png` });
    }
  }
  return { obstructions, press, appears, check };
}

guardedMapTest("on a phone, no control, followed player or planned line is covered, clipped or out of reach", [], async (given) => {
  const { spoor, browser } = given;
  const map = await MapPage.create(browser, PHONE);
  const { page } = map;
  const { obstructions, press, appears, check } = inspect(map, SIZES);
  map.expectsNetworkErrors = true;

  async function checkPopover(id, state) {
    await press(`[popovertarget=${id}]`);
    await appears(`#${id}`);
    await check(state);
    await page.locator(`#${id}`).evaluate((popover) => popover.hidePopover());
  }
  async function follow() {
    await press("#players-toggle");
    await page.locator("#player-search").fill(ADA);
    await page.locator("#player-search").press("Enter");
    await map.shows({ following: ADA });
  }
  async function tap(x, y) {
    await settle(map);
    await page.touchscreen.tap(...(await map.pointAt(x, y)));
  }
  async function paste(text) {
    await page.evaluate((text) => navigator.clipboard.writeText(text), text);
    await page.keyboard.press("ControlOrMeta+v");
  }
  async function pin() {
    // Beside the middle, and too far from a player there to follow them.
    await settle(map);
    const { view, players } = await map.state();
    await tap(-26 / view.zoom, players.find(({ playerId }) => playerId === ADA).y);
    await appears("#pin");
  }
  /** Each panel in turn, over whatever else is on show. */
  async function checkPanels(others) {
    await check(others);
    await checkPopover("download", `${others}, download`);
    await press("#players-toggle");
    await check(`${others}, players`);
    await press("#players-close");
    await pin();
    await check(`${others}, pin`);
    await press("#pin-ask");
    await appears("#visits-list .replay");
    await check(`${others}, visits`);
    await pin();
    await check(`${others}, visits, pin`);
    await press("#pin-close");
    await press("#visits-list .button");
    await appears("#journey-list .replay");
    await check(`${others}, journey`);
    await press("#journey-close");
    await press("#visits-close");
    await press("#rail-button");
    await appears("#rail-copy");
    await check(`${others}, rail`);
    await press("#rail-close");
  }

  let feed;
  let cut = false;
  await page.routeWebSocket(/v1\/live/, (socket) => (cut ? socket.close() : (feed = socket).connectToServer()));
  try {
    const logins = ["Discord", "accounts.the-longest-factorio-community.example.org"].map((label) => ({ id: "oidc", label }));
    await page.route("**/v1/logins", (route) => route.fulfill({ json: { logins } }));
    await map.open(spoor.url);
    await appears("#logins");
    await check("sign-in");
    await page.locator("#token").fill(spoor.token("--scope=live", "--scope=history"));
    await page.locator("#token").press("Enter");
    await appears("#welcome");
    await check("connect card");

    await populate(spoor);
    await map.open(spoor.url, { ...HERE, x: 0, y: 20, zoom: 2 });
    await page.route("**/v1/access", async (route) => {
      const demoReport = "someone wrecked our assemblers at [gps=48,36] on Main Bus around 2026-12-31 02:30 UTC, who did that??";
      await route.fulfill({ json: { ...(await (await route.fetch()).json()), demoReport } });
    });
    await page.reload();
    await appears("#world-button");
    await appears("#invitation");
    await check("demo's invitation");
    await press("#invitation-close");
    await appears("#dimmer-button");
    const popovers = await page.locator("[popovertarget]:visible").evaluateAll((all) => all.map((one) => one.popoverTargetElement.id));
    for (const id of popovers.filter((id) => id !== "download")) await checkPopover(id, id);
    await press("#help-button");
    await check("help");
    await page.keyboard.press("Escape");
    // The address may have had the map's size by the time of the reload, and then each screen has another zoom.
    await map.open(spoor.url, { ...HERE, x: 0, y: 20, zoom: 2 });
    await checkPanels("live");
    await paste("[gps=0,30] on server 12, last 2 hrs");
    await appears("#report-reading");
    await check("report");
    await press("#report-change");
    await appears("#report");
    await check("report's form");
    await press("#report-cancel");
    await paste("[gps=500,500] on server 12");
    await appears("#suspects-list .replay");
    await press("#evidence-make");
    await appears("#evidence-link");
    await press("#evidence-fold summary");
    await appears("#evidence-links .button");
    await appears("#before-after-pictures");
    await page.locator("#visits details").evaluateAll((folds) => folds.forEach((fold) => (fold.open = true)));
    await check("suspects, unfolded");
    await checkPopover("download", "suspects, download");
    await press("#visits-close");
    await press("#players-toggle");
    await page.locator("#player-search").fill("mall");
    await appears("#player-list .swatch.tag");
    await check("tags found");
    await page.locator("#player-search").press("Enter");
    await map.says("#pin-facts", /Icon/);
    await check("tag");
    await press("#pin-changes");
    await press("#changes-list .button");
    await appears("#swipe");
    await check("changes, swipe");
    await map.open(spoor.url, { ...HERE, x: 0, y: 20, zoom: 2 });

    await follow();
    await press("#heat");
    await appears("#legend-scale");
    cut = true;
    await feed.close();
    await appears("#notice-action");
    await checkPanels("following, notice, legend");
    cut = false;
    await press("#notice-action");
    await press("#unfollow");

    await press("#rail-button");
    await appears("#rail-copy");
    await tap(-40, 11);
    await tap(40, 11);
    await map.until(({ rail }) => assert.ok(rail.line.length > 1 && !rail.searching));
    await check("legend, planned line");
    await press("#rail-copy");
    await map.says("#toast", /Copied/);
    await check("legend, planned line, toast");
    await press("#rail-clear");
    await press("#rail-close");

    await follow();
    await press("#following-journey");
    await press("#journey-list li:last-child .replay");
    await map.shows({ mode: "playback" });
    await check("following, legend, journey, playback");
    await press("#compare-button");
    await appears("#swipe");
    await check("following, legend, journey, playback, swipe");
    await press("#journey-close");
    await press("#compare-difference");
    await appears("#compare-key");
    await check("following, legend, playback, difference");
    await press("#rail-button");
    await appears("#terrain-note");
    await check("following, legend, playback, rail");
    assert.deepEqual(obstructions, []);
  } catch (error) {
    // An obstruction may be why a step failed.
    assert.deepEqual(obstructions, []);
    throw error;
  } finally {
    await map.close();
  }
});

mapTest(
  "on a phone or a low tablet, a finger draws a zone, and nothing of its panel or its alert is out of reach",
  async ({ spoor, map }) => {
    const { page } = map;
    const { obstructions, press, appears, check } = inspect(map, [...SIZES, { width: 1024, height: 620 }]);
    await populate(spoor);
    await map.open(spoor.url, { ...HERE, x: 0, y: 20, zoom: 2 });
    await appears("#dimmer-button");
    await appears("#tags-button");
    await map.shows({ status: "live" });
    await press("#zones-button");
    await press("#zones-add");
    await appears("#zone-form");
    await settle(map);
    const touch = await page.context().newCDPSession(page);
    for (const [type, spot] of [["touchStart", [-20, 0]], ["touchMove", [0, 20]], ["touchMove", [20, 40]], ["touchEnd"]]) {
      const [x, y] = spot ? await map.pointAt(...spot) : [];
      await touch.send("Input.dispatchTouchEvent", { type, touchPoints: spot ? [{ x, y }] : [] });
    }
    await map.shows({ chosenZone: { name: "", area: [-20, 0, 20, 40], editable: true } });
    await page.locator("#zone-name").fill(`The reactor ${"with a long name ".repeat(3)}`);
    await page.locator("#zone-format").selectOption("discord");
    await press("#zone-save");
    await map.says("#zone-status.failed", /URL/);
    await check("a zone's form, refused");

    await page.locator("#zone-format").selectOption("");
    await press("#zone-save");
    await map.says("#zone-status", /Saved/);
    await press("#zones-back");
    await appears("#zones-list .replay");
    await spoor.send([position(ADA.replace("ada", "eva"), 10, 10)]);
    await appears("#alarm");
    await check("zones, a new alert");
    await press("#skip-idle");
    await press("#zones-tab-alerts");
    await press("#alerts-list .replay");
    await map.shows({ mode: "playback", status: "ready" });
    await check("alerts, playback");
    assert.deepEqual(obstructions, []);
  },
  PHONE,
);

mapTest(
  "players out of view leave a few hints, and long names keep their ends",
  async ({ spoor, map }) => {
    const { page } = map;
    const hints = page.getByRole("button", { name: /out of view/ });
    const hebrew = `${"מהנדס הרכבות הגדול ".repeat(3)}שבע`;
    await spoor.record([heartbeat(WORLDS[0], minutesAgo(9)), position("old", 0, 0, { timeMs: minutesAgo(9) })]);
    await spoor.send([heartbeat(WORLDS[1], minutesAgo(1)), position(ADA, 0, 0), position(hebrew, 9, 9)]);
    await page.addInitScript(() => {
      const { fillText } = CanvasRenderingContext2D.prototype;
      globalThis.painted = new Set();
      CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
        globalThis.painted.add(text);
        fillText.call(this, text, ...rest);
      };
    });
    await map.open(spoor.url, { ...HERE, x: 0, y: 0, zoom: 4 });
    await map.shows({ players: [ADA, hebrew] });

    /** Waits until an element shows a name's two ends, with nothing cut off them. */
    const keepsEnds = (selector, pattern) =>
      eventually(async () => {
        const { text, fits } = await page.locator(selector).evaluate((element) => {
          const { content, width } = getComputedStyle(element, "::after");
          return { text: content.split('"')[1] ?? element.textContent, fits: parseFloat(width) <= element.clientWidth + 1 };
        });
        assert.match(text, pattern);
        assert.ok(fits, `${text} does not fit ${selector}`);
      });
    await eventually(async () => assert.match((await page.evaluate(() => [...globalThis.painted])).join("\n"), /ada_.*….*_01/));
    await keepsEnds("#instance-name", /^T.*….*12$/);
    await keepsEnds("#world-name", /^t.*….*26$/);
    await page.locator("#instance-button").tap();
    await keepsEnds("#instance-list .title", /^The Great.*….*Server 12$/);
    await page.keyboard.press("Escape");
    await page.locator("#players-toggle").tap();
    await keepsEnds("#player-list .name:dir(rtl)", /^מהנדס.*….*שבע$/);
    await page.getByRole("button", { name: ADA, exact: true }).tap();
    await keepsEnds("#following-name", /^ada.*….*_01$/);
    assert.equal(await page.locator("#following-name").innerText(), ADA);
    await page.locator("#unfollow").tap();

    assert.equal(await hints.count(), 0);
    await spoor.send([position(ADA, 300, 0)]);
    await map.showsPlayer(ADA, 300, 0);
    await eventually(async () => assert.ok((await hints.boundingBox()).x > SIZES[0].width / 2));
    await hints.tap();
    await map.shows({ following: ADA });

    await spoor.send(Array.from({ length: 400 }, (_, n) => position(`far${n}`, 5000 * Math.cos(n), 5000 * Math.sin(n))));
    await eventually(async () => assert.equal(await hints.count(), 8));
    assert.deepEqual(await page.evaluate(findObstructions), []);
  },
  PHONE,
);
