//! Legs: the stretches of a session along which a player's place may be interpolated.

use std::ops::Range;

use spoor_model::{Point, Tick, Window};

use crate::Rules;

/// Divides a session's points at jumps, and at long gaps that end somewhere else.
pub fn split<'a>(points: &'a [Point], rules: &Rules) -> impl Iterator<Item = &'a [Point]> {
    points.chunk_by(|a, b| joins(a, b, rules))
}

/// Whether a point and the next lie on one leg.
#[inline]
pub fn joins(a: &Point, b: &Point, rules: &Rules) -> bool {
    let distance = a.distance(b);
    let ticks = (b.tick.get() - a.tick.get()) as f64;
    let jump = distance * Tick::PER_SECOND as f64 > rules.jump_speed * ticks;
    let gap = (b.time_ms - a.time_ms).max(b.tick.millis_since(a.tick)) > rules.gap_ms;
    !(jump || gap && distance > rules.epsilon)
}

/// The points inside `window`, and the first one on or beyond each of its edges.
/// If all of them lie to one side, that is the nearest alone.
pub fn reach(points: &[Point], window: Window) -> Range<usize> {
    let inside = points.partition_point(|point| point.time_ms < window.from_ms);
    let beyond = points.partition_point(|point| point.time_ms <= window.to_ms);
    let on_first_edge = points.get(inside).is_some_and(|point| point.time_ms == window.from_ms);
    let on_last_edge = points[..beyond].last().is_some_and(|point| point.time_ms == window.to_ms);
    inside.saturating_sub(usize::from(!on_first_edge))..(beyond + usize::from(!on_last_edge)).min(points.len())
}

/// From a leg's first point to its last.
pub fn window(leg: &[Point]) -> Window {
    leg.first().zip(leg.last()).map_or(Window::NEVER, |(a, b)| Window { from_ms: a.time_ms, to_ms: b.time_ms })
}

/// The part of a leg that is needed to draw `window`, or `None` if the leg lies outside it.
pub fn clip(leg: &[Point], window: Window) -> Option<&[Point]> {
    (!leg.is_empty() && self::window(leg).overlaps(window)).then(|| &leg[reach(leg, window)])
}

/// Exactly the part of a leg that lies in `window`, with a new point wherever an edge falls between two.
pub fn cut(leg: &[Point], window: Window) -> Vec<Point> {
    let reached = clip(leg, window).unwrap_or_default();
    let onto_edge = |point: &Point| match point.time_ms {
        time_ms if time_ms < window.from_ms => at_time(reached, window.from_ms),
        time_ms if time_ms > window.to_ms => at_time(reached, window.to_ms),
        _ => Some(*point),
    };
    reached.iter().filter_map(onto_edge).collect()
}

/// Like [`cut`], but the new points lie on whole ticks, so that ε holds right up to there.
pub fn part(points: &[Point], window: Window) -> Option<Vec<Point>> {
    let on_edge = |point: &Point| {
        let time_ms = point.time_ms.clamp(window.from_ms, window.to_ms);
        if time_ms == point.time_ms {
            return Some(*point);
        }
        at_tick(points, at_time(points, time_ms)?.tick).map(|crossing| Point { time_ms, ..crossing })
    };
    clip(points, window)?.iter().map(on_edge).collect()
}

/// Where the player was at a wall time, or `None` outside the leg.
pub fn at_time(leg: &[Point], time_ms: i64) -> Option<Point> {
    interpolate(leg, time_ms, |point| point.time_ms)
}

/// Where the player was at a tick, or `None` outside the leg. This is the reading for which ε is promised.
pub fn at_tick(leg: &[Point], tick: Tick) -> Option<Point> {
    interpolate(leg, tick.get() as i64, |point| point.tick.get() as i64)
}

/// Tiles travelled along a leg.
pub fn length(leg: &[Point]) -> f64 {
    leg.windows(2).map(|pair| pair[0].distance(&pair[1])).sum()
}

fn interpolate(leg: &[Point], when: i64, clock: fn(&Point) -> i64) -> Option<Point> {
    let (reached, ahead) = leg.split_at(leg.partition_point(|point| clock(point) <= when));
    let a = reached.last()?;
    if clock(a) == when {
        return Some(*a);
    }
    let b = ahead.first()?;
    let share = (when - clock(a)) as f64 / (clock(b) - clock(a)) as f64;
    Some(Point {
        time_ms: a.time_ms + ((b.time_ms - a.time_ms) as f64 * share).round() as i64,
        tick: Tick::saturating(a.tick.get() + ((b.tick.get() - a.tick.get()) as f64 * share).round() as u64),
        x: a.x + (b.x - a.x) * share,
        y: a.y + (b.y - a.y) * share,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn point(time_ms: i64, tick: u64, x: f64) -> Point {
        Point { time_ms, tick: Tick::saturating(tick), x, y: 0.0 }
    }

    fn breaks(next: Point) -> bool {
        split(&[point(0, 0, 0.0), next], &Rules::default()).count() == 2
    }

    #[test]
    fn a_jump_starts_a_leg() {
        assert!(!breaks(point(1000, 60, 250.0)));
        assert!(breaks(point(1000, 60, 250.1)));
        assert!(breaks(point(10, 0, 0.01)), "two places on one tick");
        assert!(!breaks(point(10, 0, 0.0)));
    }

    #[test]
    fn a_gap_starts_a_leg_only_if_it_ends_elsewhere() {
        assert!(!breaks(point(15_000, 900, 5.0)));
        assert!(breaks(point(15_001, 900, 5.0)));
        assert!(breaks(point(100, 901, 5.0)));
        assert!(!breaks(point(50_000, 3000, 0.0)));
    }

    #[test]
    fn a_clipped_leg_reaches_the_first_point_on_or_beyond_each_edge() {
        let leg = [0, 10, 20, 30].map(|time| point(time, time as u64, 0.0));
        let times = |from_ms, to_ms| {
            clip(&leg, Window { from_ms, to_ms }).map(|points| points.iter().map(|p| p.time_ms).collect::<Vec<_>>())
        };
        assert_eq!(times(12, 18), Some(vec![10, 20]));
        assert_eq!(times(10, 20), Some(vec![10, 20]));
        assert_eq!(times(9, 21), Some(vec![0, 10, 20, 30]));
        assert_eq!(times(30, 99), Some(vec![30]));
        assert_eq!(times(-5, 0), Some(vec![0]));
        assert_eq!(times(31, 99), None);
    }

    #[test]
    fn interpolation_is_linear_and_stays_within_the_leg() {
        let leg = [point(1000, 60, 0.0), point(3000, 120, 8.0)];
        assert_eq!(at_time(&leg, 1500), Some(point(1500, 75, 2.0)));
        assert_eq!(at_tick(&leg, Tick::saturating(90)), Some(point(2000, 90, 4.0)));
        assert_eq!(at_time(&leg, 3000), Some(leg[1]));
        assert_eq!((at_time(&leg, 999), at_time(&leg, 3001)), (None, None));
    }
}
