/**
 * The nearest item within reach, and of equally near ones the first.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} distanceOf
 * @param {number} reach
 */
export function nearest(items, distanceOf, reach) {
  const near = items.filter((item) => distanceOf(item) <= reach);
  return near.sort((a, b) => distanceOf(a) - distanceOf(b)).at(0) ?? null;
}
