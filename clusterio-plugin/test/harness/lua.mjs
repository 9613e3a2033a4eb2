// Runs Lua 5.2 with the stand-in for the game's API.

import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const GAME = fileURLToPath(new URL("../game", import.meta.url));
export const MODULE = fileURLToPath(new URL("../../module", import.meta.url));
const LOADED = JSON.parse(fs.readFileSync(path.join(MODULE, "module.json"), "utf8")).load;
const maxBuffer = 64 * 1024 * 1024;
const PACKAGE_MOD = fileURLToPath(new URL("../../../scripts/package-mod", import.meta.url));

const WITH_MODULE = `package.loaded["modules/clusterio/api"] = {
    send_json = function(channel, data) print(channel .. " " .. helpers.table_to_json(data)) end,
  }
  table.insert(package.searchers, function(name) return loadfile(name:match("^modules/spoor/(.*)") .. ".lua") end)
  local function reload()
    storage = stand_in.saved(storage)
    for name in pairs(package.loaded) do
      package.loaded[name] = not name:find("^modules/spoor/") and package.loaded[name] or nil
    end
    stand_in.load(function()
      for _, file in ipairs({ ${LOADED.map((file) => JSON.stringify(file)).join(", ")} }) do
        require("event_handler").add_lib(dofile(file))
      end
    end)
  end
  local join, leave, look, move, run = stand_in.join, stand_in.leave, stand_in.look, stand_in.move, stand_in.run
  local land, become, command = require("land"), stand_in.become, stand_in.command
  local chart = land.chart
  reload()`;
const LUA_ENV = { ...process.env, LUA_PATH_5_2: `./?.lua;${GAME}/?.lua` };

/** Packs the mod in a folder, unzips the one for a version of the game, and returns where that is. */
export function unzipMod(folder, game) {
  const zips = execFileSync(PACKAGE_MOD, [folder], { encoding: "utf8" }).trim().split("\n");
  const zip = zips.find((file) => path.dirname(file) === path.join(folder, `factorio-${game}`));
  execFileSync("unzip", ["-q", zip, "-d", path.dirname(zip)]);
  return zip.replace(/\.zip$/, "");
}

/** Returns what `script` prints. It can require the files in `cwd`. */
export function runLua(script, cwd) {
  const options = { input: script, cwd, env: LUA_ENV, encoding: "utf8", maxBuffer };
  return execFileSync("lua5.2", ["-l", "stand_in", "-"], options);
}

/**
 * Plays `script` with the Clusterio module loaded, and returns its messages on `channel` as text. In
 * the script, `reload()` starts the module afresh with a copy of `storage`, as a peer that joins does.
 * Unless it is null, the plugin offers `worldId` first.
 */
function play(channel, script, worldId = "offered") {
  const output = runLua(
    `${WITH_MODULE}
     ${worldId === null ? "" : `command("/spoor-world ${worldId}")`}
     ${script}`,
    MODULE,
  );
  const lines = output.split("\n").filter((line) => line.startsWith(`${channel} `));
  return lines.map((line) => line.slice(channel.length + 1));
}

export const playModule = (script, worldId) => play("spoor:events", script, worldId);
export const playFigures = (script) => play("figure", script);
/** All that goes to the plugin's terrain feed: chunks, tags and counts. */
export const playChart = (script) => play("spoor:terrain", script);
export const playTerrain = (script) => playChart(script).filter((text) => JSON.parse(text).type === "chunk");

/**
 * A game with the Clusterio module that goes on between scripts. `game.run(script)` returns the messages that it
 * made the game send, each as its channel and its data. Globals last, and `reload()` is as above.
 */
export function startGame() {
  const loop = `${WITH_MODULE}
    _G.land, _G.reload = land, reload
    for line in io.lines() do assert(load(line))() print("done") io.flush() end`;
  const options = { cwd: MODULE, env: LUA_ENV, stdio: ["pipe", "pipe", "inherit"] };
  const child = spawn("lua5.2", ["-l", "stand_in", "-e", loop], options);
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  async function runNow(script) {
    child.stdin.write(`${script.replaceAll("\n", " ")}\n`);
    const messages = [];
    for (let { value } = await lines.next(); value !== "done"; { value } = await lines.next()) {
      const [, channel, data] = /^(\S+) (.*)/.exec(value);
      messages.push([channel, JSON.parse(data)]);
    }
    return messages;
  }
  let turn = Promise.resolve();
  return { run: (script) => (turn = turn.then(() => runNow(script))), close: () => child.stdin.end() };
}
