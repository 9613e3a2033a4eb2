// As much of a Clusterio host as the plugin's entrypoints touch. test/clusterio has the real one.

import { plugin } from "../../src/index.js";

function configOf(fields, others) {
  const defaults = Object.entries(fields).map(([name, { initialValue = null }]) => [name, initialValue]);
  return new Map([...defaults, ...Object.entries(others)]);
}

/** A host with instance 7. `rig.load("host")` runs an entrypoint, whose handlers end up in the rig. */
export function standInHost(hostSettings = {}) {
  const rig = { logged: [], hooks: {}, channels: {}, commands: [], actionCommands: [], isRconDown: false };
  const log = (line) => rig.logged.push(line);
  const logger = { verbose() {}, info: log, warn: log, error: log, child: () => logger };
  const hook = (name) => ({ attach: (_, handler) => (rig.hooks[name] = handler) });
  rig.instance = {
    id: 7,
    name: "Server",
    config: configOf(plugin.instanceConfigFields, { "factorio.enable_save_patching": true }),
    hooks: { start: hook("start"), exit: hook("exit") },
    server: { handle: (channel, handler) => (rig.channels[channel] = handler) },
    async sendRcon(command) {
      const [name, parameter] = command.split(" ");
      if (name === "/spoor-actions") rig.actionCommands.push(parameter);
      else rig.commands.push(command.replace(/=\S+/, ""));
      rig.pass = /=(\S+)/.exec(command)?.[1] ?? rig.pass;
      if (!rig.isRconDown) await rig.onCommand?.(command);
      if (rig.isRconDown) throw new Error("no answer");
      return "";
    },
  };
  rig.host = {
    config: configOf(plugin.hostConfigFields, hostSettings),
    assignedInstances: new Map([[7, rig.instance]]),
    handle: (_, handler) => (rig.tellSettings = handler),
  };
  rig.load = async (part) => {
    const entry = await import(`../../${plugin[`${part}Entrypoint`]}`);
    await entry.default({ host: rig.host, instance: rig.instance, logger, plugin });
  };
  return rig;
}
