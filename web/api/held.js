// An answer that the page holds, tied to all that it depends on. Whatever is fetched and kept is kept in one of these.
//
// - When its subject or the directives change, it goes at once.
// - When its data changes, it stays until the new answer is here, and goes if that fails.
// - When a detail of the question changes, or it grows old, it is still true, and stays until there is a new answer.

import { isDamaged } from "../logic/lacks.js";
import { messageOf } from "../logic/wording.js";
import { ApiError } from "./http.js";

/** @import { Reads, Revisions } from "./revisions.js" */
/** @import { Coverage } from "./types.js" */

/**
 * @template T
 * @typedef {object} Question
 * @property {unknown} about The subject: place, world, period, player. It is compared as JSON.
 * @property {Reads} reads
 * @property {(signal: AbortSignal) => Promise<T>} ask
 * @property {unknown} [detail] The part of the subject that is wanted, such as what is in view. It is compared as JSON.
 * @property {boolean} [namesNobody] It holds no player, so to it a directive is only a change of data.
 * @property {number} [minGapMs] The least time between requests for different details.
 * @property {number} [maxAgeMs] For an answer that reaches the present, which ordinary play goes on changing.
 */

const RETRY_MS = 3000;
/** Damage lasts until someone repairs it, and a question that was too large is likely to stay so. */
const SLOW_RETRY_MS = 60_000;
const REFUSALS = [400, 422];
/** A backfill changes the data many times in a row, so the wait between renewals doubles while that goes on. */
const RENEW_GAP_MS = { least: 500, most: 4000 };

/** @template T */
export class Held {
  /** @type {T | null} */
  value = null;
  /** @type {string | null} Why the last request failed. */
  error = null;

  #revisions;
  #onChange;
  /** @type {{question: Question<T>, about: string, detail: string, revision: string, localMs: number} | null} */
  #asked = null;
  /** @type {AbortController | null} */
  #request = null;
  /** The revision of the data that `value` was made from. */
  #revision = "";
  #refused = false;
  #renewGapMs = RENEW_GAP_MS.least;

  /**
   * @param {Revisions} revisions
   * @param {() => void} onChange
   */
  constructor(revisions, onChange) {
    this.#revisions = revisions;
    this.#onChange = onChange;
    revisions.onDirectives(() => this.#forgetPlayers());
  }

  get busy() {
    return this.#request !== null;
  }

  /** Whether a request has ended, well or badly. */
  get answered() {
    return this.value !== null || this.error !== null;
  }

  /**
   * Keeps the answer current, for as long as it is called. It is cheap enough to call on every frame.
   * @param {Question<T>} question
   * @param {number} localMs A steady local clock.
   */
  async keep(question, localMs) {
    if (this.#asked?.about !== JSON.stringify([question.about])) this.drop();
    if (this.#revisions.awaited && readsHistory(question)) return;
    const sinceMs = localMs - (this.#asked?.localMs ?? -Infinity);
    if (this.#asked && (this.busy || sinceMs < this.#waitMs(question))) return;
    const goesOn = sinceMs < 2 * RENEW_GAP_MS.most && this.#revisions.of(question.reads) !== this.#revision;
    this.#renewGapMs = goesOn ? Math.min(2 * this.#renewGapMs, RENEW_GAP_MS.most) : RENEW_GAP_MS.least;
    await this.#ask(question, localMs);
  }

  /**
   * Asks once, for something that the viewer has ordered, such as a file.
   * @param {Reads} reads
   * @param {Question<T>["ask"]} ask
   */
  async once(reads, ask) {
    this.drop();
    const asking = this.#ask({ about: null, reads, ask }, -Infinity);
    this.#onChange();
    await asking;
  }

  /** Gives up the request in flight, and keeps the answer. */
  cancel() {
    this.#request?.abort();
    this.#request = null;
  }

  /** Forgets the answer, so that the next `keep` asks anew. */
  drop() {
    if (!this.#asked) return;
    this.cancel();
    this.#asked = this.value = this.error = null;
    this.#onChange();
  }

  /** A request in flight may have been answered under the old directives, so it starts again. */
  #forgetPlayers() {
    const [asked, busy] = [this.#asked, this.busy];
    if (!asked || !readsHistory(asked.question) || asked.question.namesNobody) return;
    this.drop();
    if (busy) this.#ask(asked.question, asked.localMs);
  }

  /**
   * How long after the last request the next is due.
   * @param {Question<T>} question
   */
  #waitMs({ reads, detail, minGapMs = 0, maxAgeMs = Infinity }) {
    const coverage = /** @type {Coverage | null} */ (this.value);
    const moved = JSON.stringify([detail]) !== this.#asked?.detail;
    const outdated = this.#revisions.of(reads) !== this.#asked?.revision;
    if (this.error !== null) return this.#refused && !moved && !outdated ? SLOW_RETRY_MS : RETRY_MS;
    return Math.min(
      maxAgeMs,
      moved ? minGapMs : Infinity,
      outdated ? this.#renewGapMs : Infinity,
      coverage?.partial ? (isDamaged(coverage) ? SLOW_RETRY_MS : RETRY_MS) : Infinity,
    );
  }

  /**
   * @param {Question<T>} question
   * @param {number} localMs
   */
  async #ask(question, localMs) {
    const { signal } = (this.#request = new AbortController());
    const revision = this.#revisions.of(question.reads);
    const [about, detail] = [JSON.stringify([question.about]), JSON.stringify([question.detail])];
    this.#asked = { question, about, detail, revision, localMs };
    try {
      const value = await question.ask(signal);
      if (signal.aborted) return;
      [this.value, this.error, this.#revision] = [value, null, revision];
    } catch (error) {
      if (signal.aborted) return;
      if (revision !== this.#revision) this.value = null;
      this.error = messageOf(error);
      this.#refused = error instanceof ApiError && REFUSALS.includes(error.status);
    }
    this.#request = null;
    this.#onChange();
  }
}

/** @param {{reads: Reads}} question */
function readsHistory({ reads }) {
  return typeof reads === "string" ? reads !== "nothing" : "history" in reads;
}
