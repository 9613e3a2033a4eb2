//! Cuts paths at a circle and a window.

use spoor_model::{PlayerId, Point, Tick, Window, stable_hash};
use spoor_paths::{Circle, Piece, SessionId, leg};

use crate::{
    questions::{
        cursor::Cursor,
        scan::{Overflow, Question},
    },
    reading::{BlockId, Listed, Place},
};

pub const ADVICE: &str = "share a shorter window or a smaller circle";

/// The most points in a share.
const MAX_POINTS: usize = 200_000;

/// The memory for a point at worst: as a stay of its own, and then also encoded.
const POINT_BYTES: usize = 160;

/// A path is cut this many tiles within the edge, so that rounding cannot put its end outside.
const MARGIN: f64 = 1e-6;

/// One unbroken part of a path. Its session is not told, since that began and ended elsewhere.
pub struct Stay {
    pub player: PlayerId,
    /// Its first time, and an id that follows from the stay alone.
    pub cursor: Cursor,
    /// Never empty.
    pub points: Vec<Point>,
}

pub struct Stays {
    circle: Circle,
    window: Window,
    blocks: Vec<BlockId>,
    parts: Vec<(SessionId, PlayerId, Vec<Point>)>,
    points: usize,
}

impl Stays {
    pub fn new(circle: Circle, window: Window) -> Self {
        Self { circle, window, blocks: Vec::new(), parts: Vec::new(), points: 0 }
    }

    /// In order. Parts that meet at the point which two pieces share are one stay.
    pub fn joined(mut self) -> Vec<Stay> {
        self.parts.sort_by_key(|(session, _, points)| (*session, points[0].tick, points[0].time_ms, points.len()));
        self.parts.dedup_by(|(next_session, _, next), (session, _, points)| {
            let meet = session == next_session && points.last() == next.first();
            if meet {
                points.extend(&next[1..]);
            }
            meet
        });
        let stay = |(_, player, points): (_, PlayerId, Vec<Point>)| {
            let Point { time_ms, x, y, .. } = points[0];
            let words = [time_ms.to_le_bytes(), x.to_le_bytes(), y.to_le_bytes()];
            let id = SessionId(stable_hash(&[player.as_str().as_bytes(), words.as_flattened()]));
            Stay { player, cursor: Cursor { start_ms: time_ms, id }, points }
        };
        let mut stays = Vec::from_iter(self.parts.into_iter().map(stay));
        stays.sort_by_key(|stay| stay.cursor);
        stays
    }
}

impl Question for Stays {
    const ADVICE: &str = ADVICE;

    fn note(&mut self, listed: &Listed<'_>) {
        let [min, max] = listed.corners();
        if self.circle.touches(min, max) {
            self.blocks.push(listed.block);
        }
    }

    fn wanted(&mut self) -> Vec<BlockId> {
        std::mem::take(&mut self.blocks)
    }

    fn memory_bytes(&self, points: usize) -> usize {
        points.min(MAX_POINTS) * POINT_BYTES
    }

    fn add(&mut self, _: Place<'_>, piece: &Piece) -> Result<(), Overflow> {
        for points in piece.legs.iter().flat_map(|points| inside(self.circle, &leg::cut(points, self.window))) {
            self.points += points.len();
            self.parts.push((piece.session.id, piece.session.player.clone(), points));
        }
        if self.points > MAX_POINTS {
            Err(Overflow(format!("its paths have over {MAX_POINTS} points")))
        } else {
            Ok(())
        }
    }
}

/// The parts of a leg that lie in a circle, with a new point wherever it crosses the edge.
fn inside(circle: Circle, leg: &[Point]) -> Vec<Vec<Point>> {
    let mut parts = Vec::new();
    let mut part = Vec::from_iter(leg.first().copied().filter(|first| circle.contains(first)));
    for pair in leg.windows(2) {
        let (a, b) = (&pair[0], &pair[1]);
        let chord = chord(circle, a, b);
        if !circle.contains(a) {
            part.extend(chord.map(|[enter, _]| between(a, b, enter)));
        }
        if circle.contains(b) {
            part.push(*b);
        } else {
            part.extend(chord.map(|[_, exit]| between(a, b, exit)));
            parts.extend(Some(std::mem::take(&mut part)).filter(|part| !part.is_empty()));
        }
    }
    parts.extend(Some(part).filter(|part| !part.is_empty()));
    parts
}

/// Where the line from `a` to `b` enters a circle and leaves it, as shares of the way.
fn chord(circle: Circle, a: &Point, b: &Point) -> Option<[f64; 2]> {
    let (x, y, dx, dy) = (a.x - circle.x, a.y - circle.y, b.x - a.x, b.y - a.y);
    let squared_length = dx * dx + dy * dy;
    let foot = -(x * dx + y * dy) / squared_length;
    let room = (circle.radius - MARGIN).powi(2) - (x + dx * foot).powi(2) - (y + dy * foot).powi(2);
    // This is NaN for a line that misses the circle or has no length, and then both comparisons fail.
    let half = (room / squared_length).sqrt();
    (foot - half <= 1.0 && foot + half >= 0.0).then(|| [(foot - half).max(0.0), (foot + half).min(1.0)])
}

fn between(a: &Point, b: &Point, share: f64) -> Point {
    Point {
        time_ms: a.time_ms + ((b.time_ms - a.time_ms) as f64 * share).round() as i64,
        tick: Tick::saturating(
            a.tick.get() + (b.tick.get().saturating_sub(a.tick.get()) as f64 * share).round() as u64,
        ),
        x: a.x + (b.x - a.x) * share,
        y: a.y + (b.y - a.y) * share,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The times of the parts that are within 5 tiles of the origin.
    fn times(leg: &[(i64, f64, f64)]) -> Vec<Vec<i64>> {
        let leg = Vec::from_iter(leg.iter().map(|&(time_ms, x, y)| Point { time_ms, tick: Tick::saturating(0), x, y }));
        let circle = Circle { x: 0.0, y: 0.0, radius: 5.0 };
        let parts = inside(circle, &leg);
        assert!(parts.iter().flatten().all(|point| circle.contains(point)));
        parts.iter().map(|part| part.iter().map(|point| point.time_ms).collect()).collect()
    }

    #[test]
    fn a_leg_is_cut_wherever_it_crosses_the_edge() {
        assert_eq!(times(&[(0, -50.0, 3.0), (1000, 50.0, 3.0)]), [[460, 540]]);
        let there_and_back = [(0, 1.0, 0.0), (100, 1.0, 0.0), (1000, 10.0, 0.0), (2000, 0.0, 0.0)];
        assert_eq!(times(&there_and_back), [vec![0, 100, 500], vec![1500, 2000]]);
        assert_eq!(times(&[(7, 0.0, 5.0)]), [[7]]);
    }

    #[test]
    fn a_leg_that_stays_outside_leaves_nothing() {
        for leg in [[(0, -50.0, 5.1), (9, 50.0, 5.1)], [(0, 50.0, 0.0), (9, 6.0, 0.0)], [(0, 6.0, 0.0), (9, 6.0, 0.0)]]
        {
            assert!(times(&leg).is_empty(), "{leg:?}");
        }
    }
}
