//! Draws the ground in a circle, and none beyond it.

use spoor_api::terrain::Area;
use spoor_paths::Circle;
use spoor_terrain::{MAX_LEVEL, Tile, TileId};

use super::encloses;

/// About the most pixels across a picture. A larger circle is drawn from a coarser level.
const MAX_SIDE: f64 = 512.0;

const SIDE: i32 = Tile::SIDE as i32;

/// The pixels around a circle, counted from the origin at one level of the pyramid.
#[derive(Clone, Copy)]
pub struct Frame {
    circle: Circle,
    level: u8,
    pixels: Area,
}

impl Frame {
    pub fn around(circle: Circle) -> Self {
        let Circle { x, y, radius } = circle;
        let level = (0..MAX_LEVEL).find(|level| 2.0 * radius <= MAX_SIDE * f64::from(1 << level)).unwrap_or(MAX_LEVEL);
        let [left, top] = [x, y].map(|centre| ((centre - radius) / f64::from(1 << level)).floor() as i32);
        let [right, bottom] = [x, y].map(|centre| ((centre + radius) / f64::from(1 << level)).ceil() as i32);
        Self { circle, level, pixels: Area { left, top, right, bottom } }
    }

    /// In the game's tiles.
    pub fn area(self) -> Area {
        let Area { left, top, right, bottom } = self.pixels;
        let [left, top, right, bottom] = [left, top, right, bottom].map(|edge| edge << self.level);
        Area { left, top, right, bottom }
    }

    /// The tiles that it is drawn from.
    pub fn tiles(self) -> Vec<TileId> {
        let Area { left, top, right, bottom } = self.pixels;
        let span = |first: i32, past: i32| first.div_euclid(SIDE)..=(past - 1).div_euclid(SIDE);
        span(top, bottom).flat_map(|y| span(left, right).map(move |x| TileId { level: self.level, x, y })).collect()
    }

    /// A pixel that reaches out of the circle would tell of the ground there, so it stays transparent.
    pub fn png(self, tiles: &[(TileId, Tile)]) -> Result<Vec<u8>, png::EncodingError> {
        let Area { left, top, right, bottom } = self.pixels;
        let (width, height) = (right - left, bottom - top);
        let mut picture = vec![[0; 4]; (width * height) as usize];
        for (id, tile) in tiles {
            for (nth, colour) in (0..).zip(tile.rgba().as_chunks::<4>().0) {
                let (x, y) = (id.x * SIDE + nth % SIDE, id.y * SIDE + nth / SIDE);
                if encloses(self.circle, [x, y, x + 1, y + 1].map(|edge| f64::from(edge << self.level))) {
                    picture[((y - top) * width + x - left) as usize] = *colour;
                }
            }
        }
        crate::terrain::encode_rgba(picture.as_flattened(), width as u32, height as u32)
    }
}
