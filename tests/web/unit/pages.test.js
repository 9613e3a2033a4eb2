// Following a cursor.

import assert from "node:assert/strict";
import { test } from "node:test";

import { fetchPaths } from "../../../web/api/pages.js";

test("the parts of a session are joined, inside a leg or between two", async () => {
  const session = (sessionId, endMs, ...legs) => ({ sessionId, endMs, legs: legs.map((leg) => leg.map((n) => [n, n, n, 0])) });
  const pages = [
    { sessions: [session("a", null, [1], [2, 3])], next: "1" },
    { sessions: [session("a", null, [3, 4])], next: "2" },
    { sessions: [session("a", 6, [5, 6]), session("b", 7, [6, 7])] },
  ];
  const paths = async ({ split, cursor = "0" }) => (assert.equal(split, "true"), pages[Number(cursor)]);
  const { sessions } = await fetchPaths({ paths }, {});
  assert.deepEqual(sessions, [session("a", 6, [1], [2, 3, 4], [5, 6]), session("b", 7, [6, 7])]);
});
