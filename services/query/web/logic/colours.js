// A player's colour follows from their name alone, so it is the same for every viewer, on every day.

/** Bright enough for the dark map, and few enough that trails can be drawn a colour at a time. */
export const PALETTE = [
  "#ff6b6b",
  "#4dc9ff",
  "#ffd93d",
  "#5fe08b",
  "#c792ff",
  "#ff9648",
  "#2fe0d0",
  "#ff7ac8",
  "#b5e853",
  "#7c9cff",
  "#f4efe2",
  "#e05cf0",
  "#ffb8a1",
  "#aef5d3",
  "#d1a55c",
  "#b8dcff",
  "#f0497f",
  "#38b26a",
  "#f7f29a",
  "#9576ff",
  "#ffc7ec",
  "#2ba6c4",
  "#e8703a",
];

/**
 * FNV-1a. The palette's length is prime, so names that differ by a digit spread over all of it.
 * @param {string} playerId
 */
export function colourIndex(playerId) {
  let hash = 0x811c9dc5;
  for (let index = 0; index < playerId.length; index++) hash = Math.imul(hash ^ playerId.charCodeAt(index), 0x01000193);
  return (hash >>> 0) % PALETTE.length;
}

/** @param {string} playerId */
export function colourOf(playerId) {
  return PALETTE[colourIndex(playerId)];
}
