// On a host: keeps each instance's outboxes. They live here so that a stopped instance's spool still drains.

import fs from "node:fs/promises";
import path from "node:path";

import { Counter } from "@clusterio/lib";

import { Courier } from "./courier.js";
import { Ledger } from "./ledger.js";
import { ClusterTargetEvent } from "./messages.js";
import { CONTENTS, Outbox } from "./outbox.js";
import { chooseTarget, readTarget } from "./target.js";

/** @import { Host } from "@clusterio/host" */
/** @import { Options } from "./outbox.js" */
/** @typedef {import("./entry/contain.js").Context<{ host: Host }>} Context */

const MIB = 1024 * 1024;
const ASSIGNMENTS_MS = 5000;
/** @type {import("./target.js").Target} */
const NO_TARGET = { url: null, token: null };

const droppedEvents = new Counter("spoor_plugin_dropped_events_total", "Events that will never be in Spoor.", {
  labels: ["instance_id", "reason"],
});
const droppedChunks = new Counter("spoor_plugin_dropped_chunks_total", "Chunks of terrain that did not reach Spoor.", {
  labels: ["instance_id", "reason"],
});

/** How instances find their host's post office. @type {WeakMap<Host, ReturnType<typeof openPostOffice>>} */
export const postOffices = new WeakMap();

/** @param {Context} context */
export async function start(context) {
  const { host, logger } = context;
  const office = openPostOffice(context);
  postOffices.set(host, office);

  // What earlier runs left in the spool is sent at once.
  const names = await fs.readdir(host.config.get("spoor.spool_directory")).catch((error) => {
    if (error.code !== "ENOENT") logger.warn(`Cannot read Spoor's spool: ${error.message}`);
    return [];
  });
  for (const name of names) if (/^-?\d+(-terrain)?$/.test(name)) office.outboxes(parseInt(name));
}

/** @param {Context} context */
function openPostOffice({ host, logger }) {
  let cluster = new ClusterTargetEvent({ ...NO_TARGET, actions: true, terrain: false });
  let isClusterKnown = false;
  host.handle(ClusterTargetEvent, async (/** @type {ClusterTargetEvent} */ settings) => {
    if (!isClusterKnown) setInterval(forgetUnassigned, ASSIGNMENTS_MS).unref();
    [cluster, isClusterKnown] = [settings, true];
  });
  /** @type {Map<number, { positions: Outbox, terrain: Outbox, ledger: Ledger }>} */
  const opened = new Map();
  const courier = new Courier();

  /** Another host may send an instance's map meanwhile, and it may come back to the save that it has left here. */
  function forgetUnassigned() {
    for (const [instanceId, { ledger }] of opened) {
      if (host.assignedInstances.has(instanceId)) continue;
      ledger.sent = null;
      ledger.keep();
    }
  }

  /** @param {number} instanceId */
  function targetOf(instanceId) {
    const instance = host.assignedInstances.get(instanceId) ?? host.discoveredInstances.get(instanceId);
    // Until the instance's settings are known, its events might be meant for another Spoor than the cluster's.
    return instance ? chooseTarget(cluster, readTarget(instance.config)) : NO_TARGET;
  }

  /** @param {number} instanceId */
  function open(instanceId) {
    const folder = path.join(host.config.get("spoor.spool_directory"), String(instanceId));
    const log = logger.child({ instance_id: instanceId });
    /** @type {Ledger} */
    const ledger = new Ledger(`${folder}-terrain`, () => terrain, log);
    /** @type {(content: import("./outbox.js").Content, dropped: Counter) => Omit<Options, "directory">} */
    const options = (content, dropped) => ({
      content,
      instanceId: String(instanceId),
      limitBytes: () => Math.max(1, host.config.get(content.limitSetting)) * MIB,
      target: () => targetOf(instanceId),
      log,
      onDrop: (count, reason) => dropped.labels(String(instanceId), reason).inc(count),
      onGeneration: (url, generation) => ledger.hear(url, generation),
    });
    const positions = new Outbox({
      ...options(CONTENTS.positions, droppedEvents),
      directory: folder,
      courier,
      asksGeneration: (body) => body.includes('"type":"heartbeat"'),
    });
    const terrain = new Outbox({
      ...options(CONTENTS.terrain, droppedChunks),
      directory: `${folder}-terrain`,
      asksGeneration: () => ledger.lacksGeneration,
      onDelivered: (url) => ledger.delivered(url),
    });
    return { positions, terrain, ledger };
  }

  /** @param {number} instanceId */
  function outboxes(instanceId) {
    const all = opened.get(instanceId) ?? open(instanceId);
    opened.set(instanceId, all);
    return all;
  }

  /**
   * Where an instance's terrain goes. Null if the cluster wants none or has no Spoor, and undefined until it has said.
   * @param {number} instanceId
   */
  function terrainUrl(instanceId) {
    if (!isClusterKnown) return undefined;
    return cluster.terrain ? targetOf(instanceId).url : null;
  }

  return { outboxes, terrainUrl, wantsActions: () => cluster.actions };
}
