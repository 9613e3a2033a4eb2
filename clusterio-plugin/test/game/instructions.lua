-- Returns a function that counts the instructions which Spoor's own Lua runs during `work`.
--
-- Lua's hook stops at every `step`th instruction, and all of those count for the file that is running then. The
-- stand-in's are left out, since the game does their work natively. A step of 1 is exact.

return function(step, work)
  local count = 0
  debug.sethook(function()
    if debug.getinfo(2, "S").source:find("^@[%w_]+%.lua$") then
      count = count + step
    end
  end, "", step)
  work()
  debug.sethook()
  return count
end
