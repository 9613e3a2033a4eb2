// Judging terrain by the canvas's pixels, and by the tiles that the page asks for.

import assert from "node:assert/strict";

import { eventually } from "./wait.js";

export const TILES = "**/tiles/**";
export const [RED, GREEN, BLUE, WHITE] = [0xf800, 0x07e0, 0x001f, 0xffff];

/** Names a pixel of the dimmed terrain. A line of the grid does not change its name. */
export function nameOf(rgb) {
  const lit = rgb.map((channel) => (channel > 120 ? 1 : channel < 60 ? 0 : "?")).join("");
  return { 100: "red", "010": "green", "001": "blue", 111: "white", "000": "ground" }[lit] ?? `rgb(${rgb})`;
}

/** Waits until each `[x, y, name]` holds. */
export function showsColours(map, ...spots) {
  return eventually(async () => {
    const seen = await Promise.all(spots.map(async ([x, y]) => [x, y, nameOf((await map.pixelsAt(x, y))[0])]));
    assert.deepEqual(seen, spots);
  });
}

export const tilesAsked = (map) => map.requests.flatMap(({ pathname }) => pathname.match(/tiles\/(.*)\.png/)?.[1] ?? []);

/** Holds back the tiles that match, until the returned function is called. */
export async function hold(map, pattern) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await map.page.route(pattern, (route) => released.then(() => route.continue()));
  return release;
}
