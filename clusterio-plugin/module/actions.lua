-- Records what players do. The Clusterio module and the mod both use this file.
--
-- deeds.lua turns the game's events into deeds, and folds.lua turns those into few actions. As in the tracker, all
-- state is in `storage`.

local deeds = require("modules/spoor/deeds")
local folds = require("modules/spoor/folds")
local killers = require("modules/spoor/killers")
local owners = require("modules/spoor/owners")
local survey = require("modules/spoor/survey")

local actions = {}

-- Set while the scripts load, and so the same on every peer.
local is_on

-- The state is made on first use, because code that is patched into an existing save gets no `on_init`.
local function begin()
  storage.spoor_actions = { dropped = 0, folds = folds.new(), owners = owners.new(), orders = killers.new_orders() }
  return storage.spoor_actions
end

local function while_on(handler)
  return function(event)
    if is_on() then
      local state = storage.spoor_actions or begin()
      -- The deed counts as dropped until its handler returns, so that an error cannot lose it unnoticed.
      state.dropped, state.has_forgotten = state.dropped + 1, nil
      handler(state, event)
      state.dropped = state.dropped - 1
    elseif storage.spoor_actions and not storage.spoor_actions.has_forgotten then
      -- What is built or ordered meanwhile would be taken for the work of an earlier player.
      local state = storage.spoor_actions
      state.owners, state.orders, state.has_forgotten = owners.new(), killers.new_orders(), true
    end
  end
end

-- For heartbeats: whether actions are recorded, and how many deeds this world has dropped.
function actions.status()
  return is_on ~= nil and is_on(), storage.spoor_actions and storage.spoor_actions.dropped or 0
end

-- Returns a library for guard.lua. `send` gets each list of actions, and `setting` says whether to record them.
function actions.library(send, setting)
  -- Says whether there was anything to send.
  local function send_some(is_early)
    -- An action belongs to a world, which has no id until the tracker has sent its first heartbeat.
    local events = storage.spoor and storage.spoor_actions and folds.take(storage.spoor_actions, is_early)
    if events then
      send(events)
    end
    return events ~= nil
  end

  local function on_tick()
    send_some(false)
    if storage.spoor and setting() then
      local state = storage.spoor_actions or begin()
      state.has_forgotten = nil
      survey(state.owners)
    end
  end

  -- A server pauses when its last player leaves, and what they did would wait for the next to join.
  local function on_left(event)
    for _, player in ipairs(game.connected_players) do
      if player.index ~= event.player_index then
        return
      end
    end
    repeat until not send_some(true)
  end

  local events = {
    [defines.events.on_tick] = on_tick,
    [defines.events.on_player_left_game] = on_left,
  }
  for id, handler in pairs(deeds()) do
    events[id] = while_on(handler)
  end
  is_on = setting
  return { events = events }
end

return actions
