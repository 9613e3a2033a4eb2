// Names are other people's text, and some of it is meant to confuse.

/**
 * A name that can stand in a sentence: without the marks that would turn the words after it around.
 * @param {string} name
 */
export function inSentence(name) {
  return name.replace(/\p{Bidi_Control}/gu, "");
}
