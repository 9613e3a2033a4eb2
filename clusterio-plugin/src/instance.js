// On an instance: feeds the game's messages and Clusterio's hooks to a recorder.

const { BaseInstancePlugin } = require("@clusterio/host");

const { Recorder } = require("./recorder.js");

const HEARTBEAT_MS = 10_000;

class InstancePlugin extends BaseInstancePlugin {
  #outbox = /** @type {import("./host.js").HostPlugin} */ (this.host.plugins.get("spoor")).outbox(this.instance.id);
  #recorder = new Recorder(this.instance, this.#outbox);
  /** @type {NodeJS.Timeout | undefined} */
  #heartbeats;

  /** @override */
  async init() {
    this.instance.server.handle("spoor:events", async (message) => this.#recorder.receive(message, Date.now()));
  }

  /** @override */
  async onStart() {
    this.#recorder.heartbeat(Date.now());
    this.#heartbeats = setInterval(() => this.#recorder.heartbeat(Date.now()), HEARTBEAT_MS).unref();
  }

  /**
   * Unlike `onStop`, this also runs when the game has crashed or was killed.
   * @override
   */
  onExit() {
    clearInterval(this.#heartbeats);
    this.#recorder.stop(Date.now());
  }
}

exports.InstancePlugin = InstancePlugin;
