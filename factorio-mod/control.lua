-- Appends events to files in script-output, for `spoor send --follow`.
-- scripts/package-mod adds modules/spoor from clusterio-plugin/module.

local actions = require("modules/spoor/actions")
local event_handler = require("event_handler")
local guard = require("modules/spoor/guard")
local terrain = require("modules/spoor/terrain")
local tracker = require("modules/spoor/tracker")

local SERVER_ONLY = 0
local SETTINGS_TICKS = 60
local STATE_TICKS = 10 * 60

local function append(file, events)
  local lines = {}
  for index, event in ipairs(events) do
    lines[index] = helpers.table_to_json(event) .. "\n"
  end
  helpers.write_file(file, table.concat(lines), true, SERVER_ONLY)
end

local function send(events)
  append("spoor/events.ndjson", events)
end

event_handler.add_lib(guard(function()
  return tracker(send)
end))

event_handler.add_lib(guard(function()
  return actions.library(send, function()
    return settings.global["spoor-actions"].value
  end)
end))

event_handler.add_lib(guard(function()
  -- Terrain has its own file, so that positions never wait behind it.
  local library, follow = terrain({
    send = function(event) append("spoor/terrain.ndjson", { event }) end,
    is_renewing = true,
  })

  -- Looking covers every way in which settings come to be: a new game, an update of the mod, and a change.
  local function apply_settings()
    local force_name = settings.global["spoor-terrain"].value and settings.global["spoor-terrain-force"].value or nil
    local state = storage.spoor_terrain or {}
    local is_new = force_name ~= (state.pass and state.force) or state.force and not force_name
    if is_new then
      follow(force_name, game.tick)
    end
    -- While terrain is off, `spoor send` must not bring back what an admin erases. An older save may have been loaded
    -- since the last change, so this is repeated.
    if is_new or game.tick % STATE_TICKS == 0 then
      helpers.write_file("spoor/terrain.state", force_name and "on" or "off", false, SERVER_ONLY)
    end
  end
  library.on_nth_tick = { [SETTINGS_TICKS] = apply_settings }
  return library
end))
