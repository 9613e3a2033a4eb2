-- The mod's map settings, which an admin can change while the game runs.

data:extend({
  { type = "bool-setting", name = "spoor-actions", setting_type = "runtime-global", default_value = true },
  { type = "bool-setting", name = "spoor-terrain", setting_type = "runtime-global", default_value = true },
  { type = "string-setting", name = "spoor-terrain-force", setting_type = "runtime-global", default_value = "player" },
})
