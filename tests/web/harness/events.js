// Events for tests to send.

import { deflateSync } from "node:zlib";

/** A position now, on nauvis of instance 1 unless `fields` says otherwise. */
export function position(playerId, x, y, fields = {}) {
  return { playerId, instanceId: "1", surface: "nauvis", x, y, ...fields };
}

/** The end of a player's session, on instance 1 unless `fields` says otherwise. */
export function leave(playerId, fields = {}) {
  return { type: "sessionEnd", playerId, instanceId: "1", ...fields };
}

/** Something that a player did at a time, on nauvis of instance 1 unless `fields` says otherwise. */
export function action(playerId, action, x, y, timeMs, fields = {}) {
  return { type: "action", playerId, instanceId: "1", surface: "nauvis", action, x, y, timeMs, ...fields };
}

/** A map tag that is added, edited or moved, on nauvis of instance 1 unless `fields` says otherwise. */
export function tag(tagId, text, x, y, fields = {}) {
  return { type: "tag", instanceId: "1", surface: "nauvis", tagId, text, x, y, ...fields };
}

/** One position a second from `startMs`, both ends included, at the `[x, y]` that `route(second)` gives. */
export function walk(playerId, startMs, seconds, route, fields = {}) {
  return Array.from({ length: seconds + 1 }, (_, second) =>
    position(playerId, ...route(second), { timeMs: startMs + second * 1000, ...fields }),
  );
}

/** A chunk of nauvis on instance 1, whose tiles have the RGB565 colours that `colourAt(column, row)` gives. */
export function chunk(x, y, colourAt, fields = {}) {
  const pixels = Buffer.alloc(2 * 32 * 32);
  for (let n = 0; n < 32 * 32; n++) pixels.writeUInt16LE(colourAt(n % 32, Math.floor(n / 32)), 2 * n);
  const colors = deflateSync(pixels).toString("base64");
  return { type: "chunk", instanceId: "1", surface: "nauvis", x, y, colors, ...fields };
}

/** A chunk of grass, with water that blocks rails on the map's tiles where `isWater(x, y)`. */
export function shore(x, y, isWater, fields = {}) {
  const wet = (column, row) => isWater(32 * x + column, 32 * y + row);
  const mask = Buffer.alloc((32 * 32) / 8);
  for (let n = 0; n < 32 * 32; n++) if (wet(n % 32, Math.floor(n / 32))) mask[n >> 3] |= 0x80 >> n % 8;
  const blocked = deflateSync(mask).toString("base64");
  return chunk(x, y, (column, row) => (wet(column, row) ? 0x1a51 : 0x4ae4), { blocked, ...fields });
}

/** A whole minute, about this many minutes ago. */
export function minutesAgo(minutes) {
  return (Math.floor(Date.now() / 60_000) - minutes) * 60_000;
}
