// The state that a link carries, in the URL's fragment. A value that makes no sense is left out, and the rest holds.

/**
 * @typedef {object} Link
 * @property {string} [instance]
 * @property {string} [surface]
 * @property {string} [world] Absent for the latest. A time decides the world by itself.
 * @property {number} [x]
 * @property {number} [y]
 * @property {number} [zoom]
 * @property {number} [timeMs] Absent for live.
 * @property {string} [follow]
 * @property {boolean} [utc]
 * @property {string} [rail] A railway, which `parseRail` reads once the geometries are known.
 */

/** Far enough for any recording, and well within what a `Date` can hold. */
const LATEST_MS = Date.UTC(3000, 0);

/**
 * @param {string} fragment With or without its "#".
 * @returns {Link}
 */
export function parseLink(fragment) {
  const parameters = new URLSearchParams(fragment.replace(/^#/, ""));
  /** @type {Link} */
  const link = {};
  for (const name of /** @type {const} */ (["instance", "surface", "world", "follow", "rail"])) {
    const text = parameters.get(name);
    if (text) link[name] = text;
  }
  for (const name of /** @type {const} */ (["x", "y", "zoom"])) {
    const value = Number(parameters.get(name)?.trim() || NaN);
    if (Number.isFinite(value) && (name !== "zoom" || value > 0)) link[name] = value;
  }
  const timeMs = parseTime(parameters.get("t") ?? "");
  if (Number.isSafeInteger(timeMs) && timeMs >= 0) link.timeMs = Math.min(timeMs, LATEST_MS);
  if (parameters.get("tz")?.toLowerCase() === "utc") link.utc = true;
  return link;
}

/**
 * @param {Link} link
 * @returns {string} A fragment, with its "#".
 */
export function formatLink({ instance, surface, world, x, y, zoom, timeMs, follow, utc, rail }) {
  const values = {
    instance,
    surface,
    world,
    x: x === undefined ? x : Number(x.toFixed(2)),
    y: y === undefined ? y : Number(y.toFixed(2)),
    zoom: zoom === undefined ? zoom : Number(zoom.toPrecision(4)),
    t: timeMs === undefined ? timeMs : Math.round(timeMs),
    follow,
    tz: utc ? "utc" : undefined,
    rail,
  };
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) {
    if (value !== undefined) parameters.set(name, String(value));
  }
  return `#${parameters}`;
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
