-- Sends the chunks that one force has charted, and its tags: the whole map once, and from then on what changes.
-- That is a pass. Its events are numbered, so that whoever gets them can tell when an older save has been loaded.
-- The Clusterio module and the mod both use this file. As in the tracker, all state is in `storage`.

local blocked = require("modules/spoor/blocked")
local is_at_least = require("modules/spoor/version")
local surface_name = require("modules/spoor/surface_name")
local tags = require("modules/spoor/tags")

-- The budget of a tick: it reads at most this many charts, and ends with the first that it sends.
local READS_PER_TICK = 4
-- Radars and players chart the same chunks over and over, so a chunk waits this long to be read.
local SETTLE_TICKS = 5 * 60
-- The game has no event for renaming a space platform, so names are compared this often.
local RENAME_TICKS = 5 * 60
-- In each queue.
local MOST_QUEUED = 10000
-- How often a game that renews its map sends a chunk that has not changed, and all of its tags.
local RENEW_CHUNK_TICKS = 10 * 60
local RENEW_TAGS_TICKS = 6 * 3600 * 60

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

local function plan_everything(state)
  for _, surface in pairs(game.surfaces) do
    plan_sweep(state, surface.index)
  end
  tags.plan_all(state.tags)
end

local function start(force_name, pass)
  -- Land that was never sent has its own queue, or explorers would wait behind all that the radars see.
  local state = { force = force_name, surfaces = {}, unswept = {}, unsent = new_queue(), recharted = new_queue() }
  state.pass, state.serial, state.tags = pass, 0, tags.begin()
  plan_everything(state)
  storage.spoor_terrain = state
end

-- Returns the state, if terrain is on. A save of version 0.1.0 has sent no tags, and has no pass.
local function current()
  local state = storage.spoor_terrain
  if state and not state.tags then
    state.serial, state.tags = 0, tags.begin()
  end
  return state
end

-- The three functions below return the surface's index, x and y of the next chunk to read, if any.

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

-- Goes round all surfaces. After each, it rests as if it had found a chunk.
local function next_renewed(state)
  local renewal = state.renewal
  local chunk = renewal.chunks and renewal.chunks.valid and renewal.chunks()
  if chunk then
    return renewal.index, chunk.x, chunk.y
  end
  local first, following
  for _, surface in pairs(game.surfaces) do
    first = first or surface
    following = following or surface.index > renewal.index and surface
  end
  local surface = following or first
  renewal.index, renewal.chunks, renewal.due = surface.index, surface.get_chunks(), game.tick + RENEW_CHUNK_TICKS
end

