-- The stand-in's surfaces, forces and prototypes. Adds what tests need to change them to `land`.

local land = { reads = 0 }

local function layers(...)
  local set = {}
  for _, name in ipairs({ ... }) do
    set[name] = true
  end
  return { layers = set }
end

local SOLID = layers("item", "object", "player", "water_tile")
local TILES = { grass = layers("ground_tile"), water = layers("water_tile", "player"), oil = layers("water_tile") }
local ENTITIES = {
  ["straight-rail"] = layers("floor", "item", "object", "rail", "water_tile"),
  ["assembling-machine"] = SOLID, ["cliff"] = SOLID, ["simple-entity"] = SOLID, ["tree"] = SOLID,
  ["car"] = layers("player", "car"), ["item-entity"] = layers("item"), ["resource"] = layers("resource"),
  ["spider-leg"] = layers("player", "rail"), ["transport-belt"] = layers("floor", "object"),
}

-- Each prototype is named after its type.
prototypes = { entity = {} }
for name, mask in pairs(ENTITIES) do
  prototypes.entity[name] = { type = name, collision_mask = mask }
end

-- As in the game, asking for a member that does not exist is an error. A surface's platform is optional.
local function strict(object)
  local function missing(_, key)
    assert(key == "platform", "no member called " .. key)
  end
  return setmetatable(object, { __index = missing })
end

local function collides(mask, wanted)
  for layer in pairs(wanted) do
    if mask.layers[layer] then
      return true
    end
  end
  return false
end

local function contains(list, wanted)
  for _, item in ipairs(list) do
    if item == wanted then
      return true
    end
  end
  return false
end

land.surfaces = {}
-- What scripts cannot see of each surface.
local contents = {}

local function empty()
  return { chunks = {}, is_generated = {}, charts = {}, tiles = {}, entities = {}, things = {}, tags = {} }
end

local function raise(name, surface)
  script.raise_event(name, { name = name, surface_index = surface.index })
end

local function iterate_chunks(surface)
  local content, place = contents[surface], 0
  return setmetatable({}, {
    __index = function(_, key) return assert(key == "valid") and contents[surface] ~= nil end,
    __call = function()
      assert(contents[surface], "the iterator is invalid")
      place = place + 1
      return content.chunks[place]
    end,
  })
end

