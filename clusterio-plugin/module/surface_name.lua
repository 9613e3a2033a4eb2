-- What Spoor calls a surface. A space platform is "Aurora (platform-3)": players know the first part,
-- and the second tells it from a planet or platform of the same name, and is what a [gps=…] tag holds.

local text = require("modules/spoor/text")

local LONGEST_BYTES = 255
local LONGEST_TITLE_BYTES = 100

local STYLES = { color = true, font = true }

-- A style is dropped, and an icon such as [item=rail] or [img=item/rail] becomes a word.
local function as_word(kind, value)
  if STYLES[kind] then
    return ""
  end
  return " " .. value:gsub(",.*", ""):gsub(".*/", "") .. " "
end

local function plain(words)
  words = words:gsub("%[[/.]color%]", ""):gsub("%[[/.]font%]", ""):gsub("%[([a-z_-]+)=([^%[%]]*)%]", as_word)
  return (text.printable(words):gsub(" +", " "):gsub("^ ", ""))
end

return function(surface)
  local name, platform = surface.name, surface.platform
  if not platform then
    return name
  end
  local suffix = " (" .. name .. ")"
  local title = text.cut(plain(platform.name), math.min(LONGEST_TITLE_BYTES, LONGEST_BYTES - #suffix)):gsub(" $", "")
  return title == "" and name or title .. suffix
end
