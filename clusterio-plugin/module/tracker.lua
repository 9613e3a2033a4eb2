-- Turns where players are into Spoor's events. The Clusterio module and the mod both use this file.
--
-- Every peer of a multiplayer game runs it, so all that it remembers is in `storage`, and it has no
-- `on_load`: a peer that joins later then behaves like the rest.

local actions = require("modules/spoor/actions")
local player_id = require("modules/spoor/player_id")
local surface_name = require("modules/spoor/surface_name")
local world = require("modules/spoor/world")

local SAMPLE_TICKS = 15
local STANDING_TICKS = 5 * 60
local HEARTBEAT_TICKS = 10 * 60

-- Makes the state, unless the world has no id yet, and says whether it did. This happens on first use,
-- because code that is patched into an existing save gets no `on_init`.
local function begin(player)
  local id = world.new_id(player)
  storage.spoor = id and { world_id = id, bodies = {}, cameras = {} }
  return id ~= nil
end

local function heartbeat(online)
  local state, is_on, dropped = storage.spoor, actions.status()
  state.told_off, state.told_dropped = not is_on, dropped
  return {
    type = "heartbeat", worldId = state.world_id, online = online, tick = game.tick, actions = is_on, dropped = dropped,
  }
end

-- Spoor dates a gap in the actions by the heartbeats round it, so these do not wait for their turn.
local function has_news()
  local state, is_on, dropped = storage.spoor, actions.status()
  return is_on == (state.told_off or false) or dropped ~= (state.told_dropped or 0)
end

-- Reports a track where it was last seen.
local function report(events, track)
  track.reported = track.seen
  events[#events + 1] = {
    playerId = track.id, kind = track.kind, surface = track.surface, x = track.x, y = track.y, tick = track.seen,
  }
end

-- Without this, playback would spread a departure over the seconds since the last report, and a
-- session would end that much early.
local function report_end_of_stand(events, track)
  if track.reported and track.reported < track.seen then
    report(events, track)
  end
end

local function follow(events, track, surface, position, tick)
  if track.seen == tick then
    return -- The player joined in this tick.
  end
  local moved = track.x ~= position.x or track.y ~= position.y or track.surface ~= surface
  if moved then
    report_end_of_stand(events, track)
  end
  local arrived = track.moving and not moved
  track.surface, track.x, track.y, track.seen, track.moving = surface, position.x, position.y, tick, moved
  if moved or arrived or tick - track.reported >= STANDING_TICKS then
    report(events, track)
  end
end

local function forget(index)
  storage.spoor.bodies[index], storage.spoor.cameras[index] = nil, nil
end

-- Ends the sessions of the player's body and camera.
local function end_sessions(events, player, tick)
  for _, tracks in ipairs({ storage.spoor.bodies, storage.spoor.cameras }) do
    if tracks[player.index] then
      report_end_of_stand(events, tracks[player.index])
    end
  end
  forget(player.index)
  events[#events + 1] = { type = "sessionEnd", playerId = player_id(player), tick = tick }
end

-- A god builds by hand from where it is, and a ghost lies where its character died.
local function has_body(player)
  local controller, controllers = player.physical_controller_type, defines.controllers
  return controller == controllers.character or controller == controllers.god or controller == controllers.ghost
end

-- These players look where they choose, as one who watches a cutscene does not.
local function has_camera(player)
  local controller, controllers = player.controller_type, defines.controllers
  return controller == controllers.remote or controller == controllers.spectator or controller == controllers.editor
end

local function sample(events, player, tick)
  local bodies, cameras, index = storage.spoor.bodies, storage.spoor.cameras, player.index
  if has_body(player) then
    bodies[index] = bodies[index] or { id = player_id(player) }
    follow(events, bodies[index], surface_name(player.physical_surface), player.physical_position, tick)
  elseif bodies[index] then
    end_sessions(events, player, tick)
  end

  -- With a camera, `position` and `surface` are the camera's.
  if has_camera(player) then
    cameras[index] = cameras[index] or { id = player_id(player), kind = "camera" }
    follow(events, cameras[index], surface_name(player.surface), player.position, tick)
  elseif cameras[index] then
    report_end_of_stand(events, cameras[index])
    events[#events + 1] = { type = "sessionEnd", playerId = cameras[index].id, kind = "camera", tick = tick }
    cameras[index] = nil
  end
end

local function count_others(index)
  local count = 0
  for _, player in ipairs(game.connected_players) do
    count = count + (player.index == index and 0 or 1)
  end
  return count
end

-- Returns a library for guard.lua. `send` gets each list of events, never an empty one.
return function(send)
  local function on_round()
    local players = game.connected_players
    local is_new = not storage.spoor
    if #players == 0 or is_new and not begin(players[1]) then
      return
    end
    local tick, events = game.tick, {}
    -- A world begins at its first heartbeat, which therefore has to precede its positions.
    if is_new or tick % HEARTBEAT_TICKS == 0 or has_news() then
      events[1] = heartbeat(#players)
    end
    for _, player in ipairs(players) do
      sample(events, player, tick)
    end
    if #events > 0 then
      send(events)
    end
  end

  local function on_joined(event)
    local player = game.get_player(event.player_index)
    if not storage.spoor and not begin(player) then
      return
    end
    -- A save that was made while the player was on still has their old tracks.
    forget(event.player_index)
    local events = { heartbeat(count_others(event.player_index) + 1) }
    sample(events, player, game.tick)
    send(events)
  end

  local function on_left(event)
    if not storage.spoor then
      return
    end
    local events = {}
    end_sessions(events, game.get_player(event.player_index), game.tick)
    events[#events + 1] = heartbeat(count_others(event.player_index))
    send(events)
  end

  return {
    on_nth_tick = { [SAMPLE_TICKS] = on_round },
    events = {
      [defines.events.on_player_joined_game] = on_joined,
      [defines.events.on_player_left_game] = on_left,
      [defines.events.on_string_translated] = world.hear,
    },
  }
end
