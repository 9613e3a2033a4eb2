// Which of the game's events become actions, whose they are, and whose things they were done to.

import assert from "node:assert/strict";
import { test } from "node:test";

import { actionsOf, eventsOf, ofType, spell } from "./harness/actions.mjs";

/** Each case is a name, a script, and the actions that it gives, whenever the game changes `last_user`. */
function cases(...all) {
  for (const [name, script, ...expected] of all) {
    test(name, () => {
      for (const isFirst of [true, false]) {
        assert.deepEqual(actionsOf(`factory.touches_first = ${isFirst} ${script}`).map(spell), expected);
      }
    });
  }
}

test("an action has the place, the surface and the tick of its deed", () => {
  const [action] = actionsOf(`local ship = land.add_platform(3, "Aurora") run(7) look(ada, 0, 0, ship)
    mine(ada, place("pipe?", 1.5, -2.25, bo, ship))`);
  assert.deepEqual(action, {
    ...{ type: "action", playerId: "ada", action: "mined", target: "pipe (ghost)", count: 1, owner: "bo" },
    ...{ remote: true, surface: "Aurora (platform-3)", x: 1.5, y: -2.25, tick: 7, sent: 67 },
  });
});

const BELT = `local belt = factory.robot_builds("transport-belt", 1, 1, bo)`;

