// A video that is made a frame at a time. Each frame is dated by its number, so a slow machine makes the same film.

import { packWebm } from "../logic/webm.js";
import { messageOf } from "../logic/wording.js";

/** @import { Picture } from "../logic/webm.js" */

export const FRAME_MS = 1000 / 30;
const BITS_A_SECOND = 5_000_000;
const KEY_EVERY_FRAMES = 60;
/** The frames that may wait for the encoder, uncompressed. */
const MAX_WAITING = 4;
const STILL_QUALITY = 0.8;

export class Film {
  /** How many have been added. */
  frames = 0;
  bytes = 0;
  /** @type {string | null} Why the encoder gave up. */
  error = null;

  #canvas;
  /** @type {Picture[]} */
  #pictures = [];
  /** @type {VideoEncoder | null} Browsers offer it only to pages that come over HTTPS or from the same machine. */
  #encoder = null;
  /** Without it, each frame is saved as a WebP, which is a VP8 key frame in a wrapper. This is the last in line. */
  #stills = Promise.resolve();

  /** @param {HTMLCanvasElement} canvas Each frame is taken from it. */
  constructor(canvas) {
    this.#canvas = canvas;
    if (!globalThis.VideoEncoder) return;
    this.#encoder = new VideoEncoder({
      output: (chunk) => {
        const bytes = new Uint8Array(chunk.byteLength);
        chunk.copyTo(bytes);
        this.#keep({ bytes, timeMs: Math.round(chunk.timestamp / 1000), isKey: chunk.type === "key" });
      },
      error: (error) => this.#fail(error),
    });
    const { width, height } = canvas;
    this.#encoder.configure({ codec: "vp8", width, height, bitrate: BITS_A_SECOND, framerate: 1000 / FRAME_MS });
  }

  /** Whether the encoder should be given time before the next frame. */
  get busy() {
    return (this.#encoder?.encodeQueueSize ?? this.frames - this.#pictures.length) >= MAX_WAITING;
  }

  /** Adds what is on the canvas now. */
  add() {
    if (this.error !== null) return;
    const number = this.frames++;
    const timeMs = Math.round(number * FRAME_MS);
    if (this.#encoder) {
      const frame = new VideoFrame(this.#canvas, { timestamp: timeMs * 1000, duration: FRAME_MS * 1000 });
      this.#encoder.encode(frame, { keyFrame: number % KEY_EVERY_FRAMES === 0 });
      frame.close();
    } else {
      /** @type {Promise<Blob | null>} */
      const still = new Promise((resolve) => this.#canvas.toBlob(resolve, "image/webp", STILL_QUALITY));
      this.#stills = this.#stills
        .then(async () => this.#keep({ bytes: await vp8Of(await still), timeMs, isKey: true }))
        .catch((error) => this.#fail(error));
    }
  }

  /** Waits for the frames that are still being encoded. `file` is null if none came out. */
  async finish() {
    await (this.#encoder?.flush() ?? this.#stills).catch((error) => this.#fail(error));
    if (this.#encoder?.state === "configured") this.#encoder.close();
    const { width, height } = this.#canvas;
    const last = this.#pictures.at(-1);
    const parts = last && packWebm(this.#pictures, { width, height, durationMs: last.timeMs + FRAME_MS });
    return { file: parts ? new Blob(parts, { type: "video/webm" }) : null, lost: this.frames - this.#pictures.length };
  }

  /** @param {Picture} picture */
  #keep(picture) {
    this.#pictures.push(picture);
    this.bytes += picture.bytes.length;
  }

  /** @param {unknown} error */
  #fail(error) {
    this.error ??= messageOf(error);
  }
}

/**
 * The frame in a WebP, which is a RIFF file: a header of 12 bytes, and chunks with a name and a length.
 * @param {Blob | null} still
 */
async function vp8Of(still) {
  const file = new DataView(still?.type === "image/webp" ? await still.arrayBuffer() : new ArrayBuffer(0));
  for (let at = 12; at + 8 <= file.byteLength; ) {
    const [name, length] = [String.fromCharCode(...new Uint8Array(file.buffer, at, 4)), file.getUint32(at + 4, true)];
    if (name === "VP8 ") return new Uint8Array(file.buffer, at + 8, length);
    at += 8 + length + (length % 2);
  }
  throw new Error("This browser cannot make WebM");
}
