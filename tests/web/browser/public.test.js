// The map of a caller who is kept behind the present, or to some instances.

import assert from "node:assert/strict";

import { TimeFormat } from "../../../web/logic/time-format.js";
import { timeIn } from "../../../web/logic/time-words.js";
import { position, walk } from "../harness/events.js";
import { guardedMapTest } from "../harness/map-test.js";
import { assertNear } from "../harness/near.js";

const DELAY_MS = 900_000;
const FLAGS = ["--anonymous=live,history", "--public-delay=15m", "--public-instances=1"];

guardedMapTest("the public's map plays behind the present, and only its own instances", FLAGS, async ({ spoor, map }, context) => {
  // A tile a second eastwards, so that x tells the time of a place.
  const startMs = Date.now() - DELAY_MS - 20_000;
  const east = (second) => [second, 0];
  await spoor.record([...walk("ada", startMs, 900, east), ...walk("bo", startMs, 900, east, { instanceId: "2" })]);
  await spoor.send([position("cy", 0, 0), ...walk("ada", startMs, 60, east, { kind: "camera" })]);
  const limitMs = () => Date.now() - DELAY_MS;
  const refused = [];
  map.page.on("response", (response) => response.status() >= 400 && refused.push(`${response.status()} ${response.url()}`));

  await context.test("it glides, and says how far behind it is", async () => {
    await map.open(spoor.url);
    const { players } = await map.shows({ status: "live", instance: "1", players: ["ada"], cameras: [] });
    await map.says("#delay", /^15 min behind$/);
    await map.says("#state", /Delayed/i);
    await map.until((state) => assert.ok(state.players[0].x > players[0].x + 1));
    const frames = await map.frames(30);
    const xs = frames.map((state) => state.players[0].x);
    assert.deepEqual(xs, xs.toSorted((a, b) => a - b));
    assert.ok(new Set(xs).size > 15, `it moves in jumps: ${xs}`);
    assert.ok(frames.at(-1).timeMs <= limitMs() && startMs + 1000 * xs.at(-1) <= limitMs() + 200);
    await map.says("#player-total", /^1 online$/);
  });

  await context.test("its timeline ends there", async () => {
    await map.open(spoor.url, { instance: "1", surface: "nauvis", t: Date.now() });
    const { timeMs, players } = await map.until((state) => assert.deepEqual([state.mode, state.status], ["playback", "ready"]));
    assert.ok(timeMs <= limitMs(), `${timeMs - limitMs()} ms past the limit`);
    assertNear(players[0], { x: (timeMs - startMs) / 1000, y: 0 }, 0.2);
    await map.page.locator("#go-live").click();
    await map.shows({ mode: "live", players: ["ada"] });
  });

  await context.test("a time in words counts from the real present", async () => {
    await map.page.locator("[popovertarget=jump]").first().click();
    await map.page.locator("#jump-time").fill("20 minutes ago");
    await map.page.locator("#jump-time").press("Enter");
    const { timeMs } = await map.shows({ mode: "playback" });
    const meantMs = timeIn("20 minutes ago", new TimeFormat("UTC"), Date.now()).from;
    assert.ok(Math.abs(timeMs - meantMs) < DELAY_MS / 3, `${timeMs - meantMs} ms off`);
  });

  await context.test("a link to another instance says so, and nothing is asked about it", async () => {
    await map.open(spoor.url, { instance: "2", surface: "nauvis", near: "0,0,50", pin: "1,1" });
    await map.says("#notice", /instance .?2.?, which is not among those that you may see/);
    await map.shows({ instance: null, players: [] });
    await map.page.locator("#notice-action").click();
    await map.shows({ status: "live", instance: "1", players: ["ada"] });
    assert.equal((await map.frames(20)).at(-1).area, null);
  });

  await context.test("a phone says it too", async () => {
    await map.page.setViewportSize({ width: 360, height: 640 });
    await map.says("#delay", /15 min behind/);
  });

  assert.deepEqual(refused, []);
  assert.deepEqual(map.requests.filter(({ searchParams }) => searchParams.has("kind")), []);
});
