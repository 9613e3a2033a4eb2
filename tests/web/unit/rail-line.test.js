// Path codes, and the shapes and directions of rails.

import assert from "node:assert/strict";
import { test } from "node:test";

import { formatLink, parseLink } from "../../../web/logic/link.js";
import { decodeLine, encodeLine, formatRail, joinLines, parseRail } from "../../../web/logic/rail-line.js";
import { assertNear } from "../harness/near.js";
import { OCTAGON, SQUARE } from "../harness/toy-rails.js";

const from = { x: -10, y: -3, direction: "e" };
const code = (pieces, ...bytes) => ({ from, pieces, bits: Buffer.from(bytes).toString("base64") });

test("0 is straight, 10 is left and 11 is right, from the highest bit", () => {
  const line = decodeLine(SQUARE, code(4, 0b0_10_11_0_00));
  assert.deepEqual(line.pieces.map(({ move, to }) => [move, to.x, to.y, to.direction]), [
    ["S", -8, -3, "e"],
    ["L", -4, -7, "n"],
    ["R", 0, -11, "e"],
    ["S", 2, -11, "e"],
  ]);
  assert.deepEqual([line.length, line.railItems], [16, 8]);
});

test("a hundred straight rails take 13 bytes", () => {
  const straight = code(100, ...Array(13).fill(0));
  assert.deepEqual(encodeLine(decodeLine(SQUARE, straight)), { geometry: "square", ...straight });
});

test("joined lines are one path code, wherever in a byte the first ends", () => {
  const first = decodeLine(SQUARE, code(4, 0b11_11_10_0_0));
  const second = decodeLine(SQUARE, { ...code(2, 0b11_10_0000), from: first.to });
  assert.deepEqual(encodeLine(joinLines(first, second)), { geometry: "square", ...code(6, 0b11_11_10_0_1, 0b1_10_00000) });
});

test("a link carries a line there and back, also if its plus signs were not escaped", () => {
  const line = decodeLine(SQUARE, code(12, 0xfb, 0xef, 0xbe));
  assert.equal(formatRail(line), "square_-10_-3_e_12_++++");
  for (const fragment of [formatLink({ rail: formatRail(line) }), `#rail=${formatRail(line)}`]) {
    assert.deepEqual(parseRail(parseLink(fragment).rail, [OCTAGON, SQUARE]), line);
  }
});

test("a damaged railway says what is wrong with it", () => {
  const damages = {
    square_0_1_e: /missing or unreadable/,
    "square_0.5_1_e_1_AA": /missing or unreadable/,
    maglev_0_1_e_1_AA: /geometry/,
    square_2000000_1_e_1_AA: /edge of the map/,
    square_0_1_e_99999999999_AA: /over 20,000 pieces/,
    "square_0_1_e_1_<b>": /not base64/,
    square_0_1_e_9_AA: /count of pieces/,
    square_0_1_e_8_AAA: /count of pieces/,
    square_0_1_e_1_AQ: /count of pieces/,
    square_0_1_e_8_AQ: /count of pieces/,
    square_0_1_e_0_: /count of pieces/,
    square_1_1_e_1_AA: /no rail fits at 1, 1/,
    square_0_1_ne_1_AA: /no rail fits/,
    "square_0_1_e_12_////": /runs over itself/,
  };
  for (const [text, reason] of Object.entries(damages)) assert.throws(() => parseRail(text, [SQUARE]), reason, text);
});

test("directions are those of the geometry, and go round", () => {
  assert.deepEqual([SQUARE.rotate("n", -1), SQUARE.rotate("w", 1), OCTAGON.rotate("n", 1)], ["w", "n", "ne"]);
  assert.deepEqual([SQUARE, OCTAGON].map((geometry) => geometry.directionOf({ x: -10, y: 9 })), ["w", "sw"]);
});

test("a curve leaves and arrives in line with its neighbours, and bulges between", () => {
  const curve = SQUARE.pieceFrom({ x: 0, y: 1, direction: "e" }, "R");
  const [first, middle, last] = [0, 0.5, 1].map((share) => SQUARE.pointOn(curve, share));
  assertNear(first, { x: 0, y: 1 });
  assertNear(first.along, { x: 1, y: 0 });
  assertNear(last, { x: 4, y: 5 });
  assertNear(last.along, { x: 0, y: 1 });
  assertNear(Math.hypot(middle.x, middle.y - 5), 4, 0.15);
});
