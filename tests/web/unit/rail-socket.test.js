// Asking the rail planner: neither too often nor too seldom, and only while there is something to ask.

import assert from "node:assert/strict";
import { test } from "node:test";

import { RailSocket } from "../../../web/api/rail-socket.js";

const search = (x, surface = "nauvis") => ({ place: { instanceId: "1", surface }, request: { to: { x } } });

/** A planner whose sockets open by the next frame, with a clock that `pass` moves. */
function planner() {
  const [sockets, answers] = [[], []];
  let nowMs = 0;
  const rail = new RailSocket({
    open() {
      const socket = { sent: [], send: (text) => socket.sent.push(JSON.parse(text)), close: () => (socket.closed = true) };
      sockets.push(socket);
      return socket;
    },
    onAnswer: (request) => answers.push(request.to.x),
  });
  function pass(ms, wanted) {
    for (const endMs = nowMs + ms; nowMs < endMs; nowMs += 10) {
      sockets.at(-1)?.onopen();
      rail.poll(wanted, nowMs);
    }
  }
  const hear = (answer) => sockets.at(-1).onmessage({ data: JSON.stringify({ type: "plan", ...answer }) });
  return { rail, sockets, answers, pass, hear, asked: () => sockets.at(-1).sent.map(({ to }) => to.x) };
}

test("a moving cursor waits for each answer, and then asks for where it is", () => {
  const { answers, pass, hear, asked } = planner();
  pass(100, search(0));
  for (let x = 1; x <= 100; x++) pass(20, search(x));
  assert.deepEqual(asked(), [0]);
  hear({ id: 1 });
  pass(20, search(101));
  assert.deepEqual([answers, asked()], [[0], [0, 101]]);
});

test("a cursor at rest replaces a slow search, whose answer is then ignored", () => {
  const { answers, pass, hear, asked } = planner();
  pass(100, search(0));
  pass(5000, search(1));
  hear({ id: 1 });
  hear({ id: 2 });
  assert.deepEqual([asked(), answers], [[0, 1], [1]]);
});

test("the socket is open only while it is needed, and for one place", () => {
  const { rail, sockets, pass, hear } = planner();
  pass(1000, null);
  assert.equal(sockets.length, 0);
  pass(100, search(0));
  hear({ id: 1 });
  pass(61_000, null);
  pass(100, search(1));
  pass(100, search(1, "gleba"));
  assert.deepEqual([sockets.map(({ closed }) => closed), rail.trouble], [[true, true, undefined], null]);
});

test("terrain that keeps changing does not hold a planner for a viewer who has left", () => {
  const { sockets, pass, hear } = planner();
  for (let terrain = 0; terrain < 8; terrain++) {
    pass(100, { ...search(0), request: { to: { x: 0 }, terrain } });
    hear({ id: terrain + 1 });
    pass(10_000, null);
  }
  assert.ok(sockets.every(({ closed }) => closed));
});

test("a socket that the server closes at rest is no trouble, and is not dialled again", () => {
  const { rail, sockets, pass, hear } = planner();
  pass(100, search(0));
  hear({ id: 1 });
  sockets[0].onclose();
  assert.equal(rail.trouble, null);
  pass(10_000, null);
  assert.equal(sockets.length, 1);
});

test("a busy server is told of, and tried ever more slowly until it answers", () => {
  const { rail, sockets, answers, pass, hear } = planner();
  for (let tenth = 0; tenth < 600; tenth++) {
    pass(100, search(tenth));
    if (!sockets.at(-1).closed) hear({ type: "noPlan", id: null, reason: "busy", detail: "no seat" });
  }
  assert.ok(sockets.length > 5 && sockets.length < 15, `${sockets.length} attempts in a minute`);
  assert.equal(rail.trouble, "busy");
  pass(9000, search(7));
  hear({ id: sockets.at(-1).sent[0].id });
  assert.deepEqual([answers, rail.trouble], [[7], null]);
});

test("a request that is lost, garbled or never answered is sent again on a new socket", () => {
  const { rail, sockets, pass, asked } = planner();
  pass(100, search(3));
  sockets[0].onclose();
  assert.equal(rail.trouble, "lost");
  pass(2000, search(3));
  sockets[1].onmessage({ data: "{" });
  assert.equal(rail.trouble, "garbled");
  pass(50_000, search(3));
  assert.deepEqual([sockets.length, asked()], [4, [3]]);
});
