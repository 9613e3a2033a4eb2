// Delivery to the real `spoor serve`, through outages, restarts and wrong answers.

import assert from "node:assert/strict";
import fs from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, before, test } from "node:test";

import { Spoor } from "../../tests/web/harness/spoor.js";
import { eventually } from "../../tests/web/harness/wait.js";
import { CONTENTS, Outbox } from "../src/outbox.js";
import { startGateway } from "./harness/gateway.mjs";
import { assertOnPaths, read } from "./harness/history.mjs";

let spoor;
let instances = 0;
before(async () => (spoor = await Spoor.startGuarded("--anonymous=history")));
after(() => spoor.close());

/** An instance of its own, with a spool, a token, and a gateway in front of Spoor. */
async function setUp(t, limitBytes = 2 ** 30) {
  const instanceId = String(++instances);
  const directory = await fs.mkdtemp(path.join(tmpdir(), "spoor-spool-"));
  const gateway = await startGateway(spoor);
  const target = { url: gateway.url, token: spoor.token("--scope=ingest", `--instance=${instanceId}`) };
  const [logs, drops, outboxes, startMs] = [[], {}, [], Date.now() - 3_600_000];
  t.after(async () => {
    await Promise.all(outboxes.map((outbox) => outbox.close()));
    gateway.close();
    await fs.rm(directory, { recursive: true });
  });

  function open() {
    const log = (line) => logs.push(line);
    const onDrop = (count, reason) => (drops[reason] = (drops[reason] ?? 0) + count);
    const options = { content: CONTENTS.positions, directory, limitBytes: () => limitBytes, target: () => target, onDrop };
    outboxes.push(new Outbox({ ...options, instanceId, log: { info: log, warn: log } }));
    return outboxes.at(-1);
  }

  /** Queues the next samples of a zigzag, of which simplification can leave none out. */
  const sent = [];
  async function walk(outbox, count) {
    for (let left = count; left > 0; left--) {
      const n = sent.length;
      const place = { surface: "nauvis", x: n, y: n % 2 };
      sent.push({ playerId: "ada", instanceId, ...place, tick: n * 15, timeMs: startMs + n * 250 });
      outbox.push(sent.at(-1));
    }
    await outbox.flush();
  }

  const drained = () => eventually(async () => assert.deepEqual(await fs.readdir(directory), []));
  const logged = (pattern) => eventually(() => assert.match(logs.join("\n"), pattern));
  const allServed = () =>
    eventually(async () => {
      const { sessions } = await read(spoor, `paths?instance=${instanceId}`);
      assertOnPaths(sent, sessions);
      assert.equal(sessions[0].legs[0].length, sent.length);
    });
  return { directory, gateway, target, logs, drops, sent, open, walk, drained, logged, allServed };
}

test("events are posted without being asked to", async (t) => {
  const { gateway, open } = await setUp(t);
  open().push({ type: "heartbeat", instanceId: String(instances) });
  await eventually(() => assert.equal(gateway.stored.length, 1));
});

test("the status shows the plugin's version, and a sender with a wrong token by its instance and its growing spool", async (t) => {
  const { target, open, walk, drained } = await setUp(t);
  const [instanceId, { token }] = [String(instances), target];
  const { version } = JSON.parse(await fs.readFile(new URL("../package.json", import.meta.url), "utf8"));
  const own = async () => (await spoor.get("v1/status")).instances.find((instance) => instance.instanceId === instanceId);
  Object.assign(target, { url: spoor.url, token: "wrong" });
  await walk(open(), 3);
  await eventually(async () => assert.ok((await own())?.spoolAgeMs >= 300));
  const refused = await own();
  assert.deepEqual(
    [refused.state, refused.lastRefusal.status, refused.lastHeardMs, refused.version],
    ["refused", 401, null, `clusterio-plugin-spoor/${version}`],
  );

  target.token = token;
  await drained();
  const taken = await own();
  assert.deepEqual([taken.state, taken.version], ["reporting", refused.version]);
  assert.ok(taken.refused >= refused.refused && taken.spoolAgeMs >= refused.spoolAgeMs);
});

test("an outage and a restart of the plugin lose nothing", async (t) => {
  const { target, drops, open, walk, logged, allServed } = await setUp(t);
  target.url = spoor.url;
  const first = open();
  await walk(first, 10);
  await allServed();
  await spoor.stop();
  await walk(first, 100);
  await logged(/wait in the spool: no answer/);
  assert.ok(first.health(Date.now() + 1000).spoolAgeMs >= 1000);
  await first.close();
  await walk(open(), 100);
  await spoor.launch();
  await allServed();
  assert.deepEqual(drops, {});
});

test("a batch whose answer was lost is repeated exactly, even after a restart, and stored once", async (t) => {
  const { gateway, open, walk, logged, drained, allServed } = await setUp(t);
  gateway.answer = async (post, forward) => void (await forward());
  const first = open();
  await walk(first, 5);
  await logged(/no answer/);
  await walk(first, 5);
  await first.close();
  const repeats = gateway.posts.length + 1;
  gateway.answer = (post, forward) => forward();
  await walk(open(), 5);
  await drained();
  for (const post of gateway.posts.slice(0, repeats)) assert.deepEqual(post, gateway.posts[0]);
  await allServed();
});

