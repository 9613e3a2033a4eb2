// Actions round the playhead and on the map, and the words for an incident.

import assert from "node:assert/strict";
import { test } from "node:test";

import { ActionWindow } from "../../../web/api/action-window.js";
import { Revisions } from "../../../web/api/revisions.js";
import { deedsOf, MAX_DEEDS } from "../../../web/logic/actions.js";
import { standingOf, verdictOf, whoseOf } from "../../../web/logic/suspects.js";
import { Viewport } from "../../../web/logic/viewport.js";

const HOUR = 3_600_000;
const filter = { instance: "1", surface: "nauvis" };

/** The window at `HOUR` on a surface with an action every `gapMs`. */
async function windowWith(gapMs) {
  const actions = async ({ from, to, limit }) => {
    const all = Array.from({ length: Math.floor((to - from) / gapMs) + 1 }, (_, n) => ({ timeMs: from + n * gapMs }));
    return { actions: all.slice(0, limit), partial: false, next: all.length > limit ? "more" : undefined };
  };
  const held = new ActionWindow({ actions, revisions: new Revisions() }, () => {});
  await held.update({ filter, timeMs: HOUR, trailMs: 20_000, speed: 1, latestMs: 9 * HOUR }, 0);
  return held;
}

test("a busy surface gets a shorter window of actions, and one that is too busy says so", async () => {
  const [quiet, busy, flooded] = await Promise.all([1000, 10, 1].map(windowWith));
  assert.ok(quiet.covers(filter, HOUR - 60_000) && quiet.covers(filter, HOUR + 60_000));
  assert.ok(busy.covers(filter, HOUR - 20_000) && busy.covers(filter, HOUR + 20_000) && !busy.truncated);
  assert.ok(!busy.covers(filter, HOUR - 60_000) && !busy.covers(filter, HOUR + 60_000));
  assert.ok(flooded.truncated);
});

test("a bounded number of actions is drawn, and building or what is out of view never pushes out a removal", () => {
  const view = new Viewport();
  view.resize(200, 200);
  view.moveTo({ x: 0, y: 0, zoom: 1 });
  const many = (action, x) => Array.from({ length: 2 * MAX_DEEDS }, () => ({ action, x, y: 0, timeMs: 5 }));
  const reaching = { action: "deconstructed", x: 900, y: 0, area: [50, -5, 1750, 5], timeMs: 0 };
  const deeds = deedsOf([reaching, ...many("built", 0), ...many("mined", 900)], { timeMs: 10, lingerMs: 20 }, view);
  assert.equal(deeds.length, MAX_DEEDS);
  assert.deepEqual(deeds.filter(({ effect }) => effect === "removal"), [{ ...reaching, effect: "removal", age: 0.5 }]);
});

test("that nothing was removed is said only from a whole record", () => {
  const verdict = (gaps, partial = false) => verdictOf({ players: [], gaps, partial });
  assert.equal(verdict([]), "Nothing was removed.");
  assert.equal(verdict([{ reasons: ["hole"] }]), "Nothing was removed.");
  for (const reasons of [undefined, ["noActions"], ["hole", "dropped"], ["erased"], ["expired"]]) assert.match(verdict([{ reasons }]), /gaps/);
  assert.match(verdict([], true), /partial/);
});

test("an owner is another player whatever the case, and nobody is new because the recording is", () => {
  assert.deepEqual(["bo", "ADA", undefined].map((owner) => whoseOf({ action: "mined", owner }, "ada")), ["bo’s", "their own", ""]);
  const player = { firstSeenMs: 5 * HOUR, firstMs: 5 * HOUR, lastMs: 9 * HOUR, firstRemovalMs: 5.5 * HOUR };
  assert.deepEqual(standingOf(player, 0), { isNew: true, text: "First seen in the cluster 30 min before" });
  assert.equal(standingOf(player, 5 * HOUR).isNew, false);
  assert.equal(standingOf({ ...player, firstRemovalMs: 8 * HOUR }, 0).isNew, false);
});
