-- Returns a function that takes a running game through every kind of deed.

local factory, land = require("factory"), require("land")
local place, raise, run = factory.place, factory.raise, stand_in.run

local function kills(ada, bo)
  local function kill(cause, damage)
    factory.kill(place("pipe", 1, 1, bo), cause, damage)
  end
  local body, tank, wagon = factory.character(ada), place("tank", 0, 0), place("artillery-wagon", 0, 0)
  local defender, spidertron = place("defender", 0, 0), place("spidertron", 0, 0)
  defender.combat_robot_owner, tank.hidden.driver = body, body
  wagon.train = { manual_mode = true, passengers = { ada } }
  factory.use(ada, "artillery-targeting-remote", 1, 1)
  game.tick = game.tick + 3 * 60 * 60
  factory.use(ada, "artillery-targeting-remote", 1, 1)
  factory.send(ada, { spidertron }, 1, 1)
  for _, cause in ipairs({ body, tank, wagon, defender, spidertron, place("artillery-turret", 0, 0) }) do
    kill(cause, "explosion")
  end
  kill(wagon, "impact")
  tank.hidden.driver, tank.hidden.passenger, tank.driver_is_gunner = nil, ada, false
  kill(tank)
  kill(place("spidertron", 0, 0))
  factory.kill(factory.character(bo), body)
  body.player, body.associated_player = nil, ada
  kill(body)
  factory.kill(body, tank)
  body = factory.character(ada)
  factory.kill(body, body, "explosion")
  kill(nil, "explosion")
end

return function(ada, bo)
  local belt = factory.build(bo, "transport-belt", 1, 1)
  factory.build(bo, "transport-belt", 17, 1)
  factory.build(bo, "transport-belt", 1, 17)
  factory.build(bo, "transport-belt", 17, 17)
  factory.build(bo, "transport-belt", 2, 1)
  factory.build(ada, "pipe", 2, 2, place("pipe", 2, 2, bo))
  factory.build(ada, "pipe", 2, 3, place("item-entity", 2, 3))
  factory.robot_builds("pipe", 3, 3, bo, "space_platform")
  factory.robot_mines(factory.robot_builds("pipe", 3, 3, bo), "space_platform")
  factory.robot_mines(factory.robot_builds("pipe", 3, 3, bo))
  for count = 1, 130 do
    factory.robot_builds("pipe", 99, 99, count % 2 == 0 and ada or bo)
  end
  factory.pave(ada, "concrete", 0, 0, 2)
  factory.mine_tiles(ada, "concrete", 0, 0, 2)
  factory.deconstruct(ada, { belt, place("pipe?", 1, 1, bo), place("deconstructible-tile-proxy", 1.5, 1.5) })
  belt.last_user = bo
  factory.point_at(ada, belt)
  for _, name in ipairs({
    "on_cancelled_deconstruction", "on_marked_for_upgrade", "on_cancelled_upgrade", "on_player_rotated_entity",
    "on_player_flipped_entity", "on_blueprint_settings_pasted",
  }) do
    factory.touch(name, ada, belt)
  end
  factory.touch("on_entity_settings_pasted", ada, belt, "destination")
  raise("on_pre_ghost_upgraded", ada, { ghost = place("pipe?", 1, 1, bo) })
  raise("on_player_fast_transferred", ada, { entity = belt, from_player = false })
  for _, entity in ipairs({ belt, place("pipe?", 1, 1, bo), factory.corpse(bo, 1, 1) }) do
    factory.mine(ada, entity)
  end
  for _, kind in ipairs({
    "built-entity", "removed-entity", "upgraded-entity", "upgraded-modules", "rotated-entity", "copy-entity-settings",
    "built-tile", "removed-tile", "wire-added", "wire-removed",
  }) do
    raise("on_undo_applied", ada, { actions = { factory.step(kind, 1, 1, land.surfaces[1]) } })
  end
  raise("on_redo_applied", ada, { actions = {} })
  local tag = land.add_tag({}, bo)
  land.edit_tag(tag, { text = "Mall" }, ada)
  land.remove_tag(tag, ada)
  kills(ada, bo)
  factory.use(ada, "artillery-targeting-remote", 1, 1)
  stand_in.remove(stand_in.join("cy", 0, 0))
  -- As in a flood, in which a player has more folds than they may.
  local folds = storage.spoor_actions.folds
  folds.last, folds.of_player[bo.index] = folds.last + 9999, 9999
  factory.build(bo, "pipe", 500, 500)
  folds.last = folds.last - 9999
  run(60)
end
