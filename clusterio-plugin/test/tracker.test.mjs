// The Lua module, under Lua 5.2 with a stand-in for the game's API.

import assert from "node:assert/strict";
import { test } from "node:test";

import { playModule } from "./harness/lua.mjs";

const eventsOf = (script) => playModule(script).flatMap((message) => JSON.parse(message).events);
const positionsOf = (script) => eventsOf(script).filter((event) => !event.type);
const ticksAndX = (positions) => positions.map(({ tick, x }) => [tick, x]);

test("with nobody on, nothing is sent or stored", () => {
  assert.deepEqual(playModule("run(1200) assert(next(storage) == nil)", null), []);
});

test("a join gives the world and the position at once, and a leave ends the session", () => {
  assert.deepEqual(eventsOf(`run(7) local ada = join("ada", 1.5, -2) run(3) leave(ada) run(600)`), [
    { type: "heartbeat", worldId: "offered", online: 1, tick: 7, actions: true, dropped: 0 },
    { playerId: "ada", surface: "nauvis", x: 1.5, y: -2, tick: 7 },
    { type: "sessionEnd", playerId: "ada", tick: 10 },
    { type: "heartbeat", worldId: "offered", online: 0, tick: 10, actions: true, dropped: 0 },
  ]);
});

test("a leave reports the end of the body's and the camera's stand before it ends the session", () => {
  const events = eventsOf(`local ada = join("ada", 1, 1) look(ada, 90, 80, "gleba") run(245) leave(ada)`);
  assert.deepEqual(
    events.slice(-4, -1).map(({ type, kind, tick }) => [type ?? kind ?? "body", tick]),
    [["body", 240], ["camera", 240], ["sessionEnd", 245]],
  );
});

test("a moving player is sampled every 15 ticks", () => {
  const positions = positionsOf(`local ada = join("ada", 0, 0) run(45, function(tick) move(ada, tick, 0) end)`);
  assert.deepEqual(ticksAndX(positions), [[0, 0], [15, 15], [30, 30], [45, 45]]);
});

test("a standing player is reported on arrival, every 5 s, and just before moving", () => {
  const positions = positionsOf(`local ada = join("ada", 0, 0) move(ada, 2, 0) run(720) move(ada, 4, 0) run(15)`);
  assert.deepEqual(ticksAndX(positions), [[0, 0], [15, 2], [30, 2], [330, 2], [630, 2], [720, 2], [735, 4]]);
});

test("a change of surface counts as a move, even to the same coordinates", () => {
  const positions = positionsOf(`local ada = join("ada", 0, 0) run(60) move(ada, 0, 0, "vulcanus") run(15)`);
  assert.deepEqual(
    positions.slice(-2).map(({ tick, surface }) => [tick, surface]),
    [[60, "nauvis"], [75, "vulcanus"]],
  );
});

test("remote view moves a camera and leaves the body where it is", () => {
  const events = eventsOf(`local ada = join("ada", 1, 1) look(ada, 90, 80, "gleba") run(60) look(ada) run(15)`);
  const camera = { playerId: "ada", kind: "camera", surface: "gleba", x: 90, y: 80 };
  assert.deepEqual(
    events.filter((event) => event.kind),
    [
      ...[15, 30, 60].map((tick) => ({ ...camera, tick })),
      { type: "sessionEnd", playerId: "ada", kind: "camera", tick: 75 },
    ],
  );
  const body = events.filter((event) => !event.kind && !event.type);
  assert.deepEqual(new Set(body.map(({ surface, x }) => `${surface} ${x}`)), new Set(["nauvis 1"]));
});

test("a player without a name is called by their index", () => {
  assert.equal(positionsOf(`join("", 0, 0)`)[0].playerId, "player 1");
});

test("a round is one message, and a crowd's is split below 4,000 bytes in order", () => {
  const round = (size) =>
    playModule(`for i = 1, ${size} do join(("é"):rep(i % 30) .. i, i, 0) end run(15)`).slice(size);
  assert.equal(round(10).length, 1);
  const messages = round(400);
  for (const message of messages) assert.ok(Buffer.byteLength(message) < 4000);
  const xs = messages.flatMap((message) => JSON.parse(message).events.map((event) => event.x));
  assert.deepEqual(xs, Array.from({ length: 400 }, (_, index) => index + 1));
});

