// The Lua that sends terrain, under Lua 5.2 with a stand-in for the game's API.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inflateSync } from "node:zlib";

import { playTerrain } from "./harness/lua.mjs";

const START = `join("ada", 0, 0) command("/spoor-terrain start player")`;
const inflate = (text) => inflateSync(Buffer.from(text, "base64"));
const chunksOf = (script) => playTerrain(script).map((message) => JSON.parse(message));
/** Each chunk as its surface, place and first colour. */
const summaryOf = (script) =>
  chunksOf(script).map(({ surface, x, y, colors }) => `${surface} ${x},${y} ${inflate(colors).readUInt16LE(0)}`);

/** The blocked tiles of chunk (-1, 2), as "x,y" within it. */
function blockedBy(script) {
  const [chunk] = chunksOf(`local X, Y = -32, 64 ${script} chart(-1, 2, 1) ${START} run(9)`);
  const mask = inflate(chunk.blocked);
  assert.equal(mask.length, 128);
  const tiles = Array.from({ length: 1024 }, (_, at) => at).filter((at) => mask[at >> 3] & (0x80 >> at % 8));
  return tiles.map((at) => `${at % 32},${at >> 5}`);
}

test("the existing map is sent with its world, without its uncharted chunks", () => {
  const script = `chart(3, -4, function(x, y) return x % 32 + y % 32 * 32 end) chart(9, 9) ${START} run(600)`;
  const [{ colors, blocked, pass, serial, ...chunk }, ...others] = chunksOf(script);
  assert.deepEqual([pass, serial], ["", 1]);
  assert.deepEqual(chunk, { type: "chunk", worldId: "offered", surface: "nauvis", x: 3, y: -4, tick: 1 });
  assert.deepEqual(inflate(colors), Buffer.from(Uint16Array.from({ length: 1024 }, (_, at) => at).buffer));
  assert.deepEqual(inflate(blocked), Buffer.alloc(128));
  assert.deepEqual(others, []);
});

test("terrain waits for the first join, which alone makes the world's id", () => {
  const chunks = chunksOf(`chart(0, 0, 1) command("/spoor-terrain start player") run(700) join("ada", 0, 0) run(9)`);
  assert.deepEqual(chunks.map((chunk) => chunk.worldId), ["offered"]);
});

test("a chunk that does not compress, on a surface with the longest name, is below 4,000 bytes", () => {
  const [message] = playTerrain(`chart(-31250, -31250, 1, land.add_surface(("n"):rep(255))) ${START} run(9)`);
  assert.ok(message.length > 2048 && message.length < 4000);
});

test("a chunk that is charted again is sent only if it has changed, be it by one pixel", () => {
  const script = `chart(0, 0, 1) chart(1, 0, 1) ${START} run(9)
    chart(0, 0, 1) chart(1, 0, function(x, y) return x + y == 63 + 31 and 2 or 1 end) chart(2, 0, 3) run(400)`;
  assert.deepEqual(summaryOf(script), ["nauvis 0,0 1", "nauvis 1,0 1", "nauvis 2,0 3", "nauvis 1,0 1"]);
});

test("a chunk that changes all the time is sent every 5 s, and at last as it ends up", () => {
  const script = `${START} run(9) run(700, function(tick) chart(0, 0, tick) end) run(400)`;
  assert.deepEqual(summaryOf(script), ["nauvis 0,0 310", "nauvis 0,0 611", "nauvis 0,0 709"]);
});

test("a tick reads at most four charts and sends at most one, and an idle one reads none", () => {
  const chunks = chunksOf(`for x = 1, 100 do chart(x, 0, x % 10 == 0 and 1 or nil) end ${START}
    for x = 1, 60 do chart(x, 1, 1) end
    for _ = 1, 400 do land.reads = 0 run(1) assert(land.reads <= 4) end
    land.reads = 0 run(400) assert(land.reads == 0)`);
  assert.equal(chunks.length, 70);
  assert.equal(new Set(chunks.map((chunk) => chunk.tick)).size, 70);
});

test("a change does not wait for the first pass", () => {
  const script = `for x = 1, 2000 do chart(x, 0, x % 20 == 0 and 1 or nil) end ${START} chart(0, 7, 1) run(1100)`;
  const chunks = chunksOf(script);
  assert.equal(chunks.find((chunk) => chunk.y === 7).tick, 300);
  assert.deepEqual([chunks.length, chunks.at(-1).x], [101, 2000]);
});

