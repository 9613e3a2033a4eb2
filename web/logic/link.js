// The state that a link carries, in the URL's fragment. A value that makes no sense is left out, and the rest holds.

import { WORLD_EDGE } from "./viewport.js";

/**
 * @typedef {object} Link
 * @property {string} [instance] An id or a display name.
 * @property {string} [surface]
 * @property {string} [world] Absent for the latest. A time decides the world by itself.
 * @property {number} [x]
 * @property {number} [y]
 * @property {number} [zoom]
 * @property {number[]} [size] The width and height of the sender's map, which make an area of `zoom`.
 * @property {number[]} [pin] The x and y of the pinned spot.
 * @property {number[]} [near] The x, y and radius of "who was here".
 * @property {number[]} [period] Its first and last millisecond.
 * @property {string} [camera] The player whose remote view is on show, as one of its visits.
 * @property {number} [timeMs] Absent for live.
 * @property {number} [compareMs] The time whose terrain is compared with that on show.
 * @property {number} [swipe] Where the line between the two is, from 0 to 1.
 * @property {boolean} [difference] Their difference is marked, and there is no line.
 * @property {string} [follow]
 * @property {boolean} [utc]
 * @property {boolean} [hidesTags]
 * @property {boolean} [hidesZones]
 * @property {string} [alert] The trigger of an alert at `x`, `y` and `timeMs`, which is then played.
 * @property {string} [player] Whom that alert is about.
 * @property {number[]} [changes] The x, y and radius of "when did it change".
 * @property {string} [rail] A railway, which `parseRail` reads once the geometries are known.
 */

/** Far enough for any recording, and well within what a `Date` can hold. */
const LATEST_MS = Date.UTC(3000, 0);
/** @type {[name: "size" | "pin" | "near" | "changes" | "period", length: number, makesSense: (values: number[]) => boolean][]} */
const LISTS = [
  ["size", 2, (sides) => sides.every((side) => side >= 1)],
  ["pin", 2, (spot) => spot.every((value) => Math.abs(value) <= WORLD_EDGE)],
  ["near", 3, (circle) => circle.every((value) => Math.abs(value) <= WORLD_EDGE)],
  ["changes", 3, (circle) => circle.every((value) => Math.abs(value) <= WORLD_EDGE)],
  ["period", 2, ([from, to]) => from >= 0 && from <= to && to <= LATEST_MS],
];

/**
 * @param {string} fragment With or without its "#".
 * @returns {Link}
 */
export function parseLink(fragment) {
  const parameters = new URLSearchParams(fragment.replace(/^#/, ""));
  /** @type {Link} */
  const link = {};
  for (const name of /** @type {const} */ (["instance", "surface", "world", "follow", "camera", "rail", "alert", "player"])) {
    const text = parameters.get(name);
    if (text) link[name] = text;
  }
  for (const name of /** @type {const} */ (["x", "y", "zoom"])) {
    const value = Number(parameters.get(name)?.trim() || NaN);
    if (Number.isFinite(value) && (name !== "zoom" || value > 0)) link[name] = value;
  }
  for (const [name, length, makesSense] of LISTS) {
    const values = (parameters.get(name) ?? "").split(",").map((text) => Number(text.trim() || NaN));
    if (values.length === length && values.every(Number.isFinite) && makesSense(values)) link[name] = values;
  }
  for (const [name, field] of /** @type {const} */ ([["t", "timeMs"], ["compare", "compareMs"]])) {
    const timeMs = parseTime(parameters.get(name) ?? "");
    if (Number.isSafeInteger(timeMs) && timeMs >= 0) link[field] = Math.min(timeMs, LATEST_MS);
  }
  const swipe = Number(parameters.get("swipe")?.trim() || NaN);
  if (swipe >= 0 && swipe <= 1) link.swipe = swipe;
  if (parameters.get("show") === "difference") link.difference = true;
  if (parameters.get("tz")?.toLowerCase() === "utc") link.utc = true;
  if (parameters.get("tags")?.toLowerCase() === "off") link.hidesTags = true;
  if (parameters.get("zones")?.toLowerCase() === "off") link.hidesZones = true;
  return link;
}

/**
 * @param {Link} link
 * @returns {string} A fragment, with its "#".
 */
export function formatLink(link) {
  const { instance, surface, world, x, y, zoom, size, pin, near, period, camera, timeMs, follow, utc, rail } = link;
  const list = (/** @type {number[] | undefined} */ some) => some?.map((value) => Number(value.toFixed(2))).join();
  const values = {
    instance,
    surface,
    world,
    x: x === undefined ? x : Number(x.toFixed(2)),
    y: y === undefined ? y : Number(y.toFixed(2)),
    zoom: zoom === undefined ? zoom : Number(zoom.toPrecision(4)),
    size: list(size),
    t: timeMs === undefined ? timeMs : Math.round(timeMs),
    compare: link.compareMs,
    swipe: link.swipe === undefined ? undefined : Number(link.swipe.toFixed(3)),
    show: link.difference ? "difference" : undefined,
    follow,
    pin: list(pin),
    near: list(near),
    period: list(period),
    camera,
    tz: utc ? "utc" : undefined,
    changes: list(link.changes),
    tags: link.hidesTags ? "off" : undefined,
    zones: link.hidesZones ? "off" : undefined,
    alert: link.alert,
    player: link.player,
    rail,
  };
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) {
    if (value !== undefined) parameters.set(name, String(value));
  }
  return `#${String(parameters).replaceAll("%2C", ",")}`;
}

/**
 * Unix milliseconds, RFC 3339, or Discord's <t:…>. A time without a zone would differ from one viewer to the next.
 * @param {string} text
 */
function parseTime(text) {
  if (/^\d+$/.test(text)) return Number(text);
  if (text.startsWith("<t:")) return parseInt(text.slice(3)) * 1000;
  // An unescaped plus sign has become a space.
  return /T.*(Z|[ +-]\d\d:\d\d)$/i.test(text) ? Date.parse(text.replace(" ", "+")) : NaN;
}
