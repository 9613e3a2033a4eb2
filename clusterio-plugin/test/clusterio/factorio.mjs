// Stands in for the Factorio server. It prints the lines that Clusterio waits for, answers RCON on
// loopback, and runs the save that Clusterio has patched under Lua 5.2, with a crowd, in real time.

import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { createInterface } from "node:readline";

import { GAME } from "../harness/lua.mjs";

const PLAYERS = 50;
const RCON = { login: 3, loggedIn: 2, answer: 0 };

const option = (name) => (process.argv.includes(name) ? process.argv[process.argv.indexOf(name) + 1] : undefined);
const log = (message) => console.log(`   1.000 Info StandIn.cpp:1: ${message}`);
const folder = path.dirname(path.resolve(option("--config")));
const world = path.join(folder, "world");

function createSave(save) {
  const patchInfo = { version: 1, patch_number: 0, scenario: { name: "empty", version: "1.0.0" }, modules: [] };
  fs.mkdirSync(world);
  fs.writeFileSync(path.join(world, "control.lua"), "");
  fs.writeFileSync(path.join(world, "clusterio.json"), JSON.stringify(patchInfo));
  execFileSync("zip", ["-qr", save, "world"], { cwd: folder });
}

/** Returns the input of the game, which runs each line as Lua. */
function startGame(save) {
  fs.rmSync(world, { recursive: true, force: true });
  execFileSync("unzip", ["-q", save], { cwd: folder });
  const env = { ...process.env, LUA_PATH_5_2: `./?.lua;./modules/clusterio/?.lua;${GAME}/?.lua` };
  const prompt = `io.stdout:setvbuf("line") for line in io.lines() do assert(load(line))() end`;
  const stdio = ["pipe", "pipe", "inherit"];
  const lua = spawn("lua5.2", ["-l", "stand_in", "-e", prompt], { cwd: world, env, stdio });
  createInterface(lua.stdout).on("line", (line) => console.log(line));
  lua.on("close", (code) => process.exit(code));
  return lua.stdin;
}

function serveRcon(onCommand) {
  return net.createServer((socket) => {
    let unread = Buffer.alloc(0);
    // Clusterio starts the game detached, so this is what ends it if the host is killed.
    socket.on("close", () => onCommand("/quit")).on("error", () => socket.destroy());
    socket.on("data", (data) => {
      unread = Buffer.concat([unread, data]);
      while (unread.length >= 4 && unread.length >= 4 + unread.readInt32LE(0)) {
        const packet = unread.subarray(0, 4 + unread.readInt32LE(0));
        unread = unread.subarray(packet.length);
        const isLogin = packet.readInt32LE(8) === RCON.login;
        const text = isLogin ? "" : onCommand(packet.subarray(12, -2).toString());
        const answer = Buffer.concat([packet.subarray(0, 12), Buffer.from(`${text}\0\0`)]);
        answer.writeInt32LE(answer.length - 4, 0);
        answer.writeInt32LE(isLogin ? RCON.loggedIn : RCON.answer, 8);
        socket.write(answer);
      }
    });
  });
}

function serve(save) {
  const game = startGame(save);
  const run = (line) => game.writableEnded || game.write(`${line}\n`);
  run(`stand_in.load(function() dofile("control.lua") end) stand_in.run(1) play = require("crowd")(${PLAYERS})`);
  setInterval(() => run("play(15)"), 250);
  const rcon = serveRcon((command) => {
    if (command === "/quit") game.end();
    if (command.startsWith("/sc ")) run(command.slice(4));
    return command.includes("rcon.print('disabled')") ? "disabled\n" : "";
  });
  rcon.listen(Number(option("--rcon-port")), "127.0.0.1", () => {
    log("updateTick(0) changing state from(CreatingGame) to(InGame)");
    log("Starting RCON interface");
  });
}

if (option("--create")) createSave(path.resolve(option("--create")));
else serve(path.resolve(option("--start-server")));
