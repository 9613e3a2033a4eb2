// When the plugin sends the whole map again, with the stand-in game and the real `spoor serve`.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { binary, environment, Spoor } from "../../tests/web/harness/spoor.js";
import { eventually } from "../../tests/web/harness/wait.js";
import { postOffices } from "../src/host.js";
import { standInHost } from "./harness/clusterio.mjs";
import { erase } from "./harness/history.mjs";
import { startGame } from "./harness/lua.mjs";
import { chunkShown, QUICK_TERRAIN, tagsShown } from "./harness/terrain.mjs";

const [RED, BLUE] = [[255, 0, 0, 255], [0, 0, 255, 255]];
const [START, REPORT] = ["/spoor-terrain start player", "/spoor-terrain report"];

async function temporaryFolder(t) {
  const folder = await fs.mkdtemp(path.join(tmpdir(), "spoor-resending-"));
  t.after(() => fs.rm(folder, { recursive: true, maxRetries: 5 }));
  return folder;
}

/** A new host process that starts instance 7 with the game. */
async function startHost(t, spoor, spool, game) {
  const rig = standInHost({ "spoor.spool_directory": spool });
  await rig.load("host");
  await rig.tellSettings({ url: spoor.url, token: null, actions: true, terrain: true });
  await rig.load("instance");
  const { positions, terrain, ledger } = postOffices.get(rig.host).outboxes(7);
  async function play(script) {
    for (const [channel, message] of await game.run(script)) rig.channels[channel](message);
  }
  rig.onCommand = (command) => play(`stand_in.command("${command}")`);
  const intervals = t.mock.method(globalThis, "setInterval", () => ({ unref() {} }));
  await rig.hooks.start();
  const [beat] = intervals.mock.calls[0].arguments;
  intervals.mock.restore();
  async function drain() {
    await Promise.all([positions.flush(), terrain.flush()]);
    await eventually(() => assert.ok(positions.isDrained && terrain.isDrained));
  }
  return {
    play,
    ledger,
    /** Lets the plugin hear from Spoor and act on it, plays on, and returns the new commands about terrain. */
    async settle() {
      for (let beats = 0; beats < 2; beats++) await beat().then(drain);
      await play("stand_in.run(400)").then(drain);
      return rig.commands.splice(0).filter((command) => command.startsWith("/spoor-terrain"));
    },
    async end({ isKilled = false } = {}) {
      if (!isKilled) rig.hooks.exit();
      await drain();
      await Promise.all([positions.close(), terrain.close()]);
    },
  };
}

test("the whole map is sent only if the save went back, or Spoor may lack some of it", async (t) => {
  const [spoor, game, spool] = [await Spoor.start(QUICK_TERRAIN), startGame(), await temporaryFolder(t)];
  t.after(() => Promise.all([game.close(), spoor.close()]));
  let host = await startHost(t, spoor, spool, game);
  async function restart(how, script = "") {
    await host.end(how);
    await game.run(`${script} reload()`);
    host = await startHost(t, spoor, spool, game);
    return host.settle();
  }
  async function shown(color, texts) {
    await chunkShown(spoor, 7, 0, 0, () => color);
    return tagsShown(spoor, 7, "nauvis", texts);
  }

  await host.play(`land.chart(0, 0, 0xf800) mall = land.add_tag({ text = "Mall" }, stand_in.join("ada", 0, 0))`);
  assert.deepEqual(await host.settle(), [START]);
  await shown(RED, ["Mall"]);
  const { serial } = host.ledger.sent;
  assert.deepEqual([await restart(), host.ledger.sent.serial], [[REPORT], serial], "a clean restart sends nothing");

  await host.play(`saved = stand_in.saved(storage) land.chart(0, 0, 0x001f) land.edit_tag(mall, { text = "Lost" })
    moon = land.add_surface("moon") land.add_tag({ text = "Base", surface = moon })`);
  assert.deepEqual(await host.settle(), []);
  await shown(BLUE, ["Lost"]);
  await tagsShown(spoor, 7, "moon", ["Base"]);
  const goBack = `storage = {} land.chart(0, 0, 0xf800) mall.text = "Mall" land.delete_surface(moon) storage = saved`;
  assert.deepEqual(await restart({}, goBack), [REPORT, START], "the save went back");
  await shown(RED, ["Mall"]);
  await tagsShown(spoor, 7, "moon", []);

  assert.deepEqual(await restart({ isKilled: true }), [START], "the host was killed");

  await spoor.send([{ playerId: "bo", instanceId: "8", surface: "nauvis", x: 0, y: 0 }]);
  for (const other of ["players/ada", "instances/8"]) await erase(spoor, other);
  assert.deepEqual(await host.settle(), [], "those erasures took none of its map");
  await erase(spoor, "instances/7/surfaces/nauvis");
  assert.deepEqual(await restart(), [REPORT, START], "this one did");
  await shown(RED, ["Mall"]);
  const history = await spoor.get("v1/tags?instance=7&surface=nauvis");
  assert.deepEqual(history.records.map(({ playerId }) => playerId), [undefined, undefined], "ada stays erased");
  assert.deepEqual(await host.settle(), []);
  await host.end();
});

test("a generation outlasts a restart of Spoor, and changes with a restore", async (t) => {
  const [spoor, folder] = [await Spoor.start(QUICK_TERRAIN, "--partitions=1"), await temporaryFolder(t)];
  t.after(() => spoor.close());
  async function generation() {
    const request = { method: "POST", headers: { "Spoor-Generations": "true" } };
    const { generations } = await (await fetch(`${spoor.url}/v1/events?instance=7`, request)).json();
    return generations[7];
  }
  /** A round of terrain comes after the compactor has looked for losses. */
  async function chart(x) {
    const game = startGame();
    const script = `land.chart(${x}, 0, 0xf800) stand_in.join("ada", 0, 0) stand_in.command("${START}")`;
    const messages = await game.run(`${script} stand_in.run(30)`).finally(game.close);
    const { colors } = messages.find(([, { type }]) => type === "chunk")[1];
    await spoor.send([{ type: "chunk", instanceId: "7", surface: "nauvis", x, y: 0, colors }]);
    await chunkShown(spoor, 7, x, 0, () => RED);
  }
  const run = (...words) => promisify(execFile)(binary(), words, { env: environment() });
  const store = path.join(spoor.folder, "store");

  const first = await generation();
  await chart(0);
  await run("backup", "--store", store, "--to", folder);
  await spoor.stop();
  await spoor.launch();
  await chart(1);
  assert.equal(await generation(), first);

  await spoor.stop();
  await run("restore", "--from", folder, "--store", store);
  await spoor.launch();
  await chart(2);
  assert.notEqual(await generation(), first);
});
