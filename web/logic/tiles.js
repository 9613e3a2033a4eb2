// The pyramid of terrain tiles: which a view needs, and what stands in for one that is missing.
// "Tile" means a picture here. Distances are in the game's tiles, as everywhere else.

/** @import { Bounds } from "../api/types.js" */
/** @import { Viewport } from "./viewport.js" */

/** @typedef {{z: number, x: number, y: number}} Address At level `z`, a pixel covers 2^z of the game's tiles a side. */

/**
 * A square of an image, and the address that it fills.
 * @template Image
 * @typedef {{address: Address, image: Image, left: number, top: number, size: number}} Piece
 */

/** @typedef {{image: ImageBitmap | null}} Picture A version of a tile. One without an image is known to be uncharted. */

/** @typedef {{addresses: Address[], timeMs: number}} Need Some tiles, as they were at a time. */

/** @typedef {{z: number, minX: number, minY: number, maxX: number, maxY: number}} TileRange */

/** @type {Picture} Unlike a tile that is missing, nothing stands in for it. */
export const UNCHARTED = { image: null };
/** The time of the latest terrain, which is after any other. */
export const PRESENT = 2 ** 52;
export const TILE_PIXELS = 256;
export const TOP_LEVEL = 16;
/** Enough for a 4K screen. A larger one gets a coarser level. */
export const MAX_IN_VIEW = 192;
/** The overview is this many levels up, where a few tiles cover the view and its surroundings. */
const OVERVIEW_LEVELS = 3;
/** How many levels away a stand-in may be. At 8 levels up, it is a single pixel. */
const COARSER_LEVELS = 8;
const FINER_LEVELS = 2;

/** @param {Address} address */
export function keyOf({ z, x, y }) {
  return `${z}/${x}/${y}`;
}

/**
 * The side of a tile on the ground.
 * @param {number} z
 */
export function sideAt(z) {
  return TILE_PIXELS * 2 ** z;
}

/**
 * The finest level whose pixels are no smaller than the screen's, so that drawing it skips none.
 * @param {Viewport} view
 * @param {number} ratio Device pixels to a CSS pixel.
 */
export function levelFor({ zoom, width, height }, ratio) {
  const across = (/** @type {number} */ pixels, /** @type {number} */ z) => Math.ceil(pixels / zoom / sideAt(z)) + 1;
  let z = 0;
  while (z < TOP_LEVEL && (2 ** z * zoom * ratio < 1 || across(width, z) * across(height, z) > MAX_IN_VIEW)) z++;
  return z;
}

/**
 * The tiles of a level that are both on the screen and within the bounds, nearest to the middle first.
 * @param {Viewport} view
 * @param {number} z
 * @param {Bounds} bounds
 */
export function tilesInView(view, z, bounds) {
  const [first, last] = [view.toWorld(0, 0), view.toWorld(view.width, view.height)];
  const [left, right] = [Math.max(first.x, bounds.left), Math.min(last.x, bounds.right)];
  const [top, bottom] = [Math.max(first.y, bounds.top), Math.min(last.y, bounds.bottom)];
  if (left >= right || top >= bottom) return [];
  const side = sideAt(z);
  const addresses = [];
  for (let y = Math.floor(top / side); y * side < bottom; y++) {
    for (let x = Math.floor(left / side); x * side < right; x++) addresses.push({ z, x, y });
  }
  const distance = (/** @type {Address} */ { x, y }) => Math.hypot((x + 0.5) * side - view.x, (y + 0.5) * side - view.y);
  return addresses.sort((a, b) => distance(a) - distance(b));
}

/**
 * The few coarse tiles that fill the screen at once, and after a pan, while those of a level load.
 * @param {Viewport} view
 * @param {number} z
 * @param {Bounds} bounds
 */
export function overviewOf(view, z, bounds) {
  return z + OVERVIEW_LEVELS <= TOP_LEVEL ? tilesInView(view, z + OVERVIEW_LEVELS, bounds) : [];
}

/**
 * The smallest range that holds some tiles of one level.
 * @param {Address[]} addresses
 * @returns {TileRange}
 */
export function rangeOf(addresses) {
  const [xs, ys] = [addresses.map(({ x }) => x), addresses.map(({ y }) => y)];
  return { z: addresses[0].z, minX: Math.min(...xs), minY: Math.min(...ys), maxX: Math.max(...xs), maxY: Math.max(...ys) };
}

/**
 * Whether any of a tile lies within some bounds.
 * @param {Address} address
 * @param {Bounds} bounds
 */
export function touches({ z, x, y }, { left, top, right, bottom }) {
  const side = sideAt(z);
  return x * side < right && (x + 1) * side > left && y * side < bottom && (y + 1) * side > top;
}

/**
 * Fills an address with its own image, or else with finer and coarser ones. Pieces never overlap, since one would show
 * through another wherever that is transparent or dimmed.
 * @template Image
 * @param {Address} address
 * @param {(address: Address) => Image | null} imageAt
 * @returns {Piece<Image>[]}
 */
export function cover(address, imageAt, finerLevels = FINER_LEVELS) {
  if (!imageAt(address) && hasFiner(address, imageAt, finerLevels)) {
    return quartersOf(address).flatMap((quarter) => cover(quarter, imageAt, finerLevels - 1));
  }
  for (let up = 0; up <= COARSER_LEVELS; up++) {
    const share = 2 ** up;
    const [x, y] = [Math.floor(address.x / share), Math.floor(address.y / share)];
    const image = imageAt({ z: address.z + up, x, y });
    const size = TILE_PIXELS / share;
    if (image) return [{ address, image, left: (address.x - x * share) * size, top: (address.y - y * share) * size, size }];
  }
  return [];
}

/**
 * The device pixels that an address covers. Neighbours share their edges, so there are no seams. The origin is rounded
 * by itself, so a pan moves all tiles by the same whole pixels and none shimmers.
 * @param {Address} address
 * @param {Viewport} view
 * @param {number} ratio
 */
export function pixelsOf({ z, x, y }, view, ratio) {
  const side = sideAt(z) * view.zoom * ratio;
  const [originX, originY] = [Math.round(view.screenX(0) * ratio), Math.round(view.screenY(0) * ratio)];
  return {
    left: originX + Math.round(x * side),
    top: originY + Math.round(y * side),
    right: originX + Math.round((x + 1) * side),
    bottom: originY + Math.round((y + 1) * side),
  };
}

/**
 * @param {Address} address
 * @param {(address: Address) => unknown} imageAt
 * @param {number} levels
 * @returns {boolean}
 */
function hasFiner(address, imageAt, levels) {
  if (levels === 0 || address.z === 0) return false;
  return quartersOf(address).some((quarter) => imageAt(quarter) || hasFiner(quarter, imageAt, levels - 1));
}

/** @param {Address} address */
function quartersOf({ z, x, y }) {
  return [0, 1, 2, 3].map((n) => ({ z: z - 1, x: 2 * x + (n % 2), y: 2 * y + Math.floor(n / 2) }));
}
