//! Replays a file of tiles, and gives each chunk whole for every moment at which it was painted.

use std::collections::{BTreeMap, BTreeSet};

use spoor_api::events::{Chunk, Posted};
use spoor_client::batch::Batch;
use spoor_model::Surface;
use spoor_terrain::encode_colors;

use super::tiles::{CHUNKS, Colors, Paint, SIDE};

pub struct Canvas<'a> {
    surface: &'a Surface,
    /// The file's x and y.
    tile: [i32; 2],
    chunks: BTreeMap<[usize; 2], Box<Colors>>,
    /// The chunks that were painted at `time_ms`. One change is often several records, and nobody saw it half done.
    wet: BTreeSet<[usize; 2]>,
    time_ms: i64,
    /// The chunks that were recoloured before they were charted. Their other pixels are black, as in the plugin.
    pub uncharted: u64,
}

impl<'a> Canvas<'a> {
    pub fn new(surface: &'a Surface, tile: [i32; 2]) -> Self {
        Self { surface, tile, chunks: BTreeMap::new(), wet: BTreeSet::new(), time_ms: 0, uncharted: 0 }
    }

    /// Takes the next record, and adds the moment before it to the batch if that is over.
    pub fn paint(&mut self, time_ms: i64, paint: Paint, batch: &mut Batch) {
        if time_ms != self.time_ms {
            self.finish(batch);
            self.time_ms = time_ms;
        }
        match paint {
            Paint::Chunk(place, colors) => {
                self.chunks.insert(place, colors);
                self.wet.insert(place);
            }
            Paint::Pixels(color, pixels) => {
                for [x, y] in pixels.into_iter().map(|pixel| pixel.map(usize::from)) {
                    let place = [x / SIDE, y / SIDE];
                    let colors = self.chunks.entry(place).or_insert_with(|| {
                        self.uncharted += 1;
                        Box::new([0; _])
                    });
                    colors[y % SIDE * SIDE + x % SIDE] = color;
                    self.wet.insert(place);
                }
            }
        }
    }

    /// Adds the last moment to the batch.
    pub fn finish(&mut self, batch: &mut Batch) {
        for place in std::mem::take(&mut self.wet) {
            let [x, y] = [0, 1].map(|axis| self.tile[axis] * CHUNKS as i32 + place[axis] as i32);
            let (surface, colors) = (self.surface.to_string(), encode_colors(&self.chunks[&place]));
            batch.push(&Posted::Chunk(Chunk {
                surface,
                x,
                y,
                colors,
                time_ms: Some(self.time_ms),
                ..Chunk::default()
            }));
        }
    }
}
