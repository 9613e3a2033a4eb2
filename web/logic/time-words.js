// Times as people write them: "two hours ago", "last night", "yesterday at 6pm", "29.12.2026 18:00-20:00",
// "2026-12-29T18:00:00Z" or Discord's <t:1790000000:R>. tests/reports.json has an example of each.

import { TimeFormat } from "./time-format.js";

/** @import { Span } from "./periods.js" */

/** @typedef {(pattern: string) => string[] | null} Take Finds some words, and takes them out of the text. */

const [MINUTE_MS, HOUR_MS, DAY_MS] = [60_000, 3_600_000, 86_400_000];
const MONTHS = "january february march april may june july august september october november december".split(" ");
const WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday".split(" ");
/** @type {Record<string, number>} */
const AMOUNTS = {
  ...{ a: 1, an: 1, one: 1, two: 2, three: 3, four: 4, five: 5, six: 6, seven: 7, eight: 8, nine: 9, ten: 10 },
  ...{ eleven: 11, twelve: 12, fifteen: 15, twenty: 20, thirty: 30, forty: 40, fifty: 50, sixty: 60, ninety: 90 },
  ...{ half: 0.5, couple: 2 },
};
/** @type {[spellings: string, ms: number][]} */
const UNITS = [
  ["seconds?|secs?|s", 1000],
  ["minutes?|mins?|m", MINUTE_MS],
  ["hours?|hrs?|h", HOUR_MS],
  ["days?|d", DAY_MS],
  ["weeks?|wks?|w", 7 * DAY_MS],
  ["months?", 30 * DAY_MS],
];
/** @type {Record<string, [from: number, to: number]>} In hours from the day's midnight. */
const PARTS = { morning: [4, 12], afternoon: [12, 18], evening: [17, 24], night: [18, 30] };

const AMOUNT = String.raw`\d+(?:[.,]\d+)?|(?:${Object.keys(AMOUNTS).join("|")})\b`;
const UNIT = `(?:${UNITS.map(([spellings]) => spellings).join("|")})(?![a-z])`;
const TERM = String.raw`(?:an? )?(?:${AMOUNT})(?: of| an?| and a half|(?<=ty)[ -](?:${AMOUNT}))?[ -]?${UNIT}`;
const LENGTH = String.raw`${TERM}(?:(?:,| and)? ?${TERM}){0,3}(?: and a half)?`;
const MONTH = `(${MONTHS.map((name) => `${name.slice(0, 3)}(?:${name.slice(3)})?`).join("|")})`;
const CLOCK = String.raw`(?:\d\d?(?::\d\d){0,2} ?[ap]\.?m\b|\d\d?(?::\d\d){1,2}|noon|midnight)`;
/** When a message was sent, as Discord, a chat client and the game's log write it before the message. */
const SENT = new RegExp(String.raw`^(?:.*— ((?:(?:today|yesterday) at )?${CLOCK})\r?\n|\[(${CLOCK})\]|([\d-]+ [\d:]+) \[chat\])`, "i");
/** What is left of these after reading was probably meant as a time. */
const TIMELIKE = new RegExp(
  String.raw`(?:\b(?:a few|few|several|some|a while|last|this|next|\d+) )?\b(?:ago|earlier|recently|yesterday|today|` +
    String.raw`tomorrow|tonight|overnight|morning|afternoon|evening|night|weekend|o'?clock|noon|midnight|lunch(?:time)?|` +
    String.raw`(?:second|minute|min|hour|hr|day|week|month|year)s?(?: ago)?|${WEEKDAYS.join("|")}|[ecmp][sd]t|[cew]es?t|bst|msk|` +
    String.raw`(?:utc|gmt) ?[+-]\d+|\d+(?::\d\d)+|\d+ ?(?:[ap]m|h\d*)|\d+[./-]\d+[./-]\d+|\d+/\d+|` +
    String.raw`(?:at|around|since|before|after|until) \d\d?(?![\d:]))\b|\b(?:before|until)(?= *\0)`,
  "gi",
);

