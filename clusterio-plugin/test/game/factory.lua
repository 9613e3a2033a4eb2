-- The stand-in's entities, and what players, robots and biters do to them, with the events that the game raises.

local land = require("land")

-- The API does not say whether a mark or a rotation changes `last_user` before its event. Tests try both.
local factory = { touches_first = true, units = 0 }

local function set(...)
  local all = {}
  for _, name in ipairs({ ... }) do
    all[name] = true
  end
  return all
end

-- Any other name is its own type.
local TYPES = {
  ["assembling-machine-2"] = "assembling-machine", ["big-rock"] = "simple-entity", ["defender"] = "combat-robot",
  ["fast-transport-belt"] = "transport-belt", ["gun-turret"] = "ammo-turret", ["iron-chest"] = "container",
  ["iron-ore"] = "resource", ["small-biter"] = "unit", ["biter-spawner"] = "unit-spawner", ["tank"] = "car",
  ["spidertron"] = "spider-vehicle", ["tree-01"] = "tree", ["tree-02"] = "tree",
}
local GHOSTS = set("entity-ghost", "tile-ghost")
local WILD = set("simple-entity", "tree", "resource", "cliff", "fish", "item-entity", "character-corpse")
local OWNERLESS = set("entity-ghost", "tile-ghost", "deconstructible-tile-proxy", "item-request-proxy")
local ENEMIES = set("unit", "unit-spawner")
local CARS = set("car", "spider-vehicle")
local CARRIAGES = set("locomotive", "cargo-wagon", "fluid-wagon", "artillery-wagon")

-- The members that may be nil, and the types that have them. As in the game, any other is an error.
local OPTIONAL = {
  last_user = function(kind) return not WILD[kind] end,
  unit_number = function() return true end,
  player = function(kind) return kind == "character" end,
  associated_player = function(kind) return kind == "character" end,
  combat_robot_owner = function(kind) return kind == "combat-robot" end,
}
local ENTITY = {
  variant = "LuaEntity",
  __index = function(entity, key)
    assert(rawget(entity, "valid"), "the entity is invalid")
    assert(OPTIONAL[key] and OPTIONAL[key](entity.type), ("a %s has no %s"):format(entity.type, key))
  end,
}

local function raise(name, player, event)
  event.player_index = player and player.index
  script.raise_event(name, event)
end

local function at(x, y)
  return { x = x, y = y }
end

function factory.destroy(entity)
  for key in pairs(entity) do
    entity[key] = nil
  end
  entity.valid = false
end

-- Makes an entity without an event, as one that was there before Spoor. A name that ends in ? is a ghost.
function factory.place(name, x, y, owner, surface)
  local ghost_name = name:match("(.*)%?$")
  name, surface = ghost_name and "entity-ghost" or name, surface or land.surfaces[1]
  local kind, hidden = TYPES[name] or name, {}
  local entity = {
    object_name = "LuaEntity", valid = true, name = name, type = kind, ghost_name = ghost_name, position = at(x, y),
    surface = surface, surface_index = surface.index, last_user = owner, hidden = hidden,
    is_entity_with_owner = not (WILD[kind] or OWNERLESS[kind]),
    force = { name = ENEMIES[kind] and "enemy" or WILD[kind] and "neutral" or "player" },
    to_be_deconstructed = function() return hidden.is_marked or false end,
  }
  if entity.is_entity_with_owner or GHOSTS[kind] then
    factory.units = factory.units + 1
    entity.unit_number = factory.units
  end
  if CARS[kind] then
    entity.driver_is_gunner, entity.get_passenger = true, function() return hidden.passenger end
  elseif CARRIAGES[kind] then
    entity.train = { manual_mode = false, passengers = {} }
  end
  if CARS[kind] or CARRIAGES[kind] then
    entity.get_driver = function() return hidden.driver end
  end
  land.add_thing(surface, entity)
  return setmetatable(entity, ENTITY)
end

function factory.character(player)
  local position = player.physical_position
  local character = factory.place("character", position.x, position.y)
  character.player = player
  return character
end

function factory.corpse(player, x, y)
  local corpse = factory.place("character-corpse", x, y)
  corpse.character_corpse_player_index = player.index
  return corpse
end

