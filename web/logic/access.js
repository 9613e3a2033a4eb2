// What a viewer's scopes let the map do, and the words for a token that is of no use.

/** @typedef {{live: boolean, history: boolean, actions?: boolean, moderate?: boolean, admin?: boolean}} Abilities */

/** @param {string[]} scopes */
export function abilitiesOf(scopes) {
  const admin = scopes.includes("admin");
  const moderate = admin || scopes.includes("moderate");
  return { live: moderate || scopes.includes("live"), history: moderate || scopes.includes("history"), moderate, admin };
}

/**
 * How far those abilities reach. Without a field, there is no limit.
 * @typedef {{delayMs?: number, instances?: string[] | null}} Limits
 */

/**
 * The map has one present and one list of instances. So beside a token, it leaves unused a public scope that has others.
 * @param {import("../api/types.js").Access} access
 * @returns {Abilities & Limits}
 */
export function abilitiesFor({ scopes, publicScopes = [], actions, delayMs, instances }) {
  return { ...abilitiesOf(scopes.filter((scope) => !publicScopes.includes(scope))), actions, delayMs, instances };
}

/**
 * @param {Limits} limits
 * @param {string} instanceId
 */
export function reaches({ instances }, instanceId) {
  return instances?.includes(instanceId) ?? true;
}

/** @param {string[]} scopes */
export function opensMap(scopes) {
  const { live, history } = abilitiesOf(scopes);
  return live || history;
}

/**
 * Finds the token in what was pasted, which a terminal may have wrapped and a person may have quoted.
 * @param {string} text
 * @returns {string | null} Null if it cannot be one. A header or a subprotocol would throw on other characters.
 */
export function parseToken(text) {
  const token = text
    .replace(/^[\s"'`]*(Authorization:\s*)?Bearer\s/i, "")
    .replace(/\s/g, "")
    .replace(/^["'`]+|["'`]+$/g, "");
  return /^[\w.~+-]{1,4096}$/.test(token) ? token : null;
}

/**
 * @param {string} detail The server's reason for a 401.
 * @param {"This" | "Your"} whose A token that was just pasted, or one that the page had kept.
 */
export function explainRefusal(detail, whose) {
  if (/\bexpired\b/i.test(detail)) return `${whose} token has expired. Sign in with a new one.`;
  if (/\brevoked\b/i.test(detail)) return `${whose} token has been revoked. Sign in with a new one.`;
  return whose === "Your"
    ? "Your token is no longer accepted. Sign in with a new one."
    : "This token is not valid here. Check that you copied all of it, and that it is for this server.";
}

/** @param {string[]} scopes Those of a good token that does not open the map. */
export function explainScopes(scopes) {
  const has = scopes.length > 0 ? `has only the scope ${scopes.join(", ")}` : "has no scope";
  return `This token ${has}. The map needs live or history.`;
}
