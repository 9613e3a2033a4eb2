-- Lint rules for the Lua that runs in Factorio, and for its tests.

std = "lua52"
include_files = { "clusterio-plugin/**/*.lua", "factorio-mod/*.lua" }
globals = { "storage" }
read_globals = { "defines", "game", "helpers", "log", "script" }

-- The stand-in provides the game's globals.
files["clusterio-plugin/test"] = {
  globals = { "defines", "game", "helpers", "log", "rcon", "remote", "script", "stand_in" },
}
