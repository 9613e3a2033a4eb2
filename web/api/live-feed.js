// Keeps the live socket open: reconnects, and tells a quiet server from a dead one. It has no timers; call `poll`.

import { Backoff } from "./backoff.js";

/** @import { Frame } from "./types.js" */

const PING_AFTER_MS = 3000;
const STALE_AFTER_PING_MS = 3000;
const DROP_AFTER_PING_MS = 10_000;

export class LiveFeed {
  /** Whether the server is out of reach. */
  lost = false;
  /** @type {number | null} Since when the server itself has had no positions, on its own clock. */
  staleSinceMs = null;
  /** @type {number | null} When the server last spoke, on the local clock. */
  heardMs = null;

  #ports;
  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {number | null} Since when an answer is owed, to a ping or to a new connection. */
  #askedMs = null;
  /** The jitter keeps all the viewers of a restarted server from coming back at once. */
  #backoff = new Backoff({ firstMs: 500, longestMs: 8000, jitter: 0.5 });

  /**
   * @param {object} ports
   * @param {() => WebSocket} ports.open
   * @param {() => number} ports.now A steady local clock.
   * @param {(frame: Frame) => void} ports.onFrame
   * @param {(nowMs: number) => void} ports.onServerTime
   * @param {() => void} [ports.onDrop]
   */
  constructor(ports) {
    this.#ports = ports;
  }

  /** "connecting" is the first attempt only. From then on, whatever is not "live" is "stale". */
  get status() {
    if (this.lost || this.staleSinceMs !== null) return "stale";
    return this.heardMs === null ? "connecting" : "live";
  }

  /** Does whatever is due. Call it a few times a second. */
  poll() {
    const now = this.#ports.now();
    if (!this.#socket) {
      if (now < this.#backoff.untilMs) return;
      this.#askedMs = now;
      this.#socket = this.#ports.open();
      this.#socket.onmessage = (event) => this.#receive(event.data);
      this.#socket.onclose = () => this.#drop();
    } else if (this.#askedMs !== null) {
      if (now - this.#askedMs >= DROP_AFTER_PING_MS) this.#drop();
      else if (now - this.#askedMs >= STALE_AFTER_PING_MS && this.heardMs !== null) this.lost = true;
    } else if (now - (this.heardMs ?? now) >= PING_AFTER_MS) {
      this.#askedMs = now;
      this.#socket.send(JSON.stringify({ type: "ping" }));
    }
  }

  /** Cuts the wait short, as when the network is back. */
  retryNow() {
    this.#backoff.untilMs = -Infinity;
    this.poll();
  }

  /** @param {string} text */
  #receive(text) {
    let message;
    try {
      message = JSON.parse(text);
    } catch {
      // A frame is missing from now on, and only a new snapshot makes up for it.
      this.#drop();
      return;
    }
    this.lost = false;
    this.heardMs = this.#ports.now();
    this.#askedMs = null;
    this.#backoff.succeed();
    if (typeof message?.nowMs === "number") this.#ports.onServerTime(message.nowMs);
    if (message?.type !== "snapshot" && message?.type !== "update") return;
    this.staleSinceMs = message.staleSinceMs ?? null;
    this.#ports.onFrame(message);
  }

  #drop() {
    if (!this.#socket) return;
    this.#socket.onmessage = null;
    this.#socket.onclose = null;
    this.#socket.close();
    this.#socket = null;
    this.lost = true;
    this.#ports.onDrop?.();
    this.#backoff.fail(this.#ports.now());
  }
}
