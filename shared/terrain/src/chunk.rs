//! A chunk as the game sends it: 32 × 32 tiles, in layers that are deflated and in base64.

use std::io::Write;

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT},
};
use flate2::{Compression, Decompress, FlushDecompress, Status, write::ZlibEncoder};

/// Three times what a layer takes if it does not compress at all. A deflate stream can be padded without end.
const MAX_TEXT_BYTES: usize = 8192;

/// What was charted in one place. Its layers stay deflated until they are painted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Chunk {
    /// Chunks east.
    pub x: i32,
    /// Chunks south.
    pub y: i32,
    /// Of two chunks in one place, the later counts.
    pub time_ms: i64,
    /// [`Layer::Colors`].
    pub colors: Vec<u8>,
    /// [`Layer::Blocked`]. Without it, what was blocked before still is.
    pub blocked: Option<Vec<u8>>,
}

/// One fact about each tile of a chunk, row by row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layer {
    /// Little-endian RGB565.
    Colors,
    /// A bit, highest first, that is set where a rail cannot be built.
    Blocked,
}

impl Layer {
    const fn bytes(self) -> usize {
        match self {
            Self::Colors => 32 * 32 * 2,
            Self::Blocked => 32 * 32 / 8,
        }
    }
}

/// Why a layer cannot be used. It reads as the rest of a sentence that starts with the field.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum LayerError {
    #[error("must be at most {MAX_TEXT_BYTES} characters long")]
    Text,
    #[error("is not valid base64")]
    Base64,
    #[error("is not one whole zlib stream")]
    Zlib,
    #[error("must inflate to {expected} bytes, but gives {found}")]
    Short { expected: usize, found: usize },
    #[error("must inflate to {expected} bytes, but gives more")]
    Long { expected: usize },
}

/// Inflates layers into a buffer of fixed size, so that a bomb costs no more than a chunk.
pub struct Inflater {
    zlib: Decompress,
    buffer: [u8; Layer::Colors.bytes() + 1],
}

impl Default for Inflater {
    fn default() -> Self {
        Self { zlib: Decompress::new(true), buffer: [0; _] }
    }
}

impl Inflater {
    /// Takes an event's field out of base64, if it would inflate.
    pub fn check(&mut self, layer: Layer, text: &str) -> Result<Vec<u8>, LayerError> {
        if text.len() > MAX_TEXT_BYTES {
            return Err(LayerError::Text);
        }
        let deflated = STANDARD_PAD_INDIFFERENT.decode(text).map_err(|_| LayerError::Base64)?;
        self.inflate(layer, &deflated)?;
        Ok(deflated)
    }

    pub(crate) fn inflate(&mut self, layer: Layer, deflated: &[u8]) -> Result<&[u8], LayerError> {
        let expected = layer.bytes();
        self.zlib.reset(true);
        // One byte more than it should give is enough to tell that it gives too much.
        let status = self.zlib.decompress(deflated, &mut self.buffer[..=expected], FlushDecompress::Finish);
        let is_whole = matches!(status, Ok(Status::StreamEnd)) && self.zlib.total_in() == deflated.len() as u64;
        match self.zlib.total_out() as usize {
            found if found > expected => Err(LayerError::Long { expected }),
            _ if !is_whole => Err(LayerError::Zlib),
            found if found < expected => Err(LayerError::Short { expected, found }),
            _ => Ok(&self.buffer[..expected]),
        }
    }
}

/// An event's `colors`, from RGB565 row by row.
pub fn encode_colors(colors: &[u16; 1024]) -> String {
    encode(colors.map(u16::to_le_bytes).as_flattened())
}

/// An event's `blocked`, from its tiles row by row.
pub fn encode_blocked(blocked: &[bool; 1024]) -> String {
    let bytes = blocked.chunks(8).map(|bits| bits.iter().fold(0, |byte, bit| byte << 1 | u8::from(*bit)));
    encode(&bytes.collect::<Vec<_>>())
}

fn encode(bytes: &[u8]) -> String {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    STANDARD.encode(encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("a vector takes every write"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layer_must_be_one_stream_of_exactly_its_size() {
        let mut inflater = Inflater::default();
        let good = inflater.check(Layer::Colors, &encode(&[7; 2048])).unwrap();
        let wrong_checksum = [&good[..good.len() - 1], &[!good[good.len() - 1]]].concat();
        for (text, error) in [
            (encode(&[7; 2047]), LayerError::Short { expected: 2048, found: 2047 }),
            (encode(&[7; 2049]), LayerError::Long { expected: 2048 }),
            (encode(&[0; 200_000]), LayerError::Long { expected: 2048 }),
            (STANDARD.encode(&good[..good.len() - 2]), LayerError::Zlib),
            (STANDARD.encode([&good[..], b"x"].concat()), LayerError::Zlib),
            (STANDARD.encode(wrong_checksum), LayerError::Zlib),
            (String::new(), LayerError::Zlib),
            ("e*".into(), LayerError::Base64),
            ("A".repeat(9000), LayerError::Text),
        ] {
            assert_eq!(inflater.check(Layer::Colors, &text), Err(error));
            assert_eq!(inflater.inflate(Layer::Colors, &good), Ok(&[7; 2048][..]));
        }
    }

    #[test]
    fn the_first_tile_is_the_highest_bit() {
        let mut inflater = Inflater::default();
        let text = encode_blocked(&std::array::from_fn(|tile| tile == 0 || tile == 15));
        let deflated = inflater.check(Layer::Blocked, text.trim_end_matches('=')).unwrap();
        assert_eq!(inflater.inflate(Layer::Blocked, &deflated).unwrap()[..3], [128, 1, 0]);
    }
}
