//! Decompresses a body, and stops at the limit however far it would inflate.

use std::{borrow::Cow, io::Read};

use spoor_api::events::MAX_BODY_BYTES;
use spoor_events::Fault;

/// A body within these sizes, before and after, is inflated in less time than it takes to wake another thread for it.
const SMALL_BYTES: usize = 16 << 10;
const SMALL_TEXT_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    Identity,
    Gzip,
    Zstd,
}

#[derive(Debug)]
pub(crate) enum DecodeError {
    TooLarge,
    Damaged(Fault),
    /// It is compressed in this way, but came without a `Content-Encoding`.
    Undeclared(&'static str),
}

impl Encoding {
    pub fn decode(self, body: &[u8]) -> Result<Cow<'_, [u8]>, DecodeError> {
        match (self, body) {
            (Self::Identity, [0x1F, 0x8B, ..]) => return Err(DecodeError::Undeclared("gzip")),
            (Self::Identity, [0x28, 0xB5, 0x2F, 0xFD, ..]) => return Err(DecodeError::Undeclared("zstd")),
            _ => {}
        }
        let text = self.start_of(body, MAX_BODY_BYTES + 1).map_err(DecodeError::Damaged)?;
        if text.len() > MAX_BODY_BYTES { Err(DecodeError::TooLarge) } else { Ok(text) }
    }

    /// The text of a compressed body that is small and sound, which can stand in for it as [`Self::Identity`].
    pub fn decode_small(self, body: &[u8]) -> Option<Vec<u8>> {
        if self == Self::Identity || body.len() > SMALL_BYTES {
            return None;
        }
        let text = self.start_of(body, SMALL_TEXT_BYTES + 1).ok()?;
        (text.len() <= SMALL_TEXT_BYTES && Self::Identity.decode(&text).is_ok()).then(|| text.into_owned())
    }

    /// The first `limit` bytes of the text, or all of a shorter one.
    pub fn start_of(self, body: &[u8], limit: usize) -> Result<Cow<'_, [u8]>, Fault> {
        let (encoding, text) = match self {
            Self::Identity => return Ok(body[..body.len().min(limit)].into()),
            Self::Gzip => ("gzip", inflate(flate2::bufread::MultiGzDecoder::new(body), limit)),
            Self::Zstd => ("zstd", zstd::Decoder::with_buffer(body).and_then(|decoder| inflate(decoder, limit))),
        };
        text.map(Cow::Owned).map_err(|error| Fault::Compression { encoding, error })
    }
}

fn inflate(decoder: impl Read, limit: usize) -> std::io::Result<Vec<u8>> {
    let mut text = Vec::new();
    decoder.take(limit as u64).read_to_end(&mut text)?;
    Ok(text)
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn compressed(text: &[u8]) -> [(Encoding, Vec<u8>); 2] {
        let mut gzip = Vec::new();
        flate2::read::GzEncoder::new(text, flate2::Compression::fast()).read_to_end(&mut gzip).unwrap();
        [(Encoding::Gzip, gzip), (Encoding::Zstd, zstd::encode_all(text, 1).unwrap())]
    }

    #[test]
    fn the_limit_is_on_the_inflated_size_of_all_frames() {
        for (encoding, half) in compressed(&vec![b' '; MAX_BODY_BYTES / 2]) {
            assert_eq!(encoding.decode(&half.repeat(2)).unwrap().len(), MAX_BODY_BYTES);
            assert!(matches!(encoding.decode(&half.repeat(200)), Err(DecodeError::TooLarge)));
        }
        assert!(matches!(Encoding::Identity.decode(&vec![b' '; MAX_BODY_BYTES + 1]), Err(DecodeError::TooLarge)));
    }

    #[test]
    fn only_a_small_and_sound_body_is_inflated_at_once() {
        for (encoding, body) in compressed(b"{}") {
            assert_eq!(encoding.decode_small(&body).as_deref(), Some(&b"{}"[..]));
            assert_eq!(encoding.decode_small(&body[..body.len() - 1]), None);
            for (encoding, body) in [compressed(&body), compressed(&[b' '; SMALL_TEXT_BYTES + 1])].concat() {
                assert_eq!(encoding.decode_small(&body), None);
            }
        }
    }

    #[test]
    fn a_cut_or_mislabelled_body_is_damaged() {
        for (encoding, body) in compressed(b"{}") {
            assert!(matches!(encoding.decode(&body[..body.len() - 1]), Err(DecodeError::Damaged(_))));
            assert!(matches!(encoding.decode(b"{}"), Err(DecodeError::Damaged(_))));
        }
    }

    #[test]
    fn a_compressed_body_without_its_header_is_refused_by_name() {
        for ((_, body), name) in compressed(b"{}").into_iter().zip(["gzip", "zstd"]) {
            assert!(matches!(Encoding::Identity.decode(&body), Err(DecodeError::Undeclared(said)) if said == name));
        }
    }
}
