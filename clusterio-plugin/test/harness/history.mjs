// Compares what Spoor serves with what was played.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";

const TOLERANCE_TILES = 0.15;
/** A player who stands still is reported this often, so the last ticks of a stand may be unknown. */
const STANDING_TICKS = 300;

/** The server must let anyone read history. */
export async function read(spoor, route) {
  const response = await fetch(`${spoor.url}/v1/${route}`);
  assert.equal(response.status, 200);
  return response.json();
}

/** Orders an erasure, which hides what it covers at once. */
export async function erase(spoor, route) {
  assert.equal((await fetch(`${spoor.url}/v1/${route}`, { method: "DELETE" })).status, 202);
}

export async function readLines(file) {
  const lines = (await readFile(file, "utf8")).split("\n");
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}

/** Asserts that each sample is on its player's only path, at its tick. Returns the largest distance. */
export function assertOnPaths(samples, sessions) {
  assert.ok(samples.length > 0);
  const lastTick = samples.at(-1).tick;
  let worst = 0;
  for (const { playerId, tick, x, y } of samples) {
    const legs = sessions.filter((session) => session.playerId === playerId).flatMap((session) => session.legs);
    assert.equal(legs.length, 1, `${playerId} should have one unbroken path`);
    const [points] = legs;
    const next = points.findIndex((point) => point[1] >= tick);
    const [from, to] = next < 0 ? [points.at(-1), points.at(-1)] : [points[Math.max(next - 1, 0)], points[next]];
    assert.ok(next >= 0 || lastTick - to[1] <= STANDING_TICKS, `${playerId}'s path ends before tick ${tick}`);
    const share = from === to ? 0 : (tick - from[1]) / (to[1] - from[1]);
    const off = Math.hypot(from[2] + (to[2] - from[2]) * share - x, from[3] + (to[3] - from[3]) * share - y);
    assert.ok(off <= TOLERANCE_TILES, `${playerId} is ${off} tiles off at tick ${tick}`);
    worst = Math.max(worst, off);
  }
  return worst;
}
