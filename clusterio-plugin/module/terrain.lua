-- Sends the chunks that one force has charted: the whole map once, and from then on what changes.
-- The Clusterio module and the mod both use this file. As in the tracker, all state is in `storage`.

local blocked = require("modules/spoor/blocked")
local is_at_least = require("modules/spoor/version")
local surface_name = require("modules/spoor/surface_name")

-- The budget of a tick: it reads at most this many charts, and ends with the first that it sends.
local READS_PER_TICK = 4
-- Radars and players chart the same chunks over and over, so a chunk waits this long to be read.
local SETTLE_TICKS = 5 * 60
-- The game has no event for renaming a space platform, so names are compared this often.
local RENAME_TICKS = 5 * 60
-- In each queue.
local MOST_QUEUED = 10000

-- Tells whether a chart has changed. The sums stay below 2^53, so every peer gets the same.
local function digest(chart)
  local sum, byte = 0, string.byte
  for at = 1, #chart, 4 do
    local a, b, c, d = byte(chart, at, at + 3)
    sum = (sum * 1000003 + ((a * 256 + b) * 256 + c) * 256 + d) % 4294967291
  end
  return sum
end

-- The map ends 31,250 chunks from its centre.
local function chunk_key(x, y)
  return x * 65536 + y
end

-- What is known of a surface's chunks: the digests that were sent and under which name, and which are in a queue.
local function notes_on(state, index)
  state.surfaces[index] = state.surfaces[index] or { digests = {}, queued = {} }
  return state.surfaces[index]
end

-- A sweep reads every chunk of a surface.
local function plan_sweep(state, index)
  local notes = notes_on(state, index)
  if not notes.unswept then
    notes.unswept = true
    table.insert(state.unswept, index)
  end
end

-- Spoor knows a surface by its name, so it has nothing yet of one whose name has changed. Returns the name.
local function note_name(state, surface)
  local notes, name = notes_on(state, surface.index), surface_name(surface)
  -- Digests without a name are from a version that sent every surface under its own.
  if next(notes.digests) and name ~= (notes.name or surface.name) then
    notes.digests = {}
    plan_sweep(state, surface.index)
  end
  notes.name = name
  return name
end

local function new_queue()
  return { entries = {}, first = 1, last = 0 }
end

local function take_due(queue)
  local entry = queue.entries[queue.first]
  if entry and entry.due <= game.tick then
    queue.entries[queue.first], queue.first = nil, queue.first + 1
    return entry
  end
end

local function start(force_name)
  -- Land that was never sent has its own queue, or explorers would wait behind all that the radars see.
  local state = { force = force_name, surfaces = {}, unswept = {}, unsent = new_queue(), recharted = new_queue() }
  for _, surface in pairs(game.surfaces) do
    plan_sweep(state, surface.index)
  end
  storage.spoor_terrain = state
end

-- The two functions below return the surface's index, x and y of the next chunk to read, if any.

local function next_swept(state)
  if not state.sweep then
    local index = table.remove(state.unswept, 1)
    local surface = index and game.get_surface(index)
    if not surface then
      return nil
    end
    notes_on(state, index).unswept = nil
    -- The game saves an iterator with its place. Listing a large map at once would stall a tick.
    state.sweep = { index = index, chunks = surface.get_chunks() }
  end
  local chunk = state.sweep.chunks.valid and state.sweep.chunks()
  if chunk then
    return state.sweep.index, chunk.x, chunk.y
  end
  state.sweep = nil
end

local function next_queued(state)
  local entry = take_due(state.unsent) or take_due(state.recharted)
  if not entry then
    return nil
  end
  local notes = state.surfaces[entry.index]
  if notes then
    notes.queued[chunk_key(entry.x, entry.y)] = nil
  end
  return entry.index, entry.x, entry.y
end

-- Returns the event for a chunk, unless it is uncharted or looks as it did when it was last sent.
local function read(state, force, index, x, y)
  local surface = game.get_surface(index)
  local chart = surface and force.get_chunk_chart(surface, { x = x, y = y })
  if not chart then
    return nil
  end
  local name = note_name(state, surface)
  local digests, key, sum = notes_on(state, index).digests, chunk_key(x, y), digest(chart)
  if digests[key] == sum then
    return nil
  end
  digests[key] = sum
  local mask = blocked(surface, x, y)
  return {
    type = "chunk", worldId = storage.spoor.world_id, surface = name, x = x, y = y, tick = game.tick,
    colors = helpers.encode_string(chart), blocked = mask and helpers.encode_string(mask),
  }