/**
 * The time in some text.
 * @param {string} text
 * @param {TimeFormat} format
 * @param {number} nowMs
 * @returns {{time: Span | null, unread: string[], rest: string}} A moment's ends are the same. `unread` has the words
 *   that look like a time and were not understood, and `rest` the text without those that were.
 */
export function readTime(text, format, nowMs) {
  const [heading, ...stamps] = SENT.exec(text.trim()) ?? [];
  const sentMs = heading ? timeInWords(stamps.join(""), format, nowMs).time?.from : undefined;
  // The message's own words count from when it was sent, which is the time meant only if they name none.
  const said = sentMs === undefined ? null : timeInWords(text.trim().slice(heading?.length), format, sentMs);
  return said?.time ? said : timeInWords(text, format, nowMs);
}

/** @type {typeof readTime} */
function timeInWords(text, format, nowMs) {
  let rest = text.replace(/\s+/g, " ").trim();
  /** @type {Take} */
  const take = (pattern) => {
    const match = new RegExp(pattern, "i").exec(rest);
    if (match) rest = `${rest.slice(0, match.index)}\0${rest.slice(match.index + match[0].length)}`;
    return match && [...match].map((part) => part?.toLowerCase());
  };
  const whole = rest;
  const zone = take(String.raw`(?<=(?:\d|[ap]m) ?)(?:utc|gmt)\b(?! ?[+-]\d)`) ? new TimeFormat("UTC") : format;
  const written = stampIn(take) ?? calendarTimeIn(take, zone, nowMs);
  // A line of chat begins with its own time, and "ten minutes ago" counts from there.
  const anchorMs = written && written.from === written.to ? written.from : nowMs;
  const counted = written && anchorMs === nowMs ? null : countedTimeIn(take, anchorMs);
  let time = counted ?? written;
  if (time && take(String.raw`\b(?:since|after) (?:about |around )?(?=\0)`)) time = { from: time.from, to: nowMs };
  if (!time) rest = whole;
  return { time, unread: rest.match(TIMELIKE) ?? [], rest };
}

/**
 * The time in a field that should hold nothing else.
 * @param {string} text
 * @param {TimeFormat} format
 * @param {number} nowMs
 */
export function timeIn(text, format, nowMs) {
  const { time, unread } = readTime(text, format, nowMs);
  return unread.length > 0 ? null : time;
}

/** @param {number} timeMs */
function moment(timeMs) {
  return Number.isNaN(timeMs) ? null : { from: timeMs, to: timeMs };
}

/** @param {Take} take A time that names its own zone. */
function stampIn(take) {
  const discord = take(String.raw`<t:(\d{9,10})(?::[a-z])?>`);
  if (discord) return moment(Number(discord[1]) * 1000);
  const zoned = take(String.raw`\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::[\d.]+)?(?:Z|\+\d\d:\d\d|(?<=T[\d:.]+)-\d\d:\d\d)`);
  return zoned && moment(Date.parse(zoned[0].toUpperCase()));
}

/**
 * "In the last 2 hrs", or "half an hour ago".
 * @param {Take} take
 * @param {number} nowMs
 */
