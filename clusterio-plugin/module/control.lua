-- Hands the tracker's events to the plugin on the host.

local guard = require("modules/spoor/guard")
local send = require("modules/spoor/send_events")
local tracker = require("modules/spoor/tracker")
local world = require("modules/spoor/world")

-- Clusterio also runs older games, which lack what the tracker uses.
if not helpers then
  log("Spoor needs Factorio 2.0 or later, and records nothing here.")
  return {}
end

local function on_world_command(command)
  if not command.player_index then
    world.offer(command.parameter)
  end
end

return guard(function()
  local library = tracker(send)
  library.commands = { ["spoor-world"] = { help = "- Used by Spoor's plugin.", run = on_world_command } }
  return library
end)
