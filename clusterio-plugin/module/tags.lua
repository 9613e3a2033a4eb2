-- Sends one force's map tags: each change as it happens, and all of a surface's whenever Spoor may lack some.
-- terrain.lua keeps the state in `storage`, and gives each function the `send` that takes an event.

local player_id = require("modules/spoor/player_id")
local surface_name = require("modules/spoor/surface_name")
local text = require("modules/spoor/text")

-- The most that a tick lists, and the most changes that it sends one by one.
local TAGS_PER_TICK = 100
-- A tag belongs to the world whose heartbeat came before it, and the mod's heartbeats take another way to Spoor.
-- These ticks count only once the world has its id.
local HEAD_START_TICKS = 60
local LONGEST_TEXT_BYTES, LONGEST_ICON_BYTES, LONGEST_FORCE_BYTES = 1000, 200, 100

local tags = {}

local function fitted(words, bytes)
  return text.printable(text.cut(words, bytes))
end

local function id_of(force, tag)
  return fitted(force.name, LONGEST_FORCE_BYTES) .. "/" .. tag.tag_number
end

local function as_event(force, tag, surface, author)
  local at, icon = tag.position, tag.icon
  return {
    type = "tag", surface = surface, tagId = id_of(force, tag), x = at.x, y = at.y,
    text = fitted(tag.text, LONGEST_TEXT_BYTES), playerId = author and player_id(author),
    -- The game leaves out an item's type.
    icon = icon and icon.name and fitted((icon.type or "item") .. "/" .. icon.name, LONGEST_ICON_BYTES),
  }
end

-- Has all tags of a surface sent.
function tags.plan(state, index)
  for _, planned in ipairs(state.unlisted) do
    if planned == index then
      return
    end
  end
  table.insert(state.unlisted, index)
end

function tags.plan_all(state)
  for _, surface in pairs(game.surfaces) do
    tags.plan(state, surface.index)
  end
end

-- `names` has what Spoor calls each surface that it has been told of.
function tags.begin()
  local state = { names = {}, unlisted = {}, changes = 0, head_start = HEAD_START_TICKS }
  tags.plan_all(state)
  return state
end

-- Removes what Spoor has under a surface's name, since that surface is deleted, cleared or called otherwise.
function tags.withdraw(state, index, send)
  local name = state.names[index]
  state.names[index] = nil
  if state.listing and state.listing.index == index then
    state.listing = nil
  end
  if name then
    send({ type = "tag", surface = name, removed = true, all = true, gone = true })
  end
end

-- Returns a surface's name. If that has changed, its tags move to the new one.
function tags.note_name(state, surface, send)
  local index, name = surface.index, surface_name(surface)
  if state.names[index] and state.names[index] ~= name then
    tags.withdraw(state, index, send)
    tags.plan(state, index)
  end
  state.names[index] = name
  return name
end

local function begin_listing(state, force, send)
  local surface = game.get_surface(table.remove(state.unlisted, 1))
  if surface then
    local name = tags.note_name(state, surface, send)
    state.listing = { index = surface.index, tags = force.find_chart_tags(surface), done = 0 }
    send({ type = "tag", surface = name, removed = true, all = true })
  end
end

local function go_on_listing(state, force, send)
  local listing = state.listing
  local first, last = listing.done + 1, math.min(listing.done + TAGS_PER_TICK, #listing.tags)
  listing.done, state.listing = last, last < #listing.tags and listing or nil
  for at = first, last do
    local tag = listing.tags[at]
    if tag.valid and tag.surface.index == listing.index then
      local event = as_event(force, tag, state.names[listing.index], tag.last_user)
      event.existing = true
      send(event)
    end
  end
end

-- Does one tick's work. Returns true in the tick in which the last surface that was planned has been sent.
function tags.work(state, force, send)
  state.changes = 0
  if state.head_start > 0 then
    state.head_start = state.head_start - 1
    return false
  elseif not state.listing and not state.unlisted[1] then
    return false
  end
  if not state.listing then
    begin_listing(state, force, send)
  end
  if state.listing then
    go_on_listing(state, force, send)
  end
  return not state.listing and not state.unlisted[1]
end

-- Handles the game's event for a tag that is added, modified or about to be removed.
function tags.on_change(state, event, send)
  local force, tag, events = event.force, event.tag, defines.events
  if not tag.valid then
    return tags.plan_all(state)
  end
  local surface = tag.surface
  local left = event.name == events.on_chart_tag_modified and event.old_surface
  left = left and left.valid and left.index ~= surface.index and left
  state.changes = state.changes + 1
  if state.changes > TAGS_PER_TICK or state.head_start > 0 then
    tags.plan(state, surface.index)
    return left and tags.plan(state, left.index)
  end
  local author = event.player_index and game.get_player(event.player_index)
  local function remove_from(place)
    local name, id = tags.note_name(state, place, send), id_of(force, tag)
    send({ type = "tag", surface = name, tagId = id, removed = true, playerId = author and player_id(author) })
  end
  if left then
    remove_from(left)
  end
  if event.name == events.on_chart_tag_removed then
    remove_from(surface)
  else
    send(as_event(force, tag, tags.note_name(state, surface, send), author))
  end
end

return tags
