-- Hands actions to the plugin on the host, and lets the plugin turn them off.

local actions = require("modules/spoor/actions")
local guard = require("modules/spoor/guard")
local send = require("modules/spoor/send_events")

-- Before 2.0 nothing is recorded, as control.lua logs.
if not helpers then
  return {}
end

local function on_command(command)
  if command.player_index then
    game.get_player(command.player_index).print("Actions are set in Clusterio, with spoor.actions.")
  else
    storage.spoor_actions_off = command.parameter == "stop" or nil
  end
end

return guard(function()
  local library = actions.library(send, function()
    return not storage.spoor_actions_off
  end)
  library.commands = { ["spoor-actions"] = { help = "- Used by Spoor's plugin.", run = on_command } }
  return library
end)
