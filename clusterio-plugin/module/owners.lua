-- Tells whose a thing was before a deed, as a player's index.
--
-- The game knows only its `last_user`. Marking, rotating and pasting make that the player who does it, and the API
-- does not say whether their events come first. A griefer could also touch a thing, and then mine it as their own. So
-- where the last user is the actor, two notes stand in: whose the thing was when they pointed at it, and who built it.
--
-- Unit numbers only rise, and one player builds many things in a row. So a chunk's builders are kept as *runs*, three
-- numbers each in one list: the first unit number, the last, and the builder or 0.

local MOST_RUNS = 128

local GHOSTS = { ["entity-ghost"] = true, ["tile-ghost"] = true }
-- A ghost is not built yet, and the others may be far from where they were built.
local NOT_IN_RUNS = {
  ["entity-ghost"] = true, ["tile-ghost"] = true, ["character"] = true, ["car"] = true, ["spider-vehicle"] = true,
  ["locomotive"] = true, ["cargo-wagon"] = true, ["infinity-cargo-wagon"] = true, ["fluid-wagon"] = true,
  ["artillery-wagon"] = true, ["construction-robot"] = true, ["logistic-robot"] = true, ["combat-robot"] = true,
}

local floor = math.floor

local owners = {}

function owners.new()
  return { surfaces = {}, pointed_at = {}, last_unit = 0, removed_at = {} }
end

-- The map ends 31,250 chunks from its centre.
local function chunk_key(position)
  return floor(position.x / 32) * 65536 + floor(position.y / 32)
end

local function last_user(entity, kind)
  if kind == "character-corpse" then
    return entity.character_corpse_player_index
  end
  local user
  if kind == "character" then
    user = entity.player or entity.associated_player
  elseif GHOSTS[kind] or entity.is_entity_with_owner then
    user = entity.last_user
  end
  return user and user.index
end

local function builder_of(notes, unit, surface, position)
  local chunks = notes.surfaces[surface]
  local runs = chunks and chunks[chunk_key(position)]
  local low, high = 1, runs and #runs / 3 or 0
  while low <= high do
    local middle = floor((low + high) / 2)
    local at = 3 * middle
    if unit < runs[at - 2] then
      high = middle - 1
    elseif unit > runs[at - 1] then
      low = middle + 1
    else
      local builder = runs[at]
      return builder > 0 and unit > (notes.removed_at[builder] or 0) and builder or nil
    end
  end
end

local function place_key(surface, position)
  return surface .. " " .. position.x .. " " .. position.y
end

-- A robot upgrades a thing by mining it and building another in the same tick. The new one keeps the builder.
function owners.note_replaced(notes, entity)
  local unit, surface, position = entity.unit_number, entity.surface_index, entity.position
  if not (notes.replaced and notes.replaced.tick == game.tick) then
    notes.replaced = { tick = game.tick }
  end
  notes.replaced[place_key(surface, position)] = unit and builder_of(notes, unit, surface, position)
end

-- Without a `builder`, it is the builder of what the thing replaces, or else its last user.
function owners.note_built(notes, entity, builder)
  local kind = entity.type
  local unit = not NOT_IN_RUNS[kind] and entity.unit_number
  if not unit then
    return
  end
  local surface, position, replaced = entity.surface_index, entity.position, notes.replaced
  builder = builder or replaced and replaced.tick == game.tick and replaced[place_key(surface, position)]
    or last_user(entity, kind) or 0
  if unit > notes.last_unit then
    notes.last_unit = unit
  end
  local key, chunks = chunk_key(position), notes.surfaces[surface] or {}
  local runs = chunks[key] or {}
  notes.surfaces[surface], chunks[key] = chunks, runs
  local size = #runs
  if size > 0 and unit <= runs[size - 1] then
    return -- What is rebuilt after it was destroyed has its old number, and keeps its builder.
  elseif runs[size] == builder then
    runs[size - 1] = unit
    return
  end
  runs[size + 1], runs[size + 2], runs[size + 3] = unit, unit, builder
  if size >= 3 * MOST_RUNS then
    chunks[key] = { table.unpack(runs, 4) }
  end
end

-- Notes a chunk afresh, with a thing's last user for a builder that is not known. `entities` may include those that
-- reach into it.
function owners.note_chunk(notes, surface, corner, entities)
  local key, units, by_unit = chunk_key(corner), {}, {}
  for _, entity in ipairs(entities) do
    local unit = entity.unit_number
    if unit and chunk_key(entity.position) == key then
      units[#units + 1], by_unit[unit] = unit, entity
    end
  end
  table.sort(units)
  local chunks, known = notes.surfaces[surface], {}
  if chunks and chunks[key] then
    for _, unit in ipairs(units) do
      known[unit] = builder_of(notes, unit, surface, corner)
    end
    chunks[key] = nil
  end
  for _, unit in ipairs(units) do
    owners.note_built(notes, by_unit[unit], known[unit])
  end
end

function owners.note_pointed_at(notes, player_index, entity)
  notes.pointed_at[player_index] = { unit = entity.unit_number, owner = last_user(entity, entity.type) }
end

function owners.forget_surface(notes, index)
  notes.surfaces[index] = nil
end

-- The game gives a removed player's index to a newcomer. Going through all runs would stall the tick, so the index only
-- stops counting for the unit numbers so far.
function owners.forget_player(notes, index)
  notes.removed_at[index], notes.pointed_at = notes.last_unit, {}
end

-- `touches` says that the deed itself makes its actor the last user. If nothing else is known then, nobody is named.
function owners.before(notes, deed, entity, kind, position, touches)
  local actor, user = deed.actor, last_user(entity, kind)
  local unit = user == actor and entity.unit_number
  if not unit then
    return user
  end
  local pointed_at = notes.pointed_at[actor]
  local was_seen = pointed_at and pointed_at.unit == unit
  if was_seen and pointed_at.owner ~= actor then
    return pointed_at.owner
  end
  local builder = not NOT_IN_RUNS[kind] and builder_of(notes, unit, deed.surface, position)
  return builder or (was_seen or not touches) and actor or nil
end

return owners
