// The packaged mod, in the stand-in game, followed by the real `spoor send`.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { binary, environment, Spoor } from "../../tests/web/harness/spoor.js";
import { eventually } from "../../tests/web/harness/wait.js";
import { assertOnPaths, read, readLines } from "./harness/history.mjs";
import { runLua } from "./harness/lua.mjs";

const PACKAGE_MOD = fileURLToPath(new URL("../../scripts/package-mod", import.meta.url));

test("what the zipped mod writes reaches Spoor through `spoor send --follow`", async (t) => {
  const folder = await fs.mkdtemp(path.join(tmpdir(), "spoor-mod-"));
  const zip = execFileSync(PACKAGE_MOD, [folder], { encoding: "utf8" }).trim();
  execFileSync("unzip", ["-q", zip, "-d", folder]);
  const mod = zip.replace(/\.zip$/, "");
  const { name, version } = JSON.parse(await fs.readFile(path.join(mod, "info.json"), "utf8"));
  assert.equal(path.basename(zip), `${name}_${version}.zip`);

  const output = path.join(mod, "script-output/spoor/events.ndjson");
  await fs.mkdir(path.dirname(output), { recursive: true });
  await fs.writeFile(output, "");
  const spoor = await Spoor.start();
  const flags = ["--follow", "--instance=plain", `--url=${spoor.url}`, `--bookmark=${folder}/bookmark`];
  const sender = spawn(binary(), ["send", ...flags, output], { env: environment(), stdio: "ignore" });
  const ended = once(sender, "exit");
  t.after(async () => {
    sender.kill("SIGKILL");
    await ended;
    await spoor.close();
    await fs.rm(folder, { recursive: true });
  });

  runLua(
    `stand_in.load(function() dofile("control.lua") end)
     require("crowd")(3)(1800)
     for _, player in ipairs(game.players) do stand_in.leave(player) end`,
    mod,
  );

  for (const event of await readLines(output)) assert.ok("tick" in event && !event.timeMs && !event.instanceId);
  const truth = await readLines(path.join(mod, "truth.ndjson"));
  await eventually(async () => {
    const { sessions } = await read(spoor, "paths?instance=plain");
    assert.deepEqual(sessions.map((session) => session.endReason), ["left", "left", "left"]);
    assertOnPaths(truth, sessions);
    const { instances } = await read(spoor, "instances");
    assert.deepEqual(instances[0].worlds.map((world) => world.worldId), ["4000000000-0"]);
  });
});
