// What Spoor has of one instance's terrain and tags, kept in a file beside their spool.
//
// The file vouches for a pass only while the game is stopped and Spoor has taken all of it. So a host that is killed,
// or a spool that is lost, leaves no word, and the next run sends everything.

import fs from "node:fs";
import path from "node:path";

/**
 * @typedef {import("./terrain.js").Wish & { pass: string, serial: number, generation?: string }} Sent
 * @typedef {{ worldId?: string, surfaces: string[] }} Tagged The surfaces on which Spoor may have tags.
 */

export class Ledger {
  /** The pass, and how far it has been put in the spool. Null if a new one is needed. @type {Sent | null} */
  sent = null;
  /** How many events the spool had lost when that pass began. */
  lost = 0;
  /** @type {Tagged} */
  tagged = { surfaces: [] };
  /** Spoor's latest word on the instance's generation. @type {{ url: string, generation: string } | undefined} */
  heard;
  #isRunning = false;
  #file;
  #outbox;
  #log;
  /** What the file holds. */
  #text = "";
  #hasWarned = false;

  /**
   * @param {string} directory
   * @param {() => Pick<import("./outbox.js").Outbox, "lost" | "isDrained">} outbox
   * @param {{ warn(message: string): void }} log
   */
  constructor(directory, outbox, log) {
    this.#file = path.join(directory, "ledger.json");
    this.#outbox = outbox;
    this.#log = log;
    try {
      const { sent, tagged } = JSON.parse(fs.readFileSync(this.#file, "utf8"));
      if (Array.isArray(tagged.surfaces)) [this.sent, this.tagged] = [sent ?? null, tagged];
    } catch {
      // A file that is missing or damaged vouches for nothing.
    }
    this.#text = JSON.stringify({ sent: this.sent, tagged: this.tagged });
  }

  /** Whether the pass has yet to learn the generation in which it began. */
  get lacksGeneration() {
    return this.sent !== null && this.sent.generation === undefined;
  }

  /** @param {boolean} isRunning Whether the game may send something. */
  setRunning(isRunning) {
    this.#isRunning = isRunning;
    this.keep();
  }

  /**
   * @param {string} url
   * @param {string | undefined} generation Spoor 0.1 tells none. It gets everything again once it does.
   */
  hear(url, generation) {
    if (generation !== undefined) this.heard = { url, generation };
    if (this.sent?.url === url) this.sent.generation ??= generation ?? "";
  }

  /** @param {string} url The Spoor that has taken a batch, which need not be the one that it was meant for. */
  delivered(url) {
    if (this.sent?.url !== url) this.sent = null;
    this.keep();
  }

  /** Brings the file up to date, which is rarely needed. It does not wait, since the host may be about to exit. */
  keep() {
    const { isDrained, lost } = this.#outbox();
    const isWhole = !this.#isRunning && isDrained && lost === this.lost;
    const text = JSON.stringify({ sent: isWhole ? this.sent : null, tagged: this.tagged });
    if (text === this.#text) return;
    try {
      // This much works on a full disk too.
      fs.rmSync(this.#file, { force: true });
      this.#text = text;
      fs.mkdirSync(path.dirname(this.#file), { recursive: true });
      fs.writeFileSync(this.#file, text);
    } catch (error) {
      if (!this.#hasWarned) this.#log.warn(`Cannot note which terrain Spoor has, so it may be sent again: ${error}`);
      this.#hasWarned = true;
    }
  }
}
