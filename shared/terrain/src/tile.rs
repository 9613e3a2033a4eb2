//! One tile of the pyramid: painting chunks on it, shrinking it into its parent, and its stored form.

use std::{collections::BTreeMap, io};

use spoor_model::wire::DecodeError;

use crate::{Chunk, Inflater, Layer, LayerError, TileId, color};

const SIDE: usize = Tile::SIDE;
const CHUNK_SIDE: usize = 32;
const CHUNKS_ACROSS: usize = SIDE / CHUNK_SIDE;

// The parts of a tile lie back to back, each row by row. Only level 0 fills the last two.
const COLORS: usize = 0;
const CHARTED: usize = COLORS + SIDE * SIDE * 2;
const BLOCKED: usize = CHARTED + SIDE * SIDE / 8;
const TIMES: usize = BLOCKED + SIDE * SIDE / 8;
const BYTES: usize = TIMES + CHUNKS_ACROSS * CHUNKS_ACROSS * 8;

const ZSTD_LEVEL: i32 = 3;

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

    /// The stored form. Whoever stores it adds the version and the checksum.
    pub fn encode(&self) -> io::Result<Vec<u8>> {
        zstd::bulk::compress(&self.0, ZSTD_LEVEL)
    }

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

    /// How many chunks of this tile of level 0 are charted.
    pub(crate) fn chunks(&self) -> u64 {
        self.charted().iter().map(|bits| u64::from(bits.count_ones())).sum::<u64>() / (CHUNK_SIDE * CHUNK_SIDE) as u64
    }

    /// Puts a chunk in its place on this tile of level 0, unless a later one is there.
    pub(crate) fn paint(&mut self, chunk: &Chunk, inflater: &mut Inflater) -> Result<(), LayerError> {
        let [column, row] = [chunk.x, chunk.y].map(|chunks| chunks.rem_euclid(CHUNKS_ACROSS as i32) as usize);
        let slot = row * CHUNKS_ACROSS + column;
        if chunk.time_ms < i64::from_le_bytes(self.times()[slot]) {
            return Ok(());
        }
        let mut blocked = [0; CHUNK_SIDE * CHUNK_SIDE / 8];
        if let Some(deflated) = &chunk.blocked {
            blocked.copy_from_slice(inflater.inflate(Layer::Blocked, deflated)?);
        }
        let colors = inflater.inflate(Layer::Colors, &chunk.colors)?;
        self.times()[slot] = chunk.time_ms.to_le_bytes();
        let lines = colors.chunks(CHUNK_SIDE * 2).zip(blocked.chunks(CHUNK_SIDE / 8));
        for (y, (colors, blocked)) in (row * CHUNK_SIDE..).zip(lines) {
            let pixel = y * SIDE + column * CHUNK_SIDE;
            self.0[COLORS + pixel * 2..][..colors.len()].copy_from_slice(colors);
            self.0[CHARTED + pixel / 8..][..blocked.len()].fill(u8::MAX);
            self.0[BLOCKED + pixel / 8..][..blocked.len()].copy_from_slice(blocked);
        }
        Ok(())
    }

    /// Draws a child on its quarter. A pixel is the mean of those of its four that are charted, so a thin edge never
    /// fades, and however far out one zooms, something is left.
    pub(crate) fn shrink_in(&mut self, id: TileId, child: &Self) {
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

    fn times(&mut self) -> &mut [[u8; 8]] {
        self.0[TIMES..].as_chunks_mut().0
    }
}
