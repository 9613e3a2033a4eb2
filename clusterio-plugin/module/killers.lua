-- Finds the player behind the cause of a death, since the game names only an entity.
--
-- Artillery and an empty spidertron have nobody in them. For a while they count as whoever gave them an *order* with
-- a remote. Orders are kept in two tables, of which the older is thrown away, so that expiry costs nothing.

local ORDER_TICKS = 3 * 60 * 60
-- An order for artillery covers the square of this side that was aimed at, and the eight round it.
local AIM_TILES = 8
local MOST_SPIDERTRONS = 200
-- An atomic bomb's wave spreads for a few seconds, and is 70 tiles across.
local BLAST_TICKS, BLAST_TILES = 5 * 60, 70

local floor = math.floor

local killers = {}

function killers.new_orders()
  return { new = {}, old = {}, since = game.tick }
end

local function give(orders, key, deed)
  if game.tick >= orders.since + ORDER_TICKS then
    orders.new, orders.old, orders.since = {}, orders.new, game.tick
  end
  orders.new[key] = { actor = deed.actor, remote = deed.remote, tick = game.tick }
end

local function ordered_by(orders, key)
  local order = orders.new[key] or orders.old[key]
  if order and game.tick < order.tick + ORDER_TICKS then
    return order.actor, order.remote
  end
end

local function aim_key(surface, x, y)
  return surface .. " " .. floor(x / AIM_TILES) * 2 ^ 20 + floor(y / AIM_TILES)
end

function killers.note_aim(orders, deed, position)
  for right = -AIM_TILES, AIM_TILES, AIM_TILES do
    for down = -AIM_TILES, AIM_TILES, AIM_TILES do
      give(orders, aim_key(deed.surface, position.x + right, position.y + down), deed)
    end
  end
end

function killers.note_sent(orders, deed, spidertrons)
  for at = 1, math.min(#spidertrons, MOST_SPIDERTRONS) do
    give(orders, spidertrons[at].unit_number, deed)
  end
end

-- Whoever blows themselves up leaves no character that the game could name as the cause of the rest of the blast.
function killers.note_blast(orders, deed, position)
  orders.blast = { actor = deed.actor, surface = deed.surface, x = position.x, y = position.y, tick = game.tick }
end

local function by_blast(blast, surface, position)
  local is_near = (position.x - blast.x) ^ 2 + (position.y - blast.y) ^ 2 <= BLAST_TILES ^ 2
  return is_near and surface == blast.surface and blast.actor or nil
end

function killers.forget_player(orders, index)
  for _, given in ipairs({ orders.new, orders.old }) do
    for key, order in pairs(given) do
      given[key] = order.actor ~= index and order or nil
    end
  end
  orders.blast = orders.blast and orders.blast.actor ~= index and orders.blast or nil
end

local function in_character(character)
  local player = character.player or character.associated_player
  return player and player.index
end

-- A seat holds a character, or else a player who has none or drives from remote view.
local function in_seat(occupant)
  if occupant and occupant.object_name == "LuaPlayer" then
    return occupant.index, occupant.controller_type == defines.controllers.remote
  end
  return occupant and in_character(occupant)
end

local function in_vehicle(vehicle, is_impact)
  local driver, passenger = vehicle.get_driver(), vehicle.get_passenger()
  if is_impact then
    return in_seat(driver)
  end
  return in_seat(vehicle.driver_is_gunner and driver or passenger or driver)
end

-- Those who ride a train that follows its schedule do not drive it.
local function in_train(carriage)
  local train = carriage.train
  if not train.manual_mode then
    return nil
  end
  local driver, riders = carriage.get_driver(), train.passengers
  return in_seat(driver or #riders == 1 and riders[1] or nil)
end

local function by_artillery(orders, surface, position)
  return ordered_by(orders, aim_key(surface, position.x, position.y))
end

-- By the cause's type. A grenade, a rocket or a fire has whoever launched it as its cause.
local FINDERS = {
  ["character"] = in_character,
  ["car"] = in_vehicle,
  ["locomotive"] = in_train,
  ["cargo-wagon"] = in_train,
  ["fluid-wagon"] = in_train,
  ["combat-robot"] = function(robot)
    local owner = robot.combat_robot_owner
    return owner and owner.type == "character" and in_character(owner) or nil
  end,
  ["spider-vehicle"] = function(spidertron, is_impact, orders)
    local actor, remote = in_vehicle(spidertron, is_impact)
    if actor then
      return actor, remote
    end
    return ordered_by(orders, spidertron.unit_number)
  end,
  ["artillery-turret"] = function(_, _, orders, surface, position)
    return by_artillery(orders, surface, position)
  end,
  ["artillery-wagon"] = function(wagon, is_impact, orders, surface, position)
    if is_impact then
      return in_train(wagon)
    end
    return by_artillery(orders, surface, position)
  end,
}

-- Whether a player can be behind this cause at all. Most deaths are the work of turrets and biters.
function killers.may_be_player(orders, cause)
  if cause and cause.valid then
    return FINDERS[cause.type] ~= nil
  end
  return orders.blast and game.tick < orders.blast.tick + BLAST_TICKS
end

-- Returns the player's index, if there is one, and whether they acted from remote view. The place is the victim's.
function killers.find(orders, cause, damage, surface, position)
  if cause and cause.valid then
    return FINDERS[cause.type](cause, damage == "impact", orders, surface, position)
  end
  return damage == "explosion" and by_blast(orders.blast, surface, position) or nil
end

return killers
