// Dating and addressing events, and choosing where they go.

import assert from "node:assert/strict";
import { test } from "node:test";

import { ActionSwitch } from "../src/actions.js";
import { Recorder } from "../src/recorder.js";
import { chooseTarget, mapAddress } from "../src/target.js";

function record(wish = () => false) {
  const events = [];
  let dropped = 2;
  const sink = {
    push: (event) => events.push(event),
    health: () => ({ spoolAgeMs: 5, dropped }),
    droppedInGame: (count) => (dropped += count),
  };
  return { events, recorder: new Recorder({ id: -7, name: "Server" }, sink, new ActionSwitch(wish)) };
}
const message = (tick, ...ticks) => ({ tick, events: ticks.map((at) => ({ playerId: "ada", tick: at })) });

test("events take the time at which their round arrived, and a late report is dated back", () => {
  const { events, recorder } = record();
  recorder.receive(message(300, 285, 300), 10_000);
  recorder.receive(message(300, 300), 10_004);
  assert.deepEqual(events.map((event) => event.timeMs), [9750, 10_000, 10_000]);
  assert.equal(events[0].instanceId, "-7");
});

test("in a paused game, a later message with the same tick takes its own time", () => {
  const { events, recorder } = record();
  for (const nowMs of [10_000, 10_900, 10_810_000]) recorder.receive(message(300, 300), nowMs);
  assert.deepEqual(events.map((event) => event.timeMs), [10_000, 10_000, 10_810_000]);
});

test("in a fast game, a late report is not dated before the previous round", () => {
  const { events, recorder } = record();
  recorder.receive(message(270, 270), 10_000);
  recorder.receive(message(300, 285), 10_050);
  assert.equal(events[1].timeMs, 10_000);
});

test("a new world is announced at once, and other status waits for the next heartbeat", () => {
  const { events, recorder } = record();
  for (const online of [1, 2]) {
    recorder.receive({ tick: online, events: [{ type: "heartbeat", worldId: "w", online }] }, 1000);
  }
  recorder.heartbeat(2000);
  const beat = { type: "heartbeat", instanceId: "-7", instanceName: "Server", worldId: "w", spoolAgeMs: 5, dropped: 2 };
  assert.deepEqual(events, [{ ...beat, online: 1, timeMs: 1000 }, { ...beat, online: 2, timeMs: 2000 }]);
});

const actionsAt = (tick, ...ticks) => ({ tick, events: ticks.map((at) => ({ type: "action", tick: at })) });
const beatAt = (tick, fields) => ({ tick, events: [{ type: "heartbeat", worldId: "w", actions: true, ...fields }] });

test("an action is dated by its tick, within its world, and does not move the dates of positions", () => {
  const { events, recorder } = record(() => true);
  recorder.receive(message(195), 8250);
  recorder.receive(beatAt(240), 9000);
  recorder.receive(message(285, 285), 9750);
  recorder.receive(actionsAt(297, 200, 267), 9950);
  recorder.receive(message(300, 285), 10_000);
  assert.deepEqual(events.map((event) => event.timeMs), [9000, 9750, 9000, 9450, 9750]);
  assert.equal(events[2].instanceId, "-7");
});

test("deeds that a loaded save was still gathering are not sent again", () => {
  for (const first of [[], [beatAt(630)]]) {
    const { events, recorder } = record(() => true);
    for (const sent of [...first, actionsAt(630, 600), actionsAt(690, 629, 630)]) recorder.receive(sent, 1000);
    assert.deepEqual(events.filter(({ type }) => type === "action").map(({ tick }) => tick), [630]);
  }
});

test("heartbeats say at once when actions stop and start, and none is passed on against the setting", () => {
  let isWanted = true;
  const { events, recorder } = record(() => isWanted);
  recorder.receive(beatAt(15), 1000);
  recorder.receive(beatAt(30, { actions: false }), 2000);
  recorder.receive(beatAt(45), 3000);
  isWanted = false;
  recorder.receive(actionsAt(60, 50), 4000);
  assert.deepEqual(
    events.map(({ type, actions, timeMs }) => [type, actions, timeMs]),
    [true, undefined, true, undefined].map((actions, at) => ["heartbeat", actions, 1000 * (at + 1)]),
  );
});

test("what the game drops reaches a heartbeat at once, but not what its save had dropped before", () => {
  const { events, recorder } = record(() => true);
  for (const dropped of [40, 40, 47]) recorder.receive(beatAt(15, { dropped }), 1000);
  assert.deepEqual(events.map((event) => event.dropped), [2, 9]);
});

test("output that is read after the game's exit leaves no session open", () => {
  const { events, recorder } = record();
  recorder.receive(message(15, 15), 1000);
  recorder.stop(1100);
  recorder.receive(message(30, 30), 1200);
  assert.deepEqual(events.map((event) => event.type), [undefined, "instanceStop", undefined, "instanceStop"]);
});

test("a game that never ran is not reported as stopped", () => {
  const { events, recorder } = record();
  recorder.stop(1000);
  assert.deepEqual(events, []);
});

test("an instance can override the token or the URL, and its own URL never gets the cluster's token", () => {
  const cluster = { url: "cluster", token: "shared" };
  assert.deepEqual(chooseTarget(cluster, { url: null, token: null }), cluster);
  assert.deepEqual(chooseTarget(cluster, { url: null, token: "own" }), { url: "cluster", token: "own" });
  assert.deepEqual(chooseTarget(cluster, { url: "other", token: null }), { url: "other", token: null });
});

test("the link to the map follows the instance's own Spoor, and is never a script or a password", () => {
  const settings = (url, mapUrl) => new Map([["spoor.url", url], ["spoor.map_url", mapUrl]]);
  const cluster = settings("http://inside:8420", "https://outside/spoor");
  assert.equal(mapAddress(settings("http://inside:8420", " ")), "http://inside:8420/");
  assert.equal(mapAddress(cluster, settings(null, null)), "https://outside/spoor/");
  assert.equal(mapAddress(cluster, settings("http://own", null)), "http://own/");
  for (const url of [null, "javascript:alert(1)", "http://ada:secret@own"]) {
    assert.equal(mapAddress(settings(url)), null);
  }
});
