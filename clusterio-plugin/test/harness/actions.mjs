// Plays deeds in the stand-in game.

import { playModule } from "./lua.mjs";

/** Three players are on, and the functions of game/factory.lua that most tests need are at hand. */
export const CAST = `local factory = require("factory")
  local build, deconstruct, kill, mine = factory.build, factory.deconstruct, factory.kill, factory.mine
  local character, place, raise, touch = factory.character, factory.place, factory.raise, factory.touch
  local ada, bo, cy = join("ada", 0, 0), join("bo", 7, 8), join("cy", 0, 0)`;

/** Returns the events of a game that goes on for three seconds after `script`. Each has the tick of its message too. */
export function eventsOf(script) {
  const messages = playModule(`${CAST} ${script} run(180)`).map((text) => JSON.parse(text));
  return messages.flatMap(({ tick, events }) => events.map((event) => ({ ...event, sent: tick })));
}

export const ofType = (events, wanted) => events.filter(({ type }) => type === wanted);
export const actionsOf = (script) => ofType(eventsOf(script), "action");
export const total = (actions) => actions.reduce((sum, { count }) => sum + count, 0);

/** As in `ada mined 2 pipe of bo remotely`. */
export function spell({ playerId, action, count, target, owner, remote }) {
  const words = [playerId, action, count > 1 && count, target, owner && `of ${owner}`, remote && "remotely"];
  return words.filter(Boolean).join(" ");
}
