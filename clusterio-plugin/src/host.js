// On a host: keeps each instance's outboxes. They live here so that a stopped instance's spool still drains.

import fs from "node:fs/promises";
import path from "node:path";

import { Counter } from "@clusterio/lib";

import { ClusterTargetEvent } from "./messages.js";
import { CONTENTS, Outbox } from "./outbox.js";
import { chooseTarget, readTarget } from "./target.js";

/** @import { Host } from "@clusterio/host" */
/** @typedef {import("./entry/contain.js").Context<{ host: Host }>} Context */

const MIB = 1024 * 1024;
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
  host.handle(ClusterTargetEvent, async (/** @type {ClusterTargetEvent} */ settings) => {
    cluster = settings;
  });
  /** @type {Map<number, { positions: Outbox, terrain: Outbox }>} */
  const opened = new Map();

  /** @param {number} instanceId */
  function targetOf(instanceId) {
    const instance = host.assignedInstances.get(instanceId) ?? host.discoveredInstances.get(instanceId);
    // Until the instance's settings are known, its events might be meant for another Spoor than the cluster's.
    return instance ? chooseTarget(cluster, readTarget(instance.config)) : NO_TARGET;
  }

  /** @param {number} instanceId */
  function outboxes(instanceId) {
    /** @type {(content: import("./outbox.js").Content, folder: string, dropped: Counter) => Outbox} */
    const open = (content, folder, dropped) =>
      new Outbox({
        content,
        directory: path.join(host.config.get("spoor.spool_directory"), folder),
        limitBytes: () => Math.max(1, host.config.get(content.limitSetting)) * MIB,
        target: () => targetOf(instanceId),
        log: logger.child({ instance_id: instanceId }),
        onDrop: (count, reason) => dropped.labels(String(instanceId), reason).inc(count),
      });
    const both = opened.get(instanceId) ?? {
      positions: open(CONTENTS.positions, `${instanceId}`, droppedEvents),
      terrain: open(CONTENTS.terrain, `${instanceId}-terrain`, droppedChunks),
    };
    opened.set(instanceId, both);
    return both;
  }

  /** Where an instance's terrain goes, or null if the cluster wants none or has no Spoor yet. */
  const terrainUrl = (/** @type {number} */ instanceId) => (cluster.terrain ? targetOf(instanceId).url : null);

  return { outboxes, terrainUrl, wantsActions: () => cluster.actions };
}
