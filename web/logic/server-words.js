// Servers as people name them: by their display name however it is spaced, or as "server12", "srv 12", "#12" or
// "instance 7". tests/reports.json has an example of each.

/** @typedef {{instanceId: string, name: string}} Named */

/**
 * @typedef {object} Mention
 * @property {string} words As they were written.
 * @property {string[]} instanceIds Those that it may mean, or none if it is unknown.
 * @property {boolean} sure False if the words could be about something else, as in "the main bus" or "train #3".
 */

const [START, END] = [String.raw`(?<![\p{L}\p{N}])`, String.raw`(?![\p{L}\p{N}])`];
const LABEL = "(?:server|serv|srv|instance|inst)";
const INTRODUCED = new RegExp(String.raw`\b(?:on|in|${LABEL})(?: the)?\W+$`, "i");
/** The number before these words is part of a time. */
const NOT_A_TIME = String.raw`(?!(?<=\d)(?:[:.]\d| ?(?:min|hour|hr|day|week)\w* ago))`;
const NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split(" ");
const NUMBER = String.raw`\d+|(?<=${LABEL} )(?:${NUMBERS.join("|")})(?! (?:of|time)\b)`;
const NUMBERED = new RegExp(String.raw`${START}(?:(${LABEL})\W{0,3}(?:id|no|nr|number)?\W{0,2}|(s)|#)(${NUMBER})${END}`, "giu");
const WORDED = new RegExp(
  String.raw`\b(?:on|in) (?:(?:the )?${LABEL}:? ["'“]?([\p{L}\p{N}_-]+)|(?:the )?([\p{L}\p{N}_-]+) ${LABEL}\b)|\b${LABEL}: ?([\p{L}\p{N}_-]+)`,
  "giu",
);
const NO_NAME = new Set(
  `a about after again an and any are around at but by during every for from got had has have i in is it last my near of on one
  or our please same since so some that the there this to was we were when where which while with within your`.split(/\s+/),
);

/** @param {string} text */
function wordsOf(text) {
  return text.toLowerCase().match(/\p{L}+|\p{N}+/gu) ?? /** @type {string[]} */ ([]);
}

/**
 * The whole names and ids in some text. The longest comes first, so that "EU Main" is not taken for "Main".
 * @param {string} text
 * @param {Named[]} instances
 * @returns {{mentions: Mention[], rest: string}}
 */
export function takeNames(text, instances) {
  /** @type {Map<string, Set<string>>} */
  const owners = new Map();
  for (const { instanceId, name } of instances) {
    // A bare number or letter could be anything, as in "the last 2 hours".
    for (const spelling of [name, instanceId].filter((some) => /\p{L}/u.test(some) && some.length > 1)) {
      const key = wordsOf(spelling).join(" ");
      owners.set(key, (owners.get(key) ?? new Set()).add(instanceId));
    }
  }
  /** @type {Mention[]} */
  const mentions = [];
  let rest = text;
  for (const [key, ids] of [...owners].sort(([a], [b]) => b.length - a.length)) {
    if (!rest.toLowerCase().includes(key.split(" ")[0])) continue;
    const spaced = key.replace(/(?<=\d) (?=\d)/g, "[^\\p{L}\\p{N}]+").replaceAll(" ", "[^\\p{L}\\p{N}]*");
    rest = rest.replace(new RegExp(`${START}${spaced}${END}${NOT_A_TIME}`, "giu"), (words, index, whole) => {
      mentions.push({ words, instanceIds: [...ids], sure: key.includes(" ") || INTRODUCED.test(whole.slice(0, index)) });
      return "\u0001";
    });
  }
  return { mentions, rest };
}

/**
 * Servers that are called by a number or by a part of their name, and those that do not exist.
 * @param {string} text Without whole names and times.
 * @param {Named[]} instances
 */
export function labelsIn(text, instances) {
  const withWord = (/** @type {string} */ word) =>
    instances.filter(({ name }) => wordsOf(word).every((part) => wordsOf(name).some((own) => same(own, part))));
  const idsOf = (/** @type {Named[]} */ some) => some.map(({ instanceId }) => instanceId);
  /** @type {(number: string, label?: string) => string[]} */
  const numbered = (number, label = "") => {
    const [byName, byId] = [withWord(number), instances.filter(({ instanceId }) => instanceId === number)];
    if (/^inst/i.test(label)) return idsOf(byId.length > 0 ? byId : byName);
    // Players know a server by the number in its name, so "server 7" is not the one called "Server 12".
    return idsOf(byName.length > 0 ? byName : byId.filter(({ name }) => !/\d/.test(name)));
  };

  /** @type {Mention[]} */
  const mentions = [];
  const rest = text.replace(NUMBERED, (words, label, letter, number, index) => {
    const sure = Boolean(label ?? letter) || INTRODUCED.test(text.slice(0, index));
    const instanceIds = numbered(/\d/.test(number) ? number : String(NUMBERS.indexOf(number.toLowerCase())), label);
    if (sure || instanceIds.length > 0) mentions.push({ words, instanceIds, sure });
    return "\u0001";
  });
  for (const [words, after, before, titled] of rest.matchAll(WORDED)) {
    const word = (after ?? before ?? titled).toLowerCase();
    if (NO_NAME.has(word) || wordsOf(word).length === 0) continue;
    const instanceIds = idsOf(withWord(word));
    mentions.push({ words: words.replace(/^(?:on|in) /i, ""), instanceIds, sure: true });
  }
  return mentions;
}

/**
 * "07" is "7".
 * @param {string} a
 * @param {string} b
 */
function same(a, b) {
  return a === b || Number(a) === Number(b);
}
