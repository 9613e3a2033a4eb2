// A queue of batches on disk, one NDJSON file each, named `<sequence>.<producer>.ndjson`.
//
// The name is all the state there is, so a batch is retried under the same headers after a restart.
// Its sequence is the offset of its first byte among all bytes queued, which leaves a number for
// each half when it is split. Every run has a new producer id, so an empty spool may count from 0.

import { randomUUID } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";

const BATCH_BYTES = 1024 * 1024;
const NEWLINE = 0x0a;

/**
 * @typedef {{ producer: string, sequence: number, bytes: number, sinceMs: number }} Batch
 * @typedef {(count: number, reason: string, detail: string) => void} OnDrop
 */

/** Its methods must be called one at a time. */
export class Spool {
  #directory;
  #onDrop;
  #limitSetting;
  #producer = randomUUID();
  #nextSequence = 0;
  /** Oldest first. @type {Batch[]} */
  #batches = [];
  /** The only batch that may grow. It has never been sent. @type {Batch | undefined} */
  #growing;
  /** The batch that may be in flight. @type {Batch | undefined} */
  #taken;

  /**
   * @param {string} directory
   * @param {OnDrop} onDrop
   * @param {string} limitSetting What a user changes to give it more room.
   */
  constructor(directory, onDrop, limitSetting) {
    this.#directory = directory;
    this.#onDrop = onDrop;
    this.#limitSetting = limitSetting;
  }

  /** When the oldest batch was begun, if there is one. @returns {number | undefined} */
  get sinceMs() {
    return this.#batches[0]?.sinceMs;
  }

  /** Finds what earlier runs left. */
  async recover() {
    await fs.mkdir(this.#directory, { recursive: true });
    /** @type {Batch[]} */
    const batches = [];
    for (const name of await fs.readdir(this.#directory)) {
      const match = /^(\d+)\.([\da-f-]+)\.ndjson$/.exec(name);
      if (!match) continue;
      const { size, birthtimeMs, mtimeMs } = await fs.stat(path.join(this.#directory, name));
      batches.push({ sequence: Number(match[1]), producer: match[2], bytes: size, sinceMs: birthtimeMs || mtimeMs });
    }
    batches.sort((a, b) => a.sequence - b.sequence);
    for (const [index, batch] of batches.entries()) {
      const room = (batches[index + 1]?.sequence ?? Infinity) - batch.sequence;
      // An overlap is a split that was cut short.
      if (batch.bytes > room) await this.#shorten(batch, room);
      this.#nextSequence = batch.sequence + batch.bytes + 1;
    }
    this.#batches = batches;
  }

  /**
   * Adds whole lines, and drops the oldest batches to stay within the limit.
   *
   * @param {Buffer} lines
   * @param {number} limitBytes
   * @param {number} nowMs
   */
  async append(lines, limitBytes, nowMs) {
    await this.#trimTo(limitBytes - lines.length);
    let batch = this.#growing;
    if (!batch || batch.bytes + lines.length > Math.min(BATCH_BYTES, limitBytes / 8)) {
      batch = { producer: this.#producer, sequence: this.#nextSequence, bytes: 0, sinceMs: nowMs };
      await fs.mkdir(this.#directory, { recursive: true });
    }
    this.#nextSequence += lines.length;
    // A failed write may leave half a line, which nothing must follow.
    this.#growing = undefined;
    try {
      await fs.appendFile(this.#file(batch), lines);
    } catch (error) {
      await (batch.bytes ? this.#shorten(batch, batch.bytes) : fs.rm(this.#file(batch), { force: true }));
      throw error;
    }
    if (batch.bytes === 0) this.#batches.push(batch);
    batch.bytes += lines.length;
    this.#growing = batch;
  }

  /** Returns the oldest batch, which never grows again. It stays queued until `remove`. */
  async take() {
    while (this.#batches.length) {
      const batch = (this.#taken = this.#batches[0]);
      if (batch === this.#growing) this.#growing = undefined;
      const content = await this.#read(batch);
      const body = content.subarray(0, content.lastIndexOf(NEWLINE) + 1);
      if (body.length < content.length) {
        await this.#shorten(batch, body.length);
        this.#onDrop(1, "torn", "a write to the spool was cut short");
      }
      if (body.length) return { batch, body };
      if (batch.bytes) this.#onDrop(1, "torn", "a file of the spool was deleted");
      await this.remove(batch);
    }
    return undefined;
  }

  /** @param {Batch} batch */
  async remove(batch) {
    await fs.rm(this.#file(batch), { force: true });
    this.#batches = this.#batches.filter((other) => other !== batch);
    if (batch === this.#growing) this.#growing = undefined;
  }

  /**
   * Halves a batch, and says whether it could: one line cannot be split.
   *
   * @param {Batch} batch
   * @param {Buffer} body
   */
  async split(batch, body) {
    const cut = body.lastIndexOf(NEWLINE, body.length / 2 - 1) + 1 || body.indexOf(NEWLINE) + 1;
    if (cut === body.length) return false;
    const rest = { ...batch, sequence: batch.sequence + cut, bytes: body.length - cut };
    const draft = path.join(this.#directory, "split.tmp");
    await fs.writeFile(draft, body.subarray(cut), { flush: true });
    await fs.rename(draft, this.#file(rest));
    await this.#shorten(batch, cut);
    this.#batches.splice(this.#batches.indexOf(batch) + 1, 0, rest);
    return true;
  }

  /** @param {number} bytes */
  async #trimTo(bytes) {
    let excess = this.#batches.reduce((sum, batch) => sum + batch.bytes, 0) - bytes;
    while (excess > 0) {
      const oldest = this.#batches.find((batch) => batch !== this.#taken);
      if (!oldest) return;
      const count = (await this.#read(oldest)).toString("latin1").split("\n").length - 1;
      await this.remove(oldest);
      this.#onDrop(count, "spool_full", `the spool has reached ${this.#limitSetting}`);
      excess -= oldest.bytes;
    }
  }

  /**
   * An operator may delete files to free the disk, so a missing one counts as empty.
   * @param {Batch} batch
   */
  async #read(batch) {
    return fs.readFile(this.#file(batch)).catch((error) => {
      if (error.code === "ENOENT") return Buffer.alloc(0);
      throw error;
    });
  }

  /**
   * @param {Batch} batch
   * @param {number} bytes
   */
  async #shorten(batch, bytes) {
    await fs.truncate(this.#file(batch), bytes);
    batch.bytes = bytes;
  }

  /** @param {Batch} batch */
  #file({ sequence, producer }) {
    return path.join(this.#directory, `${sequence}.${producer}.ndjson`);
  }
}
