-- Turns what players do into Spoor's events. The Clusterio module and the mod both use this file.
--
-- Every peer of a multiplayer game runs it, so all that it remembers is in `storage`, and it has no
-- `on_load`: a peer that joins later then behaves like the rest.

local SAMPLE_TICKS = 15
local STANDING_TICKS = 5 * 60
local HEARTBEAT_TICKS = 10 * 60

-- Made on first use, because code that is patched into an existing save gets no `on_init`.
local function state()
  if not storage.spoor then
    -- Peers must agree on the id, and `math.random` would disturb the game's own numbers.
    local seed = game.surfaces[1].map_gen_settings.seed
    storage.spoor = { world_id = string.format("%.0f-%.0f", seed, game.tick), bodies = {}, cameras = {} }
  end
  return storage.spoor
end

local function player_id(player)
  local name = player.name
  return name ~= "" and name or "player " .. player.index
end

local function heartbeat(online)
  return { type = "heartbeat", worldId = state().world_id, online = online, tick = game.tick }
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

local function sample(events, player, tick)
  local spoor, index = state(), player.index
  local bodies, cameras = spoor.bodies, spoor.cameras
  bodies[index] = bodies[index] or { id = player_id(player) }
  follow(events, bodies[index], player.physical_surface.name, player.physical_position, tick)

  -- In remote view, `position` and `surface` are the camera's.
  if player.controller_type == defines.controllers.remote then
    cameras[index] = cameras[index] or { id = bodies[index].id, kind = "camera" }
    follow(events, cameras[index], player.surface.name, player.position, tick)
  elseif cameras[index] then
    report_end_of_stand(events, cameras[index])
    events[#events + 1] = { type = "sessionEnd", playerId = cameras[index].id, kind = "camera", tick = tick }
    cameras[index] = nil
  end
end

local function forget(index)
  local spoor = state()
  spoor.bodies[index], spoor.cameras[index] = nil, nil
end

local function count_others(index)
  local count = 0
  for _, player in ipairs(game.connected_players) do
    count = count + (player.index == index and 0 or 1)
  end
  return count
end

-- Returns a library for Factorio's `event_handler`. `send` gets each list of events, never an empty one.
return function(send)
  local function on_round()
    local players = game.connected_players
    if #players == 0 then
      return
    end
    local tick, events = game.tick, {}
    if tick % HEARTBEAT_TICKS == 0 then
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
    -- A save that was made while the player was on still has their old tracks.
    forget(event.player_index)
    local events = { heartbeat(count_others(event.player_index) + 1) }
    sample(events, game.get_player(event.player_index), game.tick)
    send(events)
  end

  local function on_left(event)
    local spoor, index, events = state(), event.player_index, {}
    for _, tracks in ipairs({ spoor.bodies, spoor.cameras }) do
      if tracks[index] then
        report_end_of_stand(events, tracks[index])
      end
    end
    forget(index)
    events[#events + 1] = { type = "sessionEnd", playerId = player_id(game.get_player(index)), tick = game.tick }
    events[#events + 1] = heartbeat(count_others(index))
    send(events)
  end

  return {
    on_nth_tick = { [SAMPLE_TICKS] = on_round },
    events = {
      [defines.events.on_player_joined_game] = on_joined,
      [defines.events.on_player_left_game] = on_left,
    },
  }
end
