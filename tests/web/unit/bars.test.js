// Which bars of the timeline are fetched again.

import assert from "node:assert/strict";
import { test } from "node:test";

import { barsDue } from "../../../web/logic/bars.js";

const WANTED = { from: 0, to: 800_000, step: 2000 };
const at = (nowMs, revision = "a") => ({ revision, nowMs, lagMs: 15_000 });

test("as time goes on only the last bars are fetched, and once a minute all that a silence may have changed", () => {
  let { span, fetched } = barsDue(undefined, WANTED, at(600_000));
  assert.deepEqual(span, { from: 0, to: 800_000 });
  const spans = [603_000, 640_000, 660_000, 663_000].map((nowMs) => {
    ({ span, fetched } = barsDue(fetched, { ...WANTED, from: 80_000, to: 880_000 }, at(nowMs)));
    return [span.from, span.to];
  });
  assert.deepEqual(spans, [[584_000, 603_999], [588_000, 641_999], [540_000, 661_999], [644_000, 663_999]]);
});

test("late data, another step, an earlier start and a range in the past each fetch all", () => {
  const { fetched } = barsDue(undefined, WANTED, at(600_000));
  for (const [change, revision] of [[{}, "b"], [{ step: 5000 }], [{ from: -80_000 }], [{ to: 400_000 }]]) {
    const { from, to, step } = { ...WANTED, ...change };
    assert.deepEqual(barsDue(fetched, { from, to, step }, at(603_000, revision)).span, { from, to });
  }
});
