// Keeping the live socket open.

import assert from "node:assert/strict";
import { test } from "node:test";

import { LiveFeed } from "../../../web/api/live-feed.js";
import { LiveStore } from "../../../web/logic/live-store.js";

const NAUVIS = { instanceId: "7", surface: "nauvis" };
const [ROSTER, SNAPSHOT, MORE, STALE] = [1, 2, 4, 8];

/** A binary message at the time 0. Every number is below 128, and a string stands for its length and its bytes. */
function binary(flags, ...rest) {
  const bytes = rest.flatMap((it) => (typeof it === "string" ? [it.length, ...Buffer.from(it)] : it));
  return Uint8Array.of(flags, 0, ...bytes).buffer;
}

/** A feed that has had its first answer, with a clock that `pass` moves. */
function connected() {
  const [sockets, frames] = [[], []];
  let nowMs = 0;
  const feed = new LiveFeed({
    open() {
      const sent = [];
      sockets.push({ sent, send: (text) => sent.push(Object.values(JSON.parse(text)).join(" ")), close() {} });
      return sockets.at(-1);
    },
    now: () => nowMs,
    onFrame: (frame) => frames.push(frame),
    onWatching() {},
    onServerTime() {},
  });
  const hear = (it) => sockets.at(-1).onmessage({ data: typeof it === "string" ? JSON.stringify({ type: it }) : it });
  function pass(ms) {
    for (const endMs = nowMs + ms; nowMs < endMs; feed.poll()) nowMs += 100;
  }
  feed.poll();
  assert.equal(feed.status, "connecting");
  sockets[0].onopen();
  hear("watching");
  assert.deepEqual(sockets[0].sent.splice(0), ["watch false"]);
  return { feed, sockets, frames, hear, pass };
}

test("a quiet server that answers pings is live", () => {
  const { feed, sockets, frames, hear, pass } = connected();
  for (let round = 0; round < 10; round++) {
    pass(4000);
    assert.equal(feed.status, "live");
    hear("pong");
  }
  assert.deepEqual([sockets.length, sockets[0].sent.length, frames], [1, 10, []]);
});

test("a silent server is stale, and is then dialled again", () => {
  const { feed, sockets, pass } = connected();
  pass(7000);
  assert.deepEqual([feed.status, sockets.length], ["stale", 1]);
  pass(8000);
  assert.equal(sockets.length, 2);
});

test("a closed socket is stale until the next one speaks", () => {
  const { feed, sockets, hear, pass } = connected();
  sockets[0].onclose();
  pass(1000);
  assert.deepEqual([feed.status, sockets.length], ["stale", 2]);
  hear("watching");
  assert.equal(feed.status, "live");
});

test("attempts slow down, and never stop", () => {
  const { sockets, pass } = connected();
  for (let tenth = 0; tenth < 6000; tenth++) {
    sockets.at(-1).onclose?.();
    pass(100);
  }
  assert.ok(sockets.length > 60 && sockets.length < 200, `${sockets.length} attempts in ten minutes`);
});

test("a frame that cannot be read brings a new connection", () => {
  for (const data of ["{", binary(0, 7), binary(0, 8, 0, 0, 0, 0), binary(ROSTER, 1, 9)]) {
    const { sockets, pass } = connected();
    sockets[0].onmessage({ data });
    pass(1000);
    assert.equal(sockets.length, 2);
  }
});

test("one watch is under way at a time, and a new socket is told what is wanted", () => {
  const { feed, sockets, hear, pass } = connected();
  for (const surface of ["gleba", "aquilo", "nauvis"]) {
    feed.wanted = { roster: true, place: { ...NAUVIS, surface } };
    pass(100);
  }
  for (const message of ["watching", binary(SNAPSHOT), binary(ROSTER | SNAPSHOT), "watching"]) hear(message);
  assert.deepEqual(sockets[0].sent, ["watch true 7 gleba", "watch true 7 nauvis"]);
  assert.deepEqual([feed.hasRoster, feed.place], [true, null]);
  hear(binary(SNAPSHOT));
  assert.deepEqual(feed.place, NAUVIS);

  sockets[0].onclose();
  pass(1000);
  sockets[1].onopen();
  assert.deepEqual([sockets[1].sent, feed.hasRoster, feed.place], [["watch true 7 nauvis"], false, null]);
});

test("a place that is refused leaves the roster, and is asked for again later", () => {
  const { feed, sockets, hear, pass } = connected();
  feed.wanted = { roster: true, place: NAUVIS };
  pass(100);
  for (const message of ["error", "watching"]) hear(message);
  pass(5100);
  assert.deepEqual(sockets[0].sent, ["watch true 7 nauvis", "watch true", "ping", "watch true 7 nauvis"]);
});

test("what was dropped while the server was stale is asked for again once it is current", () => {
  const { feed, sockets, hear, pass } = connected();
  feed.wanted = { roster: true, place: null };
  pass(100);
  for (const message of ["watching", binary(ROSTER | SNAPSHOT | STALE, 10)]) hear(message);
  feed.renew();
  pass(100);
  assert.deepEqual([feed.status, feed.staleSinceMs, sockets[0].sent.length], ["stale", 5, 1]);
  hear(binary(ROSTER));
  pass(100);
  hear("watching");
  assert.deepEqual(sockets[0].sent, ["watch true", "watch false", "watch true"]);
});

test("a frame's messages are joined, and a number stands for the name that it was last given", () => {
  const { frames, hear } = connected();
  const place = [0, "7", "nauvis"];
  hear(binary(SNAPSHOT | MORE, ...place, 3, 0, "ada", 8, 64, 63, 10, 120));
  hear(binary(SNAPSHOT, ...place, 3, 2, "bo", 10, 0, 0, 0, 0));
  assert.deepEqual(frames[0].positions[0], { playerId: "ada", ...NAUVIS, x: 0.125, y: -0.125, timeMs: 5, tick: 60 });
  hear(binary(0, ...place, 3, 0, "cy", 8, 0, 0, 0, 0, 10, 0, 0, 0, 0, 4, 0, 4, 6));
  hear(binary(0, ...place, 3, 2, "di", 10, 0, 0, 0, 0));
  const names = (list) => list.map(({ playerId }) => playerId).join(" ");
  const told = frames.map(({ left, positions }) => [names(left), names(positions)]);
  assert.deepEqual(told, [["", "ada bo"], ["ada", "cy bo"], ["bo", "di"]]);
});

test("a player whose number passes to another within a frame is not left on the map", () => {
  const { frames, hear } = connected();
  const store = new LiveStore();
  const named = (name) => [0, "7", "nauvis", 3, 0, name, 8, 0, 0, 0, 0];
  hear(binary(SNAPSHOT | MORE, ...named("ada")));
  hear(binary(SNAPSHOT, ...named("bo")));
  hear(binary(0, ...named("bo"), 4, 0));
  for (const frame of frames) store.apply(frame, 0);
  assert.deepEqual(store.castAt(NAUVIS, 0).players.map(({ playerId }) => playerId), ["bo"]);
});
