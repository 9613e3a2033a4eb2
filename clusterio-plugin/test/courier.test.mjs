// A host's instances share their requests to the real `spoor serve`, and each still has its own fate.

import assert from "node:assert/strict";
import fs from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, before, test } from "node:test";

import { Spoor } from "../../tests/web/harness/spoor.js";
import { eventually } from "../../tests/web/harness/wait.js";
import { Courier } from "../src/courier.js";
import { CONTENTS, Outbox } from "../src/outbox.js";
import { startGateway } from "./harness/gateway.mjs";
import { assertOnPaths, read } from "./harness/history.mjs";

let spoor;
let instances = 0;
before(async () => (spoor = await Spoor.startGuarded("--anonymous=history")));
after(() => spoor.close());

/** A host with three instances and one token, behind a gateway. */
async function setUp(t) {
  const ids = [1, 2, 3].map(() => String(++instances));
  const [folder, gateway] = [await fs.mkdtemp(path.join(tmpdir(), "spoor-spool-")), await startGateway(spoor)];
  const target = { url: gateway.url, token: spoor.token("--scope=ingest") };
  const [courier, logs, sent, startMs] = [new Courier(), [], ids.map(() => []), Date.now() - 3_600_000];
  const log = { info() {}, warn: (line) => logs.push(line) };
  const shared = { content: CONTENTS.positions, courier, log, limitBytes: () => 2 ** 30, target: () => target };
  const open = (instanceId) => new Outbox({ ...shared, instanceId, directory: path.join(folder, instanceId), onDrop() {} });
  const outboxes = ids.map(open);
  t.after(async () => {
    await Promise.all(outboxes.map((outbox) => outbox.close()));
    gateway.close();
    await fs.rm(folder, { recursive: true });
  });

  /** Queues five more samples of a zigzag on each instance, and leaves the rest to the beat. */
  function walk() {
    for (const [index, instanceId] of ids.entries()) {
      for (let n = sent[index].length, left = 5; left > 0; n++, left--) {
        const place = { surface: "nauvis", x: n, y: n % 2 };
        sent[index].push({ playerId: "ada", instanceId, ...place, tick: n * 15, timeMs: startMs + n * 250 });
        outboxes[index].push(sent[index][n]);
      }
    }
  }
  const servedOnce = (index) =>
    eventually(async () => {
      assert.ok(outboxes[index].isDrained);
      const { sessions } = await read(spoor, `paths?instance=${ids[index]}`);
      assertOnPaths(sent[index], sessions);
      assert.deepEqual(sessions.map(({ legs }) => legs.flat().length), [sent[index].length]);
    });
  return { ids, gateway, target, courier, logs, walk, servedOnce, allServed: () => Promise.all([0, 1, 2].map(servedOnce)) };
}

test("posts that are ready together share a request, and each gets its own answer", async (t) => {
  const { ids, gateway, target, courier } = await setUp(t);
  const replies = [];
  gateway.answer = async (post, forward) => replies[replies.push(await forward()) - 1];
  const outcomes = await Promise.all(
    ids.map((instanceId, index) => {
      const body = Buffer.from(`${JSON.stringify({ type: index === 1 ? "nonsense" : "heartbeat", instanceId })}\n`);
      return courier.post(target, { batch: { producer: instanceId, sequence: 0 }, body, instanceId, asksGeneration: index === 2 });
    }),
  );
  assert.deepEqual(outcomes.map(({ next, rejected }) => [next, rejected]), [["moveOn", 0], ["moveOn", 1], ["moveOn", 0]]);
  assert.deepEqual(outcomes.slice(0, 2).map(({ generation }) => generation), [undefined, undefined]);
  assert.match(outcomes[2].generation, /./);
  assert.equal(gateway.posts.filter((post) => post.producer === undefined).length, 1);
  assert.equal(gateway.posts[0].text.match(/"producer"/g).length, 3);
  // Posts that went alone after a refusal would have the same outcomes.
  assert.deepEqual([replies[0].status, JSON.parse(replies[0].body).posts.length], [200, 3]);
});

test("the spools are written on the beat that Spoor gives", async (t) => {
  const { gateway, target, courier } = await setUp(t);
  const answer = { posts: [{ status: 200, answer: { accepted: 0, rejected: [] } }], nextMs: 115 };
  gateway.answer = () => ({ status: 200, body: JSON.stringify(answer) });
  const now = t.mock.method(performance, "now", () => 1000);
  await courier.post(target, { batch: { producer: "a", sequence: 0 }, body: Buffer.from("\n"), instanceId: "1" });
  now.mock.mockImplementation(() => 1520);
  const [timers, flushed] = [t.mock.method(globalThis, "setTimeout", () => {}), []];
  for (const name of ["a", "b"]) courier.onBeat(target, () => flushed.push(name));
  t.mock.restoreAll();
  assert.deepEqual(timers.mock.calls.map((call) => call.arguments[1]), [80]);
  timers.mock.calls[0].arguments[0]();
  assert.deepEqual(flushed, ["a", "b"]);
});

test("an event that comes just after the spools were written waits for the next beat", (t) => {
  const [courier, target] = [new Courier(), { url: "http://127.0.0.1", token: null }];
  // The timer fires a little early, so the beat itself is still to come.
  const now = t.mock.method(performance, "now", () => 999);
  const timers = t.mock.method(globalThis, "setTimeout", () => {});
  courier.onBeat(target, () => {});
  timers.mock.calls[0].arguments[0]();
  courier.onBeat(target, () => {});
  [now, timers].forEach(({ mock }) => mock.restore());
  assert.deepEqual(timers.mock.calls.map((call) => call.arguments[1]), [1, 251]);
});

for (const [name, answer] of Object.entries({
  "whose answer is lost": async (forward) => void (await forward()),
  "that is refused": () => ({ status: 400 }),
  "whose answer is not Spoor's": () => ({ status: 200, body: '{"accepted":1,"rejected":[]}' }),
})) {
  test(`a joint request ${name} is repeated post by post, and stored once`, async (t) => {
    const { gateway, walk, allServed } = await setUp(t);
    gateway.answer = (post, forward) => (post.producer === undefined ? answer(forward) : forward());
    walk();
    await allServed();
    walk();
    await allServed();
    assert.equal(gateway.posts[0].producer, undefined);
  });
}

test("behind a proxy that drops the query, only the posts that go alone are taken", async (t) => {
  const { gateway, walk, allServed } = await setUp(t);
  gateway.answer = (post, forward) => forward("/v1/events");
  walk();
  await allServed();
  assert.equal(gateway.posts[0].producer, undefined);
  assert.equal(gateway.stored.length, 15);
});

test("an instance that the token does not cover waits, and the others go on", async (t) => {
  const { ids, target, logs, walk, servedOnce, allServed } = await setUp(t);
  const { token } = target;
  Object.assign(target, { url: spoor.url, token: spoor.token("--scope=ingest", `--instance=${ids[0]}`, `--instance=${ids[2]}`) });
  walk();
  await Promise.all([servedOnce(0), servedOnce(2), eventually(() => assert.match(logs.join(), /status 403/))]);
  assert.deepEqual((await read(spoor, `paths?instance=${ids[1]}`)).sessions, []);
  target.token = token;
  await allServed();
});
