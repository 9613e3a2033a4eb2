// The pyramid of terrain tiles.

import assert from "node:assert/strict";
import { test } from "node:test";

import {
  cover,
  keyOf,
  levelFor,
  MAX_IN_VIEW,
  overviewOf,
  pixelsOf,
  sideAt,
  tilesInView,
  TOP_LEVEL,
} from "../../../web/logic/tiles.js";
import { MAX_ZOOM, MIN_ZOOM, Viewport } from "../../../web/logic/viewport.js";

const EVERYWHERE = { left: -(2 ** 24), top: -(2 ** 24), right: 2 ** 24, bottom: 2 ** 24 };
const RATIOS = [0.5, 1, 1.25, 1.5, 2, 3];

function viewAt(camera, width = 1000, height = 600) {
  const view = new Viewport();
  view.resize(width, height);
  view.moveTo(camera);
  return view;
}

function* everyZoom() {
  for (let zoom = MIN_ZOOM; zoom <= MAX_ZOOM; zoom *= 1.37) for (const ratio of RATIOS) yield { zoom, ratio };
}

/** Images that are their own keys. */
const having =
  (...keys) =>
  (address) =>
    keys.includes(keyOf(address)) ? keyOf(address) : null;
const described = (pieces) => pieces.map(({ address, image, left, top, size }) => [keyOf(address), image, left, top, size]);

test("the level is the finest whose pixels are no smaller than the screen's", () => {
  for (const { zoom, ratio } of everyZoom()) {
    const z = levelFor(viewAt({ zoom }), ratio);
    const devicePixels = 2 ** z * zoom * ratio;
    assert.ok(devicePixels >= 1 && (z === 0 || devicePixels < 2), `level ${z} at zoom ${zoom}, ratio ${ratio}`);
  }
});

test("a vast screen gets a coarser level in place of more tiles", () => {
  for (const { zoom, ratio } of everyZoom()) {
    const view = viewAt({ x: 77, y: -5, zoom }, 7680, 4320);
    assert.ok(tilesInView(view, levelFor(view, ratio), EVERYWHERE).length <= MAX_IN_VIEW);
  }
});

test("tiles come nearest first, on both sides of the origin", () => {
  const tiles = tilesInView(viewAt({ x: -10, y: 20, zoom: 2 }, 400, 400), 0, EVERYWHERE);
  assert.deepEqual(tiles.map(keyOf), ["0/-1/0", "0/0/0", "0/-1/-1", "0/0/-1"]);
});

test("no tile lies outside the bounds, whose right and bottom are not theirs", () => {
  const bounds = { left: -32, top: 0, right: 256, bottom: 256 };
  assert.deepEqual(tilesInView(viewAt({ x: 1, zoom: 1 }), 0, bounds).map(keyOf), ["0/0/0", "0/-1/0"]);
  assert.deepEqual(tilesInView(viewAt({ x: 900, zoom: 1 }), 0, bounds), []);
  assert.deepEqual(overviewOf(viewAt({ x: 900, zoom: 1 }), 0, bounds), []);
});

test("an overview is three levels up, where the pyramid has one", () => {
  const [view, bounds] = [viewAt({ zoom: 1 }), { left: 0, top: 0, right: 512, bottom: 32 }];
  assert.deepEqual(overviewOf(view, 0, bounds).map(keyOf), ["3/0/0"]);
  assert.deepEqual(overviewOf(view, TOP_LEVEL, bounds), []);
});

test("a tile that is here is drawn alone", () => {
  const pieces = cover({ z: 1, x: 0, y: 0 }, having("0/0/0", "1/0/0", "2/0/0"));
  assert.deepEqual(described(pieces), [["1/0/0", "1/0/0", 0, 0, 256]]);
});

test("the nearest coarser tile lends its matching part", () => {
  const pieces = cover({ z: 0, x: -1, y: 6 }, having("2/-1/1", "3/-1/0"));
  assert.deepEqual(described(pieces), [["0/-1/6", "2/-1/1", 192, 128, 64]]);
  assert.deepEqual(cover({ z: 0, x: -1, y: 6 }, having("2/0/1")), []);
});

test("finer tiles stand in where there are some, and a coarser one fills only the rest", () => {
  assert.deepEqual(described(cover({ z: 1, x: 0, y: 0 }, having("0/1/0", "2/0/0"))), [
    ["0/0/0", "2/0/0", 0, 0, 64],
    ["0/1/0", "0/1/0", 0, 0, 256],
    ["0/0/1", "2/0/0", 0, 64, 64],
    ["0/1/1", "2/0/0", 64, 64, 64],
  ]);
  assert.deepEqual(described(cover({ z: 2, x: -1, y: 0 }, having("0/-4/3"))), [["0/-4/3", "0/-4/3", 0, 0, 256]]);
});

test("tiles meet on whole device pixels across levels, within a pixel of their true place", () => {
  for (const { zoom, ratio } of everyZoom()) {
    const view = viewAt({ x: -999_123.37, y: 54_321.9, zoom });
    const z = levelFor(view, ratio);
    const [{ x, y }] = tilesInView(view, z, EVERYWHERE);
    const own = pixelsOf({ z, x, y }, view, ratio);
    assert.ok(Object.values(own).every(Number.isInteger));
    assert.ok(Math.abs(own.left - view.screenX(x * sideAt(z)) * ratio) <= 1);
    assert.ok(Math.abs(own.top - view.screenY(y * sideAt(z)) * ratio) <= 1);
    const next = pixelsOf({ z, x: x + 1, y: y + 1 }, view, ratio);
    const finer = pixelsOf({ z: z - 1, x: 2 * x + 2, y: 2 * y + 2 }, view, ratio);
    for (const { left, top } of [next, finer]) assert.deepEqual([left, top], [own.right, own.bottom]);
  }
});

test("a pan does not change a tile's size", () => {
  const widths = Array.from({ length: 20 }, (_, step) => {
    const { left, right } = pixelsOf({ z: 0, x: 1, y: 0 }, viewAt({ x: step / 7, zoom: 1.302 }), 1);
    return right - left;
  });
  assert.equal(new Set(widths).size, 1);
});
