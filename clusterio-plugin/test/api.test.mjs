// Checks every call, event and field that the Lua uses against typed-factorio's API of each version of the game.
//
// api/tour.lua plays a game, api/trace.lua prints what the Lua does in it as TypeScript, and tsc checks that. Nothing
// escapes, because the tour must reach each member access in the source.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import luaparse from "luaparse";

import { MODULE, runLua, unzipMod } from "./harness/lua.mjs";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const GAMES = ["2.0", "2.1"];

/** What the trace's lines use besides the API. */
const PRELUDE = `import type { EventId, LuaCustomTable, PlayerIndex, SurfaceIndex } from "factorio:runtime";
declare const number: PlayerIndex & SurfaceIndex;
declare const string: string;
declare function eventOf<Data extends object>(id: EventId<Data, any>): Data;
declare function iterable(table: readonly unknown[] | LuaCustomTable<any, any>): void;
declare function passedTo<Taker extends (...all: any[]) => any, At extends number>(
  taker: Taker, at: At): Parameters<Parameters<Taker>[At]>[0];
`;

/** Makes each member access in a file report that it was reached, and returns their places. */
function instrument(file, name) {
  const source = fs.readFileSync(file, "utf8");
  const [places, insertions] = [[], []];
  function onCreateNode({ type, base, loc }) {
    if (type !== "MemberExpression" && type !== "IndexExpression") return;
    const place = `${name}:${loc.end.line}:${loc.end.column}`;
    places.push(place);
    insertions.unshift([base.range[0], `reached("${place}", `]);
    insertions.push([base.range[1], ")"]);
  }
  luaparse.parse(source, { luaVersion: "5.2", ranges: true, locations: true, onCreateNode });
  let text = source;
  for (const [at, insertion] of insertions.reverse().sort((a, b) => b[0] - a[0])) {
    text = text.slice(0, at) + insertion + text.slice(at);
  }
  // `function world.offer(` must stay a name.
  fs.writeFileSync(file, text.replace(/function (reached\("[^"]*", \w+\)\.\w+)\(/g, "$1 = function("));
  return places;
}

/** Returns the places that the tour missed, and tsc's complaints for each game. `edit` changes the source first. */
function check(t, edit = (source) => source) {
  const folder = fs.mkdtempSync(path.join(tmpdir(), "spoor-api-"));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  const mod = unzipMod(folder, GAMES[0]);
  fs.cpSync(MODULE, path.join(mod, "modules/spoor"), { recursive: true });
  fs.mkdirSync(path.join(mod, "script-output/spoor"), { recursive: true });
  const places = fs.readdirSync(mod, { recursive: true }).filter((name) => name.endsWith(".lua")).flatMap((name) => {
    const file = path.join(mod, name);
    fs.writeFileSync(file, edit(fs.readFileSync(file, "utf8")));
    return instrument(file, name);
  });
  fs.cpSync(here("api"), mod, { recursive: true });
  const traces = GAMES.map((game) => runLua(`script.active_mods.base = "${game}.72" require("tour")`, mod));
  const missed = places.filter((place) => !traces.some((trace) => trace.includes(`// reached ${place}\n`)));
  const found = GAMES.map((game, at) => [game, complaints(folder, game, PRELUDE + traces[at])]);
  return { missed, ...Object.fromEntries(found) };
}

function complaints(folder, game, program) {
  const api = here(`../../node_modules/typed-factorio-${game}`);
  const { factorioVersion } = JSON.parse(fs.readFileSync(path.join(api, "package.json"), "utf8"));
  assert.ok(factorioVersion.startsWith(`${game}.`));
  // The trace does not show where the Lua has ruled out nil.
  const compilerOptions = { noEmit: true, strict: true, strictNullChecks: false, skipLibCheck: true, lib: ["es2023"] };
  const declarations = [`${api}/runtime`, `${api}/settings`, `${api}/../@typescript-to-lua/language-extensions`];
  const files = ["trace.ts", ...declarations.map((name) => `${name}/index.d.ts`)];
  fs.writeFileSync(path.join(folder, "trace.ts"), program);
  fs.writeFileSync(path.join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions, files }));
  const { status, stdout, stderr } = spawnSync(here("../../node_modules/.bin/tsc"), { cwd: folder, encoding: "utf8" });
  const lines = program.split("\n");
  const output = (stdout + stderr).replace(/^trace\.ts\((\d+),\d+\)/gm, (_, line) => lines[line - 1]);
  return status === 0 ? "" : `tsc failed:\n${output}`;
}

test("the Lua uses only what its version of Factorio has, in 2.0 and in 2.1", (t) => {
  assert.deepEqual(check(t), { "missed": [], "2.0": "", "2.1": "" });
});

test("the check finds wrong names and arguments, what one version lacks, and what the tour misses", (t) => {
  const mistakes = [
    ["event.force.name ~= state.force", "event.forces or event.force.name ~= state.force", /'forces' does not exist/],
    ["events.on_surface_imported", "events.on_surface_exported", /'on_surface_exported' does not exist/],
    ["area = area,", "area = area, invented = true,", /'invented' does not exist/],
    ["helpers.create_profiler()", `helpers.create_profiler("now")`, /create_profiler\("now"\).*not assignable/],
    ["event.damage_type", "event.damage or event.damage_type", /'damage' does not exist/],
    ["return occupant.index,", "return occupant.unit_number or occupant.index,", /'unit_number' does not exist/],
    [`"bool-setting"`, `"flag-setting"`, /flag-setting.*not assignable/],
  ];
  const others = [
    ["if is_at_least(1, 0) then", "if is_at_least(0, 0) then"],
    ["local parts = { game.tick,", "local parts = { game.create_profiler or game.tick,"],
    ["local name = player.name", "local name = player.name or player.nickname"],
  ];
  const edits = [...mistakes, ...others];
  const found = check(t, (source) => edits.reduce((text, [from, to]) => text.replace(from, to), source));
  for (const game of GAMES) for (const [, , complaint] of mistakes) assert.match(found[game], complaint);
  assert.deepEqual(GAMES.map((game) => found[game].includes("on_blueprint_settings_pasted")), [true, false]);
  assert.deepEqual(GAMES.map((game) => found[game].includes("game.create_profiler")), [false, true]);
  assert.match(found.missed.join(), /modules\/spoor\/player_id\.lua:\d+:\d+/);
});
