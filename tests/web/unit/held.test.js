// When an answer that the page holds is dropped, kept or asked for again.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settled } from "node:timers/promises";

import { Held } from "../../../web/api/held.js";
import { ApiError } from "../../../web/api/http.js";
import { Revisions } from "../../../web/api/revisions.js";

const reads = { history: { instance: "1" } };
const down = () => Promise.reject(new Error("down"));
const never = () => new Promise(() => {});

function holding() {
  const revisions = new Revisions();
  const tell = ({ directives = "a", ...fields } = {}) =>
    revisions.accept({ directives, history: { whole: "a", older: { 1: "a" }, recent: {}, recentFromMs: 0, ...fields } });
  tell();
  const held = new Held(revisions, () => {});
  return { held, tell, keep: (localMs, ask, fields) => held.keep({ about: "a", reads, ask, ...fields }, localMs) };
}

test("a question is asked again only when it changes or its answer is old", async () => {
  const { keep } = holding();
  const asked = [];
  for (const [localMs, detail] of Object.entries({ 0: "a", 10: "a", 20: "b", 500: "b", 1020: "b" })) {
    await keep(Number(localMs), async () => asked.push(Number(localMs)), { detail, maxAgeMs: 1000 });
  }
  assert.deepEqual(asked, [0, 20, 1020]);
});

test("a failure keeps an answer that is still true, and is tried again after a wait", async () => {
  const { held, keep } = holding();
  await keep(0, async () => 1);
  await keep(1, down, { detail: "b" });
  await keep(2, async () => 2, { detail: "b" });
  assert.deepEqual([held.value, held.error], [1, "down"]);
  await keep(10_000, async () => 3, { detail: "b" });
  assert.deepEqual([held.value, held.error], [3, null]);
});

test("a late answer about another subject is dropped, and a refusal replaces the answer", async () => {
  const { held, keep } = holding();
  let answerFirst;
  const first = keep(0, () => new Promise((resolve) => (answerFirst = resolve)));
  await keep(1, async () => "second", { about: "b" });
  answerFirst("first");
  await first;
  assert.equal(held.value, "second");
  await keep(2, () => Promise.reject(new ApiError("Narrow it.", 422)));
  await keep(10_000, async () => "unasked");
  assert.deepEqual([held.value, held.error, held.busy], [null, "Narrow it.", false]);
});

test("an answer whose data has changed stays until the next is here, and not if that fails", async () => {
  const { held, keep, tell } = holding();
  await keep(0, async () => 1);
  tell({ older: { 1: "a", 2: "elsewhere" } });
  await keep(5000, async () => 2);
  tell({ older: { 1: "b" } });
  const renewal = keep(10_000, down);
  assert.equal(held.value, 1);
  await renewal;
  assert.deepEqual([held.value, held.error], [null, "down"]);
});

test("a directive drops an answer at once, and starts a request in flight again", async () => {
  const { held, keep, tell } = holding();
  await keep(0, async () => "ada");
  tell({ directives: "b" });
  assert.equal(held.value, null);
  const answers = [never, async () => "nobody"];
  held.once(reads, () => answers.shift()());
  tell({ directives: "c" });
  await settled();
  assert.equal(held.value, "nobody");
});

test("a sender that always lags outdates an answer only until its time is no longer recent", async () => {
  const { keep, tell } = holding();
  const asked = [];
  for (let second = 0; second < 300; second++) {
    tell({ recent: { 1: String(second) }, recentFromMs: (second - 30) * 1000 });
    await keep(second * 1000, async () => asked.push(second), { reads: { history: { instance: "1", to: 0 } } });
  }
  assert.deepEqual(asked, [0, 1, 2, 4, 8, 12, 16, 20, 24, 28, 32]);
});
