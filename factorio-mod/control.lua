-- Appends events to files in script-output, for `spoor send --follow`.
-- scripts/package-mod adds modules/spoor from clusterio-plugin/module.

local actions = require("modules/spoor/actions")
local event_handler = require("event_handler")
local guard = require("modules/spoor/guard")
local terrain = require("modules/spoor/terrain")
local tracker = require("modules/spoor/tracker")

local SERVER_ONLY = 0
local SETTINGS_TICKS = 60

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
  local library, follow = terrain(function(chunk)
    append("spoor/terrain.ndjson", { chunk })
  end)

  -- Looking covers every way in which settings come to be: a new game, an update of the mod, and a change.
  local function apply_settings()
    follow(settings.global["spoor-terrain"].value and settings.global["spoor-terrain-force"].value or nil)
  end
  library.on_nth_tick = { [SETTINGS_TICKS] = apply_settings }
  return library
end))
