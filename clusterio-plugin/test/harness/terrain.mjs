// Compares the terrain that Spoor serves with what the game has charted.

import assert from "node:assert/strict";
import { inflateSync } from "node:zlib";

import { eventually } from "../../../tests/web/harness/wait.js";

/** With this, a test need not wait ten seconds for its chunks. */
export const QUICK_TERRAIN = "--terrain-interval=200ms";
const SIDE = 256;

function paeth(left, above, corner) {
  const off = (value) => Math.abs(left + above - corner - value);
  return [left, above, corner].reduce((best, value) => (off(value) < off(best) ? value : best));
}

/** The pixels of a PNG in 8-bit RGBA. */
function decode(png) {
  assert.deepEqual([png.readUInt32BE(16), png.readUInt32BE(20), png[24], png[25]], [SIDE, SIDE, 8, 6]);
  const parts = [];
  for (let at = 8; at < png.length; at += png.readUInt32BE(at) + 12) {
    if (png.toString("latin1", at + 4, at + 8) !== "IDAT") continue;
    parts.push(png.subarray(at + 8, at + 8 + png.readUInt32BE(at)));
  }
  const rows = inflateSync(Buffer.concat(parts));
  const stride = SIDE * 4;
  const pixels = new Uint8Array(SIDE * stride);
  const byte = (row, at) => (row < 0 || at < 0 ? 0 : pixels[row * stride + at]);
  for (let row = 0; row < SIDE; row++) {
    const start = row * (stride + 1);
    for (let at = 0; at < stride; at++) {
      const [left, above, corner] = [byte(row, at - 4), byte(row - 1, at), byte(row - 1, at - 4)];
      const guess = rows[start] === 4 ? paeth(left, above, corner) : [0, left, above, (left + above) >> 1][rows[start]];
      pixels[row * stride + at] = rows[start + 1 + at] + guess;
    }
  }
  return pixels;
}

/** Waits until each tile of a chunk of Nauvis is shown as `expected(x, y)`, in RGBA. */
export function chunkShown(spoor, instance, chunkX, chunkY, expected) {
  const [tileX, tileY] = [chunkX >> 3, chunkY >> 3];
  return eventually(async () => {
    const response = await fetch(`${spoor.url}/v1/instances/${instance}/surfaces/nauvis/tiles/0/${tileX}/${tileY}.png`);
    assert.equal(response.status, 200);
    const pixels = decode(Buffer.from(await response.arrayBuffer()));
    for (let y = chunkY * 32; y < chunkY * 32 + 32; y++) {
      for (let x = chunkX * 32; x < chunkX * 32 + 32; x++) {
        const at = ((y - tileY * SIDE) * SIDE + x - tileX * SIDE) * 4;
        assert.deepEqual([x, y, ...pixels.subarray(at, at + 4)], [x, y, ...expected(x, y)]);
      }
    }
  });
}

/** Waits until a surface has the tags with these texts, in alphabetical order, and returns them. */
export function tagsShown(spoor, instance, surface, texts) {
  return eventually(async () => {
    const { tags } = await spoor.get(`v1/instances/${instance}/surfaces/${surface}/tags`);
    assert.deepEqual(tags.map(({ text }) => text).sort(), texts);
    return tags;
  });
}

/** Waits until Spoor shows what game/countryside.lua charts, and nothing beside it. */
export async function countrysideShown(spoor, instance) {
  const picture = (x, y) => [x < 0, y < 5, (x + y) % 3 === 0, true].map((isFull) => (isFull ? 255 : 0));
  for (const x of [-1, 0]) for (const y of [-1, 0]) await chunkShown(spoor, instance, x, y, picture);
  await chunkShown(spoor, instance, 1, 0, () => [0, 0, 0, 0]);
}
