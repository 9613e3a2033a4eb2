// The real `spoor serve` on loopback, with data of its own. It never outlives the test run.

import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { eventually } from "./wait.js";

const root = fileURLToPath(new URL("../../..", import.meta.url));

export function binary() {
  if (process.env.SPOOR_BIN) return path.resolve(process.env.SPOOR_BIN);
  const metadata = execFileSync("cargo", ["metadata", "--format-version=1", "--no-deps"], { cwd: root });
  return path.join(JSON.parse(metadata).target_directory, "debug", "spoor");
}

/** The caller's own `SPOOR_*` settings could point the server at real data, so they are left out. */
export function environment() {
  const kept = Object.entries(process.env).filter(([name]) => !/^SPOOR_(?!NATS_SERVER$)/.test(name));
  return { ...Object.fromEntries(kept), PATH: [path.join(root, ".tools/bin"), process.env.PATH].join(path.delimiter) };
}

export class Spoor {
  /** Where it listens, with no slash at the end. It stays the same over a restart. */
  url = "http://127.0.0.1:0";
  /** All that it has printed since its last start. */
  output = "";
  #isQuery = false;
  #folder;
  #flags;
  /** Settings that only this server gets. */
  #env = {};
  #headers = {};
  #child;
  #ended;

  /** Starts a server with no data. `flags` go to `spoor serve`. */
  static start(...flags) {
    return Spoor.#start({}, flags);
  }

  /** As `start`, with a secret of its own, so that it asks for tokens. */
  static async startGuarded(...flags) {
    const spoor = await Spoor.#start({ SPOOR_AUTH_SECRET: randomBytes(24).toString("hex") }, flags);
    spoor.#headers = { authorization: `Bearer ${spoor.token("--scope=admin", "--scope=ingest")}` };
    return spoor;
  }

  /** Starts a server on data that is not its own. End it with `stop`, since `close` deletes the data. */
  static async startOn(folder) {
    const spoor = new Spoor();
    [spoor.#folder, spoor.#flags] = [folder, []];
    await spoor.launch();
    return spoor;
  }

  static async #start(env, flags) {
    const spoor = new Spoor();
    spoor.#env = env;
    spoor.#folder = await mkdtemp(path.join(tmpdir(), "spoor-web-"));
    spoor.#flags = flags;
    try {
      await spoor.launch();
    } catch (error) {
      await spoor.close();
      throw error;
    }
    return spoor;
  }

  /** Starts the process, or brings it back on the same port and data after `stop`, with more flags this once. */
  async launch(...flags) {
    const program = binary();
    const command = this.#isQuery ? ["query", "--store", path.join(this.#folder, "store")] : ["serve", "--data-dir", this.#folder];
    const args = [...command, "--listen", new URL(this.url).host, ...this.#flags, ...flags];
    const env = { ...environment(), ...this.#env };
    const child = spawn(program, args, { cwd: this.#folder, env, stdio: ["ignore", "pipe", "pipe"] });
    await once(child, "spawn").catch((cause) => {
      throw new Error(`cannot start ${program}. Run \`cargo build\`, or set SPOOR_BIN.`, { cause });
    });
    // Kills the server when its input closes, which covers a test run that is itself killed.
    const watchdog = spawn("sh", ["-c", "read -r _; kill -9 $0", String(child.pid)]);
    this.#child = child;
    this.#ended = once(child, "exit").then(() => watchdog.kill("SIGKILL"));

    this.output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (this.output += text));
    const address = () => this.output.match(/ready at (http:\/\/[\d.:]+)/)?.[1];
    await eventually(() => assert.ok(address() || child.exitCode !== null, `Spoor is not ready:\n${this.output}`));
    assert.ok(address(), `Spoor ended before it was ready:\n${this.output}`);
    this.url = address();
  }

  /** Starts a second query with this server's settings, which must name a NATS. End it with `stop`. */
  async startQuery() {
    const query = new Spoor();
    [query.#isQuery, query.#folder, query.#flags, query.#env] = [true, this.#folder, this.#flags, this.#env];
    await query.launch();
    return query;
  }

  /** Its `--data-dir`. */
  get folder() {
    return this.#folder;
  }

  /** A token for a guarded server. `flags` go to `spoor token create`. */
  token(...flags) {
    // The command keeps a note of each token, which must not go into the developer's own home.
    const env = { ...environment(), XDG_STATE_HOME: this.#folder, ...this.#env };
    return execFileSync(binary(), ["token", "create", ...flags], { env, encoding: "utf8", stdio: "pipe" }).trim();
  }

  /** Runs a command against the server, with its secret. */
  command(...args) {
    return promisify(execFile)(binary(), args, { env: { ...environment(), ...this.#env, SPOOR_URL: this.url } });
  }

  /** Stops the process and keeps its data. */
  async stop() {
    this.#child?.kill("SIGTERM");
    await this.#ended;
  }

  /** Stops the process and deletes its data. */
  async close() {
    await this.stop();
    await rm(this.#folder, { recursive: true, force: true, maxRetries: 5 });
  }

  /** Sends events, all of which must be accepted. */
  async send(events, query = "") {
    const request = { method: "POST", headers: this.#headers, body: JSON.stringify(events) };
    const response = await fetch(`${this.url}/v1/events${query}`, request);
    assert.deepEqual(await response.json(), { accepted: events.length, rejected: [] });
  }

  /** The JSON answer of a route, given without a leading slash. */
  async get(route) {
    return (await fetch(`${this.url}/${route}`, { headers: this.#headers })).json();
  }

  /** Sends events of the past, and waits until history has the last position of every player among them. */
  async record(events) {
    await this.send(events, "?backfill=past");
    const positions = events.filter((event) => !event.type);
    const latest = new Map(positions.map((event) => [`${event.instanceId}\n${event.playerId}`, event.timeMs]));
    await eventually(async () => {
      const { sessions } = await this.get("v1/paths?limit=10000");
      const stored = new Map(sessions.map((s) => [`${s.instanceId}\n${s.playerId}`, s.legs.at(-1).at(-1)[0]]));
      for (const [key, timeMs] of latest) assert.ok(stored.get(key) >= timeMs, `history lacks the end of ${key}`);
    });
  }
}
