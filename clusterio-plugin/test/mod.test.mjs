// The packaged mod, in the stand-in game, followed by the real `spoor send`.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, before, test } from "node:test";

import { binary, environment, Spoor } from "../../tests/web/harness/spoor.js";
import { eventually } from "../../tests/web/harness/wait.js";
import { assertOnPaths, erase, read, readLines } from "./harness/history.mjs";
import { runLua, unzipMod } from "./harness/lua.mjs";
import { chunkShown, countrysideShown, QUICK_TERRAIN, tagsShown } from "./harness/terrain.mjs";

const LOAD = `dofile("settings.lua") stand_in.load(function() dofile("control.lua") end)`;

/** Returns the folder of the unzipped mod, which is also the game's, and the two files that it writes. */
async function install(game = "2.0") {
  const folder = await fs.mkdtemp(path.join(root, "mod-"));
  const mod = unzipMod(folder, game);

  const [events, terrain] = ["events", "terrain"].map((file) => path.join(mod, `script-output/spoor/${file}.ndjson`));
  await fs.mkdir(path.dirname(events), { recursive: true });
  for (const file of [events, terrain]) await fs.writeFile(file, "");
  return { mod, events, terrain };
}

let root;
before(async () => (root = await fs.mkdtemp(path.join(tmpdir(), "spoor-mod-"))));
after(() => fs.rm(root, { recursive: true }));

/** Starts a Spoor that gets what the mod writes. */
async function follow(t, { events, terrain }) {
  const spoor = await Spoor.start(QUICK_TERRAIN);
  const senders = [events, terrain].map((file) => {
    const flags = ["--follow", "--instance=plain", `--url=${spoor.url}`, `--bookmark=${file}.bookmark`];
    const child = spawn(binary(), ["send", ...flags, file], { env: environment(), stdio: "ignore" });
    return { child, ended: once(child, "exit") };
  });
  t.after(async () => {
    for (const { child, ended } of senders) {
      child.kill("SIGKILL");
      await ended;
    }
    await spoor.close();
  });
  return spoor;
}

for (const game of ["2.0", "2.1"]) {
  test(`there is a zip that Factorio ${game} takes`, async () => {
    const { mod } = await install(game);
    const info = JSON.parse(await fs.readFile(path.join(mod, "info.json"), "utf8"));
    assert.deepEqual([info.factorio_version, path.basename(mod)], [game, `${info.name}_${info.version}`]);
  });
}

test("what the zipped mod writes reaches Spoor through `spoor send --follow`", async (t) => {
  const { mod, events, terrain } = await install();
  const spoor = await follow(t, { events, terrain });
  runLua(
    `${LOAD}
     require("countryside")
     local play = require("crowd")(3)
     for _, color in ipairs({ 0xf800, 0x07e0, 0x001f }) do
       require("land").chart(2, 0, color)
       play(600)
     end
     for _, player in ipairs(game.players) do stand_in.leave(player) end`,
    mod,
  );

  for (const event of await readLines(events)) {
    assert.ok("tick" in event && !event.timeMs && !event.instanceId && event.type !== "chunk");
  }
  const truth = await readLines(path.join(mod, "truth.ndjson"));
  await eventually(async () => {
    const { sessions } = await read(spoor, "paths?instance=plain");
    assert.deepEqual(sessions.map((session) => session.endReason), ["left", "left", "left"]);
    assertOnPaths(truth, sessions);
    const { instances } = await read(spoor, "instances");
    assert.deepEqual(instances[0].worlds.map((world) => world.worldId), [(await readLines(events))[0].worldId]);
  });
  await countrysideShown(spoor, "plain");
  await chunkShown(spoor, "plain", 2, 0, () => [0, 0, 255, 255]);
});

test("a reset with the same seed, whose first join is at the same tick, is a new world in Spoor", async (t) => {
  const files = await install("2.1");
  const spoor = await follow(t, files);
  for (const [games, timer] of [[1, "0.0421ms"], [2, "0.0433ms"]]) {
    runLua(`${LOAD} stand_in.timer = "${timer}" stand_in.join("ada", 0, 0) stand_in.run(30)`, files.mod);
    await eventually(async () => assert.equal((await read(spoor, "instances")).instances[0].worlds.length, games));
  }
});

