// Times as text. One `TimeFormat` serves the whole page, so one zone applies everywhere.

const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
const QUARTER_HOUR_MS = 900_000;
const DAY_MS = 86_400_000;
const MAX_CACHED_OFFSETS = 1000;

export class TimeFormat {
  #format;
  /** @type {Map<number, number>} By quarter hour, on which zones change. Asking Intl is too slow for every frame. */
  #offsets = new Map();

  /** @param {string} zone An IANA name, such as "Europe/Oslo" or "UTC". */
  constructor(zone) {
    this.zone = zone;
    this.#format = new Intl.DateTimeFormat("en-US", { timeZone: zone, timeZoneName: "longOffset" });
  }

  /**
   * The zone's lead on UTC.
   * @param {number} timeMs
   */
  offsetAt(timeMs) {
    const quarter = Math.floor(timeMs / QUARTER_HOUR_MS);
    let offsetMs = this.#offsets.get(quarter);
    if (offsetMs === undefined) {
      const [, sign, hours = 0, minutes = 0] = /GMT([+−-])(\d+):(\d+)/.exec(this.#format.format(timeMs)) ?? [];
      offsetMs = (sign === "+" || !sign ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
      if (this.#offsets.size >= MAX_CACHED_OFFSETS) this.#offsets.clear();
      this.#offsets.set(quarter, offsetMs);
    }
    return offsetMs;
  }

  /**
   * "14:05:09"
   * @param {number} timeMs
   */
  clock(timeMs) {
    return this.toInput(timeMs).slice(11);
  }

  /**
   * "Mon 21 Sep 2026"
   * @param {number} timeMs
   */
  date(timeMs) {
    const wall = this.#wall(timeMs);
    return `${WEEKDAYS[wall.getUTCDay()]} ${wall.getUTCDate()} ${MONTHS[wall.getUTCMonth()]} ${wall.getUTCFullYear()}`;
  }

  /**
   * "Mon 21 Sep 2026, 14:05:09 Europe/Oslo"
   * @param {number} timeMs
   */
  full(timeMs) {
    return `${this.date(timeMs)}, ${this.clock(timeMs)} ${this.zone}`;
  }

  /**
   * "21 Sep 14:05:09"
   * @param {number} timeMs
   */
  short(timeMs) {
    return `${this.tick(timeMs, DAY_MS)} ${this.clock(timeMs)}`;
  }

  /**
   * A label on an axis with some step: the day at midnight, and otherwise the time.
   * @param {number} timeMs
   * @param {number} stepMs
   */
  tick(timeMs, stepMs) {
    const wall = this.#wall(timeMs);
    if (stepMs >= DAY_MS || wall.getTime() % DAY_MS === 0) return `${wall.getUTCDate()} ${MONTHS[wall.getUTCMonth()]}`;
    return this.clock(timeMs).slice(0, stepMs < 60_000 ? 8 : 5);
  }

  /**
   * "2026-09-21T14:05:09"
   * @param {number} timeMs
   */
  toInput(timeMs) {
    return this.#wall(timeMs).toISOString().slice(0, 19);
  }

  /** @param {string} text As `toInput` gives it. */
  fromInput(text) {
    const wallMs = /^\d{4}-\d\d-\d\dT/.test(text) ? Date.parse(`${text}Z`) : NaN;
    return Number.isNaN(wallMs) ? null : this.#fromWall(wallMs);
  }

  /**
   * The first and the last millisecond of a moment's day.
   * @param {number} timeMs
   */
  dayAt(timeMs) {
    const midnightMs = Math.floor(this.#wall(timeMs).getTime() / DAY_MS) * DAY_MS;
    return { from: this.#fromWall(midnightMs), to: this.#fromWall(midnightMs + DAY_MS) - 1 };
  }

  /** @param {number} wallMs */
  #fromWall(wallMs) {
    return wallMs - this.offsetAt(wallMs - this.offsetAt(wallMs));
  }

  /**
   * A date whose UTC fields read as the zone's clock does.
   * @param {number} timeMs
   */
  #wall(timeMs) {
    return new Date(timeMs + this.offsetAt(timeMs));
  }
}

/**
 * A length of time in its two largest units, so that lengths add up: "45 s", "2 min 30 s", "1 h 59 min", "9 d 3 h".
 * @param {number} ms
 */
export function formatDuration(ms) {
  const seconds = Math.max(0, Math.round(ms / 1000));
  const minutes = Math.round(seconds / 60);
  /** @type {(count: number, per: number, large: string, small: string) => string} */
  const both = (count, per, large, small) =>
    `${Math.floor(count / per)} ${large}${count % per > 0 ? ` ${count % per} ${small}` : ""}`;
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return both(seconds, 60, "min", "s");
  if (minutes < 48 * 60) return both(minutes, 60, "h", "min");
  return both(Math.round(minutes / 60), 24, "d", "h");
}