function countedTimeIn(take, nowMs) {
  // Of "2-3 hours" and "an hour or two", the longer counts.
  const lead = String.raw`\b(?:last|past|previous|within(?: the)?) ?(?:(?:${AMOUNT}) ?(?:(?<!ty)-|–|to|or) ?(?=${AMOUNT}))?`;
  const last = take(String.raw`${lead}(${LENGTH}|hour|hr|minute|day|week|month)(?![a-z])( or two\b)?(?! ago)`);
  if (last) return { from: Math.max(0, nowMs - lengthOf(last[1]) * (last[2] ? 2 : 1)), to: nowMs };
  const range = take(String.raw`\b(${AMOUNT}) ?(?:-|–|to|or|and) ?(${AMOUNT}) ?(${UNIT}) ago\b`);
  if (range) {
    const [from, to] = [range[2], range[1]].map((amount) => nowMs - lengthOf(`${amount} ${range[3]}`));
    return from < to && from >= 0 ? { from, to } : null;
  }
  const ago = take(String.raw`\b(${LENGTH}) ?(?:or so )?(?:ago|back|earlier)\b`);
  if (!ago) return take(String.raw`\b(?:just now|a moment ago|(?:a )?few (?:seconds|minutes|mins) ago)\b`) && moment(nowMs);
  const timeMs = Math.max(0, nowMs - lengthOf(ago[1]));
  // "Two weeks ago" names no hour.
  const slackMs = nowMs - timeMs >= 7 * DAY_MS ? 3.5 * DAY_MS : 0;
  return { from: Math.max(0, timeMs - slackMs), to: timeMs + slackMs };
}

/** @param {string} words Such as "an hour and a half", "1h30m" or "week". */
function lengthOf(words) {
  let [totalMs, amount, unitMs] = [0, 0, 0];
  for (const word of words.replace(/\ban? (?=half|couple)|(?<=half) an?\b/g, "").match(/[\d.,]*\d|[a-z]+/g) ?? []) {
    const unit = UNITS.find(([spellings]) => new RegExp(`^(?:${spellings})$`).test(word));
    if (unit) [totalMs, amount, unitMs] = [totalMs + (amount || 1) * unit[1], 0, unit[1]];
    else amount += AMOUNTS[word] ?? (Number(word.replace(/^,/, "").replace(",", ".")) || 0);
  }
  return Math.round(totalMs + amount * unitMs);
}

/**
 * A day, a part of one, a time of day or two, in any combination. With no day, it is the latest that has begun.
 * @param {Take} take
 * @param {TimeFormat} format
 * @param {number} nowMs
 */
function calendarTimeIn(take, format, nowMs) {
  const today = Date.parse(format.toInput(nowMs).slice(0, 10));
  const named = dayIn(take, today);
  if (Number.isNaN(named)) return null;
  const parts = named === null ? "(this|last|in the|to|over) ?" : "(in the |at )?";
  const [, which, partName] = take(String.raw`\b${parts}(${Object.keys(PARTS).join("|")})\b`) ?? [];
  const part = partName ? PARTS[partName] : null;
  const hours = hoursIn(take, named !== null || part !== null, part);
  if (hours?.some(Number.isNaN)) return null;
  if (named === null && !part && !hours) return null;

  const [from, to] = hours ?? part ?? [0, 24];
  const at = (/** @type {number} */ day, /** @type {number} */ hour) =>
    format.fromInput(new Date(day + Math.round(hour * HOUR_MS)).toISOString().slice(0, 19)) ?? NaN;
  const day = named ?? (which === "last" || at(today, from) > nowMs ? today - DAY_MS : today);
  return { from: at(day, from), to: at(day, to) - (hours ? 0 : 1) };
}

/**
 * Days are counted here as midnights in UTC, where each has 24 hours.
 * @param {Take} take
 * @param {number} today
 * @returns {number | null} NaN for a date that does not exist.
 */
