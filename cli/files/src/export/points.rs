//! The points of a leg, which the API gives as tuples.

use spoor_model::{Point, Tick};

/// A leg reaches beyond the window that was asked for, to its next stored point.
pub fn points(leg: &[(i64, u64, f64, f64)]) -> impl Iterator<Item = Point> {
    leg.iter().map(|&(time_ms, tick, x, y)| Point { time_ms, tick: Tick::saturating(tick), x, y })
}
