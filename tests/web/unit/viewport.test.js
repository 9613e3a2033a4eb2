// The camera.

import assert from "node:assert/strict";
import { test } from "node:test";

import { MAX_ZOOM, MIN_ZOOM, Viewport, WORLD_EDGE } from "../../../web/logic/viewport.js";
import { assertNear } from "../harness/near.js";

function viewport(view) {
  const made = new Viewport();
  made.resize(800, 600);
  made.moveTo(view);
  return made;
}

test("tiles map to pixels and back, with y growing southwards", () => {
  const view = viewport({ x: 100, y: -50, zoom: 4 });
  assert.deepEqual([view.screenX(110), view.screenY(-45)], [440, 320]);
  assert.deepEqual(view.toWorld(440, 320), { x: 110, y: -45 });
});

test("a dragged tile stays under the pointer", () => {
  const view = viewport({ zoom: 4 });
  const tile = view.toWorld(100, 100);
  view.panBy(30, -20);
  assertNear(view.toWorld(130, 80), tile);
});

test("zooming keeps the tile under the pointer, even at the limits", () => {
  for (const [factor, zoom] of [
    [2, 8],
    [1e9, MAX_ZOOM],
    [1e-9, MIN_ZOOM],
  ]) {
    const view = viewport({ x: 7, y: 9, zoom: 4 });
    const tile = view.toWorld(50, 500);
    view.zoomAt(factor, 50, 500);
    assert.equal(view.zoom, zoom);
    assertNear(view.toWorld(50, 500), tile);
  }
});

test("the camera stops at the edge of the world", () => {
  assertNear(viewport({ x: 1e300, y: -1e300 }), { x: WORLD_EDGE, y: -WORLD_EDGE });
});

test("fitting shows every spot, and one spot with its surroundings", () => {
  const view = viewport({});
  const spots = [
    { x: -4000, y: 10 },
    { x: 900, y: 7000 },
  ];
  view.fit(spots);
  assert.ok(spots.every((spot) => view.shows(spot)));
  assert.ok(!view.shows({ x: 0, y: 12_000 }));
  view.fit([{ x: 5, y: 6 }]);
  assertNear(view, { x: 5, y: 6 });
  assert.ok(view.shows({ x: 37, y: 38 }));
});

test("fitting nobody leaves the camera alone", () => {
  const view = viewport({ x: 1, y: 2, zoom: 3 });
  view.fit([]);
  assertNear(view, { x: 1, y: 2, zoom: 3 });
});

test("the scale bar is a round distance that fits, at every zoom", () => {
  for (let zoom = MIN_ZOOM; zoom <= MAX_ZOOM; zoom *= 1.3) {
    const { tiles, pixels } = viewport({ zoom }).scaleBar(120);
    assert.match(String(tiles), /^[125]0*$/);
    assertNear(pixels, tiles * zoom);
    assert.ok(pixels > 47 && pixels <= 120, `${pixels} pixels at zoom ${zoom}`);
  }
});

/** The lower right of the canvas, without its centre. */
const CORNER = { x: 500, y: 400, width: 200, height: 100 };
const LINE = [
  { x: -90, y: -60 },
  { x: 90, y: 60 },
];

test("every way to aim the camera uses the visible part, also when that changes afterwards", () => {
  for (const aim of [(view) => view.fit(LINE), (view) => view.centreOn({ x: 0, y: 0, radius: 95 })]) {
    const [early, late] = [viewport({}), viewport({})];
    early.resize(800, 600, CORNER);
    [early, late].forEach(aim);
    late.resize(800, 600, CORNER);
    assertNear(late, { x: early.x, y: early.y, zoom: early.zoom });
    assertNear(late.middle, { x: 0, y: 0 });
    assert.ok(LINE.every((spot) => late.sees(spot)));
  }
});

test("a banner moves neither a subject that is well clear of it nor a camera that was moved by hand", () => {
  const view = viewport({});
  view.centreOn({ x: 5, y: 6 });
  view.resize(800, 600, { x: 0, y: 80, width: 800, height: 520 });
  assertNear(view, { x: 5, y: 6 });
  view.panBy(2, 2);
  view.resize(800, 600, CORNER);
  assertNear(view, { x: 4, y: 5 });
});

test("revealing moves the camera only if it must, and zooms out only if panning is not enough", () => {
  const view = viewport({ zoom: 2 });
  view.reveal(LINE);
  assertNear(view, { x: 0, y: 0, zoom: 2 });
  view.resize(800, 600, { x: 0, y: 250, width: 800, height: 350 });
  view.reveal(LINE);
  assertNear(view, { x: 0, zoom: 2 });
  assert.ok(LINE.every((spot) => view.sees(spot)));
  view.resize(800, 600, CORNER);
  view.reveal(LINE);
  assert.ok(LINE.every((spot) => view.sees(spot)));
});
