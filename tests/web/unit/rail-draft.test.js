// What clicks, the cursor and the server's answers do to a railway in the making.

import assert from "node:assert/strict";
import { test } from "node:test";

import * as drafts from "../../../web/logic/rail-draft.js";
import { formatRail, parseRail } from "../../../web/logic/rail-line.js";
import { OCTAGON, SQUARE } from "../harness/toy-rails.js";

const { aimed, answered, blankDraft, clicked, draftOf, linesOf, openRequestOf, requestOf, rotated } = drafts;
const at = (x, y) => ({ x, y });
const started = (choices) => clicked(blankDraft({ geometry: OCTAGON, ...choices }), at(0.2, 0.9));
const lengths = (draft) => Object.values(linesOf(draft)).map((line) => line?.pieces.length ?? 0);

/** Answers a request with up to eight straight rails. */
function straight(draft, pieces, request = openRequestOf(draft)) {
  return answered(draft, request, { type: "plan", from: request.from, pieces, bits: "AA==" });
}

test("the start turns until there is an end, which is free until it is turned", () => {
  const start = rotated(started(), -1);
  assert.equal(requestOf(aimed(start, at(1, 1))), null);
  const aiming = aimed(start, at(0, 50));
  assert.deepEqual([requestOf(aiming).from, requestOf(aiming).to.direction], [{ x: 0, y: 1, direction: "ne" }, undefined]);
  const { from, to } = requestOf(aimed(rotated(aiming, 1), at(50, 0)));
  assert.deepEqual([from.direction, to.direction], ["ne", "sw"]);
});

test("the cursor changes nothing within a tile, or once the end is pinned", () => {
  const aiming = aimed(started(), at(20, 1));
  assert.equal(aimed(aiming, at(20.3, 1.8)), aiming);
  const pinned = clicked(aiming, at(20, 1));
  assert.equal(aimed(pinned, at(40, 1)), pinned);
  assert.equal(clicked(pinned, at(40, 1)).target.x, 40.5);
});

test("the last line stays during a search, and goes with a refusal", () => {
  const moved = aimed(straight(aimed(started(), at(8, 1)), 4), at(12, 1));
  assert.deepEqual(lengths(moved), [4, 0]);
  const refused = answered(moved, openRequestOf(moved), { type: "noPlan", reason: "goalBlocked", detail: "" });
  assert.deepEqual([lengths(refused), openRequestOf(refused)], [[0, 0], null]);
});

test("an answer for an earlier target stands in, and one for another question is ignored", () => {
  const first = aimed(started(), at(8, 1));
  const standIn = straight(aimed(first, at(12, 1)), 4, requestOf(first));
  assert.deepEqual([lengths(standIn), openRequestOf(standIn).to.x], [[4, 0], 12.5]);
  const elsewhere = aimed(clicked(blankDraft(first), at(2, 1)), at(8, 1));
  for (const other of [straight(standIn, 6), elsewhere, { ...first, allowUncharted: true }, blankDraft(first)]) {
    assert.equal(straight(other, 4, requestOf(first)), other);
  }
});

test("a manual click lays the offer, or waits for its own answer", () => {
  const offered = straight(aimed(started({ manual: true }), at(50, 1)), 5);
  assert.deepEqual([lengths(offered), requestOf(offered).to], [[0, 5], at(50.5, 1.5)]);
  const laid = clicked(offered, at(50, 1));
  assert.deepEqual(lengths(laid), [5, 0]);

  const hovering = aimed(laid, at(70, 1));
  const waiting = straight(aimed(clicked(hovering, at(14, 1)), at(90, 1)), 5, requestOf(hovering));
  assert.deepEqual([lengths(waiting)[0], requestOf(waiting).from.x, requestOf(waiting).to.x], [5, 10, 14.5]);
  assert.equal(formatRail(straight(waiting, 2).laid), "octagon_0_1_e_7_AA");
});

test("a start that is blamed turns until the next click", () => {
  const pinned = clicked(started(), at(50, 1));
  const blamed = answered(pinned, requestOf(pinned), { type: "noPlan", reason: "startBlocked" });
  const turned = rotated(straight(rotated(blamed, 1), 4), 1);
  assert.deepEqual([turned.heading, turned.arrival], ["s", null]);
  assert.equal(drafts.turnableEnd(clicked(turned, at(60, 1))), "end");
});

test("other terrain is searched again, but keeps laid pieces and does not lay a click that was refused", () => {
  const pinned = straight(clicked(started(), at(8, 1)), 4);
  assert.equal(drafts.onTerrain(pinned, ""), pinned);
  assert.deepEqual(openRequestOf(drafts.onTerrain(pinned, "new")), { ...requestOf(pinned), terrain: "new" });
  const byHand = clicked(drafts.withManual(pinned, true), at(50, 1));
  assert.equal(requestOf(byHand).laid.pieces, 4);
  const refused = answered(byHand, requestOf(byHand), { type: "noPlan", reason: "goalBlocked" });
  assert.deepEqual(lengths(straight(drafts.onTerrain(refused, "new"), 5)), [4, 5]);
});

test("a link's line needs no search, and can be built on by hand and then by ghost", () => {
  const linked = draftOf(parseRail("octagon_0_1_e_8_AA", [OCTAGON]));
  assert.deepEqual([lengths(linked), openRequestOf(aimed(linked, at(90, 9)))], [[8, 0], null]);
  const byHand = straight(clicked(drafts.withManual(linked, true), at(50, 1)), 5);
  const ghost = straight(aimed(drafts.withManual(byHand, false), at(30, 1)), 2);
  assert.deepEqual([lengths(ghost), lengths(clicked(ghost, at(30, 1)))], [[13, 2], [15, 0]]);
});

test("another geometry keeps the ends, in directions that it has", () => {
  const pinned = rotated(clicked(rotated(started(), 1), at(0, 50)), 1);
  const { geometry, from, to } = requestOf(drafts.withGeometry(pinned, SQUARE));
  assert.deepEqual([geometry, from.x, to.y], ["square", 0, 51]);
  assert.ok(["e", "s"].includes(from.direction) && ["s", "w"].includes(to.direction));
});

test("an end is snapped if it has a direction, and the line is not where it was asked for", () => {
  const snapped = (x, arrival) => drafts.snappedEnds(straight(aimed({ ...started(), arrival }, at(x, 1)), 4));
  assert.deepEqual(snapped(8, "e"), { start: false, end: false });
  assert.deepEqual(snapped(7, "e"), { start: false, end: true });
  assert.deepEqual(snapped(7, null), { start: false, end: false });
});
