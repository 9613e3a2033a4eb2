// Zones: their geometry, their form and their words.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Viewport, WORLD_EDGE } from "../../../web/logic/viewport.js";
import { areaOf, blankForm, bodyOf, formOf, rulesOf } from "../../../web/logic/zone-form.js";
import { alertInWords, factsOfZone, previewInWords, recentInWords } from "../../../web/logic/zone-words.js";
import { areaBetween, DOT_CELL_PIXELS, dragged, MAX_OUTLINES, pickHandle, pickZone, ZoneSet, zonesInView } from "../../../web/logic/zones.js";

const HERE = { instanceId: "1", surface: "nauvis" };
const zone = (name, area, fields = {}) => ({ name, ...HERE, area, on: ["enter"], ...fields });

function viewAt(zoom) {
  const view = new Viewport();
  view.resize(1200, 720);
  view.moveTo({ x: 0, y: 0, zoom });
  return view;
}

test("a drag in any direction gives whole tiles, at least one, within the world", () => {
  assert.deepEqual(areaBetween({ x: 10.4, y: -0.2 }, { x: -3.6, y: -7.5 }), [-4, -7, 10, 0]);
  assert.deepEqual(areaBetween({ x: 1, y: 1 }, { x: 1.2, y: 1 }), [1, 1, 2, 2]);
  assert.ok(areaBetween({ x: 1e9, y: -1e9 }, { x: 2e9, y: 1e9 }).every((edge) => Math.abs(edge) <= WORLD_EDGE));
});

test("a handle moves its own edges, may cross the opposite one, and never leaves an empty area", () => {
  const area = [0, 0.5, 10, 20];
  assert.deepEqual(dragged(area, { x: 1, y: 0 }, { x: 5.4, y: 99 }), [0, 0.5, 15, 20]);
  assert.deepEqual(dragged(area, { x: -1, y: 1 }, { x: 14, y: -2 }), [10, 0.5, 14, 18]);
  assert.deepEqual(dragged(area, { x: -1, y: 0 }, { x: 10, y: 0 }), [9, 0.5, 10, 20]);
  assert.deepEqual(dragged(area, { x: 0, y: 0 }, { x: -2.2, y: 3 }), [-2, 3.5, 8, 23]);
  assert.deepEqual(dragged(area, { x: 0, y: 0 }, { x: 1e9, y: 0 }), [WORLD_EDGE - 10, 0.5, WORLD_EDGE, 20]);
});

test("a small area has only its corners to grip, and the rest of a large one is left for panning", () => {
  const view = viewAt(4);
  assert.deepEqual(pickHandle([0, 0, 50, 50], view, { x: 700, y: 363 }, 10), { x: 0, y: -1 });
  assert.equal(pickHandle([0, 0, 50, 50], view, { x: 650, y: 410 }, 10), null);
  assert.deepEqual(pickHandle([0, 0, 4, 4], view, { x: 609, y: 369 }, 10), { x: 1, y: 1 });
});

test("a zone inside another can be picked, and only on its own surface", () => {
  const set = new ZoneSet([zone("core", [0, 0, 2, 2]), zone("base", [-50, -50, 50, 50]), zone("far", [0, 0, 1, 1], { surface: "gleba" })]);
  const picked = (x, y) => pickZone(set.on(HERE), { x, y }, 2)?.name;
  assert.deepEqual([picked(0.5, 0.5), picked(3, 3), picked(51, 0), picked(53, 0)], ["core", "base", "base", undefined]);
});