test("a backlog drains in few requests, one at a time", async (t) => {
  const { gateway, target, sent, open, walk, drained } = await setUp(t);
  target.url = null;
  const outbox = open();
  for (let round = 0; round < 240; round++) await walk(outbox, 50);
  target.url = gateway.url;
  await drained();
  assert.deepEqual(gateway.stored, sent);
  assert.ok(gateway.posts.length <= 4, `${gateway.posts.length} requests`);
  assert.equal(gateway.mostInFlight, 1);
});

test("413 splits a batch until its parts fit", async (t) => {
  const { gateway, sent, open, walk, drained, allServed } = await setUp(t);
  gateway.answer = (post, forward) => (post.text.length > 1000 ? { status: 413 } : forward());
  const outbox = open();
  await walk(outbox, 100);
  await walk(outbox, 100);
  await drained();
  assert.deepEqual(gateway.stored, sent);
  await allServed();
});

for (const [name, answer] of Object.entries({
  "a 200 that is not Spoor's": { status: 200, body: "<h1>Welcome</h1>" },
  "a 422 that is not Spoor's": { status: 422, body: "{}" },
  "a redirect": { status: 302, headers: { location: "/login" } },
  "a 413 for a single event": { status: 413 },
  "a 503": { status: 503, headers: { "retry-after": "1" } },
})) {
  test(`${name} keeps the batch`, async (t) => {
    const { gateway, sent, open, walk, drained } = await setUp(t);
    gateway.answer = (post, forward) => (gateway.posts.length === 1 ? answer : forward());
    await walk(open(), 1);
    await drained();
    assert.deepEqual(gateway.posts, [gateway.posts[0], gateway.posts[0]]);
    assert.deepEqual(gateway.stored, sent);
  });
}

test("wrong tokens lose nothing, and no token is logged", async (t) => {
  const { target, logs, open, walk, logged, allServed } = await setUp(t);
  const tokens = ["mistyped", spoor.token("--scope=ingest", "--instance=another"), "two\nlines", target.token];
  target.token = tokens[0];
  await walk(open(), 10);
  for (const [index, pattern] of [/status 401/, /status 403/, /invalid character/].entries()) {
    await logged(pattern);
    target.token = tokens[index + 1];
  }
  await allServed();
  for (const token of tokens) assert.ok(!logs.join("\n").includes(token));
});

test("an event that Spoor rejects is counted, and holds nothing up", async (t) => {
  const { drops, open, walk, logged, allServed } = await setUp(t);
  const outbox = open();
  outbox.push({ playerId: "ada", instanceId: String(instances), surface: "nauvis", x: 1e9, y: 0 });
  await logged(/Dropped events/);
  await walk(outbox, 3);
  await allServed();
  assert.deepEqual(drops, { rejected: 1 });
  assert.equal(outbox.health(Date.now()).dropped, 1);
  assert.equal(outbox.lost, 0);
});

/** Leaves ten events in one file, as a run that could not reach Spoor does. */
async function strand({ directory, gateway, target, open, walk }) {
  target.url = null;
  const outbox = open();
  await walk(outbox, 10);
  await outbox.close();
  target.url = gateway.url;
  return path.join(directory, ...(await fs.readdir(directory)));
}

test("a torn write costs only its own line", async (t) => {
  const rig = await setUp(t);
  await fs.appendFile(await strand(rig), '{"playerId":"a');
  await rig.walk(rig.open(), 10);
  await rig.drained();
  assert.deepEqual(rig.gateway.stored, rig.sent);
  assert.deepEqual(rig.drops, { torn: 1 });
});

test("a split that was cut short repeats no event", async (t) => {
  const rig = await setUp(t);
  const file = await strand(rig);
  const content = await fs.readFile(file);
  const cut = content.indexOf("\n") + 1;
  await fs.writeFile(path.join(rig.directory, path.basename(file).replace(/^0/, cut)), content.subarray(cut));
  rig.open();
  await rig.drained();
  assert.deepEqual(rig.gateway.stored, rig.sent);
});

test("a full spool stays within its limit, keeps the newest events, and counts the rest", async (t) => {
  const { directory, gateway, target, drops, sent, open, walk, logged, drained } = await setUp(t, 20_000);
  target.url = null;
  const outbox = open();
  for (let round = 0; round < 100; round++) await walk(outbox, 5);
  const files = await Promise.all((await fs.readdir(directory)).map((name) => fs.stat(path.join(directory, name))));
  assert.ok(files.reduce((sum, file) => sum + file.size, 0) <= 20_000);
  await logged(/spool_limit_mib/);
  target.url = gateway.url;
  await drained();
  assert.equal(gateway.stored.length + drops.spool_full, sent.length);
  assert.deepEqual(gateway.stored.slice(-100), sent.slice(-100));
});

test("a spool that cannot be written counts its drops, and works once it can", async (t) => {
  const { directory, gateway, drops, sent, open, walk } = await setUp(t);
  await fs.rmdir(directory);
  await fs.writeFile(directory, "in the way");
  const outbox = open();
  await walk(outbox, 3);
  assert.deepEqual(drops, { disk_error: 3 });
  await fs.rm(directory);
  await walk(outbox, 2);
  await eventually(() => assert.deepEqual(gateway.stored, sent.slice(3)));
});
