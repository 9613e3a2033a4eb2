// What the panels of answers share: rows that replay something, long lists, and words for times and caveats.

import { whyPartial } from "../logic/lacks.js";
import { byId, make, setOutcome } from "./dom.js";

/** @import { Held } from "../api/held.js" */
/** @import { TimeFormat } from "../logic/time-format.js" */

const ROWS_AT_ONCE = 100;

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
  byId(`${id}-list`).replaceChildren();
  appendRows(byId(`${id}-list`), items, rowOf);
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
    row.parentElement?.querySelector("[aria-current]")?.removeAttribute("aria-current");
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
 * Appends the first rows, and a button for the next.
 * @template T
 * @param {HTMLElement} list
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} rowOf
 */
function appendRows(list, items, rowOf) {
  list.append(...items.slice(0, ROWS_AT_ONCE).map(rowOf));
  const rest = items.slice(ROWS_AT_ONCE);
  if (rest.length === 0) return;
  const more = make("li", "", make("button", "button more", `Show earlier ones (${rest.length})`));
  more.addEventListener("click", () => {
    more.remove();
    appendRows(list, rest, rowOf);
  });
  list.append(more);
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
