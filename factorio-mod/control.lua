-- Appends the tracker's events to a file in script-output, for `spoor send --follow`.
-- scripts/package-mod adds tracker.lua from clusterio-plugin/module.

local event_handler = require("event_handler")
local tracker = require("tracker")

local SERVER_ONLY = 0

event_handler.add_lib(tracker(function(events)
  local lines = {}
  for index, event in ipairs(events) do
    lines[index] = helpers.table_to_json(event) .. "\n"
  end
  helpers.write_file("spoor/events.ndjson", table.concat(lines), true, SERVER_ONLY)
end))
