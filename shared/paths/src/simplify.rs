//! Ramer-Douglas-Peucker, modified for time.
//!
//! A sample's error is its distance from where interpolation puts the player *at that sample's tick*, so stops and
//! changes of speed survive. Its wall time is held to a tolerance in the same way.

use spoor_model::Point;

use crate::{Grid, Rules};

/// Above this many points a range is never split near its ends.
const BALANCE_ABOVE: usize = 24;

/// Pruning rechecks a span for each point it removes from it. This limit keeps that linear.
const MAX_PRUNED_IN_A_ROW: usize = 8;

/// The points of one leg that must be kept so that, once they are rounded to `grid`, every point of the leg lies
/// within `rules.epsilon` of the path. They are returned unrounded. It takes O(n log n) time on any input.
pub fn simplify(leg: &[Point], rules: &Rules, grid: Grid) -> Vec<Point> {
    kept_indexes(leg, rules, grid).into_iter().map(|index| leg[index]).collect()
}

/// Where in the leg the points of [`simplify`] are.
pub(crate) fn kept_indexes(leg: &[Point], rules: &Rules, grid: Grid) -> Vec<usize> {
    let (indexes, points) = without_standing(leg);
    if points.len() <= 2 {
        return indexes;
    }
    // The margins absorb the rounding of whoever interpolates later.
    let fit = Fit {
        points: &points,
        grid,
        spacing: grid.tiles(1),
        per_square_tile: (rules.epsilon - 1e-7).max(1e-9).powi(-2),
        per_square_ms: (rules.clock_tolerance_ms as f64 - 1.0).max(0.5).powi(-2),
    };
    fit.prune(&fit.divide()).into_iter().map(|index| indexes[index]).collect()
}

/// Keeps only the arrival and the departure of each stand. Distance from a straight path is convex in time, so what
/// holds for those two holds in between, and a standing player's wall time is not promised.
fn without_standing(leg: &[Point]) -> (Vec<usize>, Vec<Place>) {
    let (mut indexes, mut places) = (Vec::with_capacity(leg.len()), Vec::with_capacity(leg.len()));
    for (index, point) in leg.iter().enumerate() {
        let stands = |other: usize| leg.get(other).is_some_and(|other| other.same_place(point));
        if !(stands(index.wrapping_sub(1)) && stands(index + 1)) {
            indexes.push(index);
            places.push(Place {
                ms: point.time_ms as f64,
                tick: point.tick.get() as i64 as f64,
                x: point.x,
                y: point.y,
            });
        }
    }
    (indexes, places)
}

/// A point with its clocks as floats, which hold them exactly.
#[derive(Clone, Copy)]
struct Place {
    ms: f64,
    tick: f64,
    x: f64,
    y: f64,
}

struct Fit<'a> {
    points: &'a [Place],
    grid: Grid,
    spacing: f64,
    per_square_tile: f64,
    per_square_ms: f64,
}

impl Fit<'_> {
    /// The indexes to keep, in order.
    fn divide(&self) -> Vec<usize> {
        let (mut kept, mut ahead) = (Vec::with_capacity(self.points.len()), Vec::with_capacity(BALANCE_ABOVE));
        kept.push(0);
        ahead.push(self.points.len() - 1);
        let mut from = 0;
        while let Some(&to) = ahead.last() {
            match self.split_point(from, to) {
                Some(index) => ahead.push(index),
                None => {
                    kept.extend(ahead.pop());
                    from = to;
                }
            }
        }
        kept
    }

    /// Where to split a span that does not fit. The classic choice, the worst point, peels a zigzag or a spiral one
    /// point at a time, so a long span is split at the worst point of its middle half.
    fn split_point(&self, from: usize, to: usize) -> Option<usize> {
        if to - from < 2 {
            return None;
        }
        let margin = if to - from > BALANCE_ABOVE { (to - from) / 4 } else { 0 };
        let mut worst = (0.0, (from + to) / 2);
        for (index, error) in self.errors(from, to, from + 1 + margin..to - margin) {
            if error > worst.0 {
                worst = (error, index);
            }
        }
        let ends = (from + 1..from + 1 + margin).chain(to - margin..to);
        (worst.0 > 1.0 || margin > 0 && self.errors(from, to, ends).any(|(_, error)| error > 1.0)).then_some(worst.1)
    }

    /// Drops the kept points that turned out to be needless, such as a balanced split on a straight line.
    fn prune(&self, kept: &[usize]) -> Vec<usize> {
        let mut pruned = Vec::with_capacity(kept.len());
        pruned.push(0);
        let (mut from, mut in_a_row) = (0, 0);
        for pair in kept[1..].windows(2) {
            let (candidate, to) = (pair[0], pair[1]);
            // The candidate itself is the likeliest to object.
            let span = std::iter::once(candidate).chain(from + 1..to);
            if in_a_row < MAX_PRUNED_IN_A_ROW && self.errors(from, to, span).all(|(_, error)| error <= 1.0) {
                in_a_row += 1;
            } else {
                pruned.push(candidate);
                (from, in_a_row) = (candidate, 0);
            }
        }
        pruned.extend(kept.last());
        pruned
    }

    /// The error of some points against the stored line between two others, squared, and scaled so that 1 is the limit.
    fn errors(
        &self,
        from: usize,
        to: usize,
        indexes: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = (usize, f64)> {
        let snap = |tiles| self.grid.steps(tiles) as f64 * self.spacing;
        let stored = |place: Place| Place { x: snap(place.x), y: snap(place.y), ..place };
        let (a, b) = (stored(self.points[from]), stored(self.points[to]));
        let per_tick = 1.0 / (b.tick - a.tick).max(1.0);
        let (vx, vy, pace) = ((b.x - a.x) * per_tick, (b.y - a.y) * per_tick, (b.ms - a.ms) * per_tick);
        indexes.map(move |index| {
            let point = &self.points[index];
            let ticks = point.tick - a.tick;
            let (dx, dy) = (a.x + vx * ticks - point.x, a.y + vy * ticks - point.y);
            let late = point.ms - a.ms - pace * ticks;
            (index, ((dx * dx + dy * dy) * self.per_square_tile).max(late * late * self.per_square_ms))
        })
    }
}
