// Decodes the binary form of `/v1/paths` to what its JSON form parses to. docs/formats.md gives the layout.

/** @import { PathsPage, Point } from "./types.js" */

export const PACKED_PATHS = "application/vnd.spoor.paths";

const MAGIC = "SPPA";
const VERSION = 1;
const CUT_SHORT = "The server's answer is cut short.";
/** A name may begin with a byte order mark, which is then part of it. */
const UTF8 = new TextDecoder("utf-8", { ignoreBOM: true });

/**
 * Throws an error with a message fit to show, if the bytes are not a whole page that this map can read.
 * @param {Uint8Array} bytes
 * @returns {PathsPage}
 */
export function decodePaths(bytes) {
  const input = new Reader(bytes);
  if (UTF8.decode(input.take(MAGIC.length)) !== MAGIC) throw new Error("The server's answer is not a page of paths.");
  const version = input.byte();
  if (version !== VERSION) {
    throw new Error(`The server's paths have format version ${version}, and this map reads ${VERSION}. Reload the page.`);
  }
  const flags = input.byte();
  const next = input.text();
  const headings = [];
  for (let left = input.uint(), startMs = 0; left > 0; left--) {
    const heading = readHeading(input, startMs);
    headings.push(heading);
    startMs = heading.startMs;
  }
  const column = () => new Reader(input.take(input.uint()));
  const columns = { ticks: column(), drifts: column(), xs: column(), ys: column() };
  const sessions = headings.map(({ shape, ...session }) => ({
    ...session,
    legs: readLegs(columns, shape, session.startMs),
  }));
  const page = { sessions, partial: (flags & 1) === 1, ...((flags & 2) === 2 && { lacks: JSON.parse(input.text()) }) };
  return next === "" ? page : { ...page, next };
}

/**
 * @param {Reader} input
 * @param {number} previousStartMs
 */
function readHeading(input, previousStartMs) {
  const sessionId = input.take(8).reduce((hex, byte) => byte.toString(16).padStart(2, "0") + hex, "");
  const [playerId, instanceId, surface] = [input.text(), input.text(), input.text()];
  const kind = input.byte() === 1 ? "camera" : "player";
  const startMs = previousStartMs + input.int();
  const endReason = input.text() || null;
  const endMs = endReason === null ? null : startMs + input.int();
  const [unit, firstTick, stride] = [2 ** -input.byte(), input.uint(), input.uint()];
  const lengths = [];
  for (let left = input.uint(); left > 0; left--) lengths.push(input.uint());
  const shape = { unit, firstTick, stride, lengths };
  return { sessionId, playerId, instanceId, surface, kind, startMs, endMs, endReason, shape };
}

/**
 * @param {Record<"ticks" | "drifts" | "xs" | "ys", Reader>} columns
 * @param {ReturnType<typeof readHeading>["shape"]} shape
 * @param {number} startMs
 */
function readLegs({ ticks, drifts, xs, ys }, { unit, firstTick, stride, lengths }, startMs) {
  let [timeMs, tick, x, y] = [startMs, firstTick, 0, 0];
  return lengths.map((length) => {
    /** @type {Point[]} */
    const leg = [];
    while (leg.length < length) {
      const elapsed = ticks.int() * stride;
      tick += elapsed;
      timeMs += Math.trunc((elapsed * 50) / 3) + drifts.int();
      x += xs.int() * unit;
      y += ys.int() * unit;
      leg.push([timeMs, tick, x, y]);
    }
    return leg;
  });
}

/** Reads values off the front of some bytes. */
export class Reader {
  #bytes;
  #at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
  }

  get ended() {
    return this.#at >= this.#bytes.length;
  }

  byte() {
    if (this.ended) throw new Error(CUT_SHORT);
    return this.#bytes[this.#at++];
  }

  /** @param {number} length */
  take(length) {
    if (!(this.#at + length <= this.#bytes.length)) throw new Error(CUT_SHORT);
    return this.#bytes.subarray(this.#at, (this.#at += length));
  }

  /** LEB128. It multiplies, because times do not fit the 32 bits of a shift. */
  uint() {
    let byte = this.byte();
    let value = byte & 0x7f;
    for (let scale = 0x80; byte >= 0x80; scale *= 0x80) {
      byte = this.byte();
      value += (byte & 0x7f) * scale;
    }
    return value;
  }

  /** Zigzag. */
  int() {
    const value = this.uint();
    return value & 1 ? -(value + 1) / 2 : value / 2;
  }

  text() {
    return UTF8.decode(this.take(this.uint()));
  }
}
