// Playing back the past, judged against the events that were sent.

import assert from "node:assert/strict";

import { leave, minutesAgo, walk } from "../harness/events.js";
import { mapTest } from "../harness/map-test.js";
import { assertNear } from "../harness/near.js";
import { eventually } from "../harness/wait.js";

const START = minutesAgo(90);
const at = (second) => START + second * 1000;
const link = (second, fields) => ({ instance: "1", surface: "nauvis", x: 0, y: 0, zoom: 4, t: at(second), ...fields });

/** The server's default --epsilon, and the rounding of what it stores. */
const TOLERANCE = 0.17;

const routes = {
  ada: (second) => [40 * Math.cos(second / 8), 40 * Math.sin(second / 8)],
  bo: (second) => [-90 + 3 * second, second < 30 ? 50 : 80 - second],
};
const walks = () => Object.entries(routes).flatMap(([name, route]) => walk(name, START, 60, route));

/** The point on the straight line between the two events around a time. */
function sent(name, timeMs) {
  const seconds = (timeMs - START) / 1000;
  const [a, b] = [routes[name](Math.floor(seconds)), routes[name](Math.ceil(seconds))];
  return { x: a[0] + (b[0] - a[0]) * (seconds % 1), y: a[1] + (b[1] - a[1]) * (seconds % 1) };
}

function assertAsSent({ players, timeMs }) {
  assert.equal(players.length, 2);
  for (const player of players) assertNear(player, sent(player.playerId, timeMs), TOLERANCE);
}

mapTest("players replay together where the events put them", async ({ spoor, map }) => {
  await spoor.record(walks());
  await map.open(spoor.url, link(12.5));
  assertAsSent(await map.shows({ mode: "playback", status: "ready", timeMs: at(12.5) }));
  for (const second of [0, 31, 60, 2]) {
    assertAsSent(await map.seek(at(second)));
    for (const name of ["ada", "bo"]) await map.paints(name, ...routes[name](second), "marker");
  }

  await map.page.getByRole("button", { name: "Step forward" }).click();
  assertAsSent(await map.shows({ timeMs: at(3) }));
  await map.page.getByRole("button", { name: "Play", exact: true }).click();
  await map.until(({ timeMs }) => assert.ok(timeMs > at(3)));
  const frames = await map.frames(20);
  frames.forEach(assertAsSent);
  assert.equal(new Set(frames.map(({ players }) => players[0].x)).size, frames.length, "every frame moves");

  await map.page.locator("#go-live").click();
  await map.shows({ mode: "live", players: [] });
});

mapTest("nothing is drawn across a jump or a gap", async ({ spoor, map }) => {
  await spoor.record([
    ...walk("ada", at(0), 5, (second) => [-300 + 10 * second, -50]),
    ...walk("ada", at(6), 5, (second) => [100 + 10 * second, -50]),
    ...walk("ada", at(30), 5, (second) => [150 + 10 * second, 150]),
  ]);
  await map.open(spoor.url, link(5.5, { zoom: 1 }));
  await map.showsPlayer("ada", -250, -50);
  assert.deepEqual((await map.seek(at(20))).players, []);

  await map.seek(at(35));
  for (const [x, y] of [
    [-275, -50],
    [125, -50],
    [160, 150],
  ])
    await map.paints("ada", x, y, "trail");
  await map.assertUnpainted("ada", -75, -50);
  await map.assertUnpainted("ada", 150, 50);
});

mapTest(
  "a trail tells its player and time, in one named zone that switches to UTC",
  async ({ spoor, map }) => {
    const noon = Date.parse("2024-01-15T12:00:00Z");
    await spoor.record(walk("ada", noon, 40, (second) => [-80 + 4 * second, 20]));
    await map.open(spoor.url, link(0, { t: noon + 40_000 }));
    await map.says("#time", /17:30:40\s+Mon 15 Jan 2024\s+Asia\/Colombo/);
    await map.showsPlayer("ada", 80, 20);

    const point = await map.pointAt(-38, 20);
    await map.page.mouse.move(...point);
    await map.says("#tooltip", /ada\s+Mon 15 Jan 2024, 17:30:10 Asia\/Colombo/);
    await map.page.mouse.click(...point);
    await map.says("#pin", /ada\s+Mon 15 Jan 2024, 17:30:10 Asia\/Colombo/);

    await map.page.getByRole("button", { name: "UTC", exact: true }).click();
    await map.says("#time", /12:00:40\s+Mon 15 Jan 2024\s+UTC/);
    await map.says("#pin", /12:00:10 UTC/);
    await map.page.getByRole("slider").hover();
    await map.says("#axis-tip", /UTC/);
  },
  { timezoneId: "Asia/Colombo" },
);

