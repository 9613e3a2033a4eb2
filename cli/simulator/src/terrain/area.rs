//! Rectangles of whole tiles.

use std::ops::Range;

use crate::route::Spot;

/// Tiles east and south.
pub type Tile = [i32; 2];

/// The tiles in some columns and rows.
#[derive(Debug, Clone)]
pub struct Area {
    pub x: Range<i32>,
    pub y: Range<i32>,
}

/// The middle of a tile.
pub fn middle([x, y]: Tile) -> Spot {
    [f64::from(x) + 0.5, f64::from(y) + 0.5]
}

impl Area {
    /// The smallest area that has two places in it, and `margin` tiles around them.
    pub fn around([a, b]: [Spot; 2], margin: f64) -> Self {
        let span = |a: f64, b: f64| (a.min(b) - margin).floor() as i32..(a.max(b) + margin).ceil() as i32;
        Self { x: span(a[0], b[0]), y: span(a[1], b[1]) }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.x.start < other.x.end
            && other.x.start < self.x.end
            && self.y.start < other.y.end
            && other.y.start < self.y.end
    }

    pub fn contains(&self, other: &Self) -> bool {
        let covers = |outer: &Range<i32>, inner: &Range<i32>| outer.start <= inner.start && inner.end <= outer.end;
        covers(&self.x, &other.x) && covers(&self.y, &other.y)
    }

    /// The tiles that are in both.
    pub fn shared_with(&self, other: &Self) -> impl Iterator<Item = Tile> + use<> {
        let shared = |a: &Range<i32>, b: &Range<i32>| a.start.max(b.start)..a.end.min(b.end);
        let columns = shared(&self.x, &other.x);
        shared(&self.y, &other.y).flat_map(move |y| columns.clone().map(move |x| [x, y]))
    }

    /// Tiles to a place, or 0 if it is inside.
    pub fn distance(&self, [x, y]: Spot) -> f64 {
        let gap = |span: &Range<i32>, at: f64| (f64::from(span.start) - at).max(at - f64::from(span.end)).max(0.0);
        gap(&self.x, x).hypot(gap(&self.y, y))
    }
}
