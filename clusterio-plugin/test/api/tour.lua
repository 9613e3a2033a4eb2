-- A game that takes the mod and the Clusterio module through every member access in their source.

local land, trace = require("land"), require("trace")
local command, join, look, move, run = stand_in.command, stand_in.join, stand_in.look, stand_in.move, stand_in.run

local function play()
  local ada = join("ada", 0, 0)
  local ship = land.add_platform(3, "[item=rail] Aurora")
  land.set_tile("water", 1, 1)
  land.build("cliff", 8.5, 10.3, 12.5, 10.7, 0.125)
  land.chart(0, 0, 1)
  land.chart(0, 0, 1, ship)
  require("factory").robot_builds("pipe", 5, 5, ada)
  for at = 0, 1023 do
    land.set_tile("water", 32 + at % 32, math.floor(at / 32))
  end
  local mall = land.add_tag({ icon = { name = "rail" } }, ada)
  run(135)
  land.edit_tag(mall, { surface = ship, icon = { type = "fluid", name = "water" } }, ada)
  for _ = 1, 101 do
    land.edit_tag(mall, { surface = mall.surface == ship and land.surfaces[1] or ship })
  end
  script.raise_event("on_chart_tag_added", { tag = { valid = false }, force = land.forces.player })
  script.raise_event("on_forces_merged", { destination = land.forces.player })
  require("deeds_tour")(ada, join("", 0, 0))
  -- As in a save from before surfaces' names were noted.
  storage.spoor_terrain.surfaces[1].name = nil
  ship.platform.name = "Boreas"
  move(ada, 1, 1, ship)
  look(ada, 2, 2, ship)
  land.chart(1, 0, 1)
  land.chart(0, 0, 2)
  run(480)
  look(ada)
  run(15)
  stand_in.become(ada, "editor")
  storage.spoor_terrain.renewal.tags_due = 0
  run(1215)
  -- As in a save of version 0.1.0.
  storage.spoor_terrain.tags = nil
  command("/spoor-resend", ada)
  command("/spoor-resend")
  run(2)
  storage.spoor_terrain.tags.listing = { index = ship.index }
  land.rename_surface(ship, "platform-4")
  land.clear_surface(land.surfaces[1])
  land.delete_surface(ship)
  settings.global["spoor-terrain"].value = false
  run(60)
  settings.global["spoor-terrain"].value = true
  settings.global["spoor-actions"].value = false
  stand_in.leave(ada)
  require("factory").build(game.connected_players[1], "pipe", 0, 0)
end

trace.require("settings")
stand_in.load(function() trace.require("control") end)
play()

-- A new world, in which nobody answers, with a crowd whose round needs several messages.
storage, stand_in.timer = {}, nil
stand_in.load(function()
  trace.add_lib(trace.require("modules/spoor/control"))
  trace.add_lib(trace.require("modules/spoor/actions_control"))
  trace.add_lib(trace.require("modules/spoor/terrain_control"))
end)
command("/spoor-terrain start nobody")
command("/spoor-world")
command("/spoor-actions start")
for index = 1, 20 do
  command("/spoor-terrain stop", join(("x"):rep(200) .. index, 0, 0))
end
command("/spoor-actions stop", game.connected_players[1])
run(330)
command("/spoor-terrain start player")
land.chart(0, 0, 1)
run(69)
command("/spoor-terrain report")

-- The guard's own way out.
stand_in.expects_errors = true
game.connected_players[1].physical_position = nil
run(15)
