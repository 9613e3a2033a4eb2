// Which Spoor an instance sends to, and with which token.

/** @typedef {{ url: string | null, token: string | null }} Target */

/**
 * @param {{ get(field: string): any }} config The controller's or an instance's.
 * @returns {Target}
 */
function readTarget(config) {
  return { url: config.get("spoor.url")?.trim() || null, token: config.get("spoor.token")?.trim() || null };
}

/**
 * The cluster's token goes only to the cluster's URL. Otherwise anyone who may configure an
 * instance could have it sent to a server of their own.
 *
 * @param {Target} cluster
 * @param {Target} instance
 * @returns {Target}
 */
function chooseTarget(cluster, instance) {
  return instance.url ? instance : { url: cluster.url, token: instance.token ?? cluster.token };
}

exports.chooseTarget = chooseTarget;
exports.readTarget = readTarget;