end

local function find_force(state)
  local force = game.forces[state.force]
  if not force and not state.force_is_missing then
    log(("Spoor sends no terrain until there is a force called %q."):format(state.force))
  end
  state.force_is_missing = not force
  return force
end

-- Does one tick's work, and returns the event to send, if any.
local function survey()
  local state = storage.spoor_terrain
  -- A chunk names its world, which has no id until the tracker has seen a player.
  local force = state and storage.spoor and find_force(state)
  if not force then
    return nil
  end
  if game.tick % RENAME_TICKS == 0 then
    for _, surface in pairs(game.surfaces) do
      note_name(state, surface)
    end
  end
  -- Sweeps get every other tick, so that changes need not wait for them.
  local sweeping = game.tick % 2 == 1 and (state.sweep or state.unswept[1])
  for _ = 1, READS_PER_TICK do
    local index, x, y = (sweeping and next_swept or next_queued)(state)
    local chunk = index and read(state, force, index, x, y)
    if chunk or not index then
      return chunk
    end
  end
end

local function on_charted(event)
  local state = storage.spoor_terrain
  if not state or event.force.name ~= state.force then
    return
  end
  local index, x, y = event.surface_index, event.position.x, event.position.y
  local notes, key = notes_on(state, index), chunk_key(x, y)
  if notes.queued[key] then
    return
  end
  local queue = notes.digests[key] and state.recharted or state.unsent
  if queue.last - queue.first + 1 >= MOST_QUEUED then
    plan_sweep(state, index)
    return
  end
  notes.queued[key], queue.last = true, queue.last + 1
  queue.entries[queue.last] = { index = index, x = x, y = y, due = game.tick + SETTLE_TICKS }
end

-- Spoor knows a surface by its name, and the game gives a deleted surface's index to the next.
local function on_surface_replaced(event)
  local state, index = storage.spoor_terrain, event.surface_index
  if not state then
    return
  end
  state.surfaces[index] = nil
  if state.sweep and state.sweep.index == index then
    state.sweep = nil
  end
  for place = #state.unswept, 1, -1 do
    if state.unswept[place] == index then
      table.remove(state.unswept, place)
    end
  end
  if event.name ~= defines.events.on_surface_deleted then
    plan_sweep(state, index)
  end
end

local function on_resend_command(command)
  local player = command.player_index and game.get_player(command.player_index)
  local reply = player and player.print or rcon.print
  if player and not player.admin then
    reply("Only an admin can have the terrain sent again.")
  elseif not storage.spoor_terrain then
    reply("Spoor's terrain is off.")
  else
    start(storage.spoor_terrain.force)
    reply("Spoor sends all terrain again.")
  end
end

-- Goes on with the force of this name, or starts over if it is another. Nil turns terrain off.
local function follow(force_name)
  if not force_name then
    storage.spoor_terrain = nil
  elseif not storage.spoor_terrain or storage.spoor_terrain.force ~= force_name then
    start(force_name)
  end
end

-- Returns a library for guard.lua, and `follow`. `send` gets each chunk's event.
return function(send)
  local library = {
    commands = { ["spoor-resend"] = { help = "- Sends all terrain to Spoor again.", run = on_resend_command } },
  }
  if not is_at_least(0, 61) then
    log("Spoor needs Factorio 2.0.61 or later for terrain, and sends none here.")
    return library, function() end
  end

  local function on_tick()
    local chunk = survey()
    if chunk then
      send(chunk)
    end
  end

  library.events = {
    [defines.events.on_tick] = on_tick,
    [defines.events.on_chunk_charted] = on_charted,
    [defines.events.on_surface_cleared] = on_surface_replaced,
    [defines.events.on_surface_deleted] = on_surface_replaced,
    [defines.events.on_surface_imported] = on_surface_replaced,
    [defines.events.on_surface_renamed] = on_surface_replaced,
  }
  return library, follow
end
