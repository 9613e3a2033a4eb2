// The plugin inside real Clusterio, with a stand-in for the game. Run by `npm run test:clusterio` alone.

import assert from "node:assert/strict";
import fs from "node:fs/promises";
import path from "node:path";
import { test } from "node:test";
import { setTimeout as pause } from "node:timers/promises";

import { Spoor } from "../../../tests/web/harness/spoor.js";
import { eventually } from "../../../tests/web/harness/wait.js";
import { assertOnPaths, read, readLines } from "../harness/history.mjs";
import { chunkShown, countrysideShown, QUICK_TERRAIN } from "../harness/terrain.mjs";
import { Cluster } from "./cluster.mjs";
import { assertTypesMatch } from "./types.mjs";
import { assertLoadsAsModule, WebInterface } from "./web.mjs";

const PLAYERS = 50;
const OUTAGE_MS = 60_000;
/** The stand-in does not compress, so this many chunks are well over 1 MiB. */
const FLOOD_CHUNKS = 450;

/** Waits until the live socket, which the map draws from, has shown every player in three places. */
async function assertEveryoneMoves(spoor) {
  const socket = new WebSocket(`${spoor.url.replace("http", "ws")}/v1/live?instance=7`);
  const sinceMs = Date.now();
  const places = new Map();
  socket.onmessage = ({ data }) => {
    for (const { playerId, x, y, timeMs } of JSON.parse(data).positions ?? []) {
      if (timeMs >= sinceMs) places.set(playerId, (places.get(playerId) ?? new Set()).add(`${x},${y}`));
    }
  };
  try {
    await eventually(() => assert.equal([...places.values()].filter((seen) => seen.size >= 3).length, PLAYERS));
  } finally {
    socket.close();
  }
}

/** Waits until every player has a session that began after `fromMs` and ended with the game. */
function endedSessions(spoor, fromMs = 0) {
  return eventually(async () => {
    const sessions = (await read(spoor, "paths?instance=7")).sessions.filter((session) => session.startMs >= fromMs);
    assert.equal(sessions.length, PLAYERS);
    for (const session of sessions) assert.equal(session.endReason, "instanceStop");
    return sessions;
  });
}

assert.ok(process.env.CLUSTERIO_DIR, "Set CLUSTERIO_DIR to a checkout of Clusterio that is already built.");

test("the plugin fits the types of Clusterio's own packages", () => assertTypesMatch(process.env.CLUSTERIO_DIR));

