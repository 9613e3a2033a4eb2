// Which changes of a place belong to an incident, and where a step leads.

import assert from "node:assert/strict";
import { test } from "node:test";

import { changesAfter, deedOf, LAG_MS, largestBurst, pairOf, stepsFrom } from "../../../web/logic/terrain-changes.js";

const change = (second, tiles = 1) => ({ fromMs: second * 1000, toMs: second * 1000, tiles });
const seconds = (changes) => changes.map((some) => some && some.toMs / 1000);

test("a deed shows from its start until the terrain rests, without the work before it or the repair", () => {
  const changes = [change(90), change(130), change(170), change(500), change(510)];
  const own = changesAfter(changes, { from: 100_000, to: 105_000 });
  assert.deepEqual(pairOf(own), { beforeMs: 129_999, afterMs: 170_000 });
  assert.deepEqual(seconds(changesAfter(changes, { from: 100_000, to: 495_000 })), [130, 170, 500, 510]);
  assert.deepEqual(seconds(changesAfter(changes, { from: 100_000, to: 900_000 })), [130, 170, 500, 510]);
});

test("a deed may be charted minutes later, and work that never rests is cut off", () => {
  const deed = { from: 0, to: 0 };
  assert.deepEqual(seconds(changesAfter([change(600)], deed)), [600]);
  assert.deepEqual(changesAfter([change(LAG_MS / 1000 + 1)], deed), []);
  assert.equal(pairOf(changesAfter(Array.from({ length: 99 }, (_, n) => change(30 * n)), deed)).afterMs, LAG_MS);
});

test("without removals, the largest piece of work is shown", () => {
  assert.equal(deedOf([{ playerId: "builder" }]), null);
  assert.deepEqual(deedOf([{ firstRemovalMs: 1, lastRemovalMs: 2 }, { firstRemovalMs: 0, lastRemovalMs: 9 }]), { from: 1, to: 2 });
  assert.deepEqual(seconds(largestBurst([change(0, 50), change(200, 30), change(210, 30), change(900, 59)])), [200, 210]);
  assert.deepEqual(largestBurst([]), []);
});

test("a step never stays where it is", () => {
  const from = (timeMs) => seconds(Object.values(stepsFrom([change(1), change(2), change(3)], timeMs)));
  assert.deepEqual(from(0), [undefined, undefined, 1]);
  assert.deepEqual(from(2000), [1, 2, 3]);
  assert.deepEqual(from(Infinity), [3, 3, undefined]);
});
