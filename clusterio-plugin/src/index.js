// What Clusterio reads to learn about the plugin. Its web interface reads it too, so it imports nothing of Node's.

import { ClusterTargetEvent, MapAddressRequest } from "./messages.js";

/** @import { FieldDefinition, PluginDeclaration } from "@clusterio/lib" */

/** @type {FieldDefinition} */
const url = { title: "Spoor URL", type: "string", optional: true };
/** @type {FieldDefinition} */
const mapUrl = { title: "Map URL", type: "string", optional: true };
/** @type {FieldDefinition} */
const token = { title: "Spoor token", type: "string", optional: true, autoComplete: "new-password" };
/** @type {FieldDefinition} */
const actions = { title: "Record actions", type: "boolean", initialValue: true };
/** @type {FieldDefinition} */
const terrain = { title: "Send terrain", type: "boolean", initialValue: true };

/** @type {PluginDeclaration} */
export const plugin = {
  name: "spoor",
  title: "Spoor",
  description: "Sends where players are, what they do, and the terrain under them to Spoor.",
  messages: [ClusterTargetEvent, MapAddressRequest],

  webEntrypoint: "./web",
  routes: ["/spoor"],

  controllerEntrypoint: "src/entry/controller.js",
  controllerConfigFields: {
    "spoor.url": { ...url, description: "Where the hosts reach Spoor, such as https://spoor.example.com." },
    "spoor.token": { ...token, description: "A token with the ingest scope.", credential: ["controller"] },
    "spoor.map_url": { ...mapUrl, description: "Where browsers reach Spoor, if not at the Spoor URL." },
    "spoor.actions": { ...actions, description: "Turn it off, and no instance records what players do." },
    "spoor.terrain": { ...terrain, description: "Turn it off, and no instance sends its charted map." },
  },

  hostEntrypoint: "src/entry/host.js",
  hostConfigFields: {
    "spoor.spool_directory": {
      title: "Spool directory",
      description: "Where events wait until Spoor has taken them.",
      type: "string",
      initialValue: "spoor-spool",
      restartRequired: true,
      // Whoever sets this chooses where the host writes and deletes files.
      readonly: ["host"],
    },
    "spoor.spool_limit_mib": {
      title: "Spool limit",
      description: "The most that waits for each instance, in MiB. Beyond it, the oldest events are dropped.",
      type: "number",
      initialValue: 256,
    },
    "spoor.terrain_spool_limit_mib": {
      title: "Terrain's spool limit",
      description: "The same for each instance's terrain, which has a spool of its own.",
      type: "number",
      initialValue: 128,
    },
  },

  instanceEntrypoint: "src/entry/instance.js",
  instanceConfigFields: {
    "spoor.url": { ...url, description: "Another Spoor for this instance. It never gets the cluster's token." },
    "spoor.token": {
      ...token,
      description: "A token for this instance, in place of the cluster's.",
      credential: ["controller", "host"],
    },
    "spoor.map_url": { ...mapUrl, description: "Where browsers reach this instance's Spoor, if it has its own." },
    "spoor.actions": { ...actions, description: "Records what players build, mine, deconstruct and destroy." },
    "spoor.terrain": { ...terrain, description: "Sends the charted map and its tags. It needs Factorio 2.0.61." },
    "spoor.terrain_force": {
      title: "Terrain's force",
      description: "The force whose map is sent.",
      type: "string",
      initialValue: "player",
    },
  },
};
