-- Goes once over the map, and has owners.lua note whose things were there before actions were recorded.
-- Without that, a planner over an older base could overwrite the only record of whose it was.

local owners = require("modules/spoor/owners")

-- A tick reads at most one chunk, and a full one is followed by a rest.
local ENTITIES_PER_TICK = 50

local function begin()
  local surfaces = {}
  for _, surface in pairs(game.surfaces) do
    surfaces[#surfaces + 1] = surface.index
  end
  return { surfaces = surfaces, due = game.tick }
end

-- Does one tick's work on the notes of owners.lua.
return function(notes)
  notes.survey = notes.survey or begin()
  local survey = notes.survey
  local index = game.tick >= survey.due and survey.surfaces[1]
  if not index then
    return
  end
  local surface = game.get_surface(index)
  -- The game saves an iterator with its place.
  survey.chunks = surface and (survey.chunks or surface.get_chunks())
  local chunk = survey.chunks and survey.chunks.valid and survey.chunks()
  if not chunk then
    survey.chunks = nil
    table.remove(survey.surfaces, 1)
    return
  end
  local corner = { x = chunk.x * 32, y = chunk.y * 32 }
  local area = { { corner.x, corner.y }, { corner.x + 32, corner.y + 32 } }
  local entities = surface.find_entities_filtered({ area = area, force = { "enemy", "neutral" }, invert = true })
  owners.note_chunk(notes, index, corner, entities)
  survey.due = game.tick + #entities / ENTITIES_PER_TICK
end
