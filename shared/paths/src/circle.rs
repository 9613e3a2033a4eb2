//! When a leg is inside a circle, found on the path between its points.

use spoor_model::Point;

/// A disc that includes its edge.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Circle {
    /// Its centre, in tiles east.
    pub x: f64,
    /// Its centre, in tiles south.
    pub y: f64,
    /// In tiles.
    pub radius: f64,
}

/// One unbroken stay in a circle.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Passage {
    pub enter_ms: i64,
    pub exit_ms: i64,
    /// When it was first at its nearest to the centre.
    pub closest_ms: i64,
    /// How near that was, in tiles.
    pub distance: f64,
}

impl Passage {
    /// Carries on with a passage that begins where this one ends.
    pub fn extend(&mut self, next: Self) {
        self.exit_ms = next.exit_ms;
        if next.distance < self.distance {
            (self.closest_ms, self.distance) = (next.closest_ms, next.distance);
        }
    }
}

impl Circle {
    pub fn contains(self, point: &Point) -> bool {
        (point.x - self.x).powi(2) + (point.y - self.y).powi(2) <= self.radius.powi(2)
    }

    /// Whether it shares a point with the box between two corners.
    pub fn touches(self, min: [f64; 2], max: [f64; 2]) -> bool {
        let outside = |centre: f64, axis: usize| (min[axis] - centre).max(centre - max[axis]).max(0.0);
        outside(self.x, 0).powi(2) + outside(self.y, 1).powi(2) <= self.radius.powi(2)
    }

    /// A leg's stays inside, in order.
    pub fn passages(self, leg: &[Point]) -> Vec<Passage> {
        let mut passages = Vec::from_iter(leg.first().and_then(|first| self.crossing(first, first)));
        for pair in leg.windows(2) {
            let Some(passage) = self.crossing(&pair[0], &pair[1]) else { continue };
            match passages.last_mut() {
                Some(last) if self.contains(&pair[0]) => last.extend(passage),
                _ => passages.push(passage),
            }
        }
        passages
    }

    /// The part of the straight line from `a` to `b` that is inside.
    fn crossing(self, a: &Point, b: &Point) -> Option<Passage> {
        let (x, y, dx, dy) = (a.x - self.x, a.y - self.y, b.x - a.x, b.y - a.y);
        let squared_length = dx * dx + dy * dy;
        let squared_distance = |share: f64| (x + dx * share).powi(2) + (y + dy * share).powi(2);
        // Shares are of the way from `a` to `b`. This one is the nearest on the endless line through them.
        let foot = if squared_length > 0.0 { -(x * dx + y * dy) / squared_length } else { 0.0 };
        let closest = foot.clamp(0.0, 1.0);
        // The ends are judged by `contains` alone, so that rounding cannot part two lines that meet on the edge.
        let (starts_inside, ends_inside) = (self.contains(a), self.contains(b));
        if !starts_inside && !ends_inside && squared_distance(closest) > self.radius.powi(2) {
            return None;
        }
        let half_chord = ((self.radius.powi(2) - squared_distance(foot)).max(0.0) / squared_length).sqrt();
        let time = |share: f64| a.time_ms + ((b.time_ms - a.time_ms) as f64 * share.clamp(0.0, 1.0)).round() as i64;
        Some(Passage {
            enter_ms: if starts_inside { a.time_ms } else { time(foot - half_chord) },
            exit_ms: if ends_inside { b.time_ms } else { time(foot + half_chord) },
            closest_ms: time(closest),
            distance: squared_distance(closest).sqrt(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use spoor_model::Tick;

    fn passages(leg: &[(i64, f64, f64)]) -> Vec<(i64, i64, i64, f64)> {
        let leg: Vec<_> =
            leg.iter().map(|&(time_ms, x, y)| Point { time_ms, tick: Tick::saturating(0), x, y }).collect();
        let found = Circle { x: 0.0, y: 0.0, radius: 5.0 }.passages(&leg);
        found.iter().map(|p| (p.enter_ms, p.closest_ms, p.exit_ms, p.distance)).collect()
    }

    #[test]
    fn a_pass_between_two_points_counts() {
        assert_eq!(passages(&[(0, -50.0, 3.0), (1000, 50.0, 3.0)]), [(460, 500, 540, 3.0)]);
        assert_eq!(passages(&[(0, -50.0, 5.0), (1000, 50.0, 5.0)]), [(500, 500, 500, 5.0)]);
        assert_eq!(passages(&[(0, -50.0, 5.1), (1000, 50.0, 5.1)]), []);
    }

    #[test]
    fn a_stay_lasts_through_stops_and_a_return_is_another() {
        let leg = [(0, 10.0, 0.0), (900, 1.0, 0.0), (2000, 1.0, 0.0), (2900, 10.0, 0.0), (3400, 5.0, 0.0)];
        assert_eq!(passages(&leg), [(500, 900, 2400, 1.0), (3400, 3400, 3400, 5.0)]);
        assert_eq!(passages(&[(7, 0.0, 2.0)]), [(7, 7, 7, 2.0)]);
    }
}
