// What the controller tells the hosts.

/** The cluster's URL and token. Only hosts get it, so the token stays hidden from Clusterio's users. */
class ClusterTargetEvent {
  static type = "event";
  static src = "controller";
  static dst = "host";
  static plugin = "spoor";
  static jsonSchema = {
    type: "object",
    required: ["url", "token"],
    properties: { url: { type: ["string", "null"] }, token: { type: ["string", "null"] } },
  };

  /** @param {import("./target.js").Target} target */
  constructor({ url, token }) {
    this.url = url;
    this.token = token;
  }

  /** @param {import("./target.js").Target} json */
  static fromJSON(json) {
    return new this(json);
  }
}

exports.ClusterTargetEvent = ClusterTargetEvent;