local function find_tiles(surface, filter)
  local from, to, found = filter.area[1], filter.area[2], {}
  for y = math.floor(from[2]), math.floor(to[2]) do
    for x = math.floor(from[1]), math.floor(to[1]) do
      local row = contents[surface].tiles[y]
      if collides(TILES[row and row[x] or "grass"], filter.collision_mask) then
        found[#found + 1] = { position = { x = x, y = y } }
      end
    end
  end
  return found
end

-- The entities of factory.lua whose force is none of the filter's. Each reaches a tile from its position.
local function find_things(surface, filter)
  local from, to, found = filter.area[1], filter.area[2], {}
  for _, thing in ipairs(contents[surface].things) do
    local at = thing.valid and not contains(filter.force, thing.force.name) and thing.position
    if at and at.x - 1 <= to[1] and at.x + 1 >= from[1] and at.y - 1 <= to[2] and at.y + 1 >= from[2] then
      table.insert(found, 1, thing)
    end
  end
  return found
end

function land.add_thing(surface, thing)
  table.insert(contents[surface].things, thing)
end

local function find_entities(surface, filter)
  if filter.invert then
    return find_things(surface, filter)
  end
  local from, to, found = filter.area[1], filter.area[2], {}
  for _, entity in ipairs(contents[surface].entities) do
    local low, high = entity.bounding_box.left_top, entity.bounding_box.right_bottom
    local touches = low.x <= to[1] and high.x >= from[1] and low.y <= to[2] and high.y >= from[2]
    if touches and contains(filter.type, entity.type) and collides(ENTITIES[entity.type], filter.collision_mask) then
      found[#found + 1] = entity
    end
  end
  return found
end

-- Takes the lowest free index, as the game does.
function land.add_surface(name)
  local surface = { name = name, index = 1, valid = true, map_gen_settings = { seed = 4000000000 } }
  while land.surfaces[surface.index] do
    surface.index = surface.index + 1
  end
  surface.get_chunks = function() return iterate_chunks(surface) end
  surface.get_tile = function(x, y)
    return { name = (contents[surface].tiles[math.floor(y)] or {})[math.floor(x)] or "grass" }
  end
  surface.count_tiles_filtered = function(filter) return #find_tiles(surface, filter) end
  surface.find_tiles_filtered = function(filter) return find_tiles(surface, filter) end
  surface.find_entities_filtered = function(filter) return find_entities(surface, filter) end
  land.surfaces[surface.index], contents[surface] = strict(surface), empty()
  return surface
end

-- The game raises no event when `surface.platform.name` changes.
function land.add_platform(number, name)
  local surface = land.add_surface("platform-" .. number)
  surface.platform = { name = name }
  return surface
end

function land.rename_surface(surface, name)
  surface.name = name
  raise("on_surface_renamed", surface)
end

-- The API does not promise an event for these.
local function remove_tags(surface)
  for _, tag in ipairs(contents[surface].tags) do
    tag.valid = tag.valid and tag.surface ~= surface
  end
end

function land.clear_surface(surface)
  remove_tags(surface)
  contents[surface] = empty()
  raise("on_surface_cleared", surface)
end

function land.delete_surface(surface)
  remove_tags(surface)
  land.surfaces[surface.index], contents[surface], surface.valid = nil, nil, false
  raise("on_surface_deleted", surface)
end

land.forces = {}

function land.add_force(name)
  land.forces[name] = strict({
    name = name,
    get_chunk_chart = function(surface, at)
      land.reads = land.reads + 1
      return contents[surface].charts[name .. " " .. at.x .. " " .. at.y]
    end,
    find_chart_tags = function(surface)
      local found, seen = {}, {}
      for _, tag in ipairs(contents[surface].tags) do
        if tag.valid and tag.surface == surface and tag.force.name == name and not seen[tag] then
          found[#found + 1], seen[tag] = tag, true
        end
      end
      return found
    end,
  })
end

local nauvis = land.add_surface("nauvis")
land.add_force("player")

-- Generates a chunk, and charts it in one RGB565 colour or in `color(x, y)`. Without a colour it is uncharted.
function land.chart(x, y, color, surface, force)
  surface, force = surface or nauvis, force or "player"
  local content, key, chart = contents[surface], x .. " " .. y, nil
  if not content.is_generated[key] then
    content.is_generated[key] = true
    table.insert(content.chunks, { x = x, y = y })
  end
  if type(color) == "function" then
    local pixels = {}
    for at = 0, 1023 do
      local value = color(x * 32 + at % 32, y * 32 + math.floor(at / 32))
      pixels[at + 1] = string.char(value % 256, math.floor(value / 256))
    end
    chart = table.concat(pixels)
  elseif color then
    chart = string.char(color % 256, math.floor(color / 256)):rep(1024)
  end
  content.charts[force .. " " .. key] = chart
  if chart then
    local event = { surface_index = surface.index, position = { x = x, y = y }, force = land.forces[force] }
    script.raise_event("on_chunk_charted", event)
  end
end

local tag_count = 0

local function raise_for_tag(change, tag, player, old_surface)
  local event = { name = "on_chart_tag_" .. change, tag = tag, force = tag.force, old_surface = old_surface }
  event.player_index = player and player.index
  script.raise_event(event.name, event)
end

-- `tag` has any of `text`, `icon`, `position`, `surface` and `force`. Without a player, a script does it.
function land.add_tag(tag, player)
  tag_count = tag_count + 1
  tag.valid, tag.tag_number, tag.last_user = true, tag_count, player
  tag.text, tag.position = tag.text or "", tag.position or { x = 0, y = 0 }
  tag.surface, tag.force = tag.surface or nauvis, tag.force or land.forces.player
  table.insert(contents[tag.surface].tags, setmetatable(tag, {}))
  raise_for_tag("added", tag, player)
  return tag
end

function land.edit_tag(tag, changes, player)
  local old_surface = tag.surface
  for key, value in pairs(changes) do
    tag[key] = value
  end
  tag.last_user = player or tag.last_user
  table.insert(contents[tag.surface].tags, tag)
  raise_for_tag("modified", tag, player, old_surface)
end

function land.remove_tag(tag, player)
  raise_for_tag("removed", tag, player)
  tag.valid = false
end

function land.set_tile(name, x, y)
  local rows = contents[nauvis].tiles
  rows[y] = rows[y] or {}
  rows[y][x] = name
end

function land.build(kind, left, top, right, bottom, orientation)
  local box = { left_top = { x = left, y = top }, right_bottom = { x = right, y = bottom }, orientation = orientation }
  table.insert(contents[nauvis].entities, { type = kind, bounding_box = box })
end

return land
