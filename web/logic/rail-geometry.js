// One version's rails, as the server lists them. The page knows no shape of its own.

/** @import { RailEnd, RailPiece, RailTable } from "../api/types.js" */
/** @import { Spot } from "./viewport.js" */

/** Clockwise. */
const COMPASS = ["n", "nne", "ne", "ene", "e", "ese", "se", "sse", "s", "ssw", "sw", "wsw", "w", "wnw", "nw", "nnw"];

export class RailGeometry {
  /** @type {Map<string, RailPiece>} */
  #pieces = new Map();
  /** @type {Map<string, Spot>} */
  #vectors = new Map();

  /** @param {RailTable} table */
  constructor({ name, pieces }) {
    this.name = name;
    /** The compass points that its rails can have, clockwise. */
    this.directions = COMPASS.filter((direction) => pieces.some(({ from }) => from.direction === direction));
    for (const piece of pieces) {
      const { from, to, move } = piece;
      this.#pieces.set(keyOf(from, move), piece);
      if (move === "S") this.#vectors.set(from.direction, unit(to.x - from.x, to.y - from.y));
    }
  }

  /**
   * The piece that makes a move from an end, in its place on the map.
   * @param {RailEnd} from
   * @param {string} move
   */
  pieceFrom(from, move) {
    const piece = this.#pieces.get(keyOf(from, move));
    if (!piece) return null;
    const [x, y] = [from.x + piece.to.x - piece.from.x, from.y + piece.to.y - piece.from.y];
    return { ...piece, from, to: { x, y, direction: piece.to.direction } };
  }

  /**
   * One tile along a straight rail. A half-diagonal is a few degrees off its compass point.
   * @param {string} direction
   */
  vectorOf(direction) {
    return this.#vectors.get(direction) ?? compassVector(direction);
  }

  /**
   * @param {string} direction
   * @param {1 | -1} by 1 is clockwise.
   */
  rotate(direction, by) {
    const { directions } = this;
    return directions[(directions.indexOf(direction) + by + directions.length) % directions.length];
  }

  /**
   * Its direction that is nearest to a vector's.
   * @param {Spot} vector
   */
  directionOf({ x, y }) {
    const along = (/** @type {string} */ direction) => this.vectorOf(direction).x * x + this.vectorOf(direction).y * y;
    return this.directions.reduce((best, direction) => (along(direction) > along(best) ? direction : best));
  }

  /**
   * The point that is a share of the way along a piece, and the way that the rail runs there.
   * @param {RailPiece} piece
   * @param {number} share From 0 to 1.
   */
  pointOn({ from, to, move, length }, share) {
    const [dx, dy] = [to.x - from.x, to.y - from.y];
    const [first, last] = [this.vectorOf(from.direction), this.vectorOf(to.direction)];
    if (move === "S") return { x: from.x + dx * share, y: from.y + dy * share, along: first };
    // A cubic Hermite curve, which leaves and arrives in line with the pieces on either side.
    const mix = (/** @type {number} */ chord, /** @type {number} */ leave, /** @type {number} */ arrive) => [
      chord * dx + length * (leave * first.x + arrive * last.x),
      chord * dy + length * (leave * first.y + arrive * last.y),
    ];
    const rest = 1 - share;
    const [x, y] = mix(share ** 2 * (3 - 2 * share), share * rest ** 2, -(share ** 2) * rest);
    const [alongX, alongY] = mix(6 * share * rest, rest * (1 - 3 * share), share * (3 * share - 2));
    return { x: from.x + x, y: from.y + y, along: unit(alongX, alongY) };
  }
}

/**
 * Pieces repeat every two tiles.
 * @param {RailEnd} end
 * @param {string} move
 */
function keyOf({ x, y, direction }, move) {
  return `${x & 1} ${y & 1} ${direction} ${move}`;
}

/** @param {string} direction */
function compassVector(direction) {
  const angle = (2 * Math.PI * COMPASS.indexOf(direction)) / COMPASS.length;
  return { x: Math.sin(angle), y: -Math.cos(angle) };
}

/**
 * @param {number} x
 * @param {number} y
 */
function unit(x, y) {
  const length = Math.hypot(x, y);
  return { x: x / length, y: y / length };
}
