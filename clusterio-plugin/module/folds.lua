-- Folds a burst of deeds into few actions, and bounds the work of a tick.
--
-- For a second, a *fold* gathers the deeds that differ only in their place within one block of the map. It notes which
-- of the block's cells they were in, and becomes one action for each rectangle of such cells. So owners never mix, and
-- an action's area has no cell in which the player did nothing.

local player_id = require("modules/spoor/player_id")
local surface_name = require("modules/spoor/surface_name")

local CELL_TILES = 16
-- Along each side of a block.
local CELLS = 4
local GATHER_TICKS = 60
-- With more folds than this, the oldest do not wait, so that the last of a large burst is still in time.
local HURRY_FOLDS = 200

-- The budget of a tick. The last fold may take it a few actions over.
local DEEDS_PER_TICK = 25000
local ACTIONS_PER_TICK = 32
-- Past the first number, only players who have fewer than the second get a new fold. One flood cannot hide the others.
local MOST_FOLDS, FOLDS_FOR_EACH = 4000, 20

-- `spoor send` takes a tick that is two seconds behind the one before for a reloaded save.
local LATEST_TICKS = 110
local LONGEST_TARGET_BYTES = 200

local floor, max, min = math.floor, math.max, math.min

local folds = {}

function folds.new()
  return { by_key = {}, queue = {}, first = 1, last = 0, of_player = {}, tick = -1, spent = 0 }
end

-- Returns how many of `count` deeds this tick still has room for. The others are dropped.
function folds.admit(state, count)
  local all, tick = state.folds, game.tick
  if all.tick ~= tick then
    all.tick, all.spent = tick, 0
  end
  local admitted = min(count, DEEDS_PER_TICK - all.spent)
  all.spent, state.dropped = all.spent + admitted, state.dropped + count - admitted
  return admitted
end

-- Names are read now, since a surface or a player may be gone by the time that the fold is sent.
local function open(all, key, deed)
  local held = all.of_player[deed.actor] or 0
  if all.last - all.first + 1 >= MOST_FOLDS and held >= FOLDS_FOR_EACH then
    return nil
  end
  local owner = deed.owner and game.get_player(deed.owner)
  local fold = {
    key = key, actor = deed.actor, tick = game.tick, cells = {},
    player = player_id(game.get_player(deed.actor)), surface = surface_name(game.get_surface(deed.surface)),
    action = deed.action, target = deed.target and deed.target:sub(1, LONGEST_TARGET_BYTES),
    owner = owner and player_id(owner) or nil, remote = deed.remote or nil,
  }
  all.last, all.of_player[deed.actor] = all.last + 1, held + 1
  all.by_key[key], all.queue[all.last] = fold, fold
  return fold
end

-- Takes a deed that was admitted. Its `actor`, `owner` and `surface` are indexes.
function folds.add(state, deed, x, y)
  local column, row = floor(x / CELL_TILES), floor(y / CELL_TILES)
  -- The map ends 15,625 blocks from its centre.
  local block = floor(column / CELLS) * 65536 + floor(row / CELLS)
  local key = deed.actor .. (deed.remote and "~" or " ") .. deed.action .. " " .. (deed.owner or "") .. " "
    .. deed.surface .. " " .. block .. " " .. (deed.target or "")
  local fold = state.folds.by_key[key] or open(state.folds, key, deed)
  if not fold then
    state.dropped = state.dropped + 1
    return
  end
  local at = row % CELLS * CELLS + column % CELLS
  local cell = fold.cells[at]
  if cell then
    cell.count = cell.count + 1
    cell.left, cell.top = min(cell.left, x), min(cell.top, y)
    cell.right, cell.bottom = max(cell.right, x), max(cell.bottom, y)
  else
    fold.cells[at] = { count = 1, x = x, y = y, left = x, top = y, right = x, bottom = y }
  end
end

-- Has later deeds begin new folds, for when an index in the keys may come to mean another player or surface.
function folds.seal(state)
  state.folds.by_key = {}
end

local function has_row(cells, first, width)
  for at = first, first + width - 1 do
    if not cells[at] then
      return false
    end
  end
  return true
end

-- Takes out the cells of the rectangle that grows from `corner`, first to the right and then down.
local function cut_rectangle(cells, corner)
  local width, first = 1, corner
  while corner % CELLS + width < CELLS and cells[corner + width] do
    width = width + 1
  end
  local count, left, top, right, bottom = 0, math.huge, math.huge, -math.huge, -math.huge
  repeat
    for at = first, first + width - 1 do
      local cell = cells[at]
      count, cells[at] = count + cell.count, nil
      left, top = min(left, cell.left), min(top, cell.top)
      right, bottom = max(right, cell.right), max(bottom, cell.bottom)
    end
    first = first + CELLS
  until not has_row(cells, first, width)
  return count, (left < right or top < bottom) and { left, top, right, bottom } or nil
end

local function close(all, fold, events)
  all.by_key[fold.key], all.queue[all.first], all.first = nil, nil, all.first + 1
  local held = all.of_player[fold.actor] - 1
  all.of_player[fold.actor] = held > 0 and held or nil
  local cells, tick = fold.cells, max(fold.tick, game.tick - LATEST_TICKS)
  for at = 0, CELLS * CELLS - 1 do
    local cell = cells[at]
    if cell then
      local count, area = cut_rectangle(cells, at)
      events[#events + 1] = {
        type = "action", playerId = fold.player, surface = fold.surface, action = fold.action, target = fold.target,
        count = count, x = cell.x, y = cell.y, area = area, owner = fold.owner, remote = fold.remote, tick = tick,
      }
    end
  end
end

-- Returns the actions that this tick should send, if any. With `is_early`, no fold waits for more deeds.
function folds.take(state, is_early)
  local all, events = state.folds, nil
  while all.first <= all.last and not (events and #events >= ACTIONS_PER_TICK) do
    local fold = all.queue[all.first]
    if not is_early and all.last - all.first < HURRY_FOLDS and game.tick < fold.tick + GATHER_TICKS then
      break
    end
    events = events or {}
    close(all, fold, events)
  end
  return events
end

return folds
