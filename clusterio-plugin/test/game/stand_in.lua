-- A stand-in for the parts of Factorio's API that Spoor's Lua and Clusterio's own module use.
-- Tests drive it through the global `stand_in`, land.lua and factory.lua.
-- It is written from the API's documentation.

local land = require("land")

local function to_json(value)
  if type(value) == "string" then
    return '"' .. value:gsub('[%c"\\]', function(char) return ("\\u%04x"):format(char:byte()) end) .. '"'
  elseif type(value) == "number" then
    return ("%.17g"):format(value)
  elseif type(value) ~= "table" then
    return tostring(value)
  end
  local parts = {}
  for key, item in pairs(value) do
    parts[#parts + 1] = (#value > 0 and "" or to_json(key) .. ":") .. to_json(item)
  end
  return (#value > 0 and "[%s]" or "{%s}"):format(table.concat(parts, ","))
end

local libraries = {}
package.loaded.event_handler = { add_lib = function(library) libraries[#libraries + 1] = library end }

local function dispatch(group, key, event)
  for _, library in ipairs(libraries) do
    local handler = (library[group] or {})[key]
    if handler then
      handler(event)
    end
  end
end

local function nothing() end

storage = {}
log = function(line)
  table.insert(stand_in.logged, line)
  -- Spoor's Lua catches its own errors, which a test must not miss.
  assert(stand_in.expects_errors or not line:find("after an error"), line)
end
settings = { global = {} }
data = {
  extend = function(_, definitions)
    for _, setting in ipairs(definitions) do
      settings.global[setting.name] = { value = setting.default_value }
    end
  end,
}
commands = {
  add_command = function(name, _, handler)
    assert(not commands.commands[name], "the command exists already")
    commands.commands[name] = handler
  end,
}
rcon = { print = nothing }
remote = { add_interface = nothing }
defines = {
  controllers = { ghost = 0, character = 1, god = 2, editor = 4, spectator = 5, cutscene = 6, remote = 7 },
  events = setmetatable({}, { __index = function(_, name) return name end }),
}
script = {
  active_mods = { base = "2.0.72" },
  generate_event_name = function() return {} end,
  raise_event = function(name, event) dispatch("events", name, event) end,
}
helpers = {
  create_profiler = function() return { stop = nothing } end,
  encode_string = require("encode_string"),
  table_to_json = to_json,
  write_file = function(name, data, append, for_player)
    assert(for_player == 0, "every player's computer would write this file")
    local file = assert(io.open("script-output/" .. name, append and "ab" or "wb"))
    file:write(data)
    file:close()
  end,
}

local players = {}
local running_game = {
  tick = 0,
  ticks_played = 0,
  players = players,
  connected_players = {},
  surfaces = land.surfaces,
  forces = land.forces,
  get_surface = function(index) return land.surfaces[index] end,
  get_player = function(index) return players[index] end,
  disable_replay = nothing,
}

local function on_grid(x, y)
  return { x = math.floor(x * 256) / 256, y = math.floor(y * 256) / 256 }
end

-- `timer` is what a player's computer makes of a profiler. With nil it never answers.
stand_in = { logged = {}, timer = "Duration: 0.0421ms" }

local LATENCY_TICKS = 3
local translations = {}

local function request_translation(player, parts)
  assert(#parts <= 21, "a localised string has at most 20 parameters")
  local id = #translations + 1
  local result = stand_in.timer and stand_in.timer:rep(#parts - 1)
  translations[id] = { id = id, player_index = player.index, result = result, tick = game.tick + LATENCY_TICKS }
  return id
end

-- Takes a surface of land.lua, or just a name.
local function as_surface(surface)
  for _, known in pairs(land.surfaces) do
    if known.name == surface then
      return known
    end
  end
  return type(surface) == "string" and { name = surface } or surface
end

-- Like the game, runs the scripts before `game` exists.
function stand_in.load(control)
  game, libraries, commands.commands = nil, {}, {}
  control()
  for _, library in ipairs(libraries) do
    (library.add_commands or nothing)()
  end
  game = running_game
end

-- What a save would keep of `storage`: a copy, in which a table that was in two places still is.
function stand_in.saved(value, copies)
  assert(type(value) ~= "function", "a save cannot hold a function")
  if type(value) ~= "table" or getmetatable(value) then
    return value
  end
  copies = copies or {}
  if not copies[value] then
    copies[value] = {}
    for key, item in pairs(value) do
      copies[value][key] = stand_in.saved(item, copies)
    end
  end
  return copies[value]
end

-- Runs a custom command, from the server's console unless a player is given.
function stand_in.command(line, player)
  local name, parameter = line:match("^/(%S+) ?(.*)")
  commands.commands[name]({ parameter = parameter ~= "" and parameter or nil, player_index = player and player.index })
end

function stand_in.move(player, x, y, surface)
  player.physical_position = on_grid(x, y)
  player.physical_surface = as_surface(surface) or player.physical_surface
  if player.controller_type ~= defines.controllers.remote then
    player.position, player.surface = player.physical_position, player.physical_surface
  end
end

-- Opens or moves remote view. Without a place, closes it.
function stand_in.look(player, x, y, surface)
  player.controller_type = x and defines.controllers.remote or player.physical_controller_type
  player.position = x and on_grid(x, y) or player.physical_position
  player.surface = x and as_surface(surface) or player.physical_surface
end

-- Gives a player another controller, by its name in `defines.controllers`.
function stand_in.become(player, controller)
  player.physical_controller_type = defines.controllers[controller]
  stand_in.look(player)
end

function stand_in.join(name, x, y, controller)
  local player = { object_name = "LuaPlayer", index = 1, name = name }
  while players[player.index] do
    player.index = player.index + 1
  end
  setmetatable(player, { variant = "LuaPlayer" })
  player.admin, player.print = false, nothing
  player.request_translation = function(parts) return request_translation(player, parts) end
  players[player.index] = player
  stand_in.move(player, x, y, "nauvis")
  stand_in.become(player, controller or "character")
  table.insert(game.connected_players, player)
  script.raise_event("on_player_joined_game", { player_index = player.index })
  return player
end

function stand_in.leave(player)
  for place, other in ipairs(game.connected_players) do
    if other == player then
      table.remove(game.connected_players, place)
    end
  end
  script.raise_event("on_player_left_game", { player_index = player.index })
end

-- Deletes a player from the save. The next to join gets their index.
function stand_in.remove(player)
  stand_in.leave(player)
  players[player.index] = nil
  script.raise_event("on_player_removed", { player_index = player.index })
end

-- Advances the game, and calls `each_tick` before the scripts see a tick.
function stand_in.run(ticks, each_tick)
  each_tick = each_tick or nothing
  for _ = 1, ticks do
    game.tick, game.ticks_played = game.tick + 1, game.ticks_played + 1
    each_tick(game.tick)
    for _, answer in ipairs(translations) do
      if answer.result and answer.tick == game.tick then
        script.raise_event("on_string_translated", answer)
      end
    end
    script.raise_event("on_tick", { tick = game.tick })
    for _, library in ipairs(libraries) do
      for period, handler in pairs(library.on_nth_tick or {}) do
        if game.tick % period == 0 then
          handler({ tick = game.tick })
        end
      end
    end
  end
end

return stand_in
