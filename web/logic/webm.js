// Packs VP8 frames into a WebM file, with the length and the index that a player needs to seek in it.

/** @typedef {{bytes: Uint8Array<ArrayBuffer>, timeMs: number, isKey: boolean}} Picture */

/** @typedef {Uint8Array<ArrayBuffer>[]} Parts Bytes that are never copied into one piece. */

const ID = {
  header: 0x1a45dfa3,
  docType: 0x4282,
  docTypeVersion: 0x4287,
  docTypeReadVersion: 0x4285,
  segment: 0x18538067,
  info: 0x1549a966,
  timestampScale: 0x2ad7b1,
  duration: 0x4489,
  muxingApp: 0x4d80,
  writingApp: 0x5741,
  tracks: 0x1654ae6b,
  trackEntry: 0xae,
  trackNumber: 0xd7,
  trackUid: 0x73c5,
  trackType: 0x83,
  codec: 0x86,
  video: 0xe0,
  width: 0xb0,
  height: 0xba,
  cues: 0x1c53bb6b,
  cuePoint: 0xbb,
  cueTime: 0xb3,
  cuePositions: 0xb7,
  cueTrack: 0xf7,
  cueCluster: 0xf1,
  cluster: 0x1f43b675,
  timestamp: 0xe7,
  block: 0xa3,
};

/**
 * @param {Picture[]} pictures In order. A key frame comes first, and at least every 30 s.
 * @param {{width: number, height: number, durationMs: number}} film
 * @returns {Parts}
 */
export function packWebm(pictures, { width, height, durationMs }) {
  const duration = new Uint8Array(8);
  new DataView(duration.buffer).setFloat64(0, durationMs);
  const apps = [text(ID.muxingApp, "Spoor"), text(ID.writingApp, "Spoor")];
  const info = element(ID.info, number(ID.timestampScale, 1_000_000), element(ID.duration, [duration]), ...apps);
  const video = element(ID.video, number(ID.width, width), number(ID.height, height));
  const track = [ID.trackNumber, ID.trackUid, ID.trackType].map((id) => number(id, 1));
  const tracks = element(ID.tracks, element(ID.trackEntry, ...track, text(ID.codec, "V_VP8"), video));

  /** @type {Picture[][]} */
  const runs = [];
  for (const picture of pictures) {
    if (picture.isKey) runs.push([]);
    runs[runs.length - 1].push(picture);
  }
  const clusters = runs.map(cluster);
  // Numbers have a fixed width, so the index is as long with wrong offsets as with the right ones.
  const cuesFrom = (/** @type {number} */ offset) => {
    const points = runs.flatMap(([{ timeMs }], index) => {
      const positions = element(ID.cuePositions, number(ID.cueTrack, 1), number(ID.cueCluster, offset));
      offset += lengthOf(clusters[index]);
      return element(ID.cuePoint, number(ID.cueTime, timeMs), positions);
    });
    return element(ID.cues, points);
  };
  const cues = cuesFrom(lengthOf([...info, ...tracks, ...cuesFrom(0)]));
  const versions = [number(ID.docTypeVersion, 2), number(ID.docTypeReadVersion, 2)];
  const header = element(ID.header, text(ID.docType, "webm"), ...versions);
  return [...header, ...element(ID.segment, info, tracks, cues, clusters.flat())];
}

/** @param {Picture[]} pictures A key frame, and those that build on it. */
function cluster(pictures) {
  const startMs = pictures[0].timeMs;
  const blocks = pictures.flatMap(({ bytes, timeMs, isKey }) =>
    element(ID.block, [Uint8Array.of(0x81, ...bigEndian(timeMs - startMs, 2), isKey ? 0x80 : 0), bytes]),
  );
  return element(ID.cluster, number(ID.timestamp, startMs), blocks);
}

/**
 * @param {number} id
 * @param {Parts[]} children
 * @returns {Parts}
 */
function element(id, ...children) {
  const body = children.flat();
  const idBytes = bigEndian(id, Math.ceil(id.toString(16).length / 2));
  // 0x08 says that the length takes five bytes, itself included.
  return [Uint8Array.of(...idBytes, 0x08, ...bigEndian(lengthOf(body), 4)), ...body];
}

/**
 * @param {number} id
 * @param {number} value
 */
function number(id, value) {
  return element(id, [bigEndian(value, 4)]);
}

/**
 * @param {number} id
 * @param {string} ascii
 */
function text(id, ascii) {
  return element(id, [Uint8Array.from(ascii, (letter) => letter.charCodeAt(0))]);
}

/**
 * @param {number} value
 * @param {number} length At most 4.
 */
function bigEndian(value, length) {
  return Uint8Array.from({ length }, (_, index) => value >>> (8 * (length - 1 - index)));
}

/** @param {Parts} parts */
function lengthOf(parts) {
  return parts.reduce((length, part) => length + part.length, 0);
}
