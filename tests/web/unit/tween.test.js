// One live player's motion.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Tween } from "../../../web/logic/tween.js";
import { assertNear } from "../harness/near.js";

const at = (timeMs, x, y = 0) => ({
  playerId: "ada",
  instanceId: "1",
  surface: "nauvis",
  timeMs,
  tick: timeMs * 0.06,
  x,
  y,
});

/** A player who was at 0 and is then reported at each `[timeMs, x, y]`, with no delay. */
function reported(...points) {
  const tween = new Tween(at(0, 0), 0);
  for (const point of points) tween.push(at(...point), point[0]);
  return tween;
}

test("a player glides to a new point, and stops there", () => {
  const tween = reported([500, 10]);
  assert.equal(tween.pose(500).x, 0);
  assertNear(tween.pose((500 + tween.restsAtMs) / 2).x, 5);
  assert.equal(tween.pose(tween.restsAtMs).x, 10);
  assert.equal(tween.pose(60_000).x, 10);
});

test("a point that arrives in mid-glide does not make the player hop", () => {
  const tween = reported([500, 10]);
  const before = tween.pose(700);
  tween.push(at(700, 10, 10), 700);
  assertNear(tween.pose(700), { x: before.x, y: before.y });
});

test("a steady walk moves on every frame, though its updates arrive unevenly", () => {
  const tween = reported();
  let [sent, before] = [1, 0];
  for (let nowMs = 0; nowMs < 20_000; nowMs += 16) {
    if (nowMs >= sent * 250 + ((sent * 37) % 60)) tween.push(at(sent * 250, sent++ * 2), nowMs);
    const { x } = tween.pose(nowMs);
    if (nowMs > 1000) assert.ok(x - before > 0.06 && x - before < 0.2, `a step of ${x - before} at ${nowMs}`);
    before = x;
  }
});

test("a jump or a gap starts a new leg, with no glide", () => {
  for (const [timeMs, x] of [
    [500, 5000],
    [20_000, 10],
  ]) {
    const tween = reported([250, 2], [timeMs, x]);
    assert.equal(tween.pose(timeMs).x, x);
    assert.equal(tween.legs.length, 2);
  }
});

test("a move that was missed over a reconnect is not drawn", () => {
  const tween = reported([250, 2]);
  tween.push(at(2000, 9), 2000, false);
  assert.deepEqual(
    tween.legs.map((leg) => leg.map((point) => point[2])),
    [[0, 2], [9]],
  );
});

test("a player who has stood for a while sets off at their usual pace", () => {
  assert.equal(reported([250, 2], [10_000, 4]).pose(10_500).x, 4);
});

test("wall time that steps back still ends at the newest point", () => {
  const tween = reported([500, 4]);
  tween.push({ ...at(750, 6), timeMs: 100 }, 750);
  assert.equal(tween.pose(5000).x, 6);
});

test("after one point from the future, the trail is on the right time again", () => {
  const tween = reported([500, 4]);
  tween.push({ ...at(750, 6), timeMs: 1_200_750 }, 750);
  for (const ms of [1000, 1250]) tween.push(at(ms, ms / 125), ms);
  assert.deepEqual([tween.shownMs(5000), tween.pose(5000).x], [at(1250, 0).timeMs, 10]);
});

test("a trail keeps its corners", () => {
  const tween = reported([250, 2], [500, 4], [750, 4, 2], [1000, 4, 4], [1250, 4, 6], [1500, 4, 8]);
  assert.ok(tween.legs[0].some(([, , x, y]) => x === 4 && y === 0));
});

test("trimming forgets the old path and leaves the glide alone", () => {
  const tween = reported(...Array.from({ length: 100 }, (_, n) => [(n + 1) * 250, n, n % 2]));
  const before = tween.pose(25_100);
  tween.trim(Infinity);
  assert.deepEqual(tween.pose(25_100), before);
  assert.ok(tween.legs.flat().length <= 4);
});

test("history joins the live trail only if it leads up to it", () => {
  for (const [endMs, legs] of [
    [null, 1],
    [9000, 2],
  ]) {
    const tween = new Tween(at(10_000, 20), 0);
    tween.prepend({
      endMs,
      legs: [
        [
          [0, 0, 0, 0],
          [9000, 540, 18, 0],
        ],
      ],
    });
    assert.equal(tween.legs.length, legs);
    assert.equal(tween.legs.flat().length, 3);
  }
});
