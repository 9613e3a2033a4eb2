// What the plugin orders of the game, and the way of chunks from the Lua to the real `spoor serve`.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import fs from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";

import { Spoor } from "../../tests/web/harness/spoor.js";
import { eventually } from "../../tests/web/harness/wait.js";
import { CONTENTS, Outbox } from "../src/outbox.js";
import { TerrainFeed } from "../src/terrain.js";
import { read } from "./harness/history.mjs";
import { playChart } from "./harness/lua.mjs";
import { chunkShown, countrysideShown, QUICK_TERRAIN } from "./harness/terrain.mjs";

const WISH = { force: "player", url: "here" };
const START = "/spoor-terrain start player";
const REPORT = "/spoor-terrain report";

const newLedger = () => ({ sent: null, lost: 0, tagged: { surfaces: [] }, keep() {} });
const savedLedger = () => ({ ...newLedger(), sent: { ...WISH, pass: "saved", serial: 5, generation: "a" } });

/** `next(wish)` gives the command for a wish, without the id of its pass, which is "new". */
function feed(ledger = newLedger()) {
  const sink = { chunks: [], push: (chunk) => sink.chunks.push(chunk), lost: 0, isEmpty: true };
  let wished = WISH;
  const terrain = new TerrainFeed(-7, { terrain: sink, ledger }, () => wished, () => "new");
  function next(wish) {
    wished = wish;
    return terrain.nextCommand()?.replace("=new", "");
  }
  return { sink, terrain, next };
}

test("each force and each Spoor gets the whole map once, and so does terrain that was off", () => {
  const wishes = [undefined, WISH, { ...WISH }, { ...WISH, url: "there" }, { url: "there", force: "red" }, null, null];
  assert.deepEqual(
    [...wishes, WISH].map(feed().next),
    [undefined, START, undefined, START, "/spoor-terrain start red", "/spoor-terrain stop", undefined, START],
  );
});

test("a save that still sends terrain is told to stop, and its chunks go nowhere", () => {
  const { sink, terrain, next } = feed();
  terrain.receive({ type: "chunk", x: 1 }, 1000);
  assert.equal(next(null), "/spoor-terrain stop");
  terrain.receive({ type: "chunk", x: 2 }, 2000);
  next(WISH);
  terrain.receive({ type: "chunk", pass: "old", serial: 1, x: 9 }, 2500);
  terrain.receive({ type: "chunk", pass: "new", serial: 1, x: 3 }, 3000);
  assert.deepEqual(sink.chunks, [{ type: "chunk", x: 3, instanceId: "-7", timeMs: 3000 }]);
  assert.equal(next(WISH), undefined);
});

test("a run goes on with a pass only if the save has come exactly as far", () => {
  const afterCount = (pass, serial) => {
    const { terrain, next } = feed(savedLedger());
    assert.equal(next(WISH), REPORT);
    return [terrain.receive({ type: "count", pass, serial }, 0), next(WISH)];
  };
  assert.deepEqual(afterCount("saved", 5), [false, undefined]);
  for (const other of [["saved", 4], ["saved", 6], ["other", 5], []]) {
    assert.deepEqual(afterCount(...other), [true, START]);
  }
});

test("what a save sends before its first command counts, if it goes on from the ledger", () => {
  for (const [serial, taken, command] of [[6, 1, REPORT], [5, 0, START], [7, 0, START]]) {
    const { sink, terrain, next } = feed(savedLedger());
    terrain.receive({ type: "chunk", pass: "saved", serial }, 0);
    assert.deepEqual([sink.chunks.length, next(WISH)], [taken, command]);
  }
});

test("a new generation gets the whole map once, and another Spoor's is no news", () => {
  const ledger = savedLedger();
  const { next } = feed(ledger);
  const heard = [["here", "a"], ["there", "b"], ["here", "c"], ["here", "c"]];
  const commands = heard.map(([url, generation]) => {
    ledger.heard = { url, generation };
    return next(WISH);
  });
  assert.deepEqual(commands, [REPORT, undefined, START, undefined]);
});

test("lost chunks are made good once the losses have ended and the spool is empty", () => {
  const { sink, next } = feed();
  next(WISH);
  const looks = [[5, false], [5, false], [9, true], [9, true], [9, true]];
  const commands = looks.map(([lost, isEmpty]) => Object.assign(sink, { lost, isEmpty }) && next(WISH));
  assert.deepEqual(commands, [undefined, undefined, undefined, START, undefined]);
});

test("the game's chunks become pixels, also those that a full spool dropped", async (t) => {
  const spoor = await Spoor.start(QUICK_TERRAIN);
  const directory = await fs.mkdtemp(path.join(tmpdir(), "spoor-spool-"));
  const [target, logs] = [{ url: null, token: null }, []];
  const log = { info() {}, warn: (line) => logs.push(line) };
  const options = { directory, limitBytes: () => 16_000, target: () => target, log, onDrop() {} };
  const outbox = new Outbox({ content: CONTENTS.terrain, ...options });
  t.after(async () => {
    await outbox.close();
    await spoor.close();
    await fs.rm(directory, { recursive: true });
  });
  const terrain = new TerrainFeed(7, { terrain: outbox, ledger: newLedger() }, () => WISH, randomUUID);
  async function play(script) {
    for (const message of playChart(`require("countryside") join("ada", 0, 0) ${script}`)) {
      terrain.receive(JSON.parse(message), Date.now());
      await outbox.flush();
      if (target.url) await eventually(() => assert.ok(outbox.isEmpty));
    }
  }

  await play(`for x = 10, 19 do chart(x, 0, 1) end command("${terrain.nextCommand()}") run(99)`);
  assert.match(logs.join("\n"), /Dropped chunks .* spoor\.terrain_spool_limit_mib/);
  target.url = spoor.url;
  const again = await eventually(() => terrain.nextCommand() ?? assert.fail("nothing is ordered"));
  await play(`chart(2, 0, 0xf800) command("${again}") run(99) chart(2, 0, 0x001f) run(400)`);
  await countrysideShown(spoor, 7);
  await chunkShown(spoor, 7, 2, 0, () => [0, 0, 255, 255]);
  assert.equal((await read(spoor, "instances/7/surfaces/nauvis/terrain")).worldId, "offered");
});
