-- Hands a list of events to the plugin on the host.

local clusterio = require("modules/clusterio/api")

-- From this size up, Clusterio writes a file for each message, and messages can overtake each other.
local MESSAGE_BYTES = 4000

local function send(events)
  local message = { tick = game.tick, events = events }
  local bytes = #helpers.table_to_json(message)
  if bytes < MESSAGE_BYTES or #events == 1 then
    clusterio.send_json("spoor:events", message)
    return
  end
  local per_part = math.ceil(#events / (math.floor(bytes / MESSAGE_BYTES) + 1))
  for first = 1, #events, per_part do
    send({ table.unpack(events, first, math.min(first + per_part - 1, #events)) })
  end
end

return send
