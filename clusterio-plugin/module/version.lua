-- Whether the game is at least version 2.minor.patch. Asking a game for something that it lacks is an error, and so
-- is `helpers.game_version` before 2.0.55.

return function(least_minor, least_patch)
  local major, minor, patch = script.active_mods.base:match("(%d+)%.(%d+)%.(%d+)")
  major, minor, patch = tonumber(major), tonumber(minor), tonumber(patch)
  return major > 2 or minor > least_minor or minor == least_minor and patch >= least_patch
end
