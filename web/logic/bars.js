// Which bars of the timeline have to be fetched again. All of them take 25 kB, and ordinary play changes only the last few.

/** @typedef {{from: number, to: number, step: number}} Range */

/**
 * What is known of the bars that are held.
 * @typedef {object} Fetched
 * @property {number} from
 * @property {number} step
 * @property {string} revision That of the data. Late events change it.
 * @property {number} untilMs The present when they were last fetched.
 * @property {number} checkedMs The same, for the last fetch that went back by `SILENCE_MS`.
 */

/** A player who stands is reported this long after their last position at most, and an action sooner. */
export const LAG_MS = { players: 15_000, removals: 5000 };
/** A session may go on after a silence of this long, which then counts too. */
const SILENCE_MS = 60_000;

/**
 * @param {Fetched | undefined} held Undefined unless whole bars are held.
 * @param {Range} wanted
 * @param {{revision: string, nowMs: number, lagMs: number}} present
 * @returns {{span: {from: number, to: number}, fetched: Fetched}} The held bars before `span` stay.
 */
export function barsDue(held, { from, to, step }, { revision, nowMs, lagMs }) {
  const fetched = { from, step, revision, untilMs: Math.min(to, nowMs), checkedMs: Math.min(to, nowMs) };
  const serves = held && held.step === step && held.from <= from && held.revision === revision;
  if (!serves || nowMs < from || nowMs >= to) return { span: { from, to }, fetched };
  const checks = nowMs - held.checkedMs >= SILENCE_MS;
  const sinceMs = Math.min(nowMs, checks ? held.checkedMs - SILENCE_MS : held.untilMs - lagMs);
  const span = { from: Math.max(from, Math.floor(sinceMs / step) * step), to: (Math.floor(nowMs / step) + 1) * step - 1 };
  return { span, fetched: checks ? fetched : { ...fetched, checkedMs: held.checkedMs } };
}
