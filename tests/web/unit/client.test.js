// The API client, on a stand-in for the network.

import assert from "node:assert/strict";
import { test } from "node:test";

import { ApiClient } from "../../../web/api/client.js";

const answering = (fetch) => new ApiClient("http://127.0.0.1/", { fetch });

test("requests stay under the page's sub-path, with whole milliseconds and escaped names", async () => {
  const asked = [];
  const fetch = async (url) => (asked.push(url), Response.json({}));
  const query = { player: "a&b", from: 1_790_000_000_003.5, to: 1_790_000_000_010.2 };
  await new ApiClient("http://127.0.0.1/games/?a=b#x=1", { fetch }).paths(query);
  assert.deepEqual(asked, ["http://127.0.0.1/games/v1/paths?player=a%26b&from=1790000000003&to=1790000000011"]);
});

test("a time in 1970 is written out, since the server would take its number for a slip", async () => {
  const client = answering(async (url) => Response.json(Object.fromEntries(new URL(url).searchParams)));
  assert.deepEqual(await client.activity({ from: -3.5, to: 1_790_000_000 }), {
    from: "1970-01-01T00:00:00.000Z",
    to: "1970-01-21T17:13:20.000Z",
  });
});

test("the socket is secure when the page is", () => {
  class WebSocket {
    constructor(url) {
      this.url = url;
    }
  }
  assert.equal(
    new ApiClient("https://127.0.0.1/games/", { WebSocket }).openLive().url,
    "wss://127.0.0.1/games/v1/live?format=compact",
  );
  assert.equal(new ApiClient("http://127.0.0.1:81/", { WebSocket }).openLive().url, "ws://127.0.0.1:81/v1/live?format=compact");
});

test("each kind of failure says what happened", async () => {
  const cases = [
    [async () => Response.json({ detail: "object 7 is damaged" }, { status: 500 }), /object 7 is damaged/],
    [async () => new Response("<h1>Bad Gateway</h1>", { status: 502 }), /502/],
    [async () => new Response("<h1>Sign in</h1>"), /not JSON/],
    [() => Promise.reject(new TypeError("Failed to fetch")), /cannot be reached/],
  ];
  for (const [fetch, message] of cases) await assert.rejects(answering(fetch).instances(), message);
});

test("a tile is asked for by world and time, with the token in a header, and its ETag is its version", async (t) => {
  globalThis.createImageBitmap = async () => "image";
  t.after(() => delete globalThis.createImageBitmap);
  for (const etag of ['"abc"', 'W/"abc"']) {
    const asked = [];
    const fetch = async (url, { headers }) => (asked.push(url, headers), new Response("", { headers: { etag } }));
    const api = new ApiClient("http://127.0.0.1/", { fetch, token: "secret" });
    const at = { place: { instanceId: "7", surface: "a/b" }, world: "w&1", timeMs: 1_790_000_000_000.5 };
    assert.deepEqual(await api.tile(at, { z: 2, x: -1, y: 0 }), { image: "image", version: "abc" });
    assert.deepEqual(asked, [
      "http://127.0.0.1/v1/instances/7/surfaces/a%2Fb/tiles/2/-1/0.png?world=w%261&time=1790000000000",
      { authorization: "Bearer secret" },
    ]);
  }
});

test("the list of instances is joined from its pages", async () => {
  const pages = { first: { instances: [1], partial: true, next: "2" }, 2: { instances: [2], partial: false } };
  const client = answering(async (url) => Response.json(pages[new URL(url).searchParams.get("cursor") ?? "first"]));
  assert.deepEqual(await client.instances(), { instances: [1, 2], partial: true });
});

test("a routine poll of instances sends the tag of the last answer, and keeps that answer after 304", async () => {
  const sent = [];
  const client = answering(async (_, { headers }) => {
    sent.push(headers["if-none-match"]);
    const init = { headers: { etag: 'W/"a"' } };
    return sent.at(-1) ? new Response(null, { ...init, status: 304 }) : Response.json({ instances: [1], partial: false }, init);
  });
  const first = await client.instances(true);
  assert.equal((await client.instances(true)).instances, first.instances);
  await client.instances(false);
  assert.deepEqual(sent, [undefined, 'W/"a"', undefined]);
});
