// A Clusterio host for the benchmark: node host.mjs URL SPOOL. It sends the events on its input with the plugin's own
// code, and prints for each post its instance, the time of its last event, and when it was handed over.

import path from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { setTimeout as pause } from "node:timers/promises";

import { Courier } from "../../clusterio-plugin/src/courier.js";
import { CONTENTS, Outbox } from "../../clusterio-plugin/src/outbox.js";

const [url, spool] = process.argv.slice(2);
const [outboxes, posts] = [new Map(), []];

/** Trouble would falsify the figures. */
function fail(...words) {
  process.stderr.write(`${words.join(" ")}\n`);
  process.exit(1);
}

// The plugin would quietly post alone instead.
const { fetch } = globalThis;
globalThis.fetch = async (endpoint, options) => {
  const response = await fetch(endpoint, options);
  if (endpoint.search && response.status !== 200) fail("a joint request got status", response.status);
  return response;
};

class NotingCourier extends Courier {
  post(target, one) {
    const last = JSON.parse(one.body.subarray(one.body.lastIndexOf("{")));
    posts.push([one.instanceId, last.timeMs, Date.now()]);
    return super.post(target, one);
  }
}
const courier = new NotingCourier();

function open(instanceId) {
  return new Outbox({
    content: CONTENTS.positions,
    instanceId,
    directory: path.join(spool, instanceId),
    courier,
    limitBytes: () => 2 ** 28,
    target: () => ({ url, token: null }),
    asksGeneration: (body) => body.includes('"type":"heartbeat"'),
    log: { info() {}, warn: fail },
    onDrop: fail,
  });
}

process.stdout.write("ready\n");
for await (const line of createInterface(process.stdin)) {
  const event = JSON.parse(line);
  if (!outboxes.has(event.instanceId)) outboxes.set(event.instanceId, open(event.instanceId));
  outboxes.get(event.instanceId).push(event);
}
while (![...outboxes.values()].every((outbox) => outbox.isDrained)) await pause(20);
process.stdout.write(JSON.stringify(posts));
