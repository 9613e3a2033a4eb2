// Following a cursor.

import assert from "node:assert/strict";
import { test } from "node:test";

import { fetchCsv, fetchPaths } from "../../../web/api/pages.js";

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

test("short pages are followed to their end, and the limit is on what they hold", async () => {
  const server = (pages, points) => {
    const next = (cursor) => (Number(cursor) + 1 < pages ? String(Number(cursor) + 1) : undefined);
    return {
      paths: async ({ cursor = "0" }) => ({ sessions: [{ sessionId: cursor, legs: [Array(points)] }], next: next(cursor) }),
      csv: async (_, { cursor = "0" }) => ({ blob: "", rows: points, next: next(cursor) }),
    };
  };
  for (const [pages, points, taken] of [[40, 100, 40], [40, 250_000, 4], [Infinity, 0, 2000]]) {
    const [paths, csv] = [await fetchPaths(server(pages, points), {}), await fetchCsv(server(pages, points), "paths", {})];
    assert.deepEqual([paths.sessions.length, paths.more], [taken, taken < pages]);
    assert.deepEqual([csv.rows, csv.more], [taken * points, taken < pages]);
  }
});
