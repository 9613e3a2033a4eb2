-- Says which of the game's events are a player's deeds, and makes sure that each deed counts once.

local folds = require("modules/spoor/folds")
local is_at_least = require("modules/spoor/version")
local killers = require("modules/spoor/killers")
local owners = require("modules/spoor/owners")

local GHOSTS = { ["entity-ghost"] = true, ["tile-ghost"] = true }
-- Ore stays where it is mined, a request goes with its machine, and the others are only picked up.
local NO_TARGETS = {
  ["resource"] = true, ["item-request-proxy"] = true, ["item-entity"] = true, ["fish"] = true, ["corpse"] = true,
}
local WILD_FORCES = { enemy = true, neutral = true }
local TOUCHES = true

local function deed_of(player, action, target, surface)
  local remote = player.controller_type == defines.controllers.remote
  return { actor = player.index, remote = remote, action = action, target = target, surface = surface }
end

local function add_one(state, deed, position)
  if folds.admit(state, 1) > 0 then
    folds.add(state, deed, position.x, position.y)
  end
end

local function target_of(entity, kind, position)
  if GHOSTS[kind] then
    return entity.ghost_name .. " (ghost)"
  elseif kind == "deconstructible-tile-proxy" then
    return entity.surface.get_tile(position.x, position.y).name
  end
  -- A forest has a dozen kinds of tree, each of which would be an action of its own.
  return kind == "tree" and kind or entity.name
end

-- An earlier handler may have destroyed the entity, and robots and scripts act without a player.
-- Returns the deed, if it is one.
local function on_entity(state, player_index, action, entity, touches)
  local kind = player_index and entity.valid and entity.type
  if not kind or NO_TARGETS[kind] or folds.admit(state, 1) == 0 then
    return
  end
  local position = entity.position
  local deed = deed_of(game.get_player(player_index), action, target_of(entity, kind, position), entity.surface_index)
  if action ~= "built" then
    deed.owner = owners.before(state.owners, deed, entity, kind, position, touches)
  end
  folds.add(state, deed, position.x, position.y)
  return deed
end

-- Returns a handler for the events whose `field` is an entity, of which the player becomes the last user.
local function touching(action, field)
  return function(state, event)
    on_entity(state, event.player_index, action, event[field], TOUCHES)
  end
end

-- Building over something raises `on_pre_build`, then an event for mining it, and then one for building.
local function on_pre_build(state, event)
  state.building = { actor = event.player_index, tick = game.tick }
end

local function building_now(state, event)
  local building = state.building
  return building and building.tick == game.tick and building.actor == event.player_index and building or nil
end

local function on_built_unaided(state, event)
  if event.entity.valid then
    owners.note_built(state.owners, event.entity)
  end
end

local function on_mined_unaided(state, event)
  local entity = event.entity
  if entity.valid and not entity.to_be_deconstructed() then
    owners.note_replaced(state.owners, entity)
  end
end

local function on_built(state, event)
  local building = building_now(state, event)
  local upgrade = building and building.upgrade
  state.building = nil
  if event.entity.valid then
    owners.note_built(state.owners, event.entity, upgrade and upgrade.owner)
  end
  if not upgrade then
    on_entity(state, event.player_index, "built", event.entity)
  end
end

local function on_mined(state, event)
  local entity, building = event.entity, building_now(state, event)
  local kind, action = entity.valid and entity.type, "mined"
  if not kind or GHOSTS[kind] and (building or state.ghost and state.ghost == entity.unit_number) then
    return
  elseif kind == "character-corpse" then
    action = "looted"
  elseif entity.to_be_deconstructed() then
    -- Whoever marked it has removed it. This player only takes the item, as a robot would have.
    if not entity.is_entity_with_owner then
      return
    end
    action = "looted"
  elseif building then
    building.upgrade = on_entity(state, event.player_index, "upgraded", entity) or building.upgrade
    return
  end
  on_entity(state, event.player_index, action, entity)
end

local function on_ghost_deconstructed(state, event)
  state.ghost = event.ghost.valid and event.ghost.unit_number
  on_entity(state, event.player_index, "deconstructed", event.ghost)
end

local function on_marked(state, event)
  local entity = event.entity
  if entity.valid and not GHOSTS[entity.type] then
    on_entity(state, event.player_index, "deconstructed", entity, TOUCHES)
  end
end

