// When a host's file vouches for the terrain that was sent.

import assert from "node:assert/strict";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";

import { postOffices } from "../src/host.js";
import { Ledger } from "../src/ledger.js";
import { Spool } from "../src/spool.js";
import { standInHost } from "./harness/clusterio.mjs";

const SENT = { force: "player", url: "here", pass: "p", serial: 5, generation: "a" };

function temporaryFolder(t) {
  const folder = fs.mkdtempSync(path.join(tmpdir(), "spoor-ledger-"));
  t.after(() => fs.rmSync(folder, { recursive: true, maxRetries: 5 }));
  return folder;
}

test("the next host finds the pass only if the game had stopped, and its own Spoor had taken everything", (t) => {
  function found(trouble) {
    const [folder, outbox] = [temporaryFolder(t), { isDrained: true, lost: 0 }];
    const ledger = Object.assign(new Ledger(folder, () => outbox, console), { sent: SENT });
    ledger.setRunning(false);
    trouble({ ledger, outbox, folder });
    ledger.keep();
    return new Ledger(folder, () => outbox, console).sent;
  }
  assert.deepEqual(found(({ ledger }) => ledger.delivered("here")), SENT);
  for (const trouble of [
    ({ ledger }) => ledger.setRunning(true),
    ({ ledger }) => ledger.delivered("there"),
    ({ outbox }) => (outbox.isDrained = false),
    ({ outbox }) => (outbox.lost = 1),
    ({ folder }) => fs.truncateSync(path.join(folder, "ledger.json"), 9),
  ]) {
    assert.equal(found(trouble), null);
  }
});

test("a host forgets the pass of an instance that is assigned elsewhere", async (t) => {
  const rig = standInHost({ "spoor.spool_directory": temporaryFolder(t) });
  await rig.load("host");
  const intervals = t.mock.method(globalThis, "setInterval", () => ({ unref() {} }));
  await rig.tellSettings({ url: null, token: null, actions: true, terrain: true });
  const [look] = intervals.mock.calls[0].arguments;
  const { positions, terrain, ledger } = postOffices.get(rig.host).outboxes(7);
  await Promise.all([positions.close(), terrain.close()]);
  ledger.sent = SENT;
  look();
  assert.equal(ledger.sent, SENT);
  rig.host.assignedInstances.clear();
  look();
  assert.equal(ledger.sent, null);
});

test("a file that is deleted from the spool counts as a loss", async (t) => {
  const [folder, drops] = [temporaryFolder(t), []];
  const spool = new Spool(folder, (count) => drops.push(count), "");
  await spool.append(Buffer.from("{}\n"), 1000, 0);
  fs.rmSync(path.join(folder, fs.readdirSync(folder)[0]));
  assert.deepEqual([await spool.take(), drops], [undefined, [1]]);
});
