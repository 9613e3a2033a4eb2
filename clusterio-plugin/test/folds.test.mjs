// Bursts of deeds: how they are folded, when they are sent, and what they cost a tick.

import assert from "node:assert/strict";
import { test } from "node:test";

import { actionsOf, CAST, eventsOf, ofType, spell, total } from "./harness/actions.mjs";
import { playFigures, playModule } from "./harness/lua.mjs";

/** `things` is a base that is 200 tiles wide, with four kinds of thing, of which the lower half is cy's. */
const base = (size) => `local things, names = {}, { "transport-belt", "inserter", "pipe", "electric-pole" }
  for at = 0, ${size - 1} do
    local owner = at < ${size / 2} and bo or cy
    things[at + 1] = factory.robot_builds(names[at % 4 + 1], at % 200 - 99.5, math.floor(at / 200) - 49.5, owner)
  end`;
const lastDropped = (events) => ofType(events, "heartbeat").at(-1).dropped;

test("a dragged belt is an action a second", () => {
  const actions = actionsOf(`run(120, function(tick)
    if tick % 6 == 0 then build(ada, "transport-belt", tick / 6 + 0.5, 3.5) end
  end)`);
  assert.deepEqual(
    actions.map(({ count, area, tick, sent }) => [count, area, tick, sent]),
    [[11, [1.5, 3.5, 11.5, 3.5], 6, 66], [9, [12.5, 3.5, 20.5, 3.5], 72, 132]],
  );
});

test("a planner over 20,000 things is few actions, in time, in small messages, and with each owner's count", (t) => {
  const messages = playModule(`${CAST} ${base(20_000)} look(ada, 0, 0) deconstruct(ada, things) run(90)`);
  for (const message of messages) assert.ok(Buffer.byteLength(message) < 4000);
  const events = messages.flatMap((message) => JSON.parse(message).events);
  const actions = ofType(events, "action");
  t.diagnostic(`${actions.length} actions`);
  assert.ok(actions.length <= 40);
  assert.deepEqual(["bo", "cy"].map((name) => total(actions.filter(({ owner }) => owner === name))), [10_000, 10_000]);
  assert.ok(actions.every(({ remote, tick }) => remote && tick === 0));
  assert.equal(lastDropped(events), 0);
});

test("areas hold each deed once, and no cell in which the player did nothing", () => {
  let seed = 1;
  const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
  const scattered = Array.from({ length: 300 }, () => [random(1200) / 4 - 150, random(1200) / 4 - 150]);
  const corner = Array.from({ length: 120 }, (_, at) => (at < 60 ? [640 + at, 0] : [640, at - 59]));
  const places = [...scattered, ...corner];
  const actions = actionsOf(places.map(([x, y]) => `mine(ada, place("pipe", ${x}, ${y}, bo))`).join(" "));
  const cell = (at) => Math.floor(at / 16);
  const touched = new Set(places.map((place) => place.map(cell).join()));
  for (const { x, y, count, area: [left, top, right, bottom] = [x, y, x, y] } of actions) {
    const inside = places.filter(([x, y]) => left <= x && x <= right && top <= y && y <= bottom);
    assert.equal(count, inside.length);
    assert.ok(inside.some((place) => place[0] === x && place[1] === y));
    for (let column = cell(left); column <= cell(right); column++) {
      for (let row = cell(top); row <= cell(bottom); row++) assert.ok(touched.has(`${column},${row}`));
    }
  }
  assert.equal(total(actions), places.length);
});

test("deeds on two surfaces, by two players or from two views are never folded together", () => {
  const actions = actionsOf(`mine(ada, place("pipe?", 1, 1, bo)) mine(cy, place("pipe?", 1, 1, bo))
    mine(ada, place("pipe?", 1, 1, bo, land.add_surface("moon"))) look(ada, 0, 0) mine(ada, place("pipe?", 1, 1, bo))`);
  assert.deepEqual(actions.map(({ count }) => count), [1, 1, 1, 1]);
});

test("what a tick has no room for is counted in the next heartbeat, and the next tick has room again", () => {
  const events = eventsOf(`factory.pave(ada, "concrete", 0, 0, 160) mine(bo, place("pipe", 1, 1))
    kill(place("small-biter", 1, 1), character(bo)) run(1) mine(bo, place("pipe", 1, 1))`);
  assert.equal(total(ofType(events, "action")), 25_001);
  assert.deepEqual(ofType(events, "heartbeat").slice(3).map(({ tick, dropped }) => [tick, dropped]), [[15, 601]]);
});

