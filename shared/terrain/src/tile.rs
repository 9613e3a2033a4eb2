//! One tile of the pyramid at one time. Version 0.1 stored tiles in this form.

use std::collections::BTreeMap;

use spoor_model::wire::DecodeError;

use crate::{Input, TileId, cell, color, splice::What, track::FIRST};

const SIDE: usize = Tile::SIDE;
const CHUNK_SIDE: usize = 32;
const CHUNKS_ACROSS: usize = SIDE / CHUNK_SIDE;

// The parts of a tile lie back to back, each row by row. Only level 0 has blocked bits, and only version 0.1
// stored the times of its chunks.
const COLORS: usize = 0;
const CHARTED: usize = COLORS + SIDE * SIDE * 2;
const BLOCKED: usize = CHARTED + SIDE * SIDE / 8;
const TIMES: usize = BLOCKED + SIDE * SIDE / 8;
const BYTES: usize = TIMES + CHUNKS_ACROSS * CHUNKS_ACROSS * 8;

/// 256 × 256 pixels, each uncharted or of some colour. By default all are uncharted.
#[derive(Clone, PartialEq, Eq)]
pub struct Tile(Vec<u8>);

impl Default for Tile {
    fn default() -> Self {
        Self(vec![0; BYTES])
    }
}

impl Tile {
    /// Its width and height in pixels.
    pub const SIDE: usize = 256;

    /// Reads what version 0.1 stored.
    pub fn decode(stored: &[u8]) -> Result<Self, DecodeError> {
        match zstd::bulk::decompress(stored, BYTES).map_err(DecodeError::damaged)? {
            bytes if bytes.len() == BYTES => Ok(Self(bytes)),
            _ => Err(DecodeError::damaged("a tile is cut short")),
        }
    }

    /// Changes when the tile looks different.
    pub fn fingerprint(&self) -> u32 {
        crc32fast::hash(&self.0[COLORS..BLOCKED])
    }

    /// Four bytes a pixel, row by row, and transparent where uncharted.
    pub fn rgba(&self) -> Vec<u8> {
        let opaque = |[red, green, blue]: [u8; 3]| [red, green, blue, u8::MAX];
        let pixels = (0..SIDE * SIDE).map(|pixel| self.color(pixel).map(color::rgb888).map_or([0; 4], opaque));
        pixels.collect::<Vec<_>>().into_flattened()
    }

    /// A bit for each pixel that is charted, row by row and highest first.
    pub fn charted(&self) -> &[u8] {
        &self.0[CHARTED..BLOCKED]
    }

    /// Likewise for each pixel of level 0 on which no rail can be built.
    pub fn blocked(&self) -> &[u8] {
        &self.0[BLOCKED..TIMES]
    }

    /// Makes a tile of `level` from all that it covers of one finer level.
    pub fn overview(level: u8, mut finer: Vec<(TileId, Self)>) -> Self {
        while finer.first().is_some_and(|(id, _)| id.level < level) {
            let mut parents = BTreeMap::<_, Self>::new();
            for (id, tile) in &finer {
                parents.entry(id.parent()).or_default().shrink_in(*id, tile);
            }
            finer = parents.into_iter().collect();
        }
        finer.pop().map(|(_, tile)| tile).unwrap_or_default()
    }

    /// The chunks of a tile of level 0 that version 0.1 stored: each one's place in it, and its time.
    pub fn chunk_times(&self) -> impl Iterator<Item = (usize, i64)> {
        let times = self.0[TIMES..].as_chunks().0.iter().map(|time| i64::from_le_bytes(*time));
        times.enumerate().filter(|(slot, _)| self.color(corner(*slot)).is_some())
    }

    /// The same chunks as first states.
    pub fn first_states(&self, id: TileId) -> Vec<Input> {
        let mut inputs = Vec::new();
        for (slot, time_ms) in self.chunk_times() {
            let cell = Box::new(std::array::from_fn(|nth| {
                let pixel = corner(slot) + nth / CHUNK_SIDE * SIDE + nth % CHUNK_SIDE;
                cell::pixel(self.color(pixel).unwrap_or_default(), self.blocked()[pixel / 8] & 128 >> (pixel % 8) != 0)
            }));
            let (x, y) = (id.x * 8 + (slot % CHUNKS_ACROSS) as i32, id.y * 8 + (slot / CHUNKS_ACROSS) as i32);
            let input = |time_ms| Input { x, y, level: 0, time_ms, what: What::Stored(cell.clone()) };
            inputs.extend([FIRST + time_ms, time_ms].map(input));
        }
        inputs
    }

    /// Takes in the pixels of another, which are not charted here.
    pub(crate) fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own |= other);
    }

    /// Draws a square of a cell's pixels, whose side and place are multiples of eight.
    pub(crate) fn put(&mut self, left: usize, top: usize, side: usize, pixels: &[u32]) {
        for (y, row) in (top..top + side).zip(pixels.chunks(side)) {
            for (first, eight) in (y * SIDE + left..).step_by(8).zip(row.as_chunks::<8>().0) {
                let bits = |flag: u32| eight.iter().fold(0, |bits, pixel| bits << 1 | u8::from(pixel & flag != 0));
                (self.0[CHARTED + first / 8], self.0[BLOCKED + first / 8]) = (bits(cell::CHARTED), bits(cell::BLOCKED));
                let colors = eight.map(|pixel| cell::color(pixel).to_le_bytes());
                self.0[COLORS + first * 2..][..16].copy_from_slice(colors.as_flattened());
            }
        }
    }

    /// Draws a child on its quarter. A pixel is the mean of those of its four that are charted, so a thin edge never
    /// fades, and however far out one zooms, something is left.
    fn shrink_in(&mut self, id: TileId, child: &Self) {
        let [left, top] = [id.x, id.y].map(|at| (at & 1) as usize * SIDE / 2);
        for y in 0..SIDE / 2 {
            for x in 0..SIDE / 2 {
                let first = 2 * (y * SIDE + x);
                let four = [first, first + 1, first + SIDE, first + SIDE + 1];
                if let Some(color) = color::mean(four.into_iter().filter_map(|pixel| child.color(pixel))) {
                    self.set((top + y) * SIDE + left + x, color);
                }
            }
        }
    }

    fn color(&self, pixel: usize) -> Option<u16> {
        let is_charted = self.0[CHARTED + pixel / 8] & 128 >> (pixel % 8) != 0;
        is_charted.then(|| u16::from_le_bytes([self.0[COLORS + pixel * 2], self.0[COLORS + pixel * 2 + 1]]))
    }

    fn set(&mut self, pixel: usize, color: u16) {
        self.0[CHARTED + pixel / 8] |= 128 >> (pixel % 8);
        self.0[COLORS + pixel * 2..][..2].copy_from_slice(&color.to_le_bytes());
    }
}

/// The first pixel of one of a tile's chunks.
fn corner(slot: usize) -> usize {
    (slot / CHUNKS_ACROSS * SIDE + slot % CHUNKS_ACROSS) * CHUNK_SIDE
}