test("a peer that loads the save at any tick goes on exactly like one that was there", () => {
  const play = (interruption) =>
    eventsOf(`local ada = join("ada", 0, 0)
      for tick = 1, 1300 do
        if tick % 500 < 60 then move(ada, tick / 8, 0) end
        if tick == 100 then look(ada, 5, 5, "gleba") elseif tick == 700 then look(ada) end
        run(1) ${interruption}
      end`);
  assert.deepEqual(play("reload()"), play(""));
});

const outline = (events) =>
  events.map(({ type, kind, x }) => [type, kind, x].filter((part) => part !== undefined).join(" "));

for (const controller of ["spectator", "editor"]) {
  test(`the ${controller} controller is a camera and no body, also in remote view`, () => {
    const events = eventsOf(`local ada = join("ada", 1, 0, "${controller}") move(ada, 2, 0) run(15)
      look(ada, 3, 0, "gleba") run(15) leave(ada)`);
    assert.deepEqual(outline(events), ["heartbeat", "camera 1", "camera 2", "camera 3", "sessionEnd", "heartbeat"]);
  });

  test(`a body's session ends for the time of the ${controller} controller`, () => {
    const events = eventsOf(`local ada = join("ada", 1, 0) run(30) become(ada, "${controller}") move(ada, 500, 0)
      run(15) become(ada, "character") move(ada, 1, 0) run(15)`);
    assert.deepEqual(outline(events.slice(-5)), ["1", "sessionEnd", "camera 500", "1", "sessionEnd camera"]);
  });
}

test("a cutscene is neither a body nor a camera", () => {
  const events = eventsOf(`local ada = join("ada", 7, 0, "cutscene") run(30) become(ada, "character") move(ada, 1, 0)
    run(15) become(ada, "cutscene") run(300, function(tick) move(ada, tick, 0) end)`);
  assert.deepEqual(outline(events), ["heartbeat", "1", "sessionEnd"]);
});

test("a god and a player who waits to respawn keep their session", () => {
  for (const controller of ["god", "ghost"]) {
    const events = eventsOf(`local ada = join("ada", 1, 0) become(ada, "${controller}") move(ada, 2, 0) run(15)`);
    assert.deepEqual(outline(events), ["heartbeat", "1", "2"]);
  }
});

test("a platform has the name that players know, for bodies and cameras, and a new one when it is renamed", () => {
  const positions = positionsOf(`local ada, ship = join("ada", 0, 0), land.add_platform(3, "Aurora")
    move(ada, 0, 0, ship) look(ada, 1, 1, ship) run(15) ship.platform.name = "Boreas" run(15)`);
  const [before, after] = ["Aurora (platform-3)", "Boreas (platform-3)"];
  assert.deepEqual(positions.map(({ surface }) => surface), ["nauvis", before, before, after, after]);
});

test("a platform's name becomes plain text that Spoor takes, and that no other surface has", () => {
  const names = [
    ["nauvis", "nauvis (platform-1)"],
    ["Twin", "Twin (platform-2)"],
    ["Twin", "Twin (platform-3)"],
    ["[color=1,0,0][font=default-bold]Red[/font][.color]wing", "Redwing (platform-4)"],
    ["[planet=gleba][item=rail,quality=rare] Express [img=fluid/water]", "gleba rail Express water (platform-5)"],
    ["[WIP] 100% Zoë", "[WIP] 100% Zoë (platform-6)"],
    ["a\\0b\\n\\tc\\127d\\194\\133e", "a b c d e (platform-7)"],
    [" [color=red][/color] ", "platform-8"],
    ["星".repeat(200), `${"星".repeat(33)} (platform-9)`],
  ];
  const visits = names.map(([name], at) => `move(ada, 0, 0, land.add_platform(${at + 1}, "${name}")) run(15)`);
  const positions = positionsOf(`local ada = join("ada", 0, 0) ${visits.join(" ")}`);
  assert.deepEqual(positions.slice(1).map(({ surface }) => surface), names.map(([, shown]) => shown));
});

test("an error is logged once, and stops neither the game nor the rounds after it", () => {
  const positions = positionsOf(`stand_in.expects_errors = true
    local ada = join("ada", 0, 0) ada.physical_position = nil run(60) move(ada, 5, 0) run(15)
    assert(#stand_in.logged == 1)`);
  assert.deepEqual(ticksAndX(positions), [[0, 0], [75, 5]]);
});

test("the game loads and runs even if a part of the module cannot start", () => {
  const positions = positionsOf(`stand_in.expects_errors = true
    script.active_mods = nil reload() assert(#stand_in.logged == 1) join("ada", 4, 0) run(15)`);
  assert.deepEqual(ticksAndX(positions), [[0, 4], [15, 4]]);
});
