// The Lua that sends map tags, under Lua 5.2 with a stand-in for the game's API.

import assert from "node:assert/strict";
import { test } from "node:test";

import { playChart } from "./harness/lua.mjs";

const PLAYERS = `local ada, bo, moon = join("ada", 0, 0), join("bo", 0, 0), land.add_surface("moon")`;
const START = `command("/spoor-terrain start player") run(70)`;

const tagsOf = (script) =>
  playChart(`${PLAYERS} ${script}`).map((text) => JSON.parse(text)).filter(({ type }) => type === "tag");
const summary = ({ surface, all, removed, tagId, text, playerId }) =>
  [surface, all ? "cleared" : tagId, !all && (removed ? "removed" : text), playerId].filter(Boolean).join(" ");
/** What is sent once the existing tags have been. */
const changesOf = (before, script) =>
  tagsOf(`${before} ${START} ${script}`).filter(({ tick }) => tick >= 70).map(summary);

test("existing tags follow the removal of all, in the same tick, with their last editor, and only the force's", () => {
  const tags = tagsOf(`land.add_force("red") land.add_tag({ force = land.forces.red })
    land.add_tag({ text = "[item=rail] Mall", icon = { name = "rail" }, position = { x = 10.5, y = -3 } }, ada)
    land.add_tag({ icon = { type = "virtual", name = "signal-A" } }) land.add_tag({ icon = {} }) ${START}
    land.add_tag({ force = land.forces.red }, bo)`);
  assert.deepEqual(tags.map(({ tick }) => tick), [61, 61, 61, 61, 62]);
  assert.deepEqual([tags[0], tags[4]].map(summary), ["nauvis cleared", "moon cleared"]);
  assert.deepEqual(tags[1], {
    ...{ type: "tag", surface: "nauvis", tagId: "player/2", x: 10.5, y: -3, text: "[item=rail] Mall" },
    ...{ icon: "item/rail", playerId: "ada", existing: true, worldId: "offered", tick: 61, pass: "", serial: 2 },
  });
  assert.deepEqual(tags.slice(2, 4).map(({ icon }) => icon), ["virtual/signal-A", undefined]);
});

test("a tag is added, edited, moved to another surface and removed, each time by its author", () => {
  const script = `local tag = land.add_tag({ text = "Mall" }, ada) land.edit_tag(tag, { text = "Shop" })
    land.edit_tag(tag, { surface = moon }, bo) land.remove_tag(tag, ada)`;
  assert.deepEqual(changesOf("", script), [
    ...["nauvis player/1 Mall ada", "nauvis player/1 Shop", "nauvis player/1 removed bo"],
    ...["moon player/1 Shop bo", "moon player/1 removed ada"],
  ]);
});

test("a surface that is deleted, cleared or renamed takes its tags with it", () => {
  const changes = (script) => changesOf(`land.add_tag({ text = "Base", surface = moon })`, `${script} run(300)`);
  assert.deepEqual(changes("land.delete_surface(moon)"), ["moon cleared"]);
  assert.deepEqual(changes("land.clear_surface(moon)"), ["moon cleared", "moon cleared"]);
  const moved = (name) => ["moon cleared", `${name} cleared`, `${name} player/1 Base`];
  assert.deepEqual(changes(`land.rename_surface(moon, "luna")`), moved("luna"));
  assert.deepEqual(changes(`moon.platform = { name = "Ark" }`), moved("Ark (moon)"));
});

test("a long text is cut between characters, and its message stays below 4,000 bytes", () => {
  const texts = `land.add_tag({ text = "a" .. ("é"):rep(900) }) land.add_tag({ text = ("\\1"):rep(5000) })`;
  const messages = playChart(`${PLAYERS} ${START} ${texts}`).slice(-2);
  assert.deepEqual(messages.map((text) => JSON.parse(text).text), [`a${"é".repeat(499)}`, " ".repeat(1000)]);
  for (const message of messages) assert.ok(Buffer.byteLength(message) < 4000);
});

test("a flood of changes takes several ticks and ends up right, also for a peer that joins at any of them", () => {
  const play = (interruption) =>
    tagsOf(`${START} local all = {} for at = 1, 450 do all[at] = land.add_tag({}) end
      for tick = 1, 9 do run(1) land.remove_tag(all[tick * 50]) ${interruption} end`);
  const [tags, alive] = [play(""), new Set()];
  for (const { all, removed, tagId } of tags) alive[all ? "clear" : removed ? "delete" : "add"](tagId);
  assert.equal(alive.size, 441);
  for (const { tick } of tags) assert.ok(tags.filter((other) => other.tick === tick).length <= 102);
  assert.deepEqual(play("reload()"), tags);
});

test("tags are sent again on request, after a merge of forces, and after the game has run without the module", () => {
  const merge = `script.raise_event("on_forces_merged", { destination = land.forces.player })`;
  for (const cause of [`command("/spoor-resend")`, merge, "game.tick = game.tick + 9"]) {
    const changes = changesOf(`land.add_tag({ text = "Mall" })`, `${cause} run(9)`);
    assert.deepEqual(changes, ["nauvis cleared", "nauvis player/1 Mall", "moon cleared"]);
  }
});

test("no tag is sent while terrain is off", () => {
  assert.deepEqual(changesOf("", `command("/spoor-terrain stop") land.add_tag({}, ada) run(99)`), []);
});