cases(
  [
    "building names no owner, and a ghost is told from the thing",
    `build(ada, "pipe", 1, 1) look(ada, 5, 5) build(ada, "pipe?", 2, 1)`,
    "ada built pipe",
    "ada built pipe (ghost) remotely",
  ],
  [
    "tiles are counted, and paving over a path is not also its removal",
    `factory.pave(ada, "concrete", 0, 0, 3, "stone-path") factory.mine_tiles(bo, "concrete", 0, 0, 2)
     land.set_tile("water", 4, 4) deconstruct(cy, { place("deconstructible-tile-proxy", 4.5, 4.5) })`,
    "ada built 9 concrete",
    "bo mined 4 concrete",
    "cy deconstructed water",
  ],
  [
    "mining names the last user, also where that is the miner",
    `mine(ada, place("pipe", 1, 1, bo)) mine(ada, place("pipe", 2, 1, ada)) mine(ada, place("pipe", 3, 1))
     raise("on_pre_player_mined_item", ada, { entity = place("pipe", 4, 1, bo) })`,
    "ada mined pipe of bo",
    "ada mined pipe of ada",
    "ada mined pipe",
  ],
  [
    "trees and rocks are nobody's, and ore and what lies on the ground are no removals",
    `for _, name in ipairs({ "tree-01", "tree-02", "big-rock", "iron-ore", "item-entity", "fish" }) do
       mine(ada, place(name, 1, 1)) deconstruct(bo, { place(name, 1, 1) })
     end`,
    ...["ada mined 2 tree", "bo deconstructed 2 tree", "ada mined big-rock", "bo deconstructed big-rock"],
  ],
  [
    "building over a thing is one upgrade, and no removal",
    `${BELT} build(ada, "fast-transport-belt", 1, 1, belt) build(ada, "pipe", 2, 2, place("pipe?", 2, 2, bo))
     mine(ada, place("iron-chest", 3, 3, bo))`,
    ...["ada upgraded transport-belt of bo", "ada built pipe", "ada mined iron-chest of bo"],
  ],
  [
    "building where an item lies or a thing is marked is no upgrade",
    `${BELT} local tree = place("tree-01", 2, 1) deconstruct(nil, { belt, tree })
     build(ada, "pipe", 3, 1, place("item-entity", 3, 1)) build(ada, "lab", 2, 1, tree) build(ada, "pump", 1, 1, belt)`,
    ...["ada built pipe", "ada built lab", "ada looted transport-belt of bo", "ada built pump"],
  ],
  [
    "replacing a thing first, by hand or by robots, does not make it the griefer's own",
    `${BELT} mine(ada, build(ada, "fast-transport-belt", 1, 1, belt))
     for _, builder in ipairs({ "robot", "space_platform" }) do
       local one, other = factory.robot_builds("pipe", 2, 1, bo), factory.robot_builds("pipe", 3, 1, cy)
       one.last_user, other.last_user = ada, ada factory.robot_mines(one, builder) factory.robot_mines(other, builder)
       for x = 2, 4 do mine(ada, factory.robot_builds("pump", x, 1, ada, builder)) end
     end
     run(1) mine(ada, factory.robot_builds("lab", 2, 1, ada))`,
    ...["ada upgraded transport-belt of bo", "ada mined fast-transport-belt of bo"],
    ...["2 pump of bo", "2 pump of cy", "2 pump of ada", "lab of ada"].map((what) => `ada mined ${what}`),
  ],
  [
    "the survey does not give a thing whose builder is known to whoever has touched it since",
    `${BELT} local old = place("pipe", 2, 1, cy) belt.last_user = ada chart(0, 0) run(9)
     deconstruct(ada, { belt, old })`,
    ...["ada deconstructed transport-belt of bo", "ada deconstructed pipe of cy"],
  ],
  [
    "a newcomer who gets a removed player's index gets neither their deeds, their orders nor their things",
    `${BELT} factory.use(bo, "artillery-targeting-remote", 1, 1) build(bo, "pipe", 2, 1)
     stand_in.remove(bo) belt.last_user = nil local dee = join("dee", 0, 0) assert(dee.index == bo.index) reload()
     local pipe = build(dee, "pipe", 3, 1) kill(place("lab", 1, 1, cy), place("artillery-turret", 0, 0), "explosion")
     deconstruct(ada, { belt, pipe })`,
    ...["bo used artillery-targeting-remote", "bo built pipe", "dee built pipe"],
    ...["ada deconstructed transport-belt", "ada deconstructed pipe of dee"],
  ],
  [
    "an order does not outlast a time in which a later one would have gone unseen",
    `factory.use(bo, "artillery-targeting-remote", 1, 1) command("/spoor-actions stop")
     factory.use(ada, "artillery-targeting-remote", 1, 1) command("/spoor-actions start")
     kill(place("lab", 1, 1, cy), place("artillery-turret", 0, 0), "explosion")`,
    "bo used artillery-targeting-remote",
  ],
  [
    "a blast that kills whoever set it off stays theirs, though the game then names no cause",
    `local body = character(ada) kill(body, body, "explosion") run(30) reload()
     kill(place("lab", 60, 0, bo), nil, "explosion") kill(place("lab", 61, 0, bo), body, "explosion")
     kill(place("pipe", 1, 1, bo), nil, "acid") kill(place("pipe", 200, 1, bo), nil, "explosion")
     kill(place("pipe", 1, 1, bo, land.add_surface("moon")), nil, "explosion")
     run(300) kill(place("pipe", 1, 1, bo), nil, "explosion")`,
    ...["ada died character", "ada destroyed 2 lab of bo"],
  ],
  [
    "an undo of what was done on a deleted surface is still a use",
    `local moon = land.add_surface("moon") land.delete_surface(moon)
     raise("on_undo_applied", ada, { actions = { factory.step("built-entity", 1, 1, moon) } })`,
    "ada used undo",
  ],
  [
    "a mark is the removal, and neither the robot nor the player who then takes the thing repeats it",
    `${BELT} local pipe, tree = factory.robot_builds("pipe", 2, 1, bo), place("tree-01", 3, 1)
     look(ada, 0, 0) deconstruct(ada, { belt, pipe, tree }) factory.robot_mines(belt) mine(cy, pipe) mine(cy, tree)`,
    "ada deconstructed transport-belt of bo remotely",
    "ada deconstructed pipe of bo remotely",
    "ada deconstructed tree remotely",
    "cy looted pipe of ada",
  ],
  [
    "a ghost goes once, whichever events the game raises for it, and a request goes with its machine",
    `local ghost = place("pipe?", 1, 1, bo) raise("on_pre_ghost_deconstructed", ada, { ghost = ghost })
     raise("on_marked_for_deconstruction", ada, { entity = ghost }) mine(ada, ghost)
     deconstruct(ada, { place("item-request-proxy", 1, 1) })
     raise("on_pre_ghost_upgraded", ada, { ghost = place("pipe?", 1, 1, cy) })`,
    "ada deconstructed pipe (ghost) of bo",
    "ada upgraded pipe (ghost) of cy",
  ],
  ...Object.entries({
    on_cancelled_deconstruction: "cancelled",
    on_marked_for_upgrade: "upgraded",
    on_cancelled_upgrade: "cancelled",
    on_player_rotated_entity: "rotated",
    on_player_flipped_entity: "rotated",
    on_entity_settings_pasted: "pasted",
  }).map(([event, action]) => [
    `${event} names the owner from before the deed`,
    `${BELT} touch("${event}", ada, belt, ${action === "pasted" ? `"destination"` : "nil"})`,
    `ada ${action} transport-belt of bo`,
  ]),
  [
    "a blueprint's settings are pasted in 2.1, whose event 2.0 lacks",
    `${BELT} touch("on_blueprint_settings_pasted", cy, place("pipe", 1, 1, bo))
     script.active_mods.base = "2.1.7" reload() touch("on_blueprint_settings_pasted", ada, belt)`,
    "ada pasted transport-belt of bo",
  ],
  [
    "touching a thing first does not make it the griefer's own, even if it is older than Spoor",
    `${BELT} touch("on_player_rotated_entity", ada, belt) mine(ada, belt)
     local old = place("pipe", 1, 1, cy) factory.point_at(ada, old) touch("on_player_flipped_entity", ada, old)
     mine(ada, old)`,
    ...["ada rotated transport-belt of bo", "ada mined transport-belt of bo"],
    ...["ada rotated pipe of cy", "ada mined pipe of cy"],
  ],
  [
    "builders who take turns in one chunk each keep their own",
    `local pipes = {}
     local turns = { ada, bo, bo, cy, cy, cy }
     for at = 1, 90 do pipes[at] = factory.robot_builds("pipe", at / 8, 1, turns[at % 6 + 1]) end
     deconstruct(ada, pipes)`,
    ...["ada deconstructed 30 pipe of bo", "ada deconstructed 45 pipe of cy", "ada deconstructed 15 pipe of ada"],
  ],
  [
    "a base that is older than Spoor is surveyed, on every surface and through a save, so marks name its owners",
    `local moon, gone = land.add_surface("moon"), land.add_surface("gone")
     local old = { place("pipe", 31.5, 1, bo), place("lab", 32.5, 1, cy), place("pump", 1, 1, ada) }
     old[4], old[5], old[6] = place("gate", 2, 1), place("pipe", 3, 1, bo), place("wall", -1, -1, cy, moon)
     chart(0, 0) chart(1, 0) chart(-1, -1, nil, moon) factory.robot_builds("pipe", 4, 1, cy)
     run(1) land.delete_surface(gone) for _ = 1, 9 do run(1) reload() end deconstruct(ada, old)`,
    ...["2 pipe of bo", "lab of cy", "pump of ada", "gate", "wall of cy"].map((what) => `ada deconstructed ${what}`),
  ],
  [
    "a ghost or a car among another's buildings is not taken for theirs",
    `${BELT} local ghost, tank = place("pipe?", 1, 1, ada), place("tank", 1, 1, ada)
     factory.robot_builds("pipe", 1, 1, bo) mine(ada, ghost) mine(ada, tank)`,
    ...["ada mined pipe (ghost) of ada", "ada mined tank of ada"],
  ],
  [
    "robots, platforms, scripts, turrets and biters give nothing",
    `${BELT} factory.robot_builds("pipe", 1, 1, bo, "space_platform") deconstruct(nil, { belt, place("pipe?", 1, 1) })
     touch("on_marked_for_upgrade", nil, belt) factory.robot_mines(belt)
     raise("on_chart_tag_added", nil, { tag = factory.tag(1, 1) })
     kill(place("pipe", 1, 1, bo), place("small-biter", 0, 0)) kill(place("pipe", 1, 1, bo))
     kill(place("pipe", 1, 1, bo), place("gun-turret", 0, 0, ada))`,
  ],
  [
    "killing biters, nests, trees and combat robots is no removal",
    `for _, name in ipairs({ "small-biter", "biter-spawner", "tree-01", "defender" }) do
       kill(place(name, 1, 1), character(ada), "explosion")
     end`,
  ],
  [
    "a grenade is a use, and what it destroys is its thrower's deed, though they have opened the map since",
    `factory.use(ada, "grenade", 1, 1) look(ada, 50, 50) kill(place("pipe", 1, 1, bo), character(ada), "explosion")
     local robot = place("defender", 0, 0) robot.combat_robot_owner = character(cy)
     kill(place("pipe", 1, 1, bo), robot)`,
    ...["ada used grenade", "ada destroyed pipe of bo", "cy destroyed pipe of bo"],
  ],
  [
    "a vehicle rams for its driver and shoots for its gunner, and never for its owner",
    `local tank = place("tank", 0, 0, bo) kill(place("pipe", 1, 1, bo), tank, "impact")
     tank.hidden.driver, tank.hidden.passenger = character(ada), character(cy)
     kill(place("pump", 1, 1), tank, "physical")
     tank.driver_is_gunner = false kill(place("lab", 1, 1), tank, "physical") kill(place("gate", 1, 1), tank, "impact")
     look(bo, 0, 0) tank.hidden.driver, tank.hidden.passenger = bo, nil kill(place("wall", 1, 1), tank, "physical")`,
    ...["ada destroyed pump", "cy destroyed lab", "ada destroyed gate", "bo destroyed wall remotely"],
  ],
  [
    "a train kills for a player only while they drive it",
    `local engine, wagon = place("locomotive", 0, 0, bo), place("cargo-wagon", 0, 0, bo)
     engine.hidden.driver, engine.train.passengers, wagon.train = character(ada), { ada }, engine.train
     kill(place("car", 1, 1), engine, "impact") engine.train.manual_mode = true
     kill(place("tank", 1, 1), engine, "impact") kill(place("tank", 1, 1), wagon, "impact")
     engine.train.passengers = { ada, cy } kill(place("car", 1, 1), wagon, "impact")`,
    "ada destroyed 2 tank",
  ],
  [
    "artillery counts for whoever aimed it there, for three minutes",
    `local gun = place("artillery-turret", 0, 0, cy) look(ada, 0, 0)
     factory.use(ada, "artillery-targeting-remote", 500, 7) look(ada) run(600)
     kill(place("pipe", 503, 9, bo), gun, "explosion") kill(place("lab", 540, 9, bo), gun, "explosion")
     kill(place("pipe", 502, 9, bo), place("artillery-wagon", 0, 0), "explosion")
     run(60) game.tick = game.tick + 10800 kill(place("pump", 503, 9, bo), gun, "explosion")`,
    ...["ada used artillery-targeting-remote remotely", "ada destroyed 2 pipe of bo remotely"],
  ],
  [
    "a spidertron counts for whoever is in it, or else for whoever sent it",
    `local spider = place("spidertron", 0, 0, bo) kill(place("lab", 1, 1), spider, "explosion")
     factory.send(ada, { spider }, 90, 90) kill(place("pipe", 1, 1), spider, "explosion")
     spider.hidden.driver = character(cy) kill(place("pump", 1, 1), spider, "explosion")`,
    ...["ada used spidertron-remote", "ada destroyed pipe", "cy destroyed pump"],
  ],
  [
    "a death names its cause, and a killer has an action of their own",
    `kill(character(bo), character(ada)) kill(character(cy), place("small-biter", 0, 0))
     local body = character(ada) kill(body, body, "explosion") kill(character(bo))`,
    ...["ada destroyed character of bo", "bo died character", "cy died small-biter", "ada died character", "bo died"],
  ],
  [
    "taking from a chest or a corpse is looting, and putting in is not",
    `local chest = place("iron-chest", 1, 1, bo)
     for _, gives in ipairs({ true, false }) do
       raise("on_player_fast_transferred", ada, { entity = chest, from_player = gives })
     end
     mine(ada, factory.corpse(cy, 1, 1)) mine(ada, factory.corpse({ index = 99 }, 1, 1))`,
    ...["ada looted iron-chest of bo", "ada looted character-corpse of cy", "ada looted character-corpse"],
  ],
  [
    "an undo is a use, and what it marks is counted once",
    `local pipe = build(ada, "pipe", 1, 1) deconstruct(ada, { pipe })
     raise("on_undo_applied", ada, { actions = { factory.step("built-entity", 1, 1, land.surfaces[1]) } })
     raise("on_redo_applied", ada, { actions = {} })`,
    ...["ada built pipe", "ada deconstructed pipe of ada", "ada used undo", "ada used redo"],
  ],
  [
    "a map tag is built, changed and removed without its text",
    `raise("on_chart_tag_added", bo, { tag = factory.tag(1, 1, bo) })
     raise("on_chart_tag_modified", cy, { tag = factory.tag(1, 1, cy), old_player_index = bo.index })
     raise("on_chart_tag_removed", ada, { tag = factory.tag(1, 1, cy) })`,
    ...["bo built map-tag", "cy pasted map-tag of bo", "ada mined map-tag of cy"],
  ],
  [
    "an entity that an earlier handler has destroyed is passed over",
    `local gone = place("pipe", 1, 1, bo) factory.destroy(gone)
     for _, name in ipairs({ "built_entity", "player_mined_entity", "marked_for_deconstruction",
       "player_rotated_entity", "pre_ghost_deconstructed", "entity_died", "robot_built_entity" }) do
       raise("on_" .. name, ada, { entity = gone, ghost = gone, cause = character(ada) })
     end`,
  ],
);

