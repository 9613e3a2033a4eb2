// The railway's layer, judged by the points that it hands to the canvas.

import assert from "node:assert/strict";
import { test } from "node:test";

import { drawRail } from "../../../web/draw/rail.js";
import { MAX_PIECES } from "../../../web/logic/rail-line.js";
import { Viewport } from "../../../web/logic/viewport.js";
import { assertNear } from "../harness/near.js";
import { SQUARE } from "../harness/toy-rails.js";

globalThis.Path2D = class {
  points = [];
  moveTo = (x, y) => this.points.push({ x, y });
  lineTo = this.moveTo;
};

/** The longest line that a link holds, and its ends. `moves` repeat. */
function longLine(moves) {
  const [ends, pieces] = [[{ x: 0, y: 1, direction: "e" }], []];
  for (let n = 0; n < MAX_PIECES; n++) {
    pieces.push(SQUARE.pieceFrom(ends[n], moves[n % moves.length]));
    ends.push(pieces[n].to);
  }
  return { line: { geometry: SQUARE, pieces }, ends };
}

/** The points of the first stroke, which runs along the line's middle. */
function middleOf(line, view) {
  const paths = [];
  drawRail({ context: { stroke: (path) => paths.push(path) } }, view, { rail: { line, blocked: [] } });
  return paths[0].points;
}

function viewOf(spots) {
  const view = new Viewport();
  view.resize(1000, 1000);
  view.fit(spots);
  return view;
}

const onScreen = (view, { x, y }) => ({ x: view.screenX(x), y: view.screenY(y) });

test("from afar, a winding line takes about a point a pixel, and reaches both of its ends", () => {
  const { line, ends } = longLine("LRRL");
  const view = viewOf(ends);
  const points = middleOf(line, view);
  assert.ok(points.length > 500 && points.length < 2000, `${points.length} points`);
  assertNear(points[0], onScreen(view, ends[0]), 1e-6);
  assertNear(points.at(-1), onScreen(view, ends.at(-1)), 1e-6);
});

test("from afar, the corners between long straight runs stay within a pixel", () => {
  const run = "S".repeat(999);
  const { line, ends } = longLine(`${run}L${run}R`);
  const view = viewOf(ends);
  const points = middleOf(line, view);
  assert.ok(points.length < 50, `${points.length} points`);
  for (let n = 0; n <= MAX_PIECES; n += 1000) {
    const corner = onScreen(view, ends[n]);
    assert.ok(points.some(({ x, y }) => Math.hypot(x - corner.x, y - corner.y) < 1), `no point at the end of piece ${n}`);
  }
});

test("from near, only the pieces in view are drawn, and each of them", () => {
  const { line, ends } = longLine("LRRL");
  const view = viewOf([ends[MAX_PIECES / 2]]);
  const points = middleOf(line, view);
  assert.ok(points.length < 500, `${points.length} points`);
  const seen = ends.filter((end) => view.shows(end)).map((end) => onScreen(view, end));
  assert.ok(seen.length > 10);
  assert.deepEqual(seen.filter((end) => !points.some(({ x, y }) => Math.hypot(x - end.x, y - end.y) < 1e-6)), []);
});
