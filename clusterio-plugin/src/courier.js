// Carries the positions of all of a host's instances to Spoor in one request, on the beat that Spoor gives every host.
//
// A request and a write to disk cost Spoor far more than the events in them. Only first tries go this way: a batch that
// meets any trouble is posted alone, under the same number, so its outbox sees the same answers as without a courier.

import { post, postJointly } from "./post.js";

/** @import { Outcome, Post } from "./post.js" */
/** @import { Target } from "./target.js" */

const BEAT_MS = 250;
/** The first post waits up to this long for those of the other instances, whose spools are being written too. */
const GATHER_MS = 40;
/** However slow the disk has been, the spools are written no earlier than this before the request should leave. */
const LONGEST_PREPARE_MS = 100;
/** A larger batch is a backlog, and worth a request of its own. */
const SMALL_BYTES = 64 * 1024;
/** With their heads, these are well within Spoor's limits for a joint request. */
const MOST_POSTS = 128;
const MOST_BYTES = 512 * 1024;
/** After a joint request has failed, posts go alone for this long. */
const ALONE_MS = 10_000;
const UNUSED_MS = 60_000;

/** @typedef {{ post: Post, resolve: (outcome: Outcome | undefined) => void }} Waiting */

/** Instances share a request only if they have the same URL and token. Times are those of `performance.now()`. */
class Route {
  usedMs = 0;
  #target;
  /** Any one moment at which the spools should be written. */
  #beatMs = 0;
  /** When they last were. */
  #flushedMs = -Infinity;
  /** The longest that it has lately taken from a beat to its request. */
  #prepareMs = 15;
  /** The latest beat, until its request leaves. @type {{ atMs: number, instances: number } | undefined} */
  #round;
  /** @type {NodeJS.Timeout | undefined} */
  #gathering;
  /** @type {(() => void)[]} */
  #flushes = [];
  /** @type {Waiting[]} */
  #waiting = [];
  #aloneUntilMs = 0;

  /** @param {Target} target */
  constructor(target) {
    this.#target = target;
  }

  /** @param {() => void} flush */
  onBeat(flush) {
    if (this.#flushes.push(flush) > 1) return;
    // Each answer moves the beat a little. A second round on the same one would split the request, and make it late.
    const nowMs = performance.now();
    const fromMs = Math.max(nowMs, this.#flushedMs + BEAT_MS / 2);
    const waitMs = fromMs - nowMs + ((((this.#beatMs - fromMs) % BEAT_MS) + BEAT_MS) % BEAT_MS);
    setTimeout(() => {
      this.#flushedMs = performance.now();
      this.#round = { atMs: this.#flushedMs, instances: this.#flushes.length };
      for (const due of this.#flushes.splice(0)) due();
    }, waitMs);
  }

  /**
   * @param {Post} post
   * @returns {Promise<Outcome | undefined>} Nothing if it did not go.
   */
  async join(post) {
    if (post.body.length > SMALL_BYTES || performance.now() < this.#aloneUntilMs) return undefined;
    const bytes = this.#waiting.reduce((sum, other) => sum + other.post.body.length, post.body.length);
    if (this.#waiting.length === MOST_POSTS || bytes > MOST_BYTES) this.#send();
    return new Promise((resolve) => {
      const count = this.#waiting.push({ post, resolve });
      if (count === this.#round?.instances) this.#send();
      else if (count === 1) this.#gathering = setTimeout(() => this.#send(), GATHER_MS);
    });
  }

  async #send() {
    clearTimeout(this.#gathering);
    const [waiting, sentMs] = [this.#waiting.splice(0), performance.now()];
    if (this.#round) {
      this.#prepareMs = Math.min(Math.max(sentMs - this.#round.atMs, this.#prepareMs * 0.95), LONGEST_PREPARE_MS);
      this.#round = undefined;
    }
    const answer = await postJointly(this.#target, waiting.map(({ post }) => post));
    if (answer) this.#beatMs = sentMs + answer.nextMs - this.#prepareMs;
    else this.#aloneUntilMs = performance.now() + ALONE_MS;
    for (const [index, { resolve }] of waiting.entries()) resolve(answer?.outcomes[index]);
  }
}

export class Courier {
  /** @type {Map<string, Route>} */
  #routes = new Map();

  /**
   * Calls `flush` on the next beat, together with those of the other instances.
   * @param {Target} target
   * @param {() => void} flush
   */
  onBeat(target, flush) {
    this.#route(target).onBeat(flush);
  }

  /**
   * Like `post`, but in company if it can.
   * @param {Target} target
   * @param {Post} one
   */
  async post(target, one) {
    const outcome = await this.#route(target).join(one);
    return outcome?.next === "moveOn" ? outcome : post(target, one);
  }

  /** @param {Target} target */
  #route({ url, token }) {
    const [key, nowMs] = [JSON.stringify([url, token]), performance.now()];
    let route = this.#routes.get(key);
    if (!route) {
      for (const [old, { usedMs }] of this.#routes) if (nowMs - usedMs > UNUSED_MS) this.#routes.delete(old);
      this.#routes.set(key, (route = new Route({ url, token })));
    }
    route.usedMs = nowMs;
    return route;
  }
}
