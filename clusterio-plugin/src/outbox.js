// Gets one instance's events to Spoor: through the spool, in order, with one request in flight.
//
// Every event is on disk before it is sent, so an outage takes no path of its own.

import { setTimeout as pause } from "node:timers/promises";

import { post } from "./post.js";
import { Spool } from "./spool.js";

const LONGEST_BACKOFF_MS = 5000;
const LONGEST_RETRY_AFTER_MS = 60_000;
/** Reached only if the disk stalls. */
const MOST_UNWRITTEN = 50_000;
/** A trouble that lasts is logged this often. */
const WARNING_MS = 60_000;

/**
 * An instance has an outbox for each kind of content, so that terrain never holds up positions or takes their room.
 * @typedef {{ noun: string, flushMs: number, limitSetting: LimitSetting }} Content
 * @typedef {"spoor.spool_limit_mib" | "spoor.terrain_spool_limit_mib"} LimitSetting
 */

/** @type {Record<"positions" | "terrain", Content>} */
export const CONTENTS = {
  positions: { noun: "Events", flushMs: 250, limitSetting: "spoor.spool_limit_mib" },
  terrain: { noun: "Chunks", flushMs: 1000, limitSetting: "spoor.terrain_spool_limit_mib" },
};

/**
 * @typedef {object} Options
 * @property {Content} content
 * @property {string} instanceId
 * @property {string} directory
 * @property {() => number} limitBytes
 * @property {() => import("./target.js").Target} target Asked before each request, so a new token applies at once.
 * @property {import("./courier.js").Courier} [courier] Sends it with the host's other instances. Without one it goes alone.
 * @property {{ info(message: string): void, warn(message: string): void }} log
 * @property {(count: number, reason: string) => void} onDrop
 * @property {(body: Buffer) => boolean} [asksGeneration] Whether a request should ask for the instance's generation.
 * @property {(url: string, generation: string | undefined) => void} [onGeneration] Gets what Spoor says to that.
 * @property {(url: string) => void} [onDelivered] Called when Spoor has taken a batch.
 */

export class Outbox {
  #options;
  #spool;
  #recovered = false;
  /** @type {string[]} */
  #unwritten = [];
  #flushIsDue = false;
  #isAppending = false;
  /** The end of the line of calls to the spool. @type {Promise<unknown>} */
  #turn = Promise.resolve();
  /** @type {Promise<void> | undefined} */
  #sending;
  #closing = new AbortController();
  #dropped = 0;
  #lost = 0;
  /** When each kind of trouble was last logged. @type {Map<string, number>} */
  #warnedMs = new Map();

  /** Starts on whatever an earlier run left in the directory. @param {Options} options */
  constructor(options) {
    this.#options = options;
    this.#spool = new Spool(options.directory, this.#drop, options.content.limitSetting);
    this.#wake();
  }

  /** How many events were dropped before Spoor saw them. Unlike those that it rejected, they are worth repeating. */
  get lost() {
    return this.#lost;
  }

  /** Whether nothing waits in the spool. */
  get isEmpty() {
    return this.#spool.sinceMs === undefined;
  }

  /** Whether all that was pushed has been delivered or dropped. */
  get isDrained() {
    return this.#recovered && this.isEmpty && this.#unwritten.length === 0 && !this.#isAppending;
  }