test("where the game has overwritten the only owner that is known, a mark does not call the thing the marker's", () => {
  const spelt = (isFirst) =>
    actionsOf(`factory.touches_first = ${isFirst} deconstruct(ada, { place("pipe", 1, 1, bo) })`).map(spell);
  assert.deepEqual([spelt(true), spelt(false)], [["ada deconstructed pipe"], ["ada deconstructed pipe of bo"]]);
});

test("deeds whose events name no place or surface get the right ones", () => {
  const actions = actionsOf(`local moon = land.add_surface("moon") look(bo, 90, 90, moon)
    factory.use(bo, "grenade", 91, 92) factory.send(bo, nil, 93, 94) kill(character(bo))
    for at, kind in ipairs({ "removed-entity", "built-tile", "wire-added" }) do
      raise("on_undo_applied", ada, { actions = { factory.step(kind, at * 100, 5, moon) } })
    end`);
  assert.deepEqual(
    actions.map(({ surface, x, y }) => `${surface} ${x} ${y}`),
    ["moon 91 92", "moon 93 94", "nauvis 7 8", "moon 100 5", "moon 200 5", "moon 300 5"],
  );
});

test("only the server turns actions off, heartbeats say so at once, and builders are not guessed across it", () => {
  const events = eventsOf(`command("/spoor-actions stop", ada) factory.robot_builds("pipe", 1, 1, bo)
    build(bo, "lab", 1, 1) run(15) command("/spoor-actions stop") reload() local own = build(ada, "pipe", 1, 1) run(30)
    command("/spoor-actions start") factory.robot_builds("pipe", 1, 1, bo) mine(ada, own)`);
  assert.deepEqual(ofType(events, "action").map(spell), ["bo built lab", "ada mined pipe of ada"]);
  const heartbeats = ofType(events, "heartbeat").slice(3);
  assert.deepEqual(heartbeats.map(({ tick, actions }) => [tick, actions]), [[30, false], [60, true]]);
});

test("a surface that is deleted in a burst keeps its deeds, and the next with its index has its own", () => {
  const actions = actionsOf(`local moon = land.add_surface("moon") mine(ada, place("pipe", 1, 1, bo, moon))
    land.delete_surface(moon) mine(ada, place("pipe", 1, 1, bo, land.add_surface("mars")))`);
  assert.deepEqual(actions.map(({ surface, count }) => `${surface} ${count}`), ["moon 1", "mars 1"]);
});

test("a deed that fails counts as dropped, and the next is recorded", () => {
  const events = eventsOf(`stand_in.expects_errors = true
    raise("on_player_used_capsule", ada, {}) mine(ada, place("pipe", 1, 1))`);
  assert.deepEqual([ofType(events, "action").length, ofType(events, "heartbeat").at(-1).dropped], [1, 1]);
});
