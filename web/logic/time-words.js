// Times as people write them: "yesterday", "29.12.2026 18:00", "2026-12-29T18:00:00Z" or Discord's <t:1790000000:R>.

/** @import { TimeFormat } from "./time-format.js" */

const DISCORD = /<t:(\d{9,10})(?::[a-z])?>/i;
const ZONED = /\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::[\d.]+)?(?:Z|[+-]\d\d:\d\d)/i;
const DAY = /\b(?:(today|yesterday)|(\d\d?)\.(\d\d?)\.(\d{4})|(\d{4}-\d\d-\d\d))(?=T\d|\b)/i;
const CLOCK = /^(?:T|,? *(?:at )?)(\d\d?)(:\d\d)(:\d\d)?(?:\s*([ap])m\b)?/i;

/**
 * The time in some text: a moment, whose ends are the same, or a whole day. A time of day alone is today's.
 * @param {string} text
 * @param {TimeFormat} format
 * @param {number} nowMs
 */
export function timeIn(text, format, nowMs) {
  const at = (/** @type {number | null} */ timeMs) => (timeMs ? { from: timeMs, to: timeMs } : null);
  const [discord, zoned, day] = [DISCORD.exec(text), ZONED.exec(text), DAY.exec(text)];
  if (discord) return at(Number(discord[1]) * 1000);
  if (zoned) return at(Date.parse(zoned[0]));

  const [words = "", relative = "today", dayOfMonth, month, year, iso] = day ?? [];
  const relativeMs = relative.toLowerCase() === "today" ? nowMs : format.dayAt(nowMs).from - 1;
  const dotted = year && `${year}-${month.padStart(2, "0")}-${dayOfMonth.padStart(2, "0")}`;
  const date = iso ?? dotted ?? format.toInput(relativeMs).slice(0, 10);
  const noonMs = format.fromInput(`${date}T12:00`);
  // 31 February would be read as a day in March.
  if (noonMs === null || !format.toInput(noonMs).startsWith(date)) return null;

  const [, hour, minute, second = "", half] = CLOCK.exec(text.slice((day?.index ?? 0) + words.length)) ?? [];
  if (!hour) return day && format.dayAt(noonMs);
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === "p" ? 12 : 0) : hour;
  return at(format.fromInput(`${date}T${String(hours).padStart(2, "0")}${minute}${second}`));
}
