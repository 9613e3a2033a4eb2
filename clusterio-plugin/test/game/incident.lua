-- Half a minute at a busy smelter, at 200, 100. Thirty innocents walk through it, and mallory never comes near.

local factory = require("factory")

local bo, mallory = stand_in.join("bo", 200, 60), stand_in.join("mallory", -900, -900)
local smelter, crowd, own = {}, {}, {}
-- The smelter is older than Spoor, which learns from the map whose it is.
for chunk = 0, 3 do
  require("land").chart(5 + chunk % 2, 2 + math.floor(chunk / 2))
end
for place = 0, 119 do
  local name = place % 3 == 0 and "assembling-machine-2" or "transport-belt"
  smelter[place + 1] = factory.place(name, 188.5 + place % 12 * 2, 90.5 + math.floor(place / 12) * 2, bo)
end
for index = 1, 30 do
  crowd[index], own[index] = stand_in.join("passer " .. index, 150 - index, 85 + index), {}
end

-- Each of these happens once, in the middle of the smelter.
local function errand(player, index, tick)
  local things = own[index]
  if index % 3 == 0 and tick == 600 then
    -- The last of them tears down more than mallory does, all of it their own.
    for place = 1, index * 6 do
      things[place] = factory.build(player, "pipe", 190.5 + place % 20, 100.5 + math.floor(place / 20))
    end
  elseif index % 6 == 0 and tick == 1000 then
    factory.deconstruct(player, { table.remove(things) })
    for _, thing in ipairs(things) do
      factory.mine(player, thing)
    end
  elseif index == 1 and tick == 800 then
    for place = 1, 200 do
      factory.mine(player, factory.place("tree-01", 190 + place / 8, 112))
      factory.kill(factory.place("small-biter", 190 + place / 8, 113), factory.character(player), "physical")
    end
  elseif index == 2 and tick == 960 then
    -- This one picks up what mallory has marked, before the robots do.
    for _ = 1, 10 do
      factory.mine(player, table.remove(smelter))
    end
  end
end

stand_in.run(1800, function(tick)
  for index, player in ipairs(crowd) do
    stand_in.move(player, 150 - index + tick / 14, 85 + index)
    errand(player, index, tick)
  end
  if tick == 840 then
    stand_in.look(mallory, 200, 20)
  elseif tick == 900 then
    factory.deconstruct(mallory, smelter)
  elseif tick == 930 then
    stand_in.look(mallory)
  elseif tick > 1000 and #smelter > 0 then
    factory.robot_mines(table.remove(smelter))
  end
end)
