// When the page asks for the list of instances, on a stand-in for the server.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settled } from "node:timers/promises";

import { Revisions } from "../../../web/api/revisions.js";
import { Cluster } from "../../../web/model/cluster.js";

test("a world that the list lacks renews it at once, and only once", async () => {
  const asked = [];
  const instances = [{ instanceId: "1", surfaces: [], worlds: [{ worldId: "spring", fromMs: 0, toMs: null }] }];
  const api = { instances: async (isRoutine) => (asked.push(isRoutine), { instances, partial: false }), revisions: new Revisions() };
  const cluster = new Cluster(api, { history: true, live: false }, 0, { onChange() {}, onFrame() {} });

  const counts = [];
  for (const [second, worldId] of ["spring", "spring", "summer", "summer"].entries()) {
    cluster.hearOfWorld("1", worldId);
    await settled(cluster.poll(second * 1000));
    counts.push(asked.length);
  }
  assert.deepEqual(counts, [1, 1, 2, 2]);
  await settled(cluster.poll(60_000));
  assert.deepEqual(asked, [false, false, true], "only a poll for its age may get an answer from a moment ago");
});
