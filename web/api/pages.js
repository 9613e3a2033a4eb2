// Answers that come a page at a time. The browser holds them in memory, so it follows a cursor only so far.

import { coverageOf } from "../logic/lacks.js";

/** @import { ApiClient } from "./client.js" */
/** @import { NearQuery, PathsPage, PathsQuery, Session } from "./types.js" */

const MAX_PAGES = 20;
const MAX_POINTS = 1_000_000;
const MAX_SESSIONS = 50_000;
/**
 * Paths and files come in the largest pages that the server gives. It shortens them when it is busy, so what is held is
 * counted by content, and `most` only ends a cursor that brings next to nothing.
 */
const LARGE_PAGES = { limit: 10_000, most: 2000 };

/**
 * Follows a cursor. `more` says that it stopped early.
 * @template {{partial: boolean, next?: string}} Page
 * @param {(cursor?: string) => Promise<Page>} request
 * @param {(pages: Page[]) => boolean} [hasRoom] Whether another page may follow these.
 */
export async function allPages(request, hasRoom = (pages) => pages.length < MAX_PAGES) {
  const pages = [await request()];
  while (pages.at(-1)?.next && hasRoom(pages)) pages.push(await request(pages.at(-1)?.next));
  return { pages, ...coverageOf(pages), more: Boolean(pages.at(-1)?.next) };
}

/**
 * @param {Pick<ApiClient, "paths">} api
 * @param {PathsQuery} query
 * @param {AbortSignal} [signal]
 */
export async function fetchPaths(api, query, signal) {
  const held = { sessions: 0, points: 0 };
  const { pages, ...caveats } = await allPages(
    (cursor) => api.paths({ ...query, limit: LARGE_PAGES.limit, split: "true", cursor }, signal),
    (pages) => {
      const { sessions } = pages[pages.length - 1];
      held.sessions += sessions.length;
      for (const { legs } of sessions) for (const leg of legs) held.points += leg.length;
      return pages.length < LARGE_PAGES.most && held.sessions < MAX_SESSIONS && held.points < MAX_POINTS;
    },
  );
  return { sessions: joined(pages), ...caveats };
}

/**
 * A page may end inside a session. A leg that goes on then shares a point with the next page.
 * @param {PathsPage[]} pages
 */
function joined(pages) {
  /** @type {Session[]} */
  const all = [];
  for (const part of pages.flatMap(({ sessions }) => sessions)) {
    const earlier = all.at(-1);
    if (!part.sessionId || earlier?.sessionId !== part.sessionId) {
      all.push(part);
      continue;
    }
    const [last = [], first = []] = [earlier.legs.at(-1), part.legs.at(0)];
    const goesOn = last.at(-1)?.every((value, at) => value === first[0]?.[at]);
    const legs = goesOn
      ? [...earlier.legs.slice(0, -1), last.concat(first.slice(1)), ...part.legs.slice(1)]
      : [...earlier.legs, ...part.legs];
    all[all.length - 1] = { ...part, legs };
  }
  return all;
}

/**
 * Everyone who acted in a circle or passed it, in the server's ranking.
 * @param {Pick<ApiClient, "incident">} api
 * @param {NearQuery} query
 * @param {AbortSignal} signal
 */
export async function fetchIncident(api, query, signal) {
  const { pages, ...caveats } = await allPages((cursor) => api.incident({ ...query, cursor }, signal));
  return { players: pages.flatMap(({ players }) => players), gaps: pages[0].gaps, ...caveats };
}

/**
 * @param {ApiClient} api
 * @param {"paths" | "near" | "incident"} route
 * @param {PathsQuery | NearQuery} query
 * @param {AbortSignal} signal
 */
export async function fetchCsv(api, route, query, signal) {
  const rowsOf = (/** @type {{rows: number}[]} */ pages) => pages.reduce((sum, { rows }) => sum + rows, 0);
  const { pages, ...caveats } = await allPages(
    (cursor) => api.csv(route, { ...query, limit: LARGE_PAGES.limit, cursor }, signal),
    (pages) => pages.length < LARGE_PAGES.most && rowsOf(pages) < MAX_POINTS,
  );
  const blobs = pages.map(({ blob }) => blob);
  return { blob: new Blob(blobs, { type: "text/csv" }), rows: rowsOf(pages), ...caveats };
}
