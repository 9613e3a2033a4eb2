// On an instance: feeds the game's messages and Clusterio's hooks to a recorder and a terrain feed.

import { randomUUID } from "node:crypto";

import { ActionSwitch } from "./actions.js";
import { postOffices } from "./host.js";
import { Recorder } from "./recorder.js";
import { TerrainFeed } from "./terrain.js";

/** @import { Host, Instance } from "@clusterio/host" */
/** @import { GameMessage } from "./recorder.js" */
/** @typedef {import("./entry/contain.js").Context<{ host: Host, instance: Instance }>} Context */

const HEARTBEAT_MS = 10_000;

/** @param {Context} context */
export function start({ host, instance, logger, plugin }) {
  /** @param {string} reason */
  function standAside(reason) {
    logger.warn(`Spoor records nothing of this instance, because ${reason}.`);
    // The save may have the Lua all the same, and Clusterio would log each message that nobody takes.
    for (const channel of ["spoor:events", "spoor:terrain"]) instance.server.handle(channel, async () => {});
  }

  if (!instance.config.get("factorio.enable_save_patching")) {
    return standAside("factorio.enable_save_patching is off. Turn it on, and restart the instance");
  }
  const office = postOffices.get(host);
  if (!office) {
    return standAside("the plugin is not running on this host. Set its spoor.load_plugin to true, and restart it");
  }

  const outboxes = office.outboxes(instance.id);
  const actions = new ActionSwitch(() => office.wantsActions() && instance.config.get("spoor.actions"));
  const recorder = new Recorder(instance, outboxes.positions, actions);
  /** @type {NodeJS.Timeout | undefined} */
  let heartbeats;
  /** Why the last beat failed, if it did. A game before 2.0 fails every command. @type {string | undefined} */
  let lastWarning;

  const terrainWish = () => {
    const { config, id } = instance;
    const url = office.terrainUrl(id);
    if (url === null || !config.get("spoor.terrain")) return null;
    return url === undefined ? undefined : { force: config.get("spoor.terrain_force"), url };
  };
  const terrain = new TerrainFeed(instance.id, outboxes, terrainWish, randomUUID);
  let hasExited = false;

  /** @param {string} command */
  async function send(command) {
    await instance.sendRcon(command, true, plugin.name).catch((error) => {
      // Each try has another id for its pass, and would be logged as another failure.
      throw new Error(`the game did not take ${command.replace(/=\S+/, "")}: ${error}`);
    });
  }

  async function commandTerrain() {
    const command = terrain.nextCommand();
    if (!command) return;
    await send(command).catch((error) => {
      terrain.commandFailed();
      throw error;
    });
  }

  const commandActions = () => actions.apply(send).finally(() => recorder.tellChange(Date.now()));

  /** Never fails: an error in a timer would end the host, and every game on it. */
  async function beat() {
    const steps = [async () => recorder.heartbeat(Date.now()), commandTerrain, commandActions];
    const outcomes = await Promise.allSettled(steps.map((step) => step()));
    const failure = outcomes.find((outcome) => outcome.status === "rejected");
    const warning = failure && `Spoor's plugin keeps trying after this: ${failure.reason}`;
    if (warning && warning !== lastWarning) logger.warn(warning);
    lastWarning = warning;
  }

  const { hooks, server } = instance;
  server.handle("spoor:events", async (/** @type {GameMessage} */ message) => recorder.receive(message, Date.now()));
  server.handle("spoor:terrain", async (/** @type {import("./terrain.js").Message} */ message) => {
    // With nobody on, the game sends no heartbeat that would say whose tags these are.
    if (message.type === "tag") recorder.enter(message.worldId, Date.now());
    if (terrain.receive(message, Date.now()) && !hasExited) await beat();
  });
  outboxes.ledger.setRunning(true);

  // The game counts as started when this returns, so it waits for no command.
  hooks.start.attach(plugin.name, () => {
    // A world that has no id yet takes this one. If the command fails, the game draws one itself.
    send(`/spoor-world ${randomUUID()}`).catch((error) => logger.verbose(String(error)));
    beat();
    heartbeats = setInterval(beat, HEARTBEAT_MS).unref();
  });
  // Unlike `stop`, this also runs when the game has crashed or was killed.
  hooks.exit.attach(plugin.name, () => {
    clearInterval(heartbeats);
    hasExited = true;
    recorder.stop(Date.now());
    outboxes.ledger.setRunning(false);
  });
}
