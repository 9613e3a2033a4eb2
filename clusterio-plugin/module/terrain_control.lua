-- Hands terrain and tags to the plugin on the host, and takes the plugin's commands.

local clusterio = require("modules/clusterio/api")
local guard = require("modules/spoor/guard")
local terrain = require("modules/spoor/terrain")

-- Before 2.0 nothing is recorded, as control.lua logs.
if not helpers then
  return {}
end

-- Even a chunk that does not compress is below the size at which Clusterio writes a file.
local function send(event)
  clusterio.send_json("spoor:terrain", event)
end

-- Tells the plugin how far the pass has come. It is no event, and does not count.
local function report(kind)
  local state, world = storage.spoor_terrain or {}, storage.spoor or {}
  send({ type = kind, pass = state.pass, serial = state.serial, worldId = world.world_id })
end

return guard(function()
  local library, follow = terrain({ send = send, on_listed = function() report("listed") end })

  local function on_command(command)
    if command.player_index then
      game.get_player(command.player_index).print("Terrain is set in Clusterio, with spoor.terrain.")
    elseif command.parameter == "report" then
      report("count")
    else
      local pass, force_name = (command.parameter or ""):match("^start=?(%S*) ?(.*)")
      follow(force_name, pass)
    end
  end

  -- The plugin sends a command and not Lua, which an instance may forbid to keep its achievements.
  library.commands["spoor-terrain"] = { help = "- Used by Spoor's plugin.", run = on_command }
  return library
end)
