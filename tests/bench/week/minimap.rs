//! The room that the minimap plugin's `.bin` files take.
//!
//! The plugin stores a chunk whole only when it first sees it. From then on it always recolours, however much has
//! changed, with one record for each pair of an old and a new colour.

use std::io::Write;

use flate2::{Compression, write::ZlibEncoder};

use super::growth::Sent;

const CHUNK_HEAD: usize = 8;
const RECOLORING_HEAD: usize = 11;
const EACH_PIXEL: usize = 2;

/// What a chunk adds to its file.
pub fn bytes(Sent { plot, before, .. }: &Sent<'_>) -> usize {
    let Some(before) = before else {
        let (mut zlib, colors) = (ZlibEncoder::new(Vec::new(), Compression::best()), plot.colors.map(u16::to_le_bytes));
        let deflated = zlib.write_all(colors.as_flattened()).and_then(|()| zlib.finish());
        return CHUNK_HEAD + deflated.expect("room in a vector").len();
    };
    let mut pairs = Vec::from_iter(before.iter().zip(&plot.colors).filter(|(old, new)| old != new));
    let pixels = pairs.len();
    pairs.sort_unstable();
    pairs.dedup();
    pairs.len() * RECOLORING_HEAD + pixels * EACH_PIXEL
}
