//! Simplification leaves long stretches without a point, which a server would take for gaps and time-outs. Points on
//! the path keep them in one piece.

use spoor_model::{Point, Tick};

use crate::Rules;

/// The points of a leg, which the API gives as tuples.
pub fn points(leg: &[(i64, u64, f64, f64)]) -> impl Iterator<Item = Point> {
    leg.iter().map(|&(time_ms, tick, x, y)| Point { time_ms, tick: Tick::saturating(tick), x, y })
}

/// A leg that stays one under `rules`. Each point comes with whether it was added.
pub fn unbroken(leg: impl IntoIterator<Item = Point>, rules: Rules) -> impl Iterator<Item = (Point, bool)> {
    let mut previous = None;
    leg.into_iter().flat_map(move |to| {
        let from = previous.replace(to).unwrap_or(to);
        let wall_ms = to.time_ms - from.time_ms;
        let (gap_ms, limit_ms) = if from.same_place(&to) {
            (wall_ms, rules.timeout_ms)
        } else {
            (wall_ms.max(to.tick.millis_since(from.tick)), rules.gap_ms)
        };
        // The spare seconds leave room for rounding.
        let steps = if gap_ms > limit_ms { gap_ms / (limit_ms - limit_ms / 15) + 1 } else { 1 };
        between(from, to, steps as u64).map(|point| (point, true)).chain([(to, false)])
    })
}

/// The points that divide a line into even steps.
pub fn between(from: Point, to: Point, steps: u64) -> impl Iterator<Item = Point> {
    let (wall_ms, ticks) = (to.time_ms - from.time_ms, to.tick.get().saturating_sub(from.tick.get()));
    (1..steps).map(move |step| {
        let share = step as f64 / steps as f64;
        let elapsed = (ticks as f64 * share).round();
        // The stored path is promised by tick, so the place follows the tick as it was rounded.
        let way = if ticks == 0 { share } else { elapsed / ticks as f64 };
        Point {
            time_ms: from.time_ms + (wall_ms as f64 * share).round() as i64,
            tick: Tick::saturating(from.tick.get() + elapsed as u64),
            x: from.x + (to.x - from.x) * way,
            y: from.y + (to.y - from.y) * way,
        }
    })
}
