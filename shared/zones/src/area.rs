//! A zone's rectangle, and where a path meets it.

use spoor_model::{MAX_COORDINATE, Point};

use crate::ZoneError;

/// Someone who has entered a zone has left it once they are over this many tiles outside.
pub const MARGIN: f64 = 4.0;

/// Left, top, right and bottom, in tiles. The edges belong to it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Area(pub(crate) [f64; 4]);

impl Area {
    pub fn new(edges @ [left, top, right, bottom]: [f64; 4]) -> Result<Self, ZoneError> {
        let why = if !edges.iter().all(|tiles| tiles.abs() <= MAX_COORDINATE) {
            format!("must have numbers from -{MAX_COORDINATE} to {MAX_COORDINATE}")
        } else if left > right {
            format!("is inverted: it is [minX, minY, maxX, maxY], but minX ({left}) is over maxX ({right})")
        } else if top > bottom {
            format!("is inverted: it is [minX, minY, maxX, maxY], but minY ({top}) is over maxY ({bottom})")
        } else if left == right || top == bottom {
            "is empty: it is [minX, minY, maxX, maxY], and needs a width and a height".into()
        } else {
            return Ok(Self(edges));
        };
        Err(ZoneError::new("area", why))
    }

    pub fn edges(self) -> [f64; 4] {
        self.0
    }

    /// Whether a path that stays between two corners can bear on who is in it.
    pub fn is_near(self, [[left, top], [right, bottom]]: [[f64; 2]; 2]) -> bool {
        self.grown(MARGIN).overlaps(Self([left, top, right, bottom]))
    }

    /// A leg without the points that make no difference to who enters, which are most.
    pub fn thin(self, leg: &[Point]) -> Vec<Point> {
        let [left, top, right, bottom] = self.grown(MARGIN).0;
        // Each of these regions is convex, so a shortcut between two of its points stays in it.
        let regions = |it: &Point| {
            let is_in = [self.contains(it), it.x < left, it.y < top, it.x > right, it.y > bottom];
            is_in.into_iter().fold(0_u8, |bits, is_in| bits << 1 | u8::from(is_in))
        };
        let mut kept = Vec::new();
        for point in leg {
            if let [.., a, b] = &kept[..]
                && regions(a) & regions(b) & regions(point) != 0
            {
                kept.pop();
            }
            kept.push(*point);
        }
        kept
    }

    pub(crate) fn at([x, y]: [f64; 2]) -> Self {
        Self([x, y, x, y])
    }

    pub(crate) fn between(a: &Point, b: &Point) -> Self {
        Self::at([a.x, a.y]).union(Self::at([b.x, b.y]))
    }

    pub(crate) fn grown(self, by: f64) -> Self {
        let [left, top, right, bottom] = self.0;
        Self([left - by, top - by, right + by, bottom + by])
    }

    pub(crate) fn contains(self, point: &Point) -> bool {
        self.overlaps(Self::at([point.x, point.y]))
    }

    pub(crate) fn overlaps(self, Self(other): Self) -> bool {
        let Self(own) = self;
        own[0] <= other[2] && other[0] <= own[2] && own[1] <= other[3] && other[1] <= own[3]
    }

    pub(crate) fn union(self, Self(other): Self) -> Self {
        let Self(own) = self;
        Self([own[0].min(other[0]), own[1].min(other[1]), own[2].max(other[2]), own[3].max(other[3])])
    }

    /// What it shares with one that it overlaps.
    pub(crate) fn intersection(self, Self(other): Self) -> Self {
        let Self(own) = self;
        Self([own[0].max(other[0]), own[1].max(other[1]), own[2].min(other[2]), own[3].min(other[3])])
    }

    /// A part of it that has `point` and nothing of `other`, which the point is outside.
    pub(crate) fn without(mut self, other: Self, point: &Point) -> Self {
        if self.overlaps(other) {
            let [left, top, right, bottom] = other.0;
            let distances = [point.x - right, point.y - bottom, left - point.x, top - point.y];
            let side = (1..4).fold(0, |best, side| if distances[side] > distances[best] { side } else { best });
            self.0[side] = if side < 2 { other.0[side + 2].next_up() } else { other.0[side - 2].next_down() };
        }
        self
    }

    /// The nearest place in it.
    pub(crate) fn clamp(self, [x, y]: [f64; 2]) -> [f64; 2] {
        let [left, top, right, bottom] = self.0;
        [x.clamp(left, right), y.clamp(top, bottom)]
    }

    /// Where and when the straight way from `a` to `b` first touches it, with the tick of `b`.
    pub(crate) fn entry(self, a: &Point, b: &Point) -> Option<Point> {
        let (mut first, mut last) = (0.0_f64, 1.0_f64);
        for (from, to, min, max) in [(a.x, b.x, self.0[0], self.0[2]), (a.y, b.y, self.0[1], self.0[3])] {
            if from.max(to) < min || from.min(to) > max {
                return None;
            }
            if from != to {
                let [one, other] = [min, max].map(|edge| (edge - from) / (to - from));
                (first, last) = (first.max(one.min(other)), last.min(one.max(other)));
            }
        }
        (first <= last).then(|| Point {
            time_ms: a.time_ms + ((b.time_ms - a.time_ms) as f64 * first).round() as i64,
            tick: b.tick,
            x: a.x + (b.x - a.x) * first,
            y: a.y + (b.y - a.y) * first,
        })
    }
}