  /** Queues an event, and returns at once. @param {object} event */
  push(event) {
    if (this.#unwritten.length >= MOST_UNWRITTEN) return this.#drop(1, "disk_slow", "the spool's disk is too slow");
    this.#unwritten.push(`${JSON.stringify(event)}\n`);
    if (this.#flushIsDue) return;
    this.#flushIsDue = true;
    const { courier, target, content } = this.#options;
    // Either timer keeps a host that is shutting down alive until its last events are written and tried once.
    if (courier) courier.onBeat(target(), () => this.flush());
    else setTimeout(() => this.flush(), content.flushMs);
  }

  /** Counts what the game itself could not record. @param {number} count */
  droppedInGame(count) {
    this.#drop(count, "game", "players did more at once than the game's side records, or its log has an error");
  }

  /** The fields that a heartbeat has about delivery. @param {number} nowMs */
  health(nowMs) {
    return { spoolAgeMs: Math.max(0, Math.round(nowMs - (this.#spool.sinceMs ?? nowMs))), dropped: this.#dropped };
  }

  /** Writes the queued events to the spool, and has them sent. Never fails. */
  async flush() {
    await this.#inTurn(async () => {
      const lines = this.#unwritten.splice(0);
      this.#flushIsDue = false;
      if (lines.length === 0) return;
      this.#isAppending = true;
      try {
        await this.#recover();
        await this.#spool.append(Buffer.from(lines.join("")), this.#options.limitBytes(), Date.now());
      } catch (error) {
        this.#drop(lines.length, "disk_error", `cannot write to the spool: ${error}`);
      }
      this.#isAppending = false;
    });
    this.#wake();
  }

  /** Stops sending. What Spoor has not taken stays in the spool. */
  async close() {
    this.#closing.abort();
    await this.flush();
    await this.#sending;
  }

  #wake() {
    this.#sending ??= this.#drain();
  }

  async #drain() {
    const { signal } = this.#closing;
    const { noun, flushMs } = this.#options.content;
    let failures = 0;
    await this.#turn;
    while (!signal.aborted && (!this.#recovered || !this.isEmpty)) {
      const failure = await this.#sendOldest(failures > 0).catch((error) => ({ reason: `spool: ${error}`, afterMs: 0 }));
      if (failure) {
        this.#warn(failure.reason, `${noun} for Spoor wait in the spool: ${failure.reason}`);
        // Jitter keeps a cluster's instances from all returning at once.
        const backoffMs = Math.min(flushMs * 2 ** failures++, LONGEST_BACKOFF_MS) * (0.5 + Math.random() / 2);
        const waitMs = Math.max(backoffMs, Math.min(failure.afterMs ?? 0, LONGEST_RETRY_AFTER_MS));
        // Waiting for Spoor must not keep the host from exiting. Only `close` makes this fail.
        await pause(waitMs, undefined, { signal, ref: false }).catch(() => {});
      } else if (failures) {
        failures = 0;
        this.#warnedMs.clear();
        this.#options.log.info(`Spoor takes ${noun.toLowerCase()} again.`);
      }
    }
    this.#sending = undefined;
  }

  /**
   * @param {boolean} isRetry
   * @returns {Promise<{ reason: string, afterMs?: number } | undefined>} Why there was no progress, if so.
   */
  async #sendOldest(isRetry) {
    const taken = await this.#inTurn(() => this.#recover().then(() => this.#spool.take()));
    if (!taken) return undefined;
    const { batch, body } = taken;
    const [target, asksGeneration] = [this.#options.target(), this.#options.asksGeneration?.(body)];
    const { content, instanceId, courier } = this.#options;
    // Terrain may wait without harm.
    const spoolAgeMs = content === CONTENTS.positions ? this.health(Date.now()).spoolAgeMs : undefined;
    const one = { batch, body, asksGeneration, instanceId, spoolAgeMs };
    const outcome = await (courier && !isRetry ? courier.post(target, one) : post(target, one));
    if (outcome.next === "moveOn") {
      await this.#inTurn(() => this.#spool.remove(batch));
      if (outcome.rejected) this.#drop(outcome.rejected, "rejected", outcome.reason);
      if (asksGeneration) this.#options.onGeneration?.(String(target.url), outcome.generation);
      this.#options.onDelivered?.(String(target.url));
      return undefined;
    }
    if (outcome.next === "split" && (await this.#inTurn(() => this.#spool.split(batch, body)))) return undefined;
    return outcome;
  }

  async #recover() {
    if (!this.#recovered) await this.#spool.recover();
    this.#recovered = true;
  }

  /**
   * @template T
   * @param {() => Promise<T>} work
   */
  #inTurn(work) {
    const result = this.#turn.then(work);
    // The caller gets the error. The next in line only waits.
    this.#turn = result.catch(() => {});
    return result;
  }

  /** @type {import("./spool.js").OnDrop} */
  #drop = (count, reason, detail) => {
    this.#dropped += count;
    if (reason !== "rejected") this.#lost += count;
    this.#options.onDrop(count, reason);
    const noun = this.#options.content.noun.toLowerCase();
    this.#warn(reason, `Dropped ${noun} for Spoor (${count} now, ${this.#dropped} in all): ${detail}`);
  };

  /**
   * @param {string} trouble
   * @param {string} message
   */
  #warn(trouble, message) {
    const nowMs = Date.now();
    for (const [old, atMs] of this.#warnedMs) if (nowMs - atMs >= WARNING_MS) this.#warnedMs.delete(old);
    if (this.#warnedMs.has(trouble)) return;
    this.#warnedMs.set(trouble, nowMs);
    this.#options.log.warn(message);
  }
}