-- Returns the event for a chunk, unless it is uncharted, or looks as it did when it was last sent and is not renewed.
local function read(state, force, is_renewed, index, x, y)
  local surface = game.get_surface(index)
  local chart = surface and force.get_chunk_chart(surface, { x = x, y = y })
  if not chart then
    return nil
  end
  local name = note_name(state, surface)
  local digests, key, sum = notes_on(state, index).digests, chunk_key(x, y), digest(chart)
  if digests[key] == sum and not is_renewed then
    return nil
  end
  digests[key] = sum
  local mask = blocked(surface, x, y)
  return {
    type = "chunk", surface = name, x = x, y = y,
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

-- Reads the chunks that `next_chunk` gives, within a tick's budget. Returns the event to send, if any, and whether
-- there was anything to read.
local function survey(state, force, next_chunk)
  for reads = 1, READS_PER_TICK do
    local index, x, y = next_chunk(state)
    local chunk = index and read(state, force, next_chunk == next_renewed, index, x, y)
    if chunk or not index then
      return chunk, chunk or reads > 1
    end
  end
  return nil, true
end

-- For a game that cannot hear from Spoor: whatever was lost on the way comes again in time.
local function renew(state, force)
  state.renewal = state.renewal or { index = 0, due = game.tick, tags_due = game.tick + RENEW_TAGS_TICKS }
  local renewal = state.renewal
  if game.tick >= renewal.tags_due then
    renewal.tags_due = game.tick + RENEW_TAGS_TICKS
    tags.plan_all(state.tags)
  end
  local chunk = game.tick >= renewal.due and survey(state, force, next_renewed)
  if chunk then
    renewal.due = game.tick + RENEW_CHUNK_TICKS
  end
  return chunk
end

-- Does one tick's work. Returns true in the tick in which all tags have been sent.
local function work(state, is_renewing, send)
  -- The game has run without this code, so it may have changed in any way.
  local was_away = state.tick and game.tick > state.tick + 1
  state.tick = game.tick
  if was_away then
    plan_everything(state)
  end
  -- An event names its world, which has no id until the tracker has seen a player.
  local force = storage.spoor and find_force(state)
  if not force then
    return false
  end
  if game.tick % RENAME_TICKS == 0 then
    for _, surface in pairs(game.surfaces) do
      note_name(state, surface)
      tags.note_name(state.tags, surface, send)
    end
  end
  -- Sweeps get every other tick, so that changes need not wait for them.
  local sweeping = game.tick % 2 == 1 and (state.sweep or state.unswept[1])
  local chunk, was_busy = survey(state, force, sweeping and next_swept or next_queued)
  chunk = chunk or is_renewing and not was_busy and renew(state, force)
  if chunk then
    send(chunk)
  end
  return tags.work(state.tags, force, send)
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
local function on_surface_replaced(state, event, send)
  local index = event.surface_index
  tags.withdraw(state.tags, index, send)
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
    tags.plan(state.tags, index)
  end
end

local function on_tag(state, event, send)
  if event.force.name == state.force then
    tags.on_change(state.tags, event, send)
  end
end

local function on_forces_merged(state, event)
  if event.destination.name == state.force then
    plan_everything(state)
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
    local state = current()
    for _, notes in pairs(state.surfaces) do
      notes.digests = {}
    end
    plan_everything(state)
    reply("Spoor sends all terrain again.")
  end
end

-- Begins a pass over the map of the force of this name. Nil turns terrain off.
local function follow(force_name, pass)
  if force_name then
    start(force_name, pass)
  else
    storage.spoor_terrain = nil
  end
end

-- Returns a library for guard.lua, and `follow`. `output.send` gets each event, and `output.on_listed`, if any, is
-- called when all tags have been sent. With `output.is_renewing`, the map is also sent over and over, slowly.
return function(output)
  local library = {
    commands = { ["spoor-resend"] = { help = "- Sends terrain and tags to Spoor again.", run = on_resend_command } },
  }
  if not is_at_least(0, 61) then
    log("Spoor needs Factorio 2.0.61 or later for terrain and tags, and sends none here.")
    return library, function() end
  end

  local function send(event)
    local state = storage.spoor_terrain
    event.worldId, event.tick = storage.spoor.world_id, game.tick
    event.pass, event.serial = state.pass, state.serial + 1
    output.send(event)
    state.serial = event.serial
  end

  local function while_on(handler)
    return function(event)
      local state = current()
      if state then
        handler(state, event, send)
      end
    end
  end

  local function on_tick(state)
    if work(state, output.is_renewing, send) and output.on_listed then
      output.on_listed()
    end
  end

  local events = defines.events
  library.events = {
    [events.on_tick] = while_on(on_tick),
    [events.on_chunk_charted] = on_charted,
    [events.on_chart_tag_added] = while_on(on_tag),
    [events.on_chart_tag_modified] = while_on(on_tag),
    [events.on_chart_tag_removed] = while_on(on_tag),
    [events.on_forces_merged] = while_on(on_forces_merged),
    [events.on_surface_cleared] = while_on(on_surface_replaced),
    [events.on_surface_deleted] = while_on(on_surface_replaced),
    [events.on_surface_imported] = while_on(on_surface_replaced),
    [events.on_surface_renamed] = while_on(on_surface_replaced),
  }
  return library, follow
end
