// Reads a player's report as a complete question. It is given nothing of the page's state, so it can inherit nothing
// from the last question or from the view. tests/reports.json holds it to its examples.

import { gameName, tagsIn, withoutTags } from "./gps.js";
import { sameName } from "./names.js";
import { labelsIn, takeNames } from "./server-words.js";
import { TimeFormat } from "./time-format.js";
import { readTime } from "./time-words.js";

/** @import { Place } from "../api/types.js" */
/** @import { Gps } from "./gps.js" */
/** @import { Span } from "./periods.js" */

/** @typedef {{instanceId: string, name: string, surfaces: {surface: string, lastMs?: number, players?: string[]}[]}} Known */

/** @typedef {{tag?: number, instanceId?: string | null, time?: string}} Corrections A null instance is all of them. */

/**
 * @typedef {object} Reading
 * @property {Gps[]} tags
 * @property {Gps} tag The one that counts.
 * @property {Place[]} places Where to look. Empty if there is a question about the server or the surface.
 * @property {Span} span
 * @property {number | null} momentMs The time that was said, if it was not a period.
 * @property {("server" | "surface" | "period")[]} assumed What the report left out.
 * @property {string[]} unread Words that look like a time, and were not understood.
 * @property {"unknownServer" | "ambiguousServer" | "unknownSurface" | "unknownTag" | "future" | null} question
 * @property {string} [tagWords] The name of a map tag that stood for the place. `tags` are then those of that name.
 * @property {string[]} serverWords
 * @property {string[]} candidates The instances that those words may mean.
 */

const HOUR_MS = 3_600_000;
/** A report is a message, and the rest of a pasted log would only cost time. */
const LONGEST_REPORT = 4000;

/**
 * @param {string} text
 * @param {{instances: Known[], nowMs: number, zone: string}} setting
 * @param {Corrections} [corrections] What the viewer says in place of the report.
 * @returns {Reading | null} Null if it has no tag.
 */
export function readReport(text, { instances, nowMs, zone }, corrections = {}) {
  const tags = tagsIn(text);
  const tag = tags[corrections.tag ?? 0];
  if (!tag) return null;
  const format = new TimeFormat(zone);
  const names = takeNames(withoutTags(text).slice(0, LONGEST_REPORT), instances);
  const written = readTime(names.rest, format, nowMs);
  const { time, unread } = corrections.time === undefined ? written : readTime(corrections.time, format, nowMs);

  const mentions = [...names.mentions, ...labelsIn(written.rest, instances)];
  const surest = mentions.some(({ sure }) => sure) ? mentions.filter(({ sure }) => sure) : mentions;
  const { instanceId: chosen } = corrections;
  const said = chosen === undefined ? surest : chosen === null ? [] : [{ words: chosen, instanceIds: [chosen] }];
  const unknown = said.filter(({ instanceIds }) => instanceIds.length === 0);
  const candidates = [...new Set(said.flatMap(({ instanceIds }) => instanceIds))];
  const places = instances
    .filter(({ instanceId }) => said.length === 0 || candidates.includes(instanceId))
    .flatMap((instance) => placeOn(instance, tag.surface));

  const future = time !== null && time.from > nowMs;
  /** @type {Reading["question"]} */
  let question = null;
  if (unknown.length > 0) question = "unknownServer";
  else if (candidates.length > 1) question = "ambiguousServer";
  else if (places.length === 0) question = "unknownSurface";
  else if (future) question = "future";

  const momentMs = time && time.from === time.to ? time.from : null;
  const { from, to } = time ?? { from: nowMs - HOUR_MS, to: nowMs };
  const slackMs = momentMs === null ? 0 : HOUR_MS / 2;
  const left = /** @type {const} */ ([said.length === 0 && "server", !tag.surfaceGiven && "surface", !time && "period"]);
  return {
    tags,
    tag,
    places: question === null || question === "future" ? places : [],
    span: { from: Math.max(0, from - slackMs), to: future ? to + slackMs : Math.min(nowMs, to + slackMs) },
    momentMs,
    assumed: left.filter((part) => part !== false),
    unread,
    question,
    serverWords: (unknown.length > 0 ? unknown : said).map(({ words }) => words),
    candidates,
  };
}

/**
 * A platform that was renamed has several surfaces, and the tag means the one in use last.
 * @param {Known} instance
 * @param {string} name
 */
function placeOn({ instanceId, surfaces }, name) {
  const spelled = surfaces.filter(({ surface }) => [surface, gameName(surface)].includes(name));
  const alike = surfaces.filter(({ surface }) => sameName(surface, name) || sameName(gameName(surface), name));
  const fitting = spelled.length > 0 ? spelled : alike;
  const latest = fitting.find(({ players }) => players?.length) ?? fitting.toSorted((a, b) => (a.lastMs ?? 0) - (b.lastMs ?? 0)).at(-1);
  return latest ? [{ instanceId, surface: latest.surface }] : [];
}
