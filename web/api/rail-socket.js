// The rail planner's socket, open only while it is asked things. It has no timers; call `poll`.
// The server drops a search when the next request comes, so a moving cursor would never get an answer if every move
// were sent. A request therefore waits for the answer before it, unless the cursor has come to rest.

import { Backoff } from "./backoff.js";

/** @import { Place, RailAnswer, RailRequest } from "./types.js" */

/** @typedef {{place: Place, world: string | undefined, request: RailRequest}} Search */

/** @typedef {"lost" | "garbled" | "busy" | "unavailable"} Trouble */

const LEAST_GAP_MS = 30;
const REST_MS = 150;
const ANSWER_WAIT_MS = 40_000;
/** The server takes only a few planners at a time, so an unused socket is closed. */
const IDLE_MS = 60_000;

export class RailSocket {
  /** @type {Trouble | null} Why the search is not being answered. It is tried again for as long as it is wanted. */
  trouble = null;

  #ports;
  /** @type {{socket: WebSocket, ground: string, ready: boolean} | null} */
  #connection = null;
  /** @type {{id: number, key: string, request: RailRequest} | null} What the server is working on. */
  #sent = null;
  #wanted = { key: "", sinceMs: 0 };
  /** What the viewer last asked, whatever the terrain. */
  #asked = { key: "", sinceMs: 0 };
  #lastId = 0;
  /** When the socket was last dialled or sent a request. */
  #usedMs = -Infinity;
  #nowMs = 0;
  #backoff = new Backoff({ firstMs: 1000, longestMs: 8000 });

  /**
   * @param {object} ports
   * @param {(place: Place, world: string | undefined) => WebSocket} ports.open
   * @param {(request: RailRequest, answer: RailAnswer) => void} ports.onAnswer May throw, if it makes no sense of it.
   * @param {() => void} [ports.onDrop]
   */
  constructor(ports) {
    this.#ports = ports;
  }

  /**
   * Does whatever is due. Call it on every frame.
   * @param {Search | null} search What still needs an answer.
   * @param {number} nowMs A steady local clock.
   */
  poll(search, nowMs) {
    this.#nowMs = nowMs;
    const unusedMs = nowMs - this.#usedMs;
    if (!search) {
      this.trouble = null;
      // A busy factory changes its terrain all the time, and that alone should not hold one of the few planners.
      if (nowMs - this.#asked.sinceMs >= IDLE_MS) this.close();
      return;
    }
    const question = { ...search.request, terrain: undefined };
    const asked = JSON.stringify(question);
    if (asked !== this.#asked.key) this.#asked = { key: asked, sinceMs: nowMs };
    const [key, ground] = [JSON.stringify(search), JSON.stringify([search.place, search.world])];
    if (key !== this.#wanted.key) this.#wanted = { key, sinceMs: nowMs };
    if (this.#connection?.ground !== ground) this.close();
    if (!this.#connection) {
      if (nowMs >= this.#backoff.untilMs) this.#connect(search, ground);
    } else if (!this.#connection.ready || key === this.#sent?.key) {
      if (unusedMs >= ANSWER_WAIT_MS) this.#fail("lost");
    } else if (this.#sent ? nowMs - this.#wanted.sinceMs >= REST_MS : unusedMs >= LEAST_GAP_MS) {
      this.#sent = { id: ++this.#lastId, key, request: search.request };
      this.#usedMs = nowMs;
      this.#connection.socket.send(JSON.stringify({ id: this.#sent.id, ...question }));
    }
  }

  /** @param {number} nowMs */
  closeIfIdle(nowMs) {
    if (nowMs - this.#usedMs >= IDLE_MS) this.close();
  }

  /** The server is back, so there is no need to wait. */
  retryNow() {
    this.#backoff.untilMs = -Infinity;
  }

  /** Closes the socket, which also ends the server's search. The next search dials again. */
  close() {
    if (!this.#connection) return;
    const { socket, ready } = this.#connection;
    socket.onmessage = null;
    socket.onclose = null;
    // A browser logs an error for a socket that is closed before it has opened.
    if (ready) socket.close();
    else socket.onopen = () => socket.close();
    this.#connection = null;
    this.#sent = null;
  }

  /**
   * @param {Search} search
   * @param {string} ground
   */
  #connect({ place, world }, ground) {
    const connection = { socket: this.#ports.open(place, world), ground, ready: false };
    this.#connection = connection;
    this.#usedMs = this.#nowMs;
    connection.socket.onopen = () => (connection.ready = true);
    connection.socket.onmessage = ({ data }) => {
      try {
        this.#receive(JSON.parse(data));
      } catch {
        this.#fail("garbled");
      }
    };
    connection.socket.onclose = () => {
      // While nothing is asked, the loss is nothing to tell of.
      if (this.#sent || !connection.ready) this.#fail("lost");
      else this.#pause();
      this.#ports.onDrop?.();
    };
  }

  /** @param {RailAnswer} answer */
  #receive(answer) {
    if (answer.type === "noPlan" && (answer.reason === "busy" || answer.reason === "unavailable")) {
      return this.#fail(answer.reason);
    }
    const sent = this.#sent;
    if (!sent || (answer.id ?? sent.id) !== sent.id) return;
    this.#ports.onAnswer(sent.request, answer);
    [this.#sent, this.trouble] = [null, null];
    this.#backoff.succeed();
  }

  /** @param {Trouble} trouble */
  #fail(trouble) {
    this.trouble = trouble;
    this.#pause();
  }

  #pause() {
    this.close();
    this.#backoff.fail(this.#nowMs);
  }
}
