// A line of rails and its path code: 0 for straight, 10 for left and 11 for right, with the first move in the highest bit.

/** @import { RailCode, RailEnd, RailPiece } from "../api/types.js" */
/** @import { RailGeometry } from "./rail-geometry.js" */

/**
 * @typedef {object} RailLine
 * @property {RailGeometry} geometry
 * @property {RailEnd} from
 * @property {RailEnd} to
 * @property {RailPiece[]} pieces At least one, each in its place on the map.
 * @property {number} length In tiles.
 * @property {number} railItems
 */

/** The longest line that the server writes a blueprint for, and so the longest in a link. */
export const MAX_PIECES = 20_000;
/** The game's largest map, and the tile by which an end may be snapped past it. */
const EDGE = 1_000_001;
/** @type {Record<string, string>} */
const BITS = { S: "0", L: "10", R: "11" };
/** @type {WeakMap<RailLine, RailCode>} The code of the laid pieces is wanted on every frame. */
const codes = new WeakMap();

/**
 * Rebuilds a line with no search. Throws, with the end of a sentence fit to show, if the code is not that of a line.
 * @param {RailGeometry} geometry
 * @param {Omit<RailCode, "geometry">} code
 * @returns {RailLine}
 */
export function decodeLine(geometry, { from, pieces: count, bits: base64 }) {
  const bits = bitsOf(base64);
  const wrongCount = () => new Error("its path code does not match its count of pieces");
  const pieces = [];
  let [end, read] = [from, 0];
  while (pieces.length < count) {
    const move = Object.keys(BITS).find((move) => bits.startsWith(BITS[move], read));
    if (!move) throw wrongCount();
    const piece = geometry.pieceFrom(end, move);
    if (!piece) throw new Error(`no rail fits at ${end.x}, ${end.y}`);
    pieces.push(piece);
    [end, read] = [piece.to, read + BITS[move].length];
  }
  if (count === 0 || !/^0{0,7}$/.test(bits.slice(read))) throw wrongCount();
  return lineOf(geometry, pieces);
}

/** @param {RailLine} line */
export function encodeLine(line) {
  const { geometry, from, pieces } = line;
  const code = codes.get(line) ?? { geometry: geometry.name, from, pieces: pieces.length, bits: base64Of(pieces) };
  codes.set(line, code);
  return code;
}

/**
 * @param {RailLine | null} first
 * @param {RailLine | null} second Starts where the first ends.
 */
export function joinLines(first, second) {
  return first && second ? lineOf(first.geometry, [...first.pieces, ...second.pieces]) : (first ?? second);
}

/**
 * @param {RailLine | null | undefined} first
 * @param {RailLine | null | undefined} second
 */
export function isSameLine(first, second) {
  return (first ? formatRail(first) : null) === (second ? formatRail(second) : null);
}

/**
 * A line as a link carries it: `GEOMETRY_X_Y_DIRECTION_PIECES_BITS`.
 * @param {RailLine} line
 */
export function formatRail(line) {
  const { geometry, from, pieces, bits } = encodeLine(line);
  return [geometry, from.x, from.y, from.direction, pieces, bits.replace(/=+$/, "")].join("_");
}

/**
 * The inverse of `formatRail`. Throws as `decodeLine` does.
 * @param {string} text
 * @param {RailGeometry[]} geometries
 */
export function parseRail(text, geometries) {
  const [, name, x, y, direction, count, bits] = text.match(/^([^_]+)_(-?\d+)_(-?\d+)_([a-z]+)_(\d+)_(.*)$/) ?? [];
  if (name === undefined) throw new Error("a part of it is missing or unreadable");
  const geometry = geometries.find((known) => known.name === name);
  if (!geometry) throw new Error("this server does not know its geometry");
  const [from, pieces] = [{ x: Number(x), y: Number(y), direction }, Number(count)];
  if (Math.max(Math.abs(from.x), Math.abs(from.y)) > EDGE) throw new Error("it starts beyond the edge of the map");
  if (pieces > MAX_PIECES) throw new Error(`it has over ${MAX_PIECES.toLocaleString("en")} pieces`);
  // An unescaped plus sign has become a space.
  const line = decodeLine(geometry, { from, pieces, bits: bits.replaceAll(" ", "+") });
  // No plan does that, and a ring that is driven a thousand times takes seconds to draw.
  const rails = new Set(line.pieces.map(({ from: { x, y, direction }, move }) => `${x} ${y} ${direction} ${move}`));
  if (rails.size < pieces) throw new Error("it runs over itself");
  return line;
}

/** @param {RailPiece[]} pieces */
function base64Of(pieces) {
  const bits = pieces.map(({ move }) => BITS[move]).join("");
  return btoa((bits.match(/.{1,8}/g) ?? []).map((byte) => String.fromCharCode(parseInt(byte.padEnd(8, "0"), 2))).join(""));
}

/** @param {string} base64 */
function bitsOf(base64) {
  try {
    return Array.from(atob(base64), (byte) => byte.charCodeAt(0).toString(2).padStart(8, "0")).join("");
  } catch (cause) {
    throw new Error("its path code is not base64", { cause });
  }
}

/**
 * @param {RailGeometry} geometry
 * @param {RailPiece[]} pieces
 * @returns {RailLine}
 */
function lineOf(geometry, pieces) {
  const total = (/** @type {"length" | "railItems"} */ field) => pieces.reduce((sum, piece) => sum + piece[field], 0);
  const [from, to] = [pieces[0].from, pieces[pieces.length - 1].to];
  return { geometry, from, to, pieces, length: total("length"), railItems: total("railItems") };
}
