// From the stand-in game, through the plugin and a real server, to the command and the map that name the griefer.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { promisify } from "node:util";

import { mapTest } from "../../tests/web/harness/map-test.js";
import { binary, environment } from "../../tests/web/harness/spoor.js";
import { eventually } from "../../tests/web/harness/wait.js";
import { standInHost } from "./harness/clusterio.mjs";
import { playModule } from "./harness/lua.mjs";

const REPORT = "who wrecked the smelter at [gps=200,100]? last 3 hours";
/** Those who mined their own pipes, or chopped trees. */
const INNOCENT_REMOVERS = [1, 30, 24, 18, 12, 6].map((number) => `passer ${number}`);

/** Has the plugin get each of the game's messages at its tick, as if it had run until now. Returns its span. */
async function playThroughPlugin(t, spoor) {
  const messages = playModule(`require("incident")`).map((text) => JSON.parse(text));
  const spool = await fs.mkdtemp(path.join(tmpdir(), "spoor-spool-"));
  t.after(() => fs.rm(spool, { recursive: true }));
  const rig = standInHost({ "spoor.spool_directory": spool });
  await rig.load("host");
  await rig.tellSettings({ url: spoor.url, token: null, actions: true, terrain: false });
  await rig.load("instance");

  const [endMs, lastTick] = [Date.now(), messages.at(-1).tick];
  let tick = 0;
  const clock = t.mock.method(Date, "now", () => Math.round(endMs - ((lastTick - tick) * 1000) / 60));
  const startMs = Date.now();
  rig.hooks.start();
  for (const message of messages) {
    tick = message.tick;
    rig.channels["spoor:events"](message);
  }
  rig.hooks.exit();
  clock.mock.restore();
  await eventually(async () => {
    const { sessions } = await spoor.get("v1/paths?instance=7");
    assert.deepEqual(sessions.map(({ endReason }) => endReason), Array(32).fill("instanceStop"));
    assert.deepEqual(await fs.readdir(path.join(spool, "7")), []);
  });
  assert.deepEqual(rig.logged, []);
  return { startMs, endMs };
}

mapTest("a griefer who works only from remote view ranks first among 30 passers-by", async ({ spoor, map }, t) => {
  const { startMs, endMs } = await playThroughPlugin(t, spoor);

  await t.test("in spoor investigate", async () => {
    const investigate = async (...flags) => {
      const args = ["investigate", `--url=${spoor.url}`, ...flags, REPORT];
      return (await promisify(execFile)(binary(), args, { env: environment() })).stdout;
    };
    const { players, gaps } = JSON.parse(await investigate("--json"));
    const [{ playerId, removed, removedOfOthers, remote, visits }, ...others] = players;
    assert.deepEqual([playerId, removed, removedOfOthers, remote, visits], ["mallory", 120, 120, 120, 0]);
    assert.deepEqual(others.filter((player) => player.removed > 0).map((it) => it.playerId), INNOCENT_REMOVERS);
    assert.deepEqual(others.map((player) => player.removedOfOthers), Array(30).fill(0));
    assert.deepEqual(gaps.filter(({ fromMs, toMs }) => fromMs < endMs && toMs > startMs), []);
    assert.match(await investigate(), /\n1\. mallory removed 120 .*\n +deconstructed 80 transport-belt \(bo's\)/);
  });

  await t.test("in the browser", async () => {
    await map.open(spoor.url, { instance: "7", surface: "nauvis" });
    await map.shows({ status: "live" });
    await map.page.evaluate((text) => navigator.clipboard.writeText(text), REPORT);
    await map.page.keyboard.press("ControlOrMeta+v");
    await map.says("#suspects-list > :first-child", /^mallory[^]*80 transport-belt\s+bo’s[^]*remote view/);
    const names = await map.page.locator("#suspects-list bdi").allInnerTexts();
    assert.deepEqual(names.slice(0, 7), ["mallory", ...INNOCENT_REMOVERS]);
  });
});
