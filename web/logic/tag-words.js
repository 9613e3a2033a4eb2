// Reports that name a map tag in place of coordinates: "at the Mall", or "near 'Iron outpost 3'".

import { formatGps, gameName } from "./gps.js";
import { readReport } from "./report.js";

/** @import { FoundTag } from "../api/types.js" */
/** @import { Corrections, Reading } from "./report.js" */

/** @typedef {{from: number, to: number, tags: FoundTag[]}} Naming The part of a text that is the name of some tags. */

/** The words that come before a place. */
const LEAD = String.raw`\b(?:at|near|by|around|in|from)\s+(?:the\s+|our\s+|my\s+)?["'“‘]?`;

/**
 * Whether a text reads as a sentence about a place, and not as a name to search for.
 * @param {string} text
 */
export function pointsSomewhere(text) {
  return new RegExp(String.raw`${LEAD}\S`, "i").test(text);
}

/**
 * Where a text names some of these tags, with or without their icons. A name after "at" or the like counts first, and
 * then the longest, so that "Mall 2" is not taken for "Mall".
 * @param {string} text
 * @param {FoundTag[]} tags
 * @returns {Naming | null}
 */
export function namingIn(text, tags) {
  const named = tags.flatMap((tag) => {
    const names = [tag.label, tag.text.replace(/\[[^\]]*\]/g, "")].map((name) => name.trim()).filter(Boolean);
    const patterns = names.map((name) => name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+"));
    const pattern = new RegExp(String.raw`(?<![\p{L}\p{N}])(?:${patterns.join("|")})(?![\p{L}\p{N}])`, "giu");
    return [...text.matchAll(pattern)].map(({ 0: words, index }) => {
      return { tag, words, index, isLed: new RegExp(`${LEAD}$`, "i").test(text.slice(Math.max(0, index - 20), index)) };
    });
  });
  const [best] = named.filter(({ words }) => words).sort((a, b) => Number(b.isLed) - Number(a.isLed) || b.words.length - a.words.length);
  if (!best) return null;
  const alike = named.filter(({ words, index }) => words === best.words && index === best.index);
  return { from: best.index, to: best.index + best.words.length, tags: alike.map(({ tag }) => tag) };
}

/**
 * Reads a report as if the tag's coordinates stood in place of its name. A tag is on one server, so only that is searched.
 * @param {string} text
 * @param {Naming} naming
 * @param {Parameters<typeof readReport>[1]} setting
 * @param {Corrections} corrections
 * @returns {Reading | null}
 */
export function readNamingReport(text, { from, to, tags }, setting, { tag: choice = 0, ...corrections }) {
  const [head, words, tail] = [text.slice(0, from), text.slice(from, to), text.slice(to)];
  const readWith = (/** @type {FoundTag} */ tag) => readReport(head + formatGps(tag) + tail, setting, corrections);
  const first = readWith(tags[0]);
  if (!first || first.question === "unknownServer" || first.question === "ambiguousServer") return first;

  const isSaid = (/** @type {FoundTag} */ { surface }) => Number((head + tail).toLowerCase().includes(gameName(surface).toLowerCase()));
  const fitting = tags
    .filter(({ instanceId }) => first.candidates.length === 0 || first.candidates.includes(instanceId))
    .sort((a, b) => isSaid(b) - isSaid(a));
  if (fitting.length === 0) return { ...first, places: [], question: "unknownTag", tagWords: words };
  const tag = fitting[choice] ?? fitting[0];
  const reading = readWith(tag);
  if (!reading) return null;
  const places = reading.places.length > 0 ? [{ instanceId: tag.instanceId, surface: tag.surface }] : [];
  return { ...reading, tags: fitting, tag, places, tagWords: words };
}