test("an editor's flight is no visit in person and no distance, and a platform has its terrain", async (t) => {
  const files = await install();
  const spoor = await follow(t, files);
  runLua(
    `${LOAD}
     local land = require("land")
     local ship = land.add_platform(3, "[item=rail] A/B\\n100%")
     land.chart(0, 0, 1, ship)
     local ada = stand_in.join("ada", 0, 0)
     stand_in.run(120)
     stand_in.become(ada, "editor")
     stand_in.run(600, function(tick) stand_in.move(ada, tick / 8, 0) end)
     stand_in.become(ada, "character")
     stand_in.move(ada, 0, 0, ship)
     stand_in.run(60)
     stand_in.leave(ada)`,
    files.mod,
  );
  const ship = "rail A/B 100% (platform-3)";
  await eventually(async () => {
    const { sessions } = await read(spoor, "paths?instance=plain&kind=all");
    assert.deepEqual(
      sessions.map(({ kind, surface, endReason }) => [kind, surface, endReason]).sort(),
      [["camera", "nauvis", "left"], ["player", "nauvis", "left"], ["player", ship, "left"]],
    );
    assert.equal((await read(spoor, `instances/plain/surfaces/${encodeURIComponent(ship)}/terrain`)).chunks, 1);
  });
  const { visits } = await read(spoor, "near?instance=plain&surface=nauvis&x=60&y=0&radius=9");
  assert.deepEqual(visits.map(({ kind }) => kind), ["camera"]);
  assert.equal((await read(spoor, "players")).players[0].distance, 0);
});

test("the mod's actions reach Spoor, and its setting stops them and says so in a heartbeat at once", async (t) => {
  const files = await install("2.1");
  runLua(
    `${LOAD}
     local factory, ada, bo = require("factory"), stand_in.join("ada", 0, 0), stand_in.join("bo", 0, 0)
     for x, is_on in ipairs({ true, false, true }) do
       settings.global["spoor-actions"].value = is_on
       factory.mine(ada, factory.place("pipe", x, 0, bo))
       stand_in.run(150)
     end`,
    files.mod,
  );
  const heartbeats = (await readLines(files.events)).filter(({ type }) => type === "heartbeat");
  assert.deepEqual(heartbeats.map(({ tick, actions }) => [tick, actions]), [[15, true], [165, false], [315, true]]);
  const spoor = await follow(t, files);
  await eventually(async () => {
    const { actions } = await read(spoor, "actions?instance=plain");
    assert.deepEqual(actions.map(({ playerId, owner, x }) => `${playerId} ${owner} ${x}`), ["ada bo 1", "ada bo 3"]);
    assert.equal(actions[1].timeMs - actions[0].timeMs, 5000);
  });
});

test("the mod's settings turn terrain off and choose its force while the game runs", async () => {
  const { mod, terrain } = await install();
  runLua(
    `${LOAD}
     local land, chosen = require("land"), settings.global
     land.add_force("red")
     land.chart(1, 0, 1)
     land.chart(2, 0, 1, nil, "red")
     stand_in.join("ada", 0, 0)
     chosen["spoor-terrain"].value = false
     stand_in.run(119)
     chosen["spoor-terrain"].value = true
     stand_in.run(120)
     chosen["spoor-terrain-force"].value = "red"
     stand_in.run(120)`,
    mod,
  );
  const chunks = (await readLines(terrain)).filter(({ type }) => type === "chunk");
  assert.deepEqual(chunks.map(({ x, tick }) => [x, tick]), [[1, 121], [2, 241]]);
});

test("after an older save is loaded and after an erasure, Spoor gets the mod's map without a command", async (t) => {
  const files = await install();
  const spoor = await follow(t, files);
  const saved = `${LOAD} local land = require("land") land.chart(0, 0, 0xf800) land.chart(1, 0, 0xf800)
    local mall = land.add_tag({ text = "Mall" }, stand_in.join("ada", 0, 0)) stand_in.run(200)`;
  const shown = async (color, texts) => {
    await chunkShown(spoor, "plain", 1, 0, () => color);
    await tagsShown(spoor, "plain", "nauvis", texts);
  };
  const lost = `land.chart(1, 0, 0x001f) land.remove_tag(mall) land.add_tag({ text = "Lost" }) stand_in.run(330)`;
  runLua(`${saved} ${lost}`, files.mod);
  await shown([0, 0, 255, 255], ["Lost"]);

  // The same game again, which writes only from the save on. It changes nothing, and renews a chunk.
  runLua(`local write = helpers.write_file helpers.write_file = function() end
    ${saved} helpers.write_file = write stand_in.run(600)`, files.mod);
  await shown([255, 0, 0, 255], ["Mall"]);

  await erase(spoor, "instances/plain/surfaces/nauvis");
  await shown([255, 0, 0, 255], ["Mall"]);
});

test("the mod renews a chunk every 10 s, on all surfaces in turn, and says when terrain is off", async () => {
  const { mod, terrain } = await install();
  runLua(
    `${LOAD} local land = require("land")
     land.chart(1, 0, 1) land.chart(2, 0) land.chart(3, 0, 1, land.add_surface("moon"))
     stand_in.join("ada", 0, 0) stand_in.run(4500)
     settings.global["spoor-terrain"].value = false stand_in.run(60)`,
    mod,
  );
  const rows = await readLines(terrain);
  assert.deepEqual(rows.map(({ serial }) => serial), rows.map((_, at) => at + 1));
  assert.deepEqual(rows.filter(({ type }) => type === "chunk").map(({ x }) => x), [1, 3, 1, 3, 1, 3]);
  assert.equal(await fs.readFile(terrain.replace(/ndjson$/, "state"), "utf8"), "off");
});
