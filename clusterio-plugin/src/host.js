// On a host: keeps an outbox for each instance. They live here so that a stopped instance's spool still drains.

const fs = require("node:fs/promises");
const path = require("node:path");

const { BaseHostPlugin } = require("@clusterio/host");
const { Counter } = require("@clusterio/lib");

const { ClusterTargetEvent } = require("./messages.js");
const { Outbox } = require("./outbox.js");
const { chooseTarget, readTarget } = require("./target.js");

const MIB = 1024 * 1024;
/** @type {import("./target.js").Target} */
const NO_TARGET = { url: null, token: null };

const droppedEvents = new Counter("spoor_plugin_dropped_events_total", "Events that will never be in Spoor.", {
  labels: ["instance_id", "reason"],
});

class HostPlugin extends BaseHostPlugin {
  #cluster = NO_TARGET;
  /** @type {Map<number, Outbox>} */
  #outboxes = new Map();

  /** @override */
  async init() {
    this.host.handle(ClusterTargetEvent, async (target) => {
      this.#cluster = target;
    });
    const names = await fs.readdir(this.#directory()).catch((error) => {
      if (error.code !== "ENOENT") this.logger.warn(`Cannot read Spoor's spool: ${error.message}`);
      return [];
    });
    for (const name of names) if (/^-?\d+$/.test(name)) this.outbox(Number(name));
  }

  /** @param {number} instanceId */
  outbox(instanceId) {
    let outbox = this.#outboxes.get(instanceId);
    if (!outbox) {
      outbox = new Outbox({
        directory: path.join(this.#directory(), String(instanceId)),
        limitBytes: () => Math.max(1, this.host.config.get("spoor.spool_limit_mib")) * MIB,
        target: () => this.#target(instanceId),
        log: this.logger.child({ instance_id: instanceId }),
        onDrop: (count, reason) => droppedEvents.labels(String(instanceId), reason).inc(count),
      });
      this.#outboxes.set(instanceId, outbox);
    }
    return outbox;
  }

  /** @returns {string} */
  #directory() {
    return this.host.config.get("spoor.spool_directory");
  }

  /** @param {number} instanceId */
  #target(instanceId) {
    const instance = this.host.assignedInstances.get(instanceId) ?? this.host.discoveredInstances.get(instanceId);
    // Until the instance's settings are known, its events might be meant for another Spoor than the cluster's.
    return instance ? chooseTarget(this.#cluster, readTarget(instance.config)) : NO_TARGET;
  }
}

exports.HostPlugin = HostPlugin;