mapTest("the camera follows a player through the past, and stays when they vanish", async ({ spoor, map }) => {
  await spoor.record([
    ...walk("ada", at(0), 10, (second) => [second, 0]),
    ...walk("ada", at(11), 10, (second) => [700, second], { surface: "gleba" }),
    leave("ada", { timeMs: at(21) }),
    ...walk("ada", at(40), 50, () => [-5, -6], { instanceId: "2" }),
  ]);
  await map.open(spoor.url, link(5, { follow: "ada" }));
  await map.shows({ surface: "nauvis", view: { x: 5, y: 0, zoom: 4 } });
  await map.seek(at(15));
  await map.shows({ instance: "1", surface: "gleba", view: { x: 700, y: 4, zoom: 4 } });
  await map.seek(at(30));
  await map.shows({ following: "ada", surface: "gleba", view: { x: 700, y: 4, zoom: 4 }, players: [] });

  await map.page.getByRole("button", { name: "Play", exact: true }).click();
  await map.shows({ instance: "2", surface: "nauvis", view: { x: -5, y: -6, zoom: 4 }, players: ["ada"] });
});

mapTest("playing skips idle time, and fetches only the minutes on view", async ({ spoor, map }) => {
  await spoor.record([
    ...walk("ada", at(-86_400), 5, routes.ada),
    leave("ada", { timeMs: at(-86_395) }),
    ...walk("bo", at(0), 60, routes.bo),
  ]);
  await map.open(spoor.url, link(-86_396));
  await map.shows({ status: "ready", players: ["ada"] });
  await map.page.keyboard.press("Space");
  await map.shows({ mode: "playback", players: ["bo"] });

  for (const { pathname, searchParams: query } of map.requests) {
    // Asking for one session is how the page finds the end of an idle time.
    if (pathname !== "/v1/paths" || query.get("limit") === "1") continue;
    assert.ok(query.has("from") && query.has("to") && query.get("to") - query.get("from") <= 600_000, String(query));
  }
});

mapTest("playback at 1000× runs through history and on into live", async ({ spoor, map }) => {
  await spoor.record(walk("ada", minutesAgo(20), 900, routes.ada));
  await map.open(spoor.url, link(0, { t: minutesAgo(19) }));
  await map.shows({ status: "ready", players: ["ada"] });
  await map.page.getByLabel("Speed").selectOption("1000");
  await map.page.getByRole("button", { name: "Play", exact: true }).click();
  await map.shows({ mode: "live" });
});

mapTest("the axis shows when people were on, and scrubs and zooms", async ({ spoor, map }) => {
  await spoor.record(walk("ada", START, 1800, routes.ada));
  await map.open(spoor.url);
  const axis = map.page.getByRole("slider");
  const { width, height } = await axis.boundingBox();
  const along = (share) => ({ position: { x: share * width, y: height / 2 } });
  await axis.hover(along(0.2));
  await map.says("#axis-tip", /1 player/);
  await axis.hover(along(0.7));
  await map.says("#axis-tip", /UTC( · 0 players)?$/);

  await axis.click(along(0.2));
  const { timeMs, players } = await map.shows({ mode: "playback", players: ["ada"] });
  assertNear(players[0], sent("ada", timeMs), TOLERANCE);

  const span = async () => (await axis.getAttribute("aria-valuemax")) - (await axis.getAttribute("aria-valuemin"));
  const before = await span();
  await map.page.getByRole("button", { name: "Show less time" }).click();
  await eventually(async () => assertNear(await span(), before / 2, 2000));
});
