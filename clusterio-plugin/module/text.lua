-- Makes a player's text fit what Spoor takes.

local text = {}

-- Spoor refuses control characters. The second kind is U+0080 to U+009F.
function text.printable(words)
  return (words:gsub("[\0-\31\127]", " "):gsub("\194[\128-\159]", " "))
end

-- Cuts between characters, where the next byte does not continue one.
function text.cut(words, bytes)
  while bytes > 0 and words:find("^[\128-\191]", bytes + 1) do
    bytes = bytes - 1
  end
  return words:sub(1, math.max(bytes, 0))
end

return text
