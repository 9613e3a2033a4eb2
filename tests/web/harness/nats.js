// A nats-server of the test's own on loopback, which it can stop, freeze and bring back.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";

import { environment } from "./spoor.js";
import { eventually } from "./wait.js";

export class Nats {
  /** The server picks one at its first start. */
  #port = "-1";
  #folder;
  #child;
  #ended;

  static async start() {
    const nats = new Nats();
    nats.#folder = await mkdtemp(path.join(tmpdir(), "spoor-nats-"));
    await nats.launch();
    return nats;
  }

  get url() {
    return `nats://127.0.0.1:${this.#port}`;
  }

  /** Starts the process, or brings it back on the same port and data. */
  async launch() {
    const args = ["--addr", "127.0.0.1", "--port", this.#port, "--jetstream", "--store_dir", this.#folder];
    const options = { env: environment(), stdio: ["ignore", "ignore", "pipe"] };
    const child = (this.#child = spawn(process.env.SPOOR_NATS_SERVER || "nats-server", args, options));
    await once(child, "spawn");
    // Kills the server when its input closes, which covers a test run that is itself killed.
    const watchdog = spawn("sh", ["-c", "read -r _; kill -9 $0", String(child.pid)]);
    this.#ended = once(child, "exit").then(() => watchdog.kill("SIGKILL"));
    let log = "";
    child.stderr.on("data", (text) => (log += text));
    await eventually(() => assert.match(log, /Server is ready/));
    this.#port = /client connections on 127\.0\.0\.1:(\d+)/.exec(log)[1];
  }

  freeze() {
    this.#child.kill("SIGSTOP");
  }

  thaw() {
    this.#child.kill("SIGCONT");
  }

  async stop() {
    this.#child.kill("SIGKILL");
    await this.#ended;
  }

  /** Stops the process and deletes its data. */
  async close() {
    await this.stop();
    await rm(this.#folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