test("one player's flood is cut off and counted, hides nobody else, and is sent a little in each tick", () => {
  const events = eventsOf(`for at = 1, 4100 do mine(ada, place("pipe", at * 64, 0)) end
    mine(bo, place("lab", 0, 0, cy))`);
  const actions = ofType(events, "action");
  assert.deepEqual([actions.length, lastDropped(events), spell(actions.at(-1))], [4001, 100, "bo mined lab of cy"]);
  assert.ok(actions.every(({ sent }, at) => sent !== actions[at + 32]?.sent));
  // `spoor send` would take an older tick for a reloaded save.
  assert.ok(actions.every(({ sent, tick }) => sent - tick < 120));
});

test("the last player's deeds are sent as they leave, since the game then pauses", () => {
  const events = playModule(`${CAST} for at = 1, 99 do mine(ada, place("pipe", at * 64, 0)) end
    leave(bo) leave(cy) leave(ada)`).flatMap((message) => JSON.parse(message).events);
  assert.equal(ofType(events, "action").length, 99);
});

test("actions wait for their world's first heartbeat", () => {
  const messages = playModule(`stand_in.timer = nil ${CAST} mine(ada, place("pipe", 1, 1)) run(400)`, null);
  const types = messages.flatMap((message) => JSON.parse(message).events.flatMap(({ type }) => type ?? []));
  assert.deepEqual(types, ["heartbeat", "action"]);
});

test("a peer that loads the save at any tick of a burst goes on exactly like one that was there", () => {
  const play = (interruption) =>
    eventsOf(`local gun, things = place("artillery-turret", 0, 0), {}
      for at = 1, 300 do things[at] = factory.robot_builds("pipe", at * 64, 0, bo) end
      factory.use(cy, "artillery-targeting-remote", 0, 0) ${interruption} deconstruct(ada, things)
      for tick = 1, 80 do
        local belt = build(bo, "transport-belt", tick, 0) factory.point_at(ada, belt)
        if tick < 9 or tick % 10 == 0 then ${interruption} end
        touch("on_player_rotated_entity", ada, belt) kill(belt, gun) run(1)
      end`);
  const unbroken = play("");
  assert.ok(ofType(unbroken, "action").length > 300);
  assert.deepEqual(play("reload()"), unbroken);
});

test("the worst ticks stay within their counts of instructions", (t) => {
  const figures = playFigures(`${CAST} local count = require("instructions")
    local function figure(name, step, work) print("figure " .. name .. "=" .. count(step, work)) end
    helpers.table_to_json = function(message) return ("x"):rep(200 * #(message.events or {})) end
    for at = 0, 1023 do place("pipe", 1024 + at % 32, at / 32, at % 2 == 0 and bo or cy) end
    chart(32, 0) figure("survey", 1, function() run(1) end)
    run(30) figure("idle", 1, function() run(1) end)
    local biter, turret = place("small-biter", 0, 0), place("gun-turret", 0, 0) kill(place("small-biter", 0, 0))
    figure("biter", 1, function() kill(biter, turret) end)
    ${base(26_000)}
    figure("robot", 1, function() factory.robot_builds("pipe", 0, 0, cy) end)
    local planned, beyond = { table.unpack(things, 1, 20000) }, { table.unpack(things, 20001, 25000) }
    figure("planner", 97, function() deconstruct(ada, planned) end)
    deconstruct(ada, beyond) figure("beyond", 1, function() deconstruct(ada, { things[26000] }) end) run(90)

    -- Each thing is in a chunk of many builders, and as many as may be begin a fold of their own.
    for at = 0, 24999 do
      local chunk, name = math.floor(at / 125), "pipe-" .. at % 20
      things[at + 1] = factory.robot_builds(name, chunk * 64, 640, at % 2 == 0 and bo or cy)
    end
    things = { table.unpack(things, 1, 25000) }
    figure("worst", 97, function() deconstruct(ada, things) end) run(240)
    for at = 0, 32 * 16 - 1 do mine(ada, place("pipe", at % 128 * 16, math.floor(at / 128) * 16)) end
    run(59) figure("sending", 1, function() run(1) end)`);
  t.diagnostic(figures.join(", "));
  const most = { idle: 120, biter: 70, robot: 130, planner: 8e6, beyond: 100, worst: 13e6, sending: 3e4, survey: 13e4 };
  const counts = Object.fromEntries(figures.map((figure) => figure.split("=")));
  for (const name in most) assert.ok(counts[name] > 0 && counts[name] <= most[name], `${name}: ${counts[name]}`);
});