test("new land does not wait for what the radars chart again", () => {
  const radars = "for x = 1, 200 do chart(x, 0, 1) end";
  const chunks = chunksOf(`${radars} ${START} run(900) ${radars} chart(0, 7, 1) run(500)`);
  assert.deepEqual([chunks.length, chunks.at(-1).y, chunks.at(-1).tick], [201, 7, 900 + 300]);
});

test("new land that finds its queue full is found by a sweep, which skips the rest", () => {
  const script = `chart(0, 0, 1) chart(0, 1) ${START} run(9)
    for x = 1, 10000 do chart(x, 0, 1) chart(x, 0) end
    chart(0, 1, 2)
    assert(storage.spoor_terrain.unsent.last == 10000)
    run(9)`;
  assert.deepEqual(summaryOf(script), ["nauvis 0,0 1", "nauvis 0,1 2"]);
});

test("a change that finds its queue full is found by a sweep, which skips the rest", () => {
  // A digest makes a chunk count as sent, which is quicker than sending 10,000.
  const script = `chart(0, 0, 1) chart(0, 1, 1) ${START} run(9)
    local digests = storage.spoor_terrain.surfaces[1].digests
    for x = 1, 10000 do digests[x * 65536] = 0 chart(x, 0, 1) chart(x, 0) end
    chart(0, 1, 2)
    assert(storage.spoor_terrain.recharted.last == 10000)
    run(9)`;
  assert.deepEqual(summaryOf(script), ["nauvis 0,0 1", "nauvis 0,1 1", "nauvis 0,1 2"]);
});

test("only the chosen force's map is sent, once that force exists", () => {
  const script = `chart(0, 0, 1) join("ada", 0, 0) command("/spoor-terrain start red team") run(99)
    assert(#stand_in.logged == 1 and stand_in.logged[1]:find("red team"))
    land.add_force("red team") chart(1, 0, 2, nil, "red team") chart(2, 0, 1) run(400)`;
  assert.deepEqual(summaryOf(script), ["nauvis 1,0 2"]);
});

test("a force's name that was left empty is logged like any other that is missing", () => {
  const script = `chart(0, 0, 1) join("ada", 0, 0) command("/spoor-terrain start ") run(99)
    assert(#stand_in.logged == 1 and stand_in.logged[1]:find('force called ""'))`;
  assert.deepEqual(summaryOf(script), []);
});

test("nothing is sent before the plugin asks or after it has said stop, and nothing is kept", () => {
  const script = `chart(0, 0, 1) join("bo", 0, 0) run(400) ${START} command("/spoor-terrain stop")
    chart(1, 0, 1) run(400) assert(storage.spoor_terrain == nil)`;
  assert.deepEqual(summaryOf(script), []);
});

test("the plugin, the console and an admin can have everything sent again, and other players cannot", () => {
  const count = (script) => summaryOf(`chart(0, 0, 1) ${START} run(9) local bo = join("bo", 0, 0) ${script} run(9)`);
  assert.equal(count(`command("/spoor-terrain start player")`).length, 2);
  assert.equal(count(`command("/spoor-resend")`).length, 2);
  assert.equal(count(`bo.admin = true command("/spoor-resend", bo)`).length, 2);
  assert.equal(count(`command("/spoor-resend", bo) command("/spoor-terrain start player", bo)`).length, 1);
});

test("a renamed surface is sent under its new name", () => {
  const script = `local moon = land.add_surface("moon") chart(0, 0, 1, moon) ${START} run(9)
    land.rename_surface(moon, "luna") run(9)`;
  assert.deepEqual(summaryOf(script), ["moon 0,0 1", "luna 0,0 1"]);
});

test("a platform is sent under the name that players know, and again when that changes", () => {
  const script = `local ship = land.add_platform(3, "Aurora") chart(0, 0, 1, ship) chart(0, 0, 2) ${START} run(700)
    ship.platform.name = "Boreas" run(700)`;
  assert.deepEqual(summaryOf(script), ["nauvis 0,0 2", "Aurora (platform-3) 0,0 1", "Boreas (platform-3) 0,0 1"]);
});

