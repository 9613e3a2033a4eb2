// What version 0.1.0 left in a save and in a host's spool goes on being used. Its code wrote the files in release/.

import assert from "node:assert/strict";
import fs from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { Spoor } from "../../tests/web/harness/spoor.js";
import { eventually } from "../../tests/web/harness/wait.js";
import { standInHost } from "./harness/clusterio.mjs";
import { read } from "./harness/history.mjs";
import { playModule, playTerrain } from "./harness/lua.mjs";
import { chunkShown, QUICK_TERRAIN } from "./harness/terrain.mjs";

const RELEASE = fileURLToPath(new URL("release", import.meta.url));

/** Plays on from the save, with the game as it was then. What is sent up to tick 60 is only the way there. */
const RESUME = `local ship = land.add_platform(3, "Aurora") chart(0, 0, 1) chart(0, 0, 2, ship) chart(1, 0, 3)
  local ada = join("ada", 1, 1) look(ada, 9, 8, "gleba") run(60)
  storage = dofile(${JSON.stringify(path.join(RELEASE, "storage.lua"))}) reload() command("/spoor-world new")
  run(600) leave(ada)`;
const after = (messages) => messages.map((text) => JSON.parse(text)).filter(({ tick }) => tick > 60);

test("a save keeps its world's id and its tracks", () => {
  const events = after(playModule(RESUME)).flatMap((message) => message.events);
  const heartbeats = events.filter(({ type }) => type === "heartbeat");
  assert.deepEqual(heartbeats.map(({ worldId }) => worldId), ["4000000000-7", "4000000000-7"]);
  // Both were last reported at tick 30 or before, and have stood since.
  assert.deepEqual(events.slice(0, 2).map(({ kind, tick }) => [kind, tick]), [[undefined, 315], ["camera", 330]]);
});

test("a save records actions from the tick on which it is loaded", () => {
  const script = RESUME.replace("run(600)", `look(ada) require("factory").build(ada, "pipe", 1.5, 2.5) run(600)`);
  const actions = after(playModule(script)).flatMap(({ events }) => events.filter(({ type }) => type === "action"));
  assert.deepEqual(actions.map(({ action, tick }) => [action, tick]), [["built", 60]]);
});

test("a save's terrain goes on with what was queued, and repeats only its platforms, under their new names", () => {
  const chunks = after(playTerrain(RESUME)).map(({ worldId, surface, x }) => [worldId, surface, x]);
  assert.deepEqual(chunks, [["4000000000-7", "Aurora (platform-3)", 0], ["4000000000-7", "nauvis", 1]]);
});

test("a host delivers the spool without starting the instance", async (t) => {
  const spoor = await Spoor.start(QUICK_TERRAIN);
  const spool = await fs.mkdtemp(path.join(tmpdir(), "spoor-spool-"));
  t.after(() => Promise.all([spoor.close(), fs.rm(spool, { recursive: true })]));
  await fs.cp(path.join(RELEASE, "spool"), spool, { recursive: true });

  const rig = standInHost({ "spoor.spool_directory": spool });
  await rig.load("host");
  await rig.tellSettings({ url: spoor.url, token: null, actions: true, terrain: true });
  await eventually(async () => {
    const [{ playerId, endReason, legs }] = (await read(spoor, "paths?instance=7")).sessions;
    assert.deepEqual([playerId, endReason, legs[0].at(-1).slice(2)], ["ada", "left", [3, 4]]);
    assert.deepEqual((await fs.readdir(spool, { recursive: true })).sort(), ["7", "7-terrain"]);
  });
  await chunkShown(spoor, 7, 0, 0, () => [0, 0, 255, 255]);
});
