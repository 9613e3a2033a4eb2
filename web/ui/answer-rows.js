// What the panels of answers share: rows that replay something, long lists, and words for times and caveats.

import { whyPartial } from "../logic/lacks.js";
import { counted } from "../logic/wording.js";
import { byId, make, setOutcome } from "./dom.js";

/** @import { Held } from "../api/held.js" */
/** @import { Gap } from "../api/types.js" */
/** @import { Colours } from "../logic/colours.js" */
/** @import { TimeFormat } from "../logic/time-format.js" */

const ROWS_AT_ONCE = 100;
const GAPS_SHOWN = 3;
/** @type {Record<string, string>} */
const REASONS = {
  silent: "Not reporting",
  noActions: "Not recording actions",
  hole: "Hole in a path",
  dropped: "Events dropped",
  erased: "Erased",
  expired: "No longer kept",
};

/**
 * Fills a panel's summary, warnings and list.
 * @template T
 * @param {string} id The prefix of its elements' ids.
 * @param {Pick<Held<{partial: boolean, more: boolean}>, "value" | "error">} question
 * @param {{summary: string, warnings?: string[], items: T[], rowOf: (item: T) => HTMLElement}} content
 */
export function showAnswer(id, { value, error }, { summary, warnings = [], items, rowOf }) {
  setOutcome(byId(`${id}-summary`), error, value ? summary : "Looking…");
  byId(`${id}-warnings`).replaceChildren(...[...caveatsOf(value), ...warnings].map((text) => make("li", "", text)));
  showList(`${id}-list`, items, rowOf, "Show earlier ones");
}

/**
 * @template T
 * @param {string} id
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} rowOf
 * @param {string} label Of the button that shows the next rows.
 */
export function showList(id, items, rowOf, label) {
  showRows(byId(id), items, rowOf, rowsShownIn(byId(id)), label);
}

/**
 * @param {string} playerId
 * @param {{colours: Colours, markOf?: (playerId: string) => string}} looks `markOf` tells a hidden player.
 */
export function playerTitle(playerId, { colours, markOf }) {
  const swatch = make("span", "swatch");
  swatch.style.background = colours.of(playerId);
  const mark = markOf?.(playerId);
  return [swatch, make("bdi", "clipped", playerId), ...(mark ? [make("span", "badge warn", mark)] : [])];
}

/** @param {() => void} open */
export function journeyButton(open) {
  const button = make("button", "button", "Journey");
  button.addEventListener("click", open);
  return button;
}

/**
 * @param {(Node | string)[]} title
 * @param {string} detail
 * @param {() => void} replay
 */
export function replayRow(title, detail, replay) {
  const button = make("button", "replay", make("span", "title", ...title), make("span", "detail", detail));
  button.title = "Replay";
  const row = make("li", "", button);
  button.addEventListener("click", () => {
    row.closest(".answer")?.querySelector("[aria-current]")?.removeAttribute("aria-current");
    button.ariaCurrent = "true";
    replay();
  });
  return row;
}

/**
 * Says in a row's title which world it is of.
 * @param {string} worldId
 */
export function worldBadge(worldId) {
  const badge = make("span", "badge world clipped", worldId);
  badge.title = `In world ${worldId}`;
  return badge;
}

/**
 * As many as the viewer has unfolded.
 * @param {HTMLElement} list
 */
function rowsShownIn(list) {
  return Math.max(1, Math.ceil(list.querySelectorAll(".replay").length / ROWS_AT_ONCE)) * ROWS_AT_ONCE;
}

/**
 * Shows the first rows, and a button for the next. A row that reads as before is left in place, with its focus and its
 * mark, so that a renewed answer does not disturb the viewer.
 * @template T
 * @param {HTMLElement} list
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} rowOf
 * @param {number} count
 * @param {string} label
 */
function showRows(list, items, rowOf, count, label) {
  const old = new Map([...list.children].map((row) => [row.textContent, row]));
  const rows = items.slice(0, count).map((item) => {
    const row = rowOf(item);
    const same = old.get(row.textContent);
    old.delete(row.textContent);
    return same ?? row;
  });
  if (items.length > count) {
    const more = make("li", "", make("button", "button more", `${label} (${items.length - count})`));
    more.addEventListener("click", () => showRows(list, items, rowOf, count + ROWS_AT_ONCE, label));
    rows.push(more);
  }
  const kept = new Set(rows);
  for (const row of [...list.children]) if (!kept.has(row)) row.remove();
  rows.forEach((row, index) => list.children[index] === row || list.insertBefore(row, list.children[index] ?? null));
}

/**
 * "21 Sep 14:05:09 – 14:06:00", with the second day only if it differs.
 * @param {TimeFormat} format
 * @param {number} fromMs
 * @param {number} toMs
 */
export function formatSpan(format, fromMs, toMs) {
  const end = format.date(fromMs) === format.date(toMs) ? format.clock(toMs) : format.short(toMs);
  return fromMs === 0 ? `Up to ${format.short(toMs)}` : `${format.short(fromMs)} – ${end}`;
}

/** @param {{partial: boolean, more?: boolean} | null} answer */
export function caveatsOf(answer) {
  return [
    ...(answer?.partial ? [`Partial: ${whyPartial(answer)}`] : []),
    ...(answer?.more ? ["There is more than the page can list, and the latest is missing."] : []),
  ];
}

/**
 * Lines about the times for which nothing is known.
 * @param {TimeFormat} format
 * @param {Gap[]} gaps
 */
export function describeGaps(format, gaps) {
  const longestFirst = gaps.toSorted((a, b) => b.toMs - b.fromMs - (a.toMs - a.fromMs));
  // However short it is, the longest gap of each reason is told.
  const reasonsOf = (/** @type {Gap} */ { reasons = ["silent"] }) => reasons;
  const each = Object.keys(REASONS).flatMap((reason) => longestFirst.find((gap) => reasonsOf(gap).includes(reason)) ?? []);
  const told = [...new Set([...each, ...longestFirst])].slice(0, Math.max(GAPS_SHOWN, new Set(each).size));
  const lines = told
    .sort((a, b) => b.fromMs - a.fromMs)
    .map((gap) => `${reasonsOf(gap).map((reason) => REASONS[reason]).join(", ")}: ${formatSpan(format, gap.fromMs, gap.toMs)}`);
  return gaps.length > told.length ? [...lines, `And ${counted(gaps.length - told.length, "other gap")}`] : lines;
}
