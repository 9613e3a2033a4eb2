// The plugin on an instance, with a stand-in for Clusterio: what it orders over RCON, and what happens on failures.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";

import { contain } from "../src/entry/contain.js";
import { postOffices } from "../src/host.js";
import { standInHost } from "./harness/clusterio.mjs";

const START = "/spoor-terrain start player";
const STOP = "/spoor-terrain stop";

/** A started instance, whose RCON is down while `rig.isRconDown`. `rig.beat()` lets one heartbeat's time pass. */
async function start(t, { isRconDown }) {
  const rig = Object.assign(standInHost(), { isRconDown, chunks: [], beats: [], isClusterOn: true });
  const terrain = { push: (chunk) => rig.chunks.push(chunk.x), lost: 0, isEmpty: true };
  const positions = { push: (event) => rig.beats.push(event.actions ?? false), health: () => ({}) };
  const ledger = { sent: null, lost: 0, keep() {}, setRunning() {} };
  const [outboxes, wantsActions] = [() => ({ positions, terrain, ledger }), () => rig.isClusterOn];
  postOffices.set(rig.host, { outboxes, terrainUrl: () => "here", wantsActions });
  await rig.load("instance");
  const intervals = t.mock.method(globalThis, "setInterval", () => ({ unref() {} }));
  await rig.hooks.start();
  const [onInterval] = intervals.mock.calls[0].arguments;
  intervals.mock.restore();
  await settle();
  return Object.assign(rig, {
    offer: rig.commands.shift(),
    config: rig.instance.config,
    positions,
    terrain,
    receive: (chunk) => rig.channels["spoor:terrain"]({ type: "chunk", pass: rig.pass, serial: 1, ...chunk }),
    async beat() {
      onInterval();
      await settle();
    },
  });
}

test("each start offers the game another id for its world", async (t) => {
  const offers = [await start(t, { isRconDown: false }), await start(t, { isRconDown: false })].map((rig) => rig.offer);
  for (const offer of offers) assert.match(offer, /^\/spoor-world [\da-f-]{36}$/);
  assert.notEqual(...offers);
});

test("an instance that cannot be recorded loads all the same, and says why", async () => {
  for (const [isPatched, reason] of [[true, /spoor\.load_plugin/], [false, /factorio\.enable_save_patching/]]) {
    const rig = standInHost();
    rig.instance.config.set("factorio.enable_save_patching", isPatched);
    await rig.load("instance");
    assert.match(rig.logged.join(), reason);
    assert.deepEqual(Object.keys(rig.channels), ["spoor:events", "spoor:terrain"]);
  }
});

test("no entrypoint throws, even in a Clusterio that has nothing that the plugin expects", async () => {
  for (const part of ["controller", "host", "instance"]) {
    const rig = Object.assign(standInHost(), { host: {}, instance: {} });
    await rig.load(part);
    assert.match(rig.logged.join(), /failed to start.*TypeError/);
  }
});

test("nor does one whose code cannot be imported", async () => {
  const logged = [];
  await contain(() => import("./missing.js"))({ logger: { error: (line) => logged.push(line) } });
  assert.match(logged.join(), /failed to start.*missing\.js/);
});

test("an error in a heartbeat is logged, and does not reach the timer", async (t) => {
  const rig = await start(t, { isRconDown: false });
  rig.positions.health = () => assert.fail("broken");
  await rig.beat();
  assert.match(rig.logged.join(), /broken/);
});

test("a first order that fails is repeated until the game takes it", async (t) => {
  const rig = await start(t, { isRconDown: true });
  await rig.beat();
  rig.isRconDown = false;
  await rig.beat();
  await rig.beat();
  assert.deepEqual(rig.commands, [START, START, START]);
});

for (const [name, change, command] of [
  ["to stop", (rig) => rig.config.set("spoor.terrain", false), STOP],
  ["for another force", (rig) => rig.config.set("spoor.terrain_force", "red"), "/spoor-terrain start red"],
  ["to make lost chunks good", (rig) => (rig.terrain.lost = 3), START],
]) {
  test(`an order ${name} that fails is repeated`, async (t) => {
    const rig = await start(t, { isRconDown: false });
    change(rig);
    rig.isRconDown = true;
    for (let beats = 0; beats < 2 && rig.commands.length === 1; beats++) await rig.beat();
    rig.isRconDown = false;
    await rig.beat();
    await rig.beat();
    assert.deepEqual(rig.commands, [START, command, command]);
  });
}

for (const [where, turn] of [
  ["instance", (rig, isOn) => rig.config.set("spoor.actions", isOn)],
  ["cluster", (rig, isOn) => (rig.isClusterOn = isOn)],
]) {
  test(`the ${where}'s setting turns actions off and on, in the game and in the heartbeats`, async (t) => {
    const rig = await start(t, { isRconDown: false });
    for (const isOn of [true, false, false, true]) {
      turn(rig, isOn);
      await rig.beat();
    }
    assert.deepEqual(rig.actionCommands, ["start", "stop", "start"]);
    // The last beat comes before its command, and another follows that.
    assert.deepEqual(rig.beats, [true, true, false, false, false, true]);
  });
}

test("a game that does not take the order for actions is not said to record them, until it does", async (t) => {
  const rig = await start(t, { isRconDown: true });
  assert.equal(rig.beats.at(-1), false);
  rig.isRconDown = false;
  await rig.beat();
  await rig.beat();
  assert.deepEqual([rig.actionCommands, rig.beats.at(-1)], [["start", "start"], true]);
});

test("after a failed order, chunks go nowhere, since they may be another force's", async (t) => {
  const rig = await start(t, { isRconDown: true });
  await rig.receive({ x: 1 });
  rig.isRconDown = false;
  await rig.beat();
  await rig.receive({ x: 2 });
  assert.deepEqual(rig.chunks, [2]);
});

test("a failure is logged once while it lasts, and again if it comes back", async (t) => {
  const rig = await start(t, { isRconDown: true });
  await rig.beat();
  assert.equal(rig.logged.length, 1);
  assert.match(rig.logged[0], /start player.*no answer/);
  rig.isRconDown = false;
  await rig.beat();
  Object.assign(rig, { isRconDown: true }).terrain.lost = 3;
  await rig.beat();
  await rig.beat();
  assert.deepEqual(rig.logged, [rig.logged[0], rig.logged[0]]);
});
