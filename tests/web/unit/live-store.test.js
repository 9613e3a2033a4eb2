// Who is online, from live frames.

import assert from "node:assert/strict";
import { test } from "node:test";

import { LiveStore } from "../../../web/logic/live-store.js";
import { buildDirectory, busiestPlace } from "../../../web/logic/places.js";

const nauvis = { instanceId: "1", surface: "nauvis" };
const at = (playerId, fields) => ({ playerId, ...nauvis, x: 0, y: 0, tick: 0, timeMs: 0, ...fields });
const names = (store, place = nauvis) => store.castAt(place, 0).players.map((player) => player.playerId);

function storeOf(...positions) {
  const store = new LiveStore();
  store.apply({ of: "roster", isSnapshot: true, joined: positions, left: [] }, 0);
  store.apply({ of: "positions", isSnapshot: true, positions, left: [] }, 0);
  return store;
}

test("a snapshot replaces all that was known", () => {
  const store = storeOf(at("ada"), at("bo"));
  store.apply({ of: "positions", isSnapshot: true, positions: [at("bo"), at("cy")], left: [] }, 0);
  assert.deepEqual(names(store), ["bo", "cy"]);
});

test("departures apply before positions", () => {
  const store = storeOf(at("ada"), at("bo"));
  store.apply(
    { of: "positions", positions: [at("bo", { x: 3, tick: 60, timeMs: 1000 })], left: [at("ada"), at("bo")] },
    0,
  );
  assert.deepEqual(
    store.castAt(nauvis, 0).players.map(({ playerId, x }) => [playerId, x]),
    [["bo", 3]],
  );
});

test("only those in the place on view are drawn", () => {
  assert.deepEqual(names(storeOf(at("ada"), at("bo", { surface: "gleba" }), at("cy", { instanceId: "2" }))), ["ada"]);
});

test("a player who is on two servers is found on the one on view, or else where they arrived last", () => {
  const store = storeOf(at("ada"));
  store.apply({ of: "roster", joined: [at("ada", { instanceId: "2" })], left: [] }, 0);
  assert.equal(store.find("ADA", nauvis).instanceId, "1");
  assert.deepEqual([store.lacks(nauvis), store.lacks({ ...nauvis, instanceId: "2" })], [false, true]);
  assert.equal(store.find("ada").instanceId, "2");
  assert.equal(store.find("bo"), null);
});

const instances = [
  { instanceId: "1", name: "Server 10", surfaces: [{ surface: "nauvis", toMs: 5 }] },
  {
    instanceId: "2",
    name: "Server 9",
    surfaces: [
      { surface: "nauvis", toMs: 7 },
      { surface: "gleba", toMs: 9 },
    ],
  },
];

test("the directory is in natural order, and has places that history has not heard of", () => {
  const directory = buildDirectory(instances, [at("ada"), at("bo", { instanceId: "new" })]);
  assert.deepEqual(
    directory.map(({ name, players }) => [name, players]),
    [
      ["new", ["bo"]],
      ["Server 9", []],
      ["Server 10", ["ada"]],
    ],
  );
});

test("the first place shown is the busiest, or else the last visited", () => {
  assert.deepEqual(busiestPlace(buildDirectory(instances, [at("ada")])), nauvis);
  assert.deepEqual(busiestPlace(buildDirectory(instances, [])), { instanceId: "2", surface: "gleba" });
  assert.deepEqual(busiestPlace(buildDirectory(instances, []), { instanceId: "1" }), nauvis);
  assert.equal(busiestPlace([]), null);
});
