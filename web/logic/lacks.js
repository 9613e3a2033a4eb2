// What a partial answer lacks, and how the page says so.

/** @import { Coverage } from "../api/types.js" */

/**
 * What several pages or answers lack between them.
 * @param {(Coverage | null)[]} answers
 */
export function coverageOf(answers) {
  const lacks = answers.flatMap((answer) => answer?.lacks ?? []);
  return { partial: answers.some((answer) => answer?.partial), ...(lacks.length > 0 && { lacks }) };
}

/**
 * Whether it lacks something that asking again will not bring.
 * @param {Coverage | null} answer
 */
export function isDamaged(answer) {
  return answer?.lacks?.some(({ reason }) => reason === "unreadable") ?? false;
}

/**
 * The end of a sentence about a partial answer.
 * @param {Coverage} answer
 */
export function whyPartial(answer) {
  return isDamaged(answer)
    ? "some stored history cannot be read until an admin runs spoor repair."
    : "some recent data could not be reached.";
}
