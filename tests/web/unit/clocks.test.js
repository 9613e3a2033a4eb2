// The playhead, and the server's time.

import assert from "node:assert/strict";
import { test } from "node:test";

import { PlaybackClock, SETTLE_MS } from "../../../web/logic/playback-clock.js";
import { ServerClock } from "../../../web/logic/server-clock.js";

const NOW = 100_000_000;

function playing(timeMs, speed) {
  const clock = new PlaybackClock();
  clock.seek(timeMs, NOW);
  clock.speed = speed;
  clock.toggle(NOW);
  return clock;
}

test("the playhead moves at its speed, and not while paused", () => {
  const clock = playing(5000, 1000);
  clock.advance(16, NOW);
  assert.equal(clock.timeMs, 21_000);
  clock.toggle(NOW);
  clock.advance(16, NOW);
  assert.equal(clock.timeMs, 21_000);
});

test("the playhead waits for paths that have not arrived", () => {
  const clock = playing(5000, 1000);
  clock.advance(16, NOW, 6000);
  assert.deepEqual([clock.timeMs, clock.playing], [6000, true]);
});

test("a tab that was hidden for an hour resumes where it was", () => {
  const clock = playing(5000, 1);
  clock.advance(3_600_000, NOW);
  assert.equal(clock.timeMs, 6000);
});

test("fast playback that reaches the present goes live", () => {
  const clock = playing(NOW - 10_000, 1000);
  clock.advance(16, NOW);
  assert.deepEqual([clock.mode, clock.timeMs], ["live", NOW]);
});

test("seeking stays between 1970 and the end of settled history", () => {
  assert.deepEqual(
    [-5, 9e15].map((timeMs) => playing(timeMs, 1).timeMs),
    [0, NOW - SETTLE_MS],
  );
});

test("a step pauses, and grows with the speed", () => {
  const clock = playing(50_000, 10);
  clock.step(-1, NOW);
  assert.deepEqual([clock.timeMs, clock.playing], [40_000, false]);
});

test("live has no step forward, and pausing it starts playback", () => {
  const clock = new PlaybackClock();
  clock.step(1, NOW);
  assert.equal(clock.mode, "live");
  clock.toggle(NOW);
  assert.deepEqual([clock.mode, clock.rate], ["playback", 0]);
});

test("speeds run from 1× to a day a second", () => {
  const clock = new PlaybackClock();
  clock.shiftSpeed(99);
  assert.equal(clock.speed, 86_400);
  clock.shiftSpeed(-99);
  assert.equal(clock.speed, 1);
});

test("the server's time replaces a viewer's wrong clock", () => {
  const clock = new ServerClock(NOW + 2000, 0);
  clock.observe(NOW, 0);
  assert.equal(clock.now(40), NOW + 40);
});

test("a delayed reading does not turn time back, but a step of the server's clock does", () => {
  const clock = new ServerClock(0, 0);
  clock.observe(NOW, 0);
  clock.observe(NOW + 200, 1000);
  assert.equal(clock.now(1000), NOW + 1000);
  clock.observe(NOW - 60_000, 2000);
  assert.equal(clock.now(2000), NOW - 60_000);
});
