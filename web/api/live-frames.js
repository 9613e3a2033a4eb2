// Decodes the binary frames of the live socket. docs/formats.md gives the layout.

import { Reader } from "./packed-paths.js";

/** @import { Frame, Position, Presence } from "./types.js" */

const FLAG = { roster: 1, snapshot: 2, more: 4, stale: 8 };
const RECORD = { place: 0, joined: 1, left: 2, named: 3, gone: 4, firstPosition: 8 };
const STEPS_PER_TILE = 256;

/** @typedef {{number: number, named?: Presence, x: number, y: number, timeMs: number, tick: number}} Move */

/** @returns {{joined: Presence[], left: Presence[], gone: number[], moves: Move[]}} */
const noRecords = () => ({ joined: [], left: [], gone: [], moves: [] });

/** It serves one socket, since a name is sent only when its player arrives. */
export class FrameDecoder {
  /** @type {Map<number, Presence>} */
  #numbered = new Map();
  /** Those of the frame under way. */
  #records = noRecords();

  /**
   * Throws if the message cannot be read.
   * @param {Uint8Array} message
   * @returns {Frame | null} Null if the frame goes on in the next message.
   */
  take(message) {
    const input = new Reader(message);
    const [flags, nowMs] = [input.byte(), input.int()];
    const staleSinceMs = flags & FLAG.stale ? input.int() : null;
    this.#readRecords(input, nowMs);
    if (flags & FLAG.more) return null;

    const { joined, left, gone, moves } = this.#records;
    this.#records = noRecords();
    const head = { isSnapshot: (flags & FLAG.snapshot) !== 0, nowMs, staleSinceMs };
    if (flags & FLAG.roster) return { of: "roster", ...head, joined, left };
    if (head.isSnapshot) this.#numbered.clear();
    return { of: "positions", ...head, ...this.#withNames(gone, moves) };
  }

  /**
   * @param {Reader} input
   * @param {number} nowMs
   */
  #readRecords(input, nowMs) {
    const { joined, left, gone, moves } = this.#records;
    let [instanceId, surface, timeMs, tick] = ["", "", nowMs, 0];
    /** @type {Presence | undefined} Whose position comes next. */
    let named;
    const presence = () => ({ playerId: input.text(), instanceId, surface });
    while (!input.ended) {
      const head = input.uint();
      if (head >= RECORD.firstPosition) {
        const [x, y] = [input.int() / STEPS_PER_TILE, input.int() / STEPS_PER_TILE];
        timeMs += input.int();
        tick += input.int();
        moves.push({ number: head - RECORD.firstPosition, named, x, y, timeMs, tick });
        named = undefined;
      } else if (head === RECORD.place) [instanceId, surface] = [input.text(), input.text()];
      else if (head === RECORD.joined) joined.push(presence());
      else if (head === RECORD.left) left.push(presence());
      else if (head === RECORD.gone) gone.push(input.uint());
      else if (head === RECORD.named) [, named] = /** @type {const} */ ([input.uint(), presence()]);
      else throw new Error(`A live frame has the unknown record ${head}.`);
    }
  }

  /**
   * @param {number[]} gone
   * @param {Move[]} moves
   */
  #withNames(gone, moves) {
    /** @type {Presence[]} */
    const left = [];
    /** @type {Map<number, Position>} A number may pass to another player between two messages, and the first has then left. */
    const positions = new Map();
    for (const number of gone) {
      const presence = this.#numbered.get(number);
      if (presence) left.push(presence);
      this.#numbered.delete(number);
    }
    for (const { number, named, x, y, timeMs, tick } of moves) {
      const known = this.#numbered.get(number);
      const presence = named ?? known;
      if (!presence) throw new Error(`A live frame has a position for the unknown number ${number}.`);
      if (known && (known.playerId !== presence.playerId || known.surface !== presence.surface)) left.push(known);
      this.#numbered.set(number, presence);
      const { playerId, instanceId, surface } = presence;
      positions.set(number, { playerId, instanceId, surface, x, y, timeMs, tick });
    }
    return { left, positions: [...positions.values()] };
  }
}