function factory.point_at(player, entity)
  player.selected = entity
  raise("on_selected_entity_changed", player, {})
end

function factory.mine(player, entity)
  raise("on_pre_player_mined_item", player, { entity = entity })
  raise("on_player_mined_entity", player, { entity = entity })
  factory.destroy(entity)
end

-- With `old`, builds over it.
function factory.build(player, name, x, y, old)
  raise("on_pre_build", player, { position = at(x, y) })
  if old then
    factory.mine(player, old)
  end
  local entity = factory.place(name, x, y, player, player.surface)
  raise("on_built_entity", player, { entity = entity })
  return entity
end

-- What a robot builds belongs to whoever placed the ghost. `builder` may be "space_platform".
function factory.robot_builds(name, x, y, owner, builder)
  local entity = factory.place(name, x, y, owner)
  raise(("on_%s_built_entity"):format(builder or "robot"), nil, { entity = entity })
  return entity
end

function factory.robot_mines(entity, builder)
  raise(("on_%s_mined_entity"):format(builder or "robot"), nil, { entity = entity })
  factory.destroy(entity)
end

-- Raises an event of a deed that makes the player the entity's last user.
function factory.touch(name, player, entity, field)
  local function take()
    if player and entity.valid and not WILD[entity.type] then
      entity.last_user = player
    end
  end
  if factory.touches_first then
    take()
  end
  raise(name, player, { [field or "entity"] = entity })
  take()
end

function factory.deconstruct(player, entities)
  for _, entity in ipairs(entities) do
    if GHOSTS[entity.type] or entity.type == "item-request-proxy" then
      raise("on_pre_ghost_deconstructed", player, { ghost = entity })
      factory.destroy(entity)
    else
      entity.hidden.is_marked = true
      factory.touch("on_marked_for_deconstruction", player, entity)
    end
  end
  if player then
    raise("on_player_deconstructed_area", player, { area = { left_top = at(-999, -999), right_bottom = at(999, 999) } })
  end
end

local function square(x, y, side, old_name)
  local tiles = {}
  for place = 0, side * side - 1 do
    tiles[place + 1] = { position = at(x + place % side, y + math.floor(place / side)), old_tile = { name = old_name } }
  end
  return tiles
end

function factory.mine_tiles(player, name, x, y, side)
  raise("on_player_mined_tile", player, { surface_index = player.surface.index, tiles = square(x, y, side, name) })
end

function factory.pave(player, name, x, y, side, old_name)
  raise("on_pre_build", player, { position = at(x, y) })
  if old_name then
    factory.mine_tiles(player, old_name, x, y, side)
  end
  local tiles = square(x, y, side, old_name or "grass")
  raise("on_player_built_tile", player, { surface_index = player.surface.index, tiles = tiles, tile = { name = name } })
end

function factory.kill(entity, cause, damage)
  local player = entity.type == "character" and entity.player
  raise("on_entity_died", nil, { entity = entity, cause = cause, damage_type = damage and { name = damage } })
  if player then
    raise("on_player_died", player, { cause = cause })
  end
  factory.destroy(entity)
end

function factory.use(player, item, x, y)
  local kind = item == "artillery-targeting-remote" and "artillery-remote" or "throw"
  local prototype = { name = item, capsule_action = { type = kind } }
  raise("on_player_used_capsule", player, { item = prototype, position = at(x, y) })
end

function factory.send(player, spidertrons, x, y)
  player.spidertron_remote_selection = spidertrons
  raise("on_player_used_spidertron_remote", player, { position = at(x, y) })
end

-- A step of an undo or a redo. Its `variant` is the name of its type in the API.
function factory.step(kind, x, y, surface)
  local step, index = { type = kind }, surface and surface.index
  if kind:find("^wire") then
    step.a = { surface_index = index, entity = { position = at(x, y) } }
  elseif kind:find("tile$") then
    step.surface_index, step.position = index, at(x, y)
  else
    step.surface_index, step.target = index, { position = at(x, y) }
  end
  return setmetatable(step, { variant = ("-" .. kind):gsub("%-(.)", string.upper) .. "UndoRedoAction" })
end

function factory.tag(x, y, owner)
  return { valid = true, position = at(x, y), surface = land.surfaces[1], last_user = owner, text = "bo's mall" }
end

factory.raise = raise
return factory