test("a Clusterio cluster", async (t) => {
  assert.ok(parseInt(process.versions.node) >= 22, "Clusterio needs Node.js 22 or later.");
  const cluster = new Cluster(process.env.CLUSTERIO_DIR);
  const spoor = await Spoor.startGuarded("--anonymous=live,history", QUICK_TERRAIN);
  const other = await Spoor.startGuarded("--anonymous=live,history", QUICK_TERRAIN);
  t.after(() => Promise.all([cluster.close(), spoor.close(), other.close()]));
  const token = spoor.token("--scope=ingest");
  const otherToken = other.token("--scope=ingest", "--instance=7");
  const truth = () => readLines(path.join(cluster.folder, "instances/Walkers/world/truth.ndjson"));
  const inGame = (lua) => cluster.ctl("instance", "send-rcon", "Walkers", `/sc ${lua}`);

  /** Stops at the first failure, since each step builds on the one before. */
  async function step(name, body) {
    let passed = false;
    await t.test(name, () => body().then(() => (passed = true)));
    assert.ok(passed, `Clusterio printed:\n${cluster.output}`);
  }

  await step("is set up in Clusterio's web interface", async () => {
    await cluster.start({ game: path.join(import.meta.dirname, "factorio.mjs") });
    await WebInterface.use(cluster, "admin", async (web) => {
      await web.open("spoor");
      await web.page.getByText("There is no map yet").waitFor();
      await web.configure("controller", { "spoor.url": spoor.url, "spoor.token": token });
      await web.configure("hosts/1/view", { "spoor.spool_limit_mib": "300" });
    });
    assert.match(await cluster.ctl("host", "config", "list", "host"), /spoor\.spool_limit_mib 300/);
  });

  await step("puts moving players on the live socket", async () => {
    await cluster.addInstance("Walkers", 7);
    await assertEveryoneMoves(spoor);
    const [instance] = (await read(spoor, "instances")).instances;
    assert.deepEqual([instance.name, instance.worlds.length], ["Walkers", 1]);
    assert.match(instance.worlds[0].worldId, /^[\da-f-]{36}$/);
  });

  await step("links a user who may not read the settings to the map", async () => {
    await cluster.ctl("controller", "config", "set", "controller.autosave_interval", 1);
    await cluster.ctl("user", "create", "visitor");
    await WebInterface.use(cluster, "visitor", async (web) => {
      await web.open("");
      await web.page.getByRole("menuitem", { name: "Spoor" }).click();
      const link = web.page.getByRole("link", { name: "Open Spoor's map" });
      assert.equal(await link.getAttribute("href"), `${spoor.url}/`);
      await web.open("instances/7/view");
      const opened = web.page.context().waitForEvent("page");
      await web.page.getByRole("link", { name: "Open this instance on Spoor's map" }).click();
      const map = await opened;
      await map.getByText("walker 1", { exact: true }).first().waitFor();
      assert.ok(map.url().startsWith(`${spoor.url}/#instance=7`));
      await assertLoadsAsModule(cluster, web.page);
    });
  });

  await step("shows the charted map, and that of another force once it is chosen", async () => {
    await countrysideShown(spoor, 7);
    await inGame(`local land = require("land") land.add_force("red") land.chart(3, 0, 0xf800, nil, "red")`);
    const settings = { "spoor.terrain_force": "red" };
    await WebInterface.use(cluster, "admin", (web) => web.configure("instances/7/view", settings));
    await chunkShown(spoor, 7, 3, 0, () => [255, 0, 0, 255]);
    await cluster.ctl("instance", "config", "set", "Walkers", "spoor.terrain_force", "player");
  });

  await step("loses nothing while Spoor is away for a minute, although terrain overflows its spool", async () => {
    const charted = async () => (await read(spoor, "instances/7/surfaces/nauvis/terrain")).chunks;
    const chartedBefore = await charted();
    await cluster.ctl("host", "config", "set", "host", "spoor.terrain_spool_limit_mib", 1);
    await spoor.stop();
    await inGame(`for x = 1, ${FLOOD_CHUNKS} do require("land").chart(x, 8, 0x001f) end`);
    await pause(OUTAGE_MS);
    assert.match(await cluster.hostLog(), /Dropped chunks .* spoor\.terrain_spool_limit_mib/);
    await spoor.launch();
    await assertEveryoneMoves(spoor);
    for (const x of [1, FLOOD_CHUNKS]) await chunkShown(spoor, 7, x, 8, () => [0, 0, 255, 255]);
    await eventually(async () => assert.equal(await charted(), chartedBefore + FLOOD_CHUNKS));
    await cluster.ctl("instance", "stop", "Walkers");
    const samples = await truth();
    const worst = assertOnPaths(samples, await endedSessions(spoor));
    t.diagnostic(`${samples.length} samples, at most ${worst.toFixed(3)} tiles from the served paths`);
  });

  await step("ends the sessions of a killed game, and delivers that after a restart of the host", async () => {
    const fromMs = Date.now();
    await cluster.ctl("instance", "start", "Walkers");
    await assertEveryoneMoves(spoor);
    await spoor.stop();
    await cluster.ctl("instance", "kill", "Walkers");
    await cluster.stop("host");
    await spoor.launch();
    await cluster.launch("host");
    await endedSessions(spoor, fromMs);
    // The stand-in saves nothing, so this was a reset with the same seed.
    assert.equal((await read(spoor, "instances")).instances[0].worlds.length, 2);
  });

  await step("sends an instance to a Spoor of its own", async () => {
    await cluster.ctl("instance", "config", "set", "Walkers", "spoor.url", other.url);
    await cluster.ctl("instance", "config", "set", "Walkers", "spoor.token", otherToken);
    await cluster.ctl("instance", "start", "Walkers");
    await assertEveryoneMoves(other);
    await countrysideShown(other, 7);
  });

  await step("sends an erased map again by itself", async () => {
    const headers = { Authorization: `Bearer ${other.token("--scope=admin")}` };
    const erasure = await fetch(`${other.url}/v1/instances/7/surfaces/nauvis`, { method: "DELETE", headers });
    assert.equal(erasure.status, 202);
    await chunkShown(other, 7, 0, 0, () => [0, 0, 0, 0]);
    await countrysideShown(other, 7);
  });

  await step("turns terrain off for the cluster, and sends positions up to the shutdown of the host", async () => {
    await cluster.ctl("controller", "config", "set", "spoor.terrain", "false");
    await eventually(async () => {
      await inGame(`print("terrain is " .. (storage.spoor_terrain and "on" or "off"))`);
      assert.match(await cluster.hostLog(), /terrain is off/);
    });
    await cluster.stop("host");
    await endedSessions(other);
  });

  await step("starts the game without save patching, on a host without the plugin, and with a broken one", async () => {
    async function assertStarts(reason) {
      await cluster.ctl("instance", "start", "Walkers");
      assert.match(await cluster.ctl("instance", "list"), /running/);
      await eventually(async () => assert.match(await cluster.hostLog(), reason));
      await cluster.ctl("instance", "stop", "Walkers");
    }
    async function restartHost() {
      await cluster.stop("host");
      await cluster.launch("host");
    }

    await cluster.launch("host");
    await cluster.ctl("instance", "config", "set", "Walkers", "factorio.enable_save_patching", "false");
    await assertStarts(/records nothing.*enable_save_patching/);
    await cluster.ctl("instance", "config", "set", "Walkers", "factorio.enable_save_patching", "true");

    await cluster.ctl("host", "config", "set", "host", "spoor.load_plugin", "false");
    await restartHost();
    await assertStarts(/records nothing.*load_plugin/);

    await cluster.ctl("host", "config", "set", "host", "spoor.load_plugin", "true");
    await fs.rm(path.join(cluster.folder, "node_modules/clusterio-plugin-spoor/src/spool.js"));
    await restartHost();
    await assertStarts(/failed to start.*spool\.js/);
  });

  await step("shows tokens neither in its logs nor to its users", async () => {
    const shown = [
      await cluster.ctl("controller", "config", "list"),
      await cluster.ctl("instance", "config", "list", "Walkers"),
    ].join("");
    for (const { url } of [spoor, other]) assert.ok(shown.includes(url));
    const everything = shown + cluster.output + (await cluster.hostLog());
    for (const secret of [token, otherToken]) assert.ok(!everything.includes(secret));
  });
});