function dayIn(take, today) {
  /** @type {(year: string | undefined, month: number, day: string) => number} */
  const date = (year, month, day) => {
    const inYear = (/** @type {number} */ some) => Date.UTC(some, month - 1, Number(day));
    const thisYear = new Date(today).getUTCFullYear();
    const found = inYear(year ? Number(year) : thisYear - Number(inYear(thisYear) > today));
    // 31 February would be read as a day in March.
    return new Date(found).getUTCMonth() === month - 1 && found >= 0 ? found : NaN;
  };
  const monthOf = (/** @type {string} */ name) => MONTHS.findIndex((month) => month.startsWith(name)) + 1;
  const weekday = take(String.raw`\b(last )?(${WEEKDAYS.join("|")})\b`);
  let found;
  if ((found = take(String.raw`\b(\d{4})-(\d\d)-(\d\d)(?:T|\b)`))) return date(found[1], Number(found[2]), found[3]);
  if ((found = take(String.raw`\b(\d\d?)\.(\d\d?)\.(\d{4})\b`))) return date(found[3], Number(found[2]), found[1]);
  if ((found = take(String.raw`\b(\d\d?)(?:st|nd|rd|th)?(?: of)? ${MONTH}\b(?:,? (\d{4})\b)?`))) {
    return date(found[3], monthOf(found[2]), found[1]);
  }
  if ((found = take(String.raw`\b(?!(?<!on )may \d+\b)${MONTH} (\d\d?)(?:st|nd|rd|th)?\b(?!:)(?:,? (\d{4})\b)?`))) {
    return date(found[3], monthOf(found[1]), found[2]);
  }
  if ((found = take(String.raw`\b(day before )?(?:yesterday|yday)\b`))) return today - (found[1] ? 2 : 1) * DAY_MS;
  if (take(String.raw`\b(?:earlier )?today\b`)) return today;
  if ((found = take(String.raw`(?<![\w.,–-]|to |or |and )(\d{1,3}|[a-z]+) ?(?:days?|d) ago\b(?<=(?:\d|${AMOUNT}) ?d\w* ago)`))) {
    return today - lengthOf(`${found[1]} d`);
  }
  if (!weekday) return null;
  const back = (new Date(today).getUTCDay() - WEEKDAYS.indexOf(weekday[2]) + 7) % 7;
  return today - (back || (weekday[1] ? 7 : 0)) * DAY_MS;
}

/**
 * A time of day or two, in hours from the day's midnight.
 * @param {Take} take
 * @param {boolean} dated Whether a day or a part of one was named.
 * @param {[number, number] | null} part It decides whether "6:30" is before or after noon.
 * @returns {[from: number, to: number] | null}
 */
function hoursIn(take, dated, part) {
  const hourOf = (/** @type {string} */ clock, half = /([ap])\.?m/.exec(clock)?.[1]) => {
    const [hour, minute = 0, second = 0] = clock.match(/\d+/g)?.map(Number) ?? [clock === "noon" ? 12 : 0];
    if (hour > (half ? 12 : 23) || minute > 59 || second > 59) return NaN;
    const hours = (half ? (hour % 12) + (half === "p" ? 12 : 0) : hour) + minute / 60 + second / 3600;
    const readings = half || hour > 12 ? [hours, hours + 24] : [hours, hours + 12, hours + 24];
    return (part && readings.find((some) => some >= part[0] && some <= part[1])) ?? hours;
  };
  const range = take(String.raw`(?<![\w:])(${CLOCK}|\d\d?(?=\D{1,7}[\d:]+ ?[ap]m)) ?(?:-|–|to|and|until|till) ?(${CLOCK})`);
  if (range) {
    // In "6-8pm", both ends are in the evening. In "11-1pm", they are not.
    const to = hourOf(range[2]);
    const shared = /m/.test(range[1]) ? NaN : hourOf(range[1], /([ap])\.?m/.exec(range[2])?.[1]);
    const from = shared <= to ? shared : hourOf(range[1]);
    return [from, to < from ? to + 24 : to];
  }
  // Alone, "1:30" may be a ratio.
  const sure = String.raw`(?:(?<=^|\b(?:at|around|about|since|after|before|until) |~)|(?=\d\d:|[\d:]+ ?[ap]\.?m\b))`;
  const clock = take(String.raw`(?<![\w:])${dated ? "" : sure}${CLOCK}`) ?? (part && take(String.raw`(?<=\b(?:at|around) )\d\d?\b`));
  return clock && [hourOf(clock[0]), hourOf(clock[0])];
}
