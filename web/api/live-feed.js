// Keeps the live socket open, and watching what is wanted: reconnects, and tells a quiet server from a dead one.
// It has no timers; call `poll`.

import { samePlace } from "../logic/places.js";
import { Backoff } from "./backoff.js";
import { FrameDecoder } from "./live-frames.js";

/** @import { Frame, Place, Watch } from "./types.js" */

const PING_AFTER_MS = 3000;
const STALE_AFTER_PING_MS = 3000;
const DROP_AFTER_PING_MS = 10_000;
const RETRY_REFUSED_MS = 5000;
/** No name is this long. A link may have a longer one, over which the server would close the socket. */
const TOO_LONG = 256;
/** @type {Watch} */
const NOTHING = { roster: false, place: null };

export class LiveFeed {
  /** Whether the server is out of reach. */
  lost = false;
  wanted = NOTHING;
  /** @type {number | null} When the server last spoke, on the local clock. */
  heardMs = null;

  #ports;
  /** @type {WebSocket | null} */
  #socket = null;
  #link = newLink();
  /** @type {number | null} Since when an answer is owed, to a ping or to a new connection. */
  #askedMs = null;
  /** @type {Record<Frame["of"], number | null>} */
  #staleSinceMs = { roster: null, positions: null };
  /** The jitter keeps all the viewers of a restarted server from coming back at once. */
  #backoff = new Backoff({ firstMs: 500, longestMs: 8000, jitter: 0.5 });

  /**
   * @param {object} ports
   * @param {() => WebSocket} ports.open
   * @param {() => number} ports.now A steady local clock.
   * @param {(frame: Frame) => void} ports.onFrame
   * @param {(watch: Watch) => void} ports.onWatching The frames from now on are only of this.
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

  /** Since when the server itself has had no positions, on its own clock. */
  get staleSinceMs() {
    const times = Object.values(this.#staleSinceMs).filter((timeMs) => timeMs !== null);
    return times.length > 0 ? Math.min(...times) : null;
  }

  /** Whether the roster has come, and is being kept up. */
  get hasRoster() {
    return this.#link.has.roster;
  }

  /** The place of whose positions that is so. */
  get place() {
    return this.#link.has.positions ? this.#link.watching.place : null;
  }

  /** Asks for new snapshots as soon as the server is current. */
  renew() {
    this.#link.renews = this.#link.isOpen;
  }

  /** Does whatever is due. Call it a few times a second. */
  poll() {
    const now = this.#ports.now();
    this.#watch();
    if (!this.#socket) {
      if (now < this.#backoff.untilMs) return;
      this.#askedMs = now;
      this.#socket = this.#ports.open();
      this.#socket.binaryType = "arraybuffer";
      this.#socket.onopen = () => {
        this.#link.isOpen = true;
        this.#watch();
      };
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

  /** Says what is wanted, if that is news. Only one `watch` is under way at a time, so that its answer is known. */
  #watch() {
    const link = this.#link;
    if (!link.isOpen || link.asked) return;
    const isRefused = this.#ports.now() < link.refusedUntilMs && samePlace(link.refused, this.wanted.place);
    const renews = link.renews && this.status === "live";
    const { roster, place } = renews ? NOTHING : { ...this.wanted, ...(isRefused && { place: null }) };
    if (renews) link.renews = false;
    if (link.isAnswered && roster === link.watching.roster && isSame(place, link.watching.place)) return;
    link.asked = { roster, place };
    this.#askedMs ??= this.#ports.now();
    const names = place && { instance: place.instanceId.slice(0, TOO_LONG), surface: place.surface.slice(0, TOO_LONG) };
    this.#socket?.send(JSON.stringify({ type: "watch", roster, ...names }));
  }

  /** @param {string | ArrayBuffer} data */
  #receive(data) {
    let answer, frame;
    try {
      if (typeof data === "string") answer = JSON.parse(data);
      else frame = this.#link.decoder.take(new Uint8Array(data));
    } catch {
      // A frame is missing from now on, and only a new snapshot makes up for it.
      this.#drop();
      return;
    }
    this.lost = false;
    this.heardMs = this.#ports.now();
    this.#askedMs = null;
    this.#backoff.succeed();
    const nowMs = (frame ?? answer)?.nowMs;
    if (typeof nowMs === "number") this.#ports.onServerTime(nowMs);
    if (frame) {
      this.#link.has[frame.of] = true;
      this.#staleSinceMs[frame.of] = frame.staleSinceMs;
      this.#ports.onFrame(frame);
    } else if (answer?.type === "watching" || answer?.type === "error") {
      this.#settle(answer.type === "watching");
    }
  }

  /** @param {boolean} isGranted The `watch` that was under way. */
  #settle(isGranted) {
    const link = this.#link;
    const { asked, watching, has } = link;
    if (!asked) return;
    link.asked = null;
    if (isGranted) {
      has.roster &&= asked.roster;
      has.positions &&= samePlace(asked.place, watching.place);
      if (!asked.roster) this.#staleSinceMs.roster = null;
      if (!asked.place) this.#staleSinceMs.positions = null;
      [link.watching, link.isAnswered] = [asked, true];
      this.#ports.onWatching(asked);
    } else if (asked.place) {
      [link.refused, link.refusedUntilMs] = [asked.place, this.#ports.now() + RETRY_REFUSED_MS];
    } else {
      return this.#drop();
    }
    this.#watch();
  }

  #drop() {
    if (!this.#socket) return;
    this.#link = newLink();
    this.#socket.onopen = null;
    this.#socket.onmessage = null;
    this.#socket.onclose = null;
    this.#socket.close();
    this.#socket = null;
    this.lost = true;
    this.#ports.onDrop?.();
    this.#backoff.fail(this.#ports.now());
  }
}

/** What holds for one connection. */
function newLink() {
  return {
    decoder: new FrameDecoder(),
    isOpen: false,
    /** The first `watch` goes out even if it asks for nothing, since its answer tells the server's time. */
    isAnswered: false,
    renews: false,
    watching: NOTHING,
    /** Which snapshots of that have come. */
    has: { roster: false, positions: false },
    asked: /** @type {Watch | null} */ (null),
    refused: /** @type {Place | null} */ (null),
    refusedUntilMs: -Infinity,
  };
}

/** @type {(a: Place | null, b: Place | null) => boolean} */
const isSame = (a, b) => a === b || samePlace(a, b);