test("however many zones there are, a view has a bounded number of shapes, with a dot near each zone that has no outline", () => {
  const grid = Array.from({ length: 40_000 }, (_, n) => [10 * (n % 200) - 1000, 10 * Math.floor(n / 200) - 1000]);
  const zones = new ZoneSet([...grid.map(([x, y], n) => zone(`z${n}`, [x, y, x + 8, y + 8])), zone("world", [-8e6, -8e6, 8e6, 8e6])]).on(HERE);
  for (const zoom of [1 / 1024, 0.3, 1, 3, 64]) {
    const view = viewAt(zoom);
    const { outlines, dots } = zonesInView(zones, view, "z0");
    assert.ok(outlines.length <= MAX_OUTLINES && dots.length <= 51 * 31, `${outlines.length} and ${dots.length} at ${zoom}`);
    assert.deepEqual(outlines[0], { name: "world", x: -20, y: -20, width: 1240, height: 760 });
    const outlined = new Set(outlines.map(({ name }) => name));
    for (const { name, area } of zones.filter((_, n) => n % 97 === 2)) {
      const middle = { x: area[0] + 4, y: area[1] + 4 };
      const isNear = ({ x, y }) => Math.max(Math.abs(x - view.screenX(middle.x)), Math.abs(y - view.screenY(middle.y))) <= DOT_CELL_PIXELS;
      assert.ok(!view.shows(middle) || outlined.has(name) || dots.some(isNear), `${name} at ${zoom}`);
    }
  }
});

test("a zone goes through its form unchanged, and its stored URL is kept by leaving it out", () => {
  const rules = { on: ["enter", "removal"], minCount: 5, except: ["smith, jo", "ada"], playedUnder: "2h", cooldown: "5m" };
  const { name, ...body } = zone("reactor", [-0.5, 0, 10, 1e6], { ...rules, webhook: { format: "discord" } });
  const stored = { name, ...body };
  assert.deepEqual(bodyOf(formOf(stored), stored), body);
  assert.deepEqual(bodyOf({ ...formOf(stored), url: " http://127.0.0.1/a " }, stored).webhook, { format: "discord", url: "http://127.0.0.1/a" });
  assert.equal("webhook" in bodyOf({ ...formOf(stored), format: "" }, stored), false);
  assert.deepEqual(rulesOf({ ...formOf(stored), except: " bo ,, smith, jo,bo" }, stored).except, ["smith, jo", "bo"]);
});

test("a form says what it lacks, and leaves an inverted area to the server", () => {
  const form = { ...blankForm(HERE), edges: ["0", "0", "5", "5"] };
  assert.deepEqual(bodyOf(form, null), { ...HERE, area: [0, 0, 5, 5], on: ["enter", "removal"] });
  for (const [fields, cause] of [
    [{ edges: ["0", " ", "5", "5"] }, /needs an area/],
    [{ edges: ["0", "0", "Infinity", "5"] }, /needs an area/],
    [{ on: [] }, /at least one/],
    [{ minCount: "many" }, /whole number/],
    [{ format: "json" }, /webhook's URL/],
  ]) {
    assert.throws(() => bodyOf({ ...form, ...fields }, null), cause);
  }
  const inverted = { ...form, edges: ["9", "0", "5", "5"] };
  assert.deepEqual([areaOf(inverted), bodyOf(inverted, null).area], [null, [9, 0, 5, 5]]);
});

test("alerts and zones read as words, and an answer that is partial or cut short does not pass for whole", () => {
  assert.equal(alertInWords({ trigger: "removal", count: 1200, zone: "re\u202eactor" }), "removed 1,200 things in reactor");
  assert.equal(alertInWords({ trigger: "camera" }), "looked into the zone");
  assert.deepEqual(Object.fromEntries(factsOfZone(zone("a", [1, 2, 3, 4], { on: ["camera", "removal"], minCount: 9 }))), {
    Area: "1, 2 to 3, 4",
    "Alerts on": "remote view, 9 removals",
    "Sent to": "The map only",
  });
  const alerts = [{ playerId: "ada" }, { playerId: "ada" }];
  assert.equal(previewInWords({ alerts, count: 2, partial: false }), "It would have raised 2 alerts last week, by 1 player.");
  assert.equal(previewInWords({ alerts, count: 9, partial: true }), "It would have raised at least 9 alerts last week. Here are the latest 2.");
  assert.match(previewInWords({ alerts: [], count: 0, partial: true }), /in what could be read/);
  assert.equal(recentInWords({ alerts, more: true, partial: false }), "The latest 2 alerts");
});
