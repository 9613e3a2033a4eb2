// The routes of evidence links: those that make and revoke them, and what a link's own token asks.

import { coverageOf } from "../logic/lacks.js";
import { json } from "./http.js";
import { allPages, fetchPaths } from "./pages.js";

/** @import { ApiClient } from "./client.js" */
/** @import { Bounds, Gap, Place } from "./types.js" */

/** @typedef {Place & {x: number, y: number, radius: number, fromMs: number, toMs: number}} Extent */

/** @typedef {Extent & {tokenId: string, expiresMs: number}} Share */

/** @typedef {Share & {token: string, players: number, actions: number, actionsLeftOut: number}} MadeShare */

/** @typedef {Share & {instanceName: string | null, ground: Bounds, groundMs: number[]}} Evidence */

/**
 * The link is made from the page's own address, which a server behind a proxy may not know.
 * @param {ApiClient} api
 * @param {Extent} extent
 * @returns {Promise<MadeShare & {link: string}>}
 */
export async function makeShare(api, extent) {
  const made = await api.send("POST", "v1/shares", { body: extent });
  return { ...made, link: `${api.http.url("map/evidence.html").href}#share=${made.token}` };
}

/** @type {(api: ApiClient) => Promise<Share[]>} */
export async function listShares(api) {
  return (await api.send("GET", "v1/shares")).shares;
}

/** @type {(api: ApiClient, tokenId: string) => Promise<void>} */
export async function revokeShare(api, tokenId) {
  await api.send("DELETE", `v1/shares/${encodeURIComponent(tokenId)}`);
}

/** @type {(api: ApiClient, signal: AbortSignal) => Promise<Evidence>} */
export async function fetchEvidence(api, signal) {
  return json(await api.http.get(api.http.url("v1/evidence"), { signal }));
}

/**
 * All the paths and actions of the caller's share.
 * @param {ApiClient} api
 * @param {AbortSignal} signal
 */
export async function fetchHappenings(api, signal) {
  const [paths, deeds] = await Promise.all([
    fetchPaths(api, {}, signal),
    allPages((cursor) => api.actions({ limit: 5000, cursor }, signal)),
  ]);
  const { gaps = [] } = /** @type {{gaps?: Gap[]}} */ (deeds.pages[0]);
  const actions = deeds.pages.flatMap((page) => page.actions);
  return { sessions: paths.sessions, actions, gaps, more: paths.more || deeds.more, ...coverageOf([paths, deeds]) };
}

/** @type {(api: ApiClient, timeMs: number, signal: AbortSignal) => Promise<ImageBitmap>} */
export async function fetchGround(api, timeMs, signal) {
  const url = api.http.url("v1/evidence/ground.png", { time: new Date(timeMs).toISOString() });
  return createImageBitmap(await (await api.http.get(url, { signal })).blob());
}
