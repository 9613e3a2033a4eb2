// Makes names, counts and errors fit to show. Names are other people's text, and some of it is meant to confuse.

/** Short enough that a notice leaves room for the map on a phone. */
const LONGEST_NAME = 64;
/** How much of a shortened name is its start. */
const HEAD_SHARE = 0.45;

/**
 * A name that can stand in a sentence: cut short, and without the characters that would reverse the words after it.
 * @param {string} name
 */
export function inSentence(name) {
  return shortened(name.replace(/\p{Bidi_Control}/gu, ""), LONGEST_NAME);
}

/**
 * Cuts the middle out of a long text, since names that start alike are told apart by their ends.
 * @param {string} text
 * @param {number} longest In letters.
 */
export function shortened(text, longest) {
  if (text.length <= longest) return text;
  // By code points, since one letter with its accents can be of any length.
  const letters = [...text];
  if (letters.length <= longest) return text;
  const head = Math.floor((longest - 1) * HEAD_SHARE);
  return `${letters.slice(0, head).join("")}…${letters.slice(letters.length - (longest - 1 - head)).join("")}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