test("a platform that had another name for a moment ends up whole under its own", () => {
  const script = `local ship = land.add_platform(3, "Aurora") chart(0, 0, 1, ship) ${START} run(9) chart(0, 0, 2, ship)
    run(295) ship.platform.name = "Boreas" run(20) ship.platform.name = "Aurora" run(700)`;
  assert.equal(summaryOf(script).at(-1), "Aurora (platform-3) 0,0 2");
});

test("a surface may be deleted or cleared at any tick, and its successor is sent in full", () => {
  for (let ticks = 0; ticks < 10; ticks++) {
    for (const replace of [`land.delete_surface(moon) moon = land.add_surface("moon")`, `land.clear_surface(moon)`]) {
      const script = `local moon = land.add_surface("moon") chart(0, 0, 1, moon) chart(1, 0, 1, moon) ${START}
        chart(2, 0, 1, moon) run(${ticks}) ${replace} chart(0, 0, 1, moon) run(400)`;
      const later = chunksOf(script).filter((chunk) => chunk.tick > ticks);
      assert.deepEqual(later.map((chunk) => chunk.x), [0]);
    }
  }
});

test("a deleted surface leaves nothing in the save", () => {
  const script = `local moon = land.add_surface("moon") ${START} chart(0, 0, 1, moon) land.delete_surface(moon) run(400)
    assert(storage.spoor_terrain.surfaces[moon.index] == nil and next(storage.spoor_terrain.unsent.entries) == nil)`;
  assert.deepEqual(summaryOf(script), []);
});

test("before 2.0.61 terrain is off, with one line in the log", () => {
  const play = (version, lines) =>
    summaryOf(`script.active_mods.base = "${version}" reload() chart(0, 0, 1) ${START} chart(0, 0, 1) run(400)
      assert(#stand_in.logged == ${lines})`);
  for (const version of ["2.0.7", "2.0.60"]) assert.deepEqual(play(version, 1), []);
  for (const version of ["2.0.61", "2.0.100", "2.1.7"]) assert.deepEqual(play(version, 0), ["nauvis 0,0 1"]);
});

test("a peer that loads the save at any tick goes on exactly like one that was there", () => {
  const play = (interruption) =>
    chunksOf(`for x = 1, 20 do chart(x, 0, x) end ${START}
      for tick = 1, 500 do
        if tick % 20 == 0 then chart(tick % 7, 0, tick % 3) end
        run(1) ${interruption}
      end`);
  assert.ok(play("").length > 20);
  assert.deepEqual(play("reload()"), play(""));
});

test("water and the like are blocked, tile by tile and within the chunk", () => {
  const script = `for _, at in ipairs({ {0, 0}, {31, 31}, {32, 5}, {-1, 5}, {5, 32} }) do
      land.set_tile("water", X + at[1], Y + at[2])
    end
    land.set_tile("oil", X + 9, Y + 1)`;
  assert.deepEqual(blockedBy(script), ["0,0", "9,1", "31,31"]);
  const sea = `for x = 0, 31 do for y = 0, 31 do land.set_tile("water", X + x, Y + y) end end`;
  assert.equal(blockedBy(sea).length, 1024);
});

test("a building blocks every tile that it touches, even from the next chunk", () => {
  const script = `land.build("assembling-machine", X + 30.3, Y - 1.7, X + 32.7, Y + 0.7)
    land.build("transport-belt", X + 7.1, Y + 3.1, X + 7.9, Y + 3.9)`;
  assert.deepEqual(blockedBy(script), ["30,0", "31,0", "7,3"]);
});

test("a diagonal cliff blocks its diagonal", () => {
  const tiles = blockedBy(`land.build("cliff", X + 8.5, Y + 10.3, X + 12.5, Y + 10.7, 0.125)`);
  for (const tile of ["9,9", "10,10", "11,11"]) assert.ok(tiles.includes(tile), tile);
  for (const tile of ["11,9", "9,11", "8,10", "12,10"]) assert.ok(!tiles.includes(tile), tile);
});

test("what is cleared, moves or can be crossed blocks nothing", () => {
  const kinds = ["tree", "simple-entity", "item-entity", "resource", "car", "spider-leg", "straight-rail"];
  assert.deepEqual(blockedBy(kinds.map((kind) => `land.build("${kind}", X + 1, Y + 1, X + 3, Y + 3)`).join(" ")), []);
});