-- Tiles have no owner. Without a `name`, each is named after what it was.
local function on_tiles(state, event, action, name)
  local deed, tiles = deed_of(game.get_player(event.player_index), action, name, event.surface_index), event.tiles
  for at = 1, folds.admit(state, #tiles) do
    local tile = tiles[at]
    deed.target = name or tile.old_tile.name
    folds.add(state, deed, tile.position.x + 0.5, tile.position.y + 0.5)
  end
end

local function on_built_tiles(state, event)
  state.building = nil
  on_tiles(state, event, "built", event.tile.name)
end

local function on_mined_tiles(state, event)
  if not building_now(state, event) then
    on_tiles(state, event, "mined")
  end
end

local function on_entity_died(state, event)
  local cause, entity = event.cause, event.entity
  if not (killers.may_be_player(state.orders, cause) and entity.valid and entity.is_entity_with_owner) then
    return
  end
  local kind = entity.type
  -- Combat robots are made to be spent.
  if kind == "combat-robot" or WILD_FORCES[entity.force.name] then
    return
  end
  local surface, position, damage = entity.surface_index, entity.position, event.damage_type and event.damage_type.name
  local actor, remote = killers.find(state.orders, cause, damage, surface, position)
  if not actor then
    return
  end
  local target = target_of(entity, kind, position)
  local deed = { actor = actor, remote = remote, action = "destroyed", target = target, surface = surface }
  deed.owner = owners.before(state.owners, deed, entity, kind, position)
  -- Whoever kills themselves has only died.
  if kind ~= "character" or deed.owner ~= actor then
    add_one(state, deed, position)
  elseif damage == "explosion" then
    killers.note_blast(state.orders, deed, position)
  end
end

-- A killer has an action of their own. They are never the target, where privacy could not find their name.
local function on_player_died(state, event)
  local player, cause = game.get_player(event.player_index), event.cause
  local target = cause and cause.valid and cause.name or nil
  local deed = { actor = event.player_index, action = "died", target = target, surface = player.physical_surface.index }
  add_one(state, deed, player.physical_position)
end

-- These events name no surface. It is the one that the player looks at.
local function on_used(state, event, target)
  local player = game.get_player(event.player_index)
  local deed = deed_of(player, "used", target, player.surface.index)
  add_one(state, deed, event.position)
  return deed, player
end

local function on_capsule(state, event)
  local deed = on_used(state, event, event.item.name)
  if event.item.capsule_action.type == "artillery-remote" then
    killers.note_aim(state.orders, deed, event.position)
  end
end

local function on_spidertron_remote(state, event)
  local deed, player = on_used(state, event, "spidertron-remote")
  killers.note_sent(state.orders, deed, player.spidertron_remote_selection or {})
end

local function on_transferred(state, event)
  if not event.from_player then
    on_entity(state, event.player_index, "looted", event.entity)
  end
end

-- Returns the surface's index and the position of a step of an undo, as far as the game tells them.
local function place_of(step)
  local kind = step.type
  if kind == "built-tile" or kind == "removed-tile" then
    return step.surface_index, step.position
  elseif kind == "wire-added" or kind == "wire-removed" then
    return step.a.surface_index, step.a.entity.position
  end
  return step.surface_index, step.target and step.target.position
end

-- What an undo marks or builds has events of its own. So it is one use, at the place of its first step.
local function undoing(target)
  return function(state, event)
    local player, step, surface, position = game.get_player(event.player_index), event.actions[1], nil, nil
    if step then
      surface, position = place_of(step)
    end
    if surface and not game.get_surface(surface) then
      surface, position = nil, nil
    end
    add_one(state, deed_of(player, "used", target, surface or player.surface.index), position or player.position)
  end
end

-- A tag's text is left out, since it may hold a name.
local function on_tag(state, event, action, owner)
  local tag = event.tag
  if event.player_index and tag.valid then
    local deed = deed_of(game.get_player(event.player_index), action, "map-tag", tag.surface.index)
    deed.owner = owner
    add_one(state, deed, tag.position)
  end
end

local function on_tag_removed(state, event)
  local user = event.tag.valid and event.tag.last_user
  on_tag(state, event, "mined", user and user.index or nil)
end

local function on_pointed(state, event)
  local entity = game.get_player(event.player_index).selected
  if entity then
    owners.note_pointed_at(state.owners, event.player_index, entity)
  end
end

local function on_surface_gone(state, event)
  owners.forget_surface(state.owners, event.surface_index)
  folds.seal(state)
end

local function on_player_removed(state, event)
  owners.forget_player(state.owners, event.player_index)
  killers.forget_player(state.orders, event.player_index)
  folds.seal(state)
end

-- Returns the handlers by event. Each takes the state of actions.lua, and the event.
--
-- `on_player_deconstructed_area` is not among them: the marks are the deed, and a selection also covers what a
-- planner's filter spares.
return function()
  local events = defines.events
  local handlers = {
    [events.on_pre_build] = on_pre_build,
    [events.on_built_entity] = on_built,
    [events.on_robot_built_entity] = on_built_unaided,
    [events.on_space_platform_built_entity] = on_built_unaided,
    [events.on_robot_mined_entity] = on_mined_unaided,
    [events.on_space_platform_mined_entity] = on_mined_unaided,
    [events.on_player_built_tile] = on_built_tiles,
    [events.on_player_mined_entity] = on_mined,
    [events.on_player_mined_tile] = on_mined_tiles,
    [events.on_marked_for_deconstruction] = on_marked,
    [events.on_pre_ghost_deconstructed] = on_ghost_deconstructed,
    [events.on_cancelled_deconstruction] = touching("cancelled", "entity"),
    [events.on_marked_for_upgrade] = touching("upgraded", "entity"),
    [events.on_pre_ghost_upgraded] = function(state, event)
      on_entity(state, event.player_index, "upgraded", event.ghost)
    end,
    [events.on_cancelled_upgrade] = touching("cancelled", "entity"),
    [events.on_player_rotated_entity] = touching("rotated", "entity"),
    [events.on_player_flipped_entity] = touching("rotated", "entity"),
    [events.on_entity_settings_pasted] = touching("pasted", "destination"),
    [events.on_entity_died] = on_entity_died,
    [events.on_player_died] = on_player_died,
    [events.on_player_used_capsule] = on_capsule,
    [events.on_player_used_spidertron_remote] = on_spidertron_remote,
    [events.on_player_fast_transferred] = on_transferred,
    [events.on_undo_applied] = undoing("undo"),
    [events.on_redo_applied] = undoing("redo"),
    [events.on_chart_tag_added] = function(state, event) on_tag(state, event, "built") end,
    [events.on_chart_tag_modified] = function(state, event) on_tag(state, event, "pasted", event.old_player_index) end,
    [events.on_chart_tag_removed] = on_tag_removed,
    [events.on_selected_entity_changed] = on_pointed,
    [events.on_player_removed] = on_player_removed,
    [events.on_surface_cleared] = on_surface_gone,
    [events.on_surface_deleted] = on_surface_gone,
  }
  if is_at_least(1, 0) then
    handlers[events.on_blueprint_settings_pasted] = touching("pasted", "entity")
  end
  return handlers
end
