//! Where chunks and tiles lie.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// The chunks that hold the coordinates which a position may have.
pub const CHUNK_COORDINATES: RangeInclusive<i32> = -(1 << 18)..=(1 << 18) - 1;

/// The coarsest level. One below it, four tiles already cover every chunk.
pub const MAX_LEVEL: u8 = 16;

/// A tile of level 0 is 2³ chunks wide.
const CHUNK_BITS: u8 = 3;

/// A tile of the pyramid. Its top left pixel is at (`x`, `y`) × 256 × 2^`level`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TileId {
    pub level: u8,
    pub x: i32,
    pub y: i32,
}

impl TileId {
    /// The tile of level 0 that holds a chunk.
    pub fn of_chunk(x: i32, y: i32) -> Self {
        Self { level: 0, x: x >> CHUNK_BITS, y: y >> CHUNK_BITS }
    }

    /// The tile that covers it at a level that is no finer than its own.
    #[must_use]
    pub fn at_level(self, level: u8) -> Self {
        Self { level, x: self.x >> (level - self.level), y: self.y >> (level - self.level) }
    }

    /// The tile that covers it one level up.
    #[must_use]
    pub fn parent(self) -> Self {
        self.at_level(self.level + 1)
    }

    /// The region whose history holds it.
    #[must_use]
    pub fn region(self) -> Self {
        self.at_level(self.level / 3 * 3 + 2)
    }
}

/// The smallest rectangle around some chunks, in chunk coordinates. It includes all four of its edges.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bounds {
    pub left: i32,
    pub top: i32,
    pub right: i32,
    pub bottom: i32,
}

impl Bounds {
    pub(crate) fn including(bounds: Option<Self>, x: i32, y: i32) -> Self {
        let Self { left, top, right, bottom } = bounds.unwrap_or(Self { left: x, top: y, right: x, bottom: y });
        Self { left: left.min(x), top: top.min(y), right: right.max(x), bottom: bottom.max(y) }
    }

    /// The last level that version 0.1 stored: the first at which two tiles by two cover everything. No single tile ever does
    /// for a map around the origin. Coarser levels are quickly made from these four.
    pub fn top_level(self) -> u8 {
        let fits = |level: &u8| {
            let (first, last) = self.corners(*level);
            last.x - first.x < 2 && last.y - first.y < 2
        };
        (0..MAX_LEVEL).find(fits).unwrap_or(MAX_LEVEL)
    }

    /// The tiles of [`Bounds::top_level`] that it touches.
    pub fn top_tiles(self) -> impl Iterator<Item = TileId> {
        let (first, last) = self.corners(self.top_level());
        (first.y..=last.y).flat_map(move |y| (first.x..=last.x).map(move |x| TileId { x, y, ..first }))
    }

    fn corners(self, level: u8) -> (TileId, TileId) {
        (
            TileId::of_chunk(self.left, self.top).at_level(level),
            TileId::of_chunk(self.right, self.bottom).at_level(level),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn negative_coordinates_round_down() {
        let tile = TileId::of_chunk(-1, -9);
        assert_eq!((tile.x, tile.y), (-1, -2));
        assert_eq!(tile.at_level(9), TileId { level: 9, x: -1, y: -1 });
        assert_eq!(tile.region(), TileId { level: 2, x: -1, y: -1 });
    }

    #[test]
    fn the_pyramid_is_as_tall_as_the_map_is_wide() {
        let around = |reach: i32| Bounds { left: -reach, top: -reach, right: reach - 1, bottom: reach - 1 };
        assert_eq!([8, 9, 64, 1 << 18].map(|reach| around(reach).top_level()), [0, 1, 3, 15]);
        assert_eq!(around(64).top_tiles().count(), 4);
    }
}
