-- What Spoor calls a player.

return function(player)
  local name = player.name
  return name ~= "" and name or "player " .. player.index
end
