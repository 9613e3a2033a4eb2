// Telling players apart.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Colours, PALETTE } from "../../../web/logic/colours.js";
import { placeLabels } from "../../../web/logic/label-layout.js";
import { inSentence } from "../../../web/logic/wording.js";

/** The colour that a player gets when nobody else is there. */
const colourOf = (playerId) => new Colours().of(playerId);

const room = { width: 400, height: 300 };
const request = (id, x, y) => ({ id, x, y, width: 60, height: 16 });
const apart = (a, b) => a.x + a.width <= b.x || b.x + b.width <= a.x || a.y + a.height <= b.y || b.y + b.height <= a.y;

test("in a crowd, labels stay on the screen and apart, and the most important is among them", () => {
  const labels = placeLabels(
    Array.from({ length: 500 }, (_, n) => request(n, (n * 73) % 400, (n * 31 + 50) % 300)),
    room,
  );
  assert.equal(labels[0].id, 0);
  assert.ok(labels.length > 20);
  for (const a of labels) {
    assert.ok(a.x >= 0 && a.y >= 0 && a.x + a.width <= room.width && a.y + a.height <= room.height);
    assert.ok(labels.every((b) => a === b || apart(a, b)));
  }
});

test("a label avoids an obstacle", () => {
  const obstacle = { x: 205, y: 0, width: 100, height: 300 };
  assert.ok(apart(placeLabels([request("ada", 200, 100)], { ...room, obstacles: [obstacle] })[0], obstacle));
});

test("a label stays on the side where it was", () => {
  assert.equal(placeLabels([request("ada", 200, 100)], { ...room, sides: new Map([["ada", 3]]) })[0].side, 3);
});

test("names that differ by a digit mostly differ in colour", () => {
  assert.ok(new Set(Array.from({ length: 10 }, (_, n) => colourOf(`player${n}`))).size >= 7);
});

function coloursOf(...companies) {
  const colours = new Colours();
  for (const company of companies) colours.meet(company);
  return (name) => colours.of(name);
}

const company = PALETTE.map((_, n) => `engineer ${n * n}`);

test("players in one place all differ in colour, in the same way for every viewer", () => {
  assert.ok(new Set(company.map(colourOf)).size < company.length, "some of these names share a first choice");
  assert.equal(new Set(company.map(coloursOf(company))).size, company.length);
  assert.deepEqual(company.map(coloursOf(company.toReversed())), company.map(coloursOf(company)));
});

test("newcomers do not change anyone's colour", () => {
  const early = company.slice(12);
  assert.deepEqual(early.map(coloursOf(early, company)), early.map(coloursOf(early)));
});

test("a name can neither turn a sentence around nor bury it", () => {
  assert.equal(inSentence("\u202eada"), "ada");
  assert.equal(inSentence(`${"🚂".repeat(70)}7`), `${"🚂".repeat(28)}…${"🚂".repeat(34)}7`);
});
