-- Players who walk in curves and stand still by turns. Returns a function that plays so many ticks.
-- Where they truly were goes to truth.ndjson, whatever the tracker made of it.

return function(size)
  local truth = assert(io.open("truth.ndjson", "a"))
  truth:setvbuf("line")
  local crowd = {}
  for index = 1, size do
    crowd[index] = stand_in.join("walker " .. index, index * 40, 0)
  end

  local function step(tick)
    for index, player in ipairs(crowd) do
      local at = player.physical_position
      if (tick + index * 100) % 1200 < 800 then
        local heading = tick / (60 + index * 7) + index
        stand_in.move(player, at.x + 0.15 * math.cos(heading), at.y + 0.15 * math.sin(heading))
      end
      if tick % 15 == 0 then
        at = player.physical_position
        truth:write(helpers.table_to_json({ playerId = player.name, tick = tick, x = at.x, y = at.y }), "\n")
      end
    end
  end

  return function(ticks)
    stand_in.run(ticks, step)
  end
end
