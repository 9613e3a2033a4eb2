// The routes of zones and their alerts.

import { coverageOf } from "../logic/lacks.js";
import { allPages } from "./pages.js";

/** @import { ApiClient } from "./client.js" */
/** @import { Alert, Coverage, Zone, ZoneBody } from "./types.js" */

/** @typedef {Pick<ApiClient, "send">} Sender */

/** @typedef {Coverage & {alerts: Alert[], more: boolean}} AlertList Newest first. `more` says that it is cut short. */

const ZONE = "v1/zones/{name}";
const ZONES_A_PAGE = 10_000;
const RECENT = { from: "-7d", order: "newest", limit: 200 };

/** @type {(api: Sender, signal: AbortSignal) => Promise<Zone[]>} */
export async function fetchZones(api, signal) {
  const { pages } = await allPages((cursor) => api.send("GET", "v1/zones", { query: { limit: ZONES_A_PAGE, cursor }, signal }));
  return pages.flatMap((page) => page.zones);
}

/**
 * @param {Sender} api
 * @param {string} name
 * @param {ZoneBody} body
 * @param {boolean} isNew Then the server answers 412 if the name is taken.
 * @returns {Promise<Zone>}
 */
export function saveZone(api, name, body, isNew) {
  return api.send("PUT", ZONE, { names: { name }, body, headers: isNew ? { "if-none-match": "*" } : {} });
}

/** @type {(api: Sender, name: string) => Promise<void>} */
export async function deleteZone(api, name) {
  await api.send("DELETE", ZONE, { names: { name } });
}

/** @type {(api: Sender, name: string) => Promise<{delivered: boolean, status?: number, detail: string}>} */
export function testZone(api, name) {
  return api.send("POST", `${ZONE}/test`, { names: { name } });
}

/** @type {(api: Sender, zone: string | undefined, signal: AbortSignal) => Promise<AlertList>} The last week's, of one zone or all. */
export async function fetchAlerts(api, zone, signal) {
  const page = await api.send("GET", "v1/alerts", { query: { zone, ...RECENT }, signal });
  return { alerts: page.alerts, more: Boolean(page.next), ...coverageOf([page]) };
}

/** @type {(api: Sender, body: ZoneBody, signal: AbortSignal) => Promise<AlertList & {count: number}>} Over the last week. */
export async function previewZone(api, body, signal) {
  /** @type {Coverage & {alerts: Alert[], count: number}} */
  const answer = await api.send("POST", "v1/zone-previews", { body, signal });
  // The zone has no name yet, whatever the server calls it.
  const alerts = answer.alerts.map((alert) => ({ ...alert, zone: undefined }));
  return { alerts, count: answer.count, more: answer.count > alerts.length, ...coverageOf([answer]) };
}
