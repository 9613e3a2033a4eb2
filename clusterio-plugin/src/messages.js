// What the controller tells hosts and browsers.

/** @typedef {import("./target.js").Target & { actions: boolean, terrain: boolean }} ClusterSettings */

const TEXT_OR_NULL = { type: ["string", "null"] };

/** The cluster's settings. Only hosts get them, so the token stays hidden from Clusterio's users. */
export class ClusterTargetEvent {
  /** @readonly */
  static type = "event";
  /** @readonly */
  static src = "controller";
  /** @readonly */
  static dst = "host";
  static plugin = "spoor";
  static jsonSchema = {
    type: "object",
    required: ["url", "token", "actions", "terrain"],
    properties: { url: TEXT_OR_NULL, token: TEXT_OR_NULL, actions: { type: "boolean" }, terrain: { type: "boolean" } },
  };

  /** Clusterio's types find the statics through this. */
  ["constructor"] = ClusterTargetEvent;

  /** @param {ClusterSettings} settings */
  constructor({ url, token, actions, terrain }) {
    this.url = url;
    this.token = token;
    this.actions = actions;
    this.terrain = terrain;
  }

  /** @param {ClusterSettings} json */
  static fromJSON(json) {
    return new this(json);
  }
}

/** Asks where the map is. Moderators need the link, and usually may not read the settings that hold it. */
export class MapAddressRequest {
  /** @readonly */
  static type = "request";
  /** @readonly */
  static src = "control";
  /** @readonly */
  static dst = "controller";
  /** @readonly */
  static permission = "core.instance.get";
  static plugin = "spoor";
  static jsonSchema = {
    type: "object",
    required: ["instanceId"],
    properties: { instanceId: { type: ["integer", "null"] } },
  };
  static Response = {
    jsonSchema: { type: "object", required: ["url"], properties: { url: TEXT_OR_NULL } },
    fromJSON: (/** @type {{ url: string | null }} */ json) => json,
  };

  ["constructor"] = MapAddressRequest;

  /** @param {number | null} instanceId Null asks for the cluster's. */
  constructor(instanceId) {
    this.instanceId = instanceId;
  }

  /** @param {{ instanceId: number | null }} json */
  static fromJSON({ instanceId }) {
    return new this(instanceId);
  }
}
