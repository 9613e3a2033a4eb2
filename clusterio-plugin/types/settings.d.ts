// Adds the plugin's settings, which src/index.js declares, to the types of Clusterio's configs.

import "@clusterio/lib";

interface SharedFields {
  "spoor.url": string | null;
  "spoor.token": string | null;
  "spoor.map_url": string | null;
  "spoor.actions": boolean;
  "spoor.terrain": boolean;
}

declare module "@clusterio/lib" {
  interface ControllerConfigFields extends SharedFields {}
  interface InstanceConfigFields extends SharedFields {
    "spoor.terrain_force": string;
  }
  interface HostConfigFields {
    "spoor.spool_directory": string;
    "spoor.spool_limit_mib": number;
    "spoor.terrain_spool_limit_mib": number;
  }
}
