// Map tags: thinning them out, following the playhead with few requests, and reports that name one.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";

import { Revisions } from "../../../web/api/revisions.js";
import { formatLink, parseLink } from "../../../web/logic/link.js";
import { namingIn, pointsSomewhere, readNamingReport } from "../../../web/logic/tag-words.js";
import { factsOfTag, nameOfTag, pickTag, TagSet } from "../../../web/logic/tags.js";
import { Viewport } from "../../../web/logic/viewport.js";
import { Tags } from "../../../web/model/tags.js";

const PLACE = { instanceId: "1", surface: "nauvis" };
const tag = (label, x, y, fields = {}) => ({ ...PLACE, tagId: label, text: label, label, x, y, timeMs: 1, ...fields });

function viewAt(camera) {
  const view = new Viewport();
  view.resize(900, 600);
  view.moveTo(camera);
  return view;
}

test("thousands of tags get few markers, which are apart, count the rest, and stay put in a pan", () => {
  const set = new TagSet(Array.from({ length: 5000 }, (_, n) => tag(`t${n}`, ((n * 7919) % 4001) - 2000, ((n * 104_729) % 2503) - 1250)));
  const view = viewAt({ zoom: 0.2 });
  const markers = set.markersIn(view, null);
  assert.ok(markers.length > 15 && markers.length <= 68, `${markers.length} markers`);
  assert.equal(markers.reduce((sum, { others }) => sum + 1 + others, 0), 5000);
  for (const a of markers) {
    assert.ok(markers.every((b) => a === b || Math.hypot(a.tag.x - b.tag.x, a.tag.y - b.tag.y) * view.zoom >= 14));
  }
  view.panBy(11, 7);
  assert.deepEqual(set.markersIn(view, null), markers);

  const hidden = set.tags.find((some) => markers.every((marker) => marker.tag !== some));
  assert.deepEqual(set.markersIn(view, hidden)[0], { tag: hidden, others: 0, chosen: true });
  assert.deepEqual(set.markersIn(viewAt({ ...hidden, zoom: 64 }), null), [{ tag: hidden, others: 0, chosen: false }]);
});

test("a tag is picked by its marker or its label, and of two at one spot the named one counts", () => {
  const set = new TagSet([tag("new", 10, 0, { timeMs: 5 }), tag("old", 10, 0), tag("far", 100, 0)]);
  assert.deepEqual([{ x: 10.04, y: 0 }, { x: 10, y: 0, tagId: "new" }, { x: 11, y: 0 }].map((spot) => set.at(spot)?.tagId), ["old", "new", undefined]);
  const view = viewAt({ zoom: 1 });
  const markers = set.markersIn(view, null);
  markers[1].label = { x: 564, y: 292, width: 40, height: 16 };
  assert.deepEqual([15, 50, 130].map((x) => pickTag(markers, view, { x, y: 0 }, 9)?.tag.tagId), ["old", undefined, "far"]);
});

test("a tag's words are on one line, and cannot reverse what follows them", () => {
  assert.equal(nameOfTag(tag(" a\n\u202eb ", 0, 0)), "a b");
  assert.equal(nameOfTag(tag("", 0, 0)), "Unnamed tag");
  assert.equal(factsOfTag(tag("a", 0, 0, { icon: "item/iron-plate", playerId: "ada" })), "Icon: iron plate · Last changed by ada");
  assert.equal(factsOfTag(tag("a", 0, 0)), "");
});

test("a link keeps the switch of the tags, and the place whose changes are listed", () => {
  assert.deepEqual(parseLink(formatLink({ hidesTags: true, changes: [1.5, -2, 32] })), { hidesTags: true, changes: [1.5, -2, 32] });
  assert.equal(formatLink({ hidesTags: false }), "#");
});

test("playback asks only when the playhead leaves what is known, and a frame waits for that", async () => {
  const asked = [];
  let failing = false;
  const api = {
    revisions: new Revisions(),
    async tags(place, timeMs) {
      asked.push(timeMs);
      if (failing) throw new Error("down");
      return timeMs < 5000 ? { tags: [tag("early", 0, 0)], untilMs: 5000 } : { tags: [tag("late", 0, 0)], sinceMs: 5000 };
    },
  };
  const cluster = { nowMs: 100_000, catalog: { answered: true } };
  const model = { place: PLACE, world: null, live: false, clock: {}, can: {}, cluster, overlay: {}, awaited: [], redraw() {}, changed() {} };
  const tags = new Tags(model, api);
  let localMs = 0;
  const drawn = () => model.overlay.tags?.set.tags[0].label;
  async function at(timeMs) {
    model.clock.timeMs = timeMs;
    const before = [model.awaited[0](), drawn()];
    for (let frame = 0; frame < 3; frame++) {
      tags.advance((localMs += 4000));
      await turn();
    }
    assert.ok(model.awaited[0]());
    return [...before, drawn()];
  }

  assert.deepEqual(await at(1000), [false, undefined, "early"]);
  assert.deepEqual(await at(4999.5), [true, "early", "early"]);
  assert.deepEqual(await at(5000), [false, "early", "late"]);
  assert.deepEqual(await at(90_000), [true, "late", "late"]);
  cluster.nowMs = 200_000;
  assert.deepEqual(await at(150_000), [false, "late", "late"]);
  assert.deepEqual(asked, [1000, 5000, 150_000]);
  failing = true;
  assert.deepEqual(await at(1000), [false, "late", undefined]);
  tags.show(false);
  asked.length = 0;
  await at(2000);
  assert.deepEqual(asked, []);
});

test("a report may name a tag, on the server that it names", () => {
  const surfaces = [{ surface: "nauvis" }, { surface: "vulcanus" }];
  const instances = [1, 2, 3].map((n) => ({ instanceId: String(n), name: `Server ${n}`, surfaces }));
  const setting = { instances, nowMs: Date.UTC(2026, 5, 1), zone: "UTC" };
  const all = [tag("Mall", 1, 1), tag("Mall", 2, 2, { instanceId: "2" }), tag("Mall", 5, 5, { surface: "vulcanus" }), tag("Mall 2", 3, 3), tag("The Wall", 4, 4)];
  function read(text, corrections = {}) {
    const naming = namingIn(text, all);
    const reading = naming && readNamingReport(text, naming, setting, corrections);
    return reading && (reading.question ?? [reading.tag.x, ...reading.places.map(({ instanceId }) => instanceId), reading.tags.length]);
  }
  assert.deepEqual(read("belts are gone at the mall, who was it?"), [1, "1", 3]);
  assert.deepEqual(read("belts are gone at the mall", { tag: 1 }), [2, "2", 3]);
  assert.deepEqual(read("in the last hour near 'Mall' on server 2"), [2, "2", 1]);
  assert.deepEqual(read("at the mall on Vulcanus"), [5, "1", 3]);
  assert.deepEqual(read("at Mall 2"), [3, "1", 1]);
  assert.deepEqual(read("by the wall"), [4, "1", 1]);
  assert.equal(read("at the mall on server 3"), "unknownTag");
  assert.equal(read("at the mall on server 9"), "unknownServer");
  assert.deepEqual(read("at the mall on server 9", { instanceId: "2" }), [2, "2", 1]);
  assert.equal(read("at Mallory's"), null);
  all.push(tag("rail Depot (C++)", 6, 6, { text: "[item=rail] Depot (C++)" }));
  assert.deepEqual(read("the wall fell at depot (c++)"), [6, "1", 1]);
  assert.deepEqual(["trouble at the mall", "Iron outpost"].map(pointsSomewhere), [true, false]);
});
