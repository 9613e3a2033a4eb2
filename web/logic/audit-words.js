// An entry of the audit log as a sentence. A route that has no words here is shown as it is.

import { inSentence } from "./wording.js";

/** @import { TimeFormat } from "./time-format.js" */

/**
 * @typedef {object} AuditEntry
 * @property {number} timeMs
 * @property {string | null} name
 * @property {string | null} tokenId
 * @property {string} method
 * @property {string} route
 * @property {Record<string, string | null>} parameters A value is null where it is not kept.
 * @property {number} status
 * @property {number} [count] How many requests it stands for, up to `lastMs`.
 * @property {number} [lastMs]
 */

const SURFACE = "/v1/instances/{instance}/surfaces/{surface}";

/** @type {Record<string, string>} What follows "to", by method and route. A name in braces is that of a parameter. */
const DEEDS = {
  "GET /v1/live": "watch live",
  "GET /v1/paths": "play back",
  "GET /v1/at": "see where everyone was",
  "GET /v1/near": "see who was near a spot",
  "GET /v1/incident": "look into an incident",
  "GET /v1/actions": "list actions",
  "GET /v1/activity": "see the timeline",
  "GET /v1/heatmap": "see a heatmap",
  "GET /v1/sessions": "list sessions",
  "GET /v1/players": "look up players",
  "GET /v1/players/{player}/journey": "see the journey of {player}",
  "GET /v1/players/{player}/privacy": "see whether {player} is hidden",
  "PUT /v1/players/{player}/privacy": "make {player} {mode}",
  "GET /v1/places": "search the tags",
  "GET /v1/tags": "list changes to tags",
  [`GET ${SURFACE}/positions`]: "download positions",
  [`GET ${SURFACE}/changes`]: "see when a place changed",
  [`GET ${SURFACE}/tags`]: "see the tags",
  [`GET ${SURFACE}/terrain`]: "see the terrain",
  [`GET ${SURFACE}/tiles`]: "see the terrain",
  [`GET ${SURFACE}/tiles/{z}/{x}/{y}`]: "see the terrain",
  [`GET ${SURFACE}/rail`]: "plan a railway",
  [`GET ${SURFACE}/rail/check`]: "check a railway",
  "GET /v1/backfills": "list the imports",
  "DELETE /v1/backfills/{key}": "undo an import",
  "DELETE /v1/status/instances/{instance}": "dismiss {instance} from the fleet",
  "DELETE /v1/players/{player}": "erase {player}",
  "DELETE /v1/instances/{instance}": "erase a server",
  [`DELETE ${SURFACE}`]: "erase a surface",
  "GET /v1/shares": "list evidence links",
  "POST /v1/shares": "share evidence",
  "DELETE /v1/shares/{token}": "revoke an evidence link",
  "GET /v1/evidence": "open an evidence link",
  "GET /v1/evidence/ground": "see the ground of an evidence link",
  "GET /v1/zones": "list the zones",
  "GET /v1/zones/{zone}": "see the zone {zone}",
  "PUT /v1/zones/{zone}": "save the zone {zone}",
  "DELETE /v1/zones/{zone}": "delete the zone {zone}",
  "POST /v1/zones/{zone}/test": "send a trial message for the zone {zone}",
  "POST /v1/zone-previews": "see what a zone would have caught",
  "GET /v1/alerts": "list alerts",
  "GET /v1/tokens": "list the tokens",
  "POST /v1/tokens": "make a token",
  "PATCH /v1/tokens": "hand in a token for the list",
  "DELETE /v1/tokens/{token}": "revoke {token}",
  "POST /v1/tokens/{token}/readmit": "readmit {token}",
  "POST /v1/logins/{provider}/token": "log in with {provider}",
  "GET /v1/audit": "read the audit log",
};

/** They shape an answer, and say nothing of what was asked about. */
const TECHNICAL = new Set(["limit", "cursor", "tolerance", "step", "cell", "dryRun", "allSpellings"]);
const TIMES = new Set(["from", "to", "time", "fromMs", "toMs", "expiresMs"]);

/**
 * @param {AuditEntry} entry
 * @param {TimeFormat} format
 * @param {(instanceId: string) => string} nameOf
 * @param {number} nowMs
 * @returns {{who: string, what: string, details: string, outcome: string | undefined}} `outcome` is there if it went wrong.
 */
export function auditInWords({ name, tokenId, method, route, parameters, status }, format, nameOf, nowMs) {
  const rest = new Map(Object.entries(parameters).filter(([key]) => !TECHNICAL.has(key)));
  // That is how the map asks for all time.
  if (rest.get("from") === "0" || Date.parse(rest.get("from") ?? "") === 0) rest.delete("from");
  /** @type {(key: string, value: string | null | undefined) => string} */
  const textOf = (key, value) => {
    if (typeof value !== "string") return key === "player" ? "a player" : "(not kept)";
    if (key === "instance" || key === "instanceId") return inSentence(nameOf(value));
    const timeMs = /^\d{13}$/.test(value) ? Number(value) : /^\d{4}-.*T/.test(value) ? Date.parse(value) : NaN;
    return TIMES.has(key) && !Number.isNaN(timeMs) ? momentOf(timeMs, format, nowMs) : inSentence(value);
  };
  const isExport = route === "/v1/paths" && rest.has("format");
  const deed = (isExport ? "download paths" : DEEDS[`${method} ${route.replace(/\.png$/, "")}`])?.replace(/\{(\w+)\}/g, (_, key) => {
    const text = textOf(key, rest.get(key));
    rest.delete(key);
    return text;
  });
  const what = deed ? deed[0].toUpperCase() + deed.slice(1) : `${method} ${route}`;
  return {
    who: name ?? (tokenId === null ? "No token" : `Token ${tokenId}`),
    what: parameters.dryRun === "true" ? `Dry run: ${what}` : what,
    details: [...rest].map(([key, value]) => `${inSentence(key)} ${value === null ? "(not kept)" : textOf(key, value)}`).join(" · "),
    outcome: status < 400 ? undefined : `${status === 401 || status === 403 ? "refused" : "failed"} (${status})`,
  };
}

/**
 * A time, with its year unless that is the present one.
 * @param {number} timeMs
 * @param {TimeFormat} format
 * @param {number} nowMs
 */
export function momentOf(timeMs, format, nowMs) {
  const isThisYear = format.toInput(timeMs).slice(0, 4) === format.toInput(nowMs).slice(0, 4);
  return isThisYear ? format.short(timeMs) : `${format.date(timeMs)}, ${format.clock(timeMs)}`;
}
