// On the controller: tells the hosts the cluster's settings, and browsers where the map is. Positions never pass here.

import { ClusterTargetEvent, MapAddressRequest } from "./messages.js";
import { mapAddress, readTarget } from "./target.js";

/** @import { Controller } from "@clusterio/controller" */

/** @param {import("./entry/contain.js").Context<{ controller: Controller }>} context */
export function start({ controller, plugin }) {
  const { config, hooks } = controller;
  const settings = () => {
    const [actions, terrain] = [config.get("spoor.actions"), config.get("spoor.terrain")];
    return new ClusterTargetEvent({ ...readTarget(config), actions, terrain });
  };

  hooks.controllerConfigFieldChanged.attach(plugin.name, (field) => {
    if (field.startsWith("spoor.")) controller.sendTo("allHosts", settings());
  });
  hooks.hostConnectionEvent.attach(plugin.name, (connection, event) => {
    if (event === "connect" && connection.plugins.has(plugin.name)) connection.send(settings());
  });
  controller.handle(MapAddressRequest, async (/** @type {MapAddressRequest} */ { instanceId }) => {
    const instance = instanceId === null ? undefined : controller.instances.get(instanceId);
    return { url: mapAddress(config, instance?.config) };
  });
}
