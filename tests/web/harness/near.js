// Comparing numbers that rounding may have touched.

import assert from "node:assert/strict";

/** Takes two numbers, or two objects of which every field of `expected` is compared. */
export function assertNear(actual, expected, tolerance = 1e-6) {
  const pairs =
    typeof expected === "number"
      ? [[actual, expected]]
      : Object.keys(expected).map((key) => [actual?.[key], expected[key]]);
  assert.ok(
    pairs.every(([got, wanted]) => Math.abs(got - wanted) <= tolerance),
    `${JSON.stringify(actual)} is not within ${tolerance} of ${JSON.stringify(expected)}`,
  );
}
