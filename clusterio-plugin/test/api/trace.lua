-- Runs Spoor's Lua so that all it does with the game is printed as TypeScript, such as
-- `game.get_player(number).physical_position.x satisfies number`. It gets each of the stand-in's objects
-- through a proxy that knows the expression which led to it.

local trace = {}

local real_of, expression_of = {}, {}
local printed = {}

local function emit(line)
  if not printed[line] then
    printed[line] = true
    print(line)
  end
end

-- A value as an argument.
local function spell(value)
  if expression_of[value] then
    return expression_of[value]
  elseif type(value) == "string" then
    return value:find("^[%w -]*$") and ("%q"):format(value) or "string"
  elseif type(value) == "number" then
    return "number"
  elseif type(value) == "function" then
    return "() => {}"
  elseif type(value) ~= "table" then
    return value == nil and "undefined" or tostring(value)
  end
  local parts = {}
  for key, item in pairs(value) do
    parts[#parts + 1] = (#value > 0 and "" or key .. ": ") .. spell(item)
  end
  return (#value > 0 and "[%s]" or "{ %s }"):format(table.concat(parts, ", "))
end

local function member(expression, key)
  local is_name = type(key) == "string" and key:find("^[%a_][%w_]*$")
  return is_name and expression .. "." .. key or ("%s[%s]"):format(expression, spell(key))
end

local function unwrap(value)
  if type(value) ~= "table" or real_of[value] then
    return real_of[value] or value
  end
  local copy = {}
  for key, item in pairs(value) do
    copy[key] = unwrap(item)
  end
  return copy
end

local wrap

local function call(real, expression, ...)
  local arguments, spelt = table.pack(...), {}
  for at = 1, arguments.n do
    local argument = arguments[at]
    spelt[at] = spell(argument)
    arguments[at] = type(argument) ~= "function" and unwrap(argument) or function(value)
      argument(wrap(value, ("passedTo(%s, %d)"):format(expression, at - 1)))
    end
  end
  -- This is the only method of the API that takes its object.
  local first = expression == "data.extend" and 2 or 1
  local result = real(table.unpack(arguments, 1, arguments.n))
  return wrap(result, ("%s(%s)"):format(expression, table.concat(spelt, ", ", first)))
end

local function iterate(real, expression, walk)
  emit(("iterable(%s);"):format(expression))
  local step, state, key = walk(real)
  return function()
    local value
    key, value = step(state, key)
    return key, key and wrap(value, member(expression, key))
  end
end

function wrap(real, expression)
  local kind = type(real)
  if kind ~= "table" and kind ~= "function" then
    -- The stand-in's values must have the game's types, except that its events are named and not numbered,
    -- and that the API does not know which type a mod's setting has.
    local is_loose = expression:find("^defines%.events%.") or expression:find("^eventOf%b()%.name$")
      or expression:find("^settings%.global%b[]%.value$")
    emit(expression .. ((real == nil or is_loose) and ";" or " satisfies " .. kind .. ";"))
    return real
  end
  -- Where the API has a union, the Lua may use what the variant that it was given has.
  if expression:find("%.get_driver%(%)$") or expression:find("%.get_passenger%(%)$")
    or expression:find("%.actions%[number%]$") then
    expression = ('(%s as import("factorio:runtime").%s)'):format(expression, getmetatable(real).variant)
  end
  emit(expression .. ";")
  local proxy = setmetatable({}, {
    __index = function(_, key) return wrap(real[key], member(expression, key)) end,
    __newindex = function(_, key) error("the trace does not cover writing " .. member(expression, key)) end,
    __call = function(_, ...) return call(real, expression, ...) end,
    __len = function()
      emit(("iterable(%s);"):format(expression))
      return #real
    end,
    __pairs = function() return iterate(real, expression, pairs) end,
    __ipairs = function() return iterate(real, expression, ipairs) end,
  })
  real_of[proxy], expression_of[proxy] = real, expression
  return proxy
end

local GLOBALS = { "commands", "data", "defines", "game", "helpers", "log", "prototypes", "rcon", "script", "settings" }
local environment = setmetatable({}, {
  __index = function(_, name)
    for _, global in ipairs(GLOBALS) do
      if name == global then
        return wrap(_G[name], name)
      end
    end
    return _G[name]
  end,
})

-- The test puts a call of this around the object of each member access in the source.
function environment.reached(place, object)
  emit("// reached " .. place)
  return object
end

local event_handler = require("event_handler")
local function add_lib(library)
  local events = {}
  for name, handler in pairs(library.events or {}) do
    events[name] = function(event)
      handler(wrap(event, ("eventOf(defines.events.%s)"):format(name)))
    end
  end
  event_handler.add_lib({ events = events, on_nth_tick = library.on_nth_tick, add_commands = library.add_commands })
end

local modules = {
  ["event_handler"] = { add_lib = add_lib },
  ["modules/clusterio/api"] = { send_json = function() end },
}

function environment.require(name)
  modules[name] = modules[name] or assert(loadfile(name .. ".lua", "t", environment))() or true
  return modules[name]
end

trace.require, trace.add_lib = environment.require, add_lib
return trace
