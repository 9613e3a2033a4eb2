//! Reads the records of a file of tiles, and finds its way back to the sound ones after damage.
//!
//! The plugin appends after a torn write as if nothing had happened. A chunk proves itself by zlib's checksum. A
//! recolouring has none, so a stump and the bytes after it may decode as one that nobody wrote. What gives that away
//! is that its pixels lie in several chunks or that no record follows it, and that sound records begin inside it.

use std::io::Read;

use anyhow::Result;
use flate2::{Decompress, FlushDecompress, Status};
use spoor_model::Tick;

use super::scanner::Scanner;

/// The side of a chunk, in pixels.
pub const SIDE: usize = 32;
/// The side of a file, in chunks.
pub const CHUNKS: usize = 8;

const CHUNK: u8 = 1;
const PIXELS: u8 = 2;
/// Eight years of play.
const MAX_SECOND: u32 = 1 << 28;
/// So many recolourings in a row are no accident.
const CONVINCING_RECORDS: usize = 3;
/// Where it is in doubt whether a record begins, one with more pixels is not believed.
const LIKELY_PIXELS: usize = 4096;

/// RGB565, row by row.
pub type Colors = [u16; SIDE * SIDE];

#[derive(Debug, PartialEq)]
pub enum Paint {
    /// All of the chunk at a column and a row.
    Chunk([usize; 2], Box<Colors>),
    /// A new colour, and the x and y of each pixel that takes it.
    Pixels(u16, Vec<[u8; 2]>),
}

#[derive(Debug, PartialEq)]
pub struct Record {
    pub tick: Tick,
    pub paint: Paint,
}

impl Record {
    /// Whether it is about one chunk, as all that the plugin writes are.
    fn is_likely(&self) -> bool {
        let Paint::Pixels(_, pixels) = &self.paint else { return true };
        let chunk = |pixel: &[u8; 2]| pixel.map(|axis| usize::from(axis) / SIDE);
        pixels.iter().all(|pixel| chunk(pixel) == chunk(&pixels[0]))
    }
}

pub struct Tiles<R> {
    pub scanner: Scanner<R>,
    /// Whether the last byte was skipped, so that nothing says that a record begins here.
    is_lost: bool,
}

impl<R: Read> Tiles<R> {
    pub fn new(scanner: Scanner<R>) -> Self {
        Self { scanner, is_lost: false }
    }

    pub fn next(&mut self) -> Result<Option<Record>> {
        loop {
            let ahead = self.scanner.ahead()?;
            if ahead.is_empty() {
                return Ok(None);
            }
            let verdict = if self.is_lost && !convinces(ahead, 0) { Err(1) } else { judge(ahead) };
            self.is_lost = verdict.is_err();
            match verdict {
                Ok((record, length)) => {
                    self.scanner.advance(length);
                    return Ok(Some(record));
                }
                Err(length) => self.scanner.skip(length),
            }
        }
    }
}

/// The record that begins here and its length, or else how many bytes to skip.
fn judge(ahead: &[u8]) -> Result<(Record, usize), usize> {
    let (record, length) = read(ahead).ok_or(1_usize)?;
    let (is_likely, rest) = (record.is_likely(), &ahead[length..]);
    if matches!(record.paint, Paint::Chunk(..)) || is_likely && (rest.is_empty() || read(rest).is_some()) {
        return Ok((record, length));
    }
    let is_rival = |inside: &usize| read(&ahead[*inside..]).is_some_and(|(rival, _)| rival.is_likely() || !is_likely);
    match (1..length).filter(is_rival).find(|inside| convinces(&ahead[*inside..], length - inside)) {
        Some(stump) => Err(stump),
        None if is_likely || may_begin(rest) => Ok((record, length)),
        None => Err(1),
    }
}

/// Whether sound records begin here, and go on for at least `reach` bytes.
fn convinces(mut ahead: &[u8], mut reach: usize) -> bool {
    let (mut records, mut are_likely) = (0, true);
    while let Some((record, length)) = read(ahead) {
        let Paint::Pixels(_, pixels) = &record.paint else { return true };
        // In the first chunk, a stump's own pixels can spell a record.
        let is_spelled = records == 0 && ahead[..length].iter().all(|byte| usize::from(*byte) < SIDE);
        if is_spelled || pixels.len() > LIKELY_PIXELS {
            return false;
        }
        (ahead, reach, records) = (&ahead[length..], reach.saturating_sub(length), records + 1);
        are_likely &= record.is_likely();
        if reach == 0 && (ahead.is_empty() || records >= CONVINCING_RECORDS) {
            return true;
        }
    }
    // They may end at another stump.
    records > 0 && reach == 0 && are_likely && may_begin(ahead)
}

fn may_begin(ahead: &[u8]) -> bool {
    matches!(ahead.first(), None | Some(&(CHUNK | PIXELS)))
}

/// What the bytes decode as, and how many of them.
fn read(ahead: &[u8]) -> Option<(Record, usize)> {
    let number = |at: usize| Some(u16::from_be_bytes(*ahead.get(at..)?.first_chunk()?));
    let second = Some(u32::from_be_bytes(*ahead.get(1..)?.first_chunk()?)).filter(|it| *it < MAX_SECOND)?;
    let (paint, length) = match ahead[0] {
        CHUNK => {
            let length = 8 + usize::from(number(6)?);
            let place = Some([ahead[5] >> 4, ahead[5] & 15].map(usize::from));
            let place = place.filter(|place| place.iter().all(|axis| *axis < CHUNKS))?;
            (Paint::Chunk(place, inflate(ahead.get(8..length)?)?), length)
        }
        PIXELS => {
            let length = 11 + 2 * usize::from(number(5).filter(|count| *count > 0)?);
            (Paint::Pixels(number(7)?, ahead.get(11..length)?.as_chunks().0.to_vec()), length)
        }
        _ => return None,
    };
    Some((Record { tick: Tick::from_second(second), paint }, length))
}

fn inflate(deflated: &[u8]) -> Option<Box<Colors>> {
    let (mut zlib, mut bytes) = (Decompress::new(true), [0; size_of::<Colors>()]);
    let status = zlib.decompress(deflated, &mut bytes, FlushDecompress::Finish).ok()?;
    let is_whole = [zlib.total_in(), zlib.total_out()] == [deflated.len(), bytes.len()].map(|it| it as u64);
    (status == Status::StreamEnd && is_whole)
        .then(|| Box::new(std::array::from_fn(|pixel| u16::from_le_bytes([bytes[2 * pixel], bytes[2 * pixel + 1]]))))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::{Compression, write::ZlibEncoder};

    use super::*;

    fn chunk(second: u32, place: u8) -> Vec<u8> {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&Vec::from_iter((0..2048).map(|n| (n % 7) as u8))).unwrap();
        let deflated = encoder.finish().unwrap();
        [&[1][..], &second.to_be_bytes(), &[place], &(deflated.len() as u16).to_be_bytes(), &deflated].concat()
    }

    /// A row of pixels from `x`.
    fn pixels(second: u32, x: u8, y: u8, count: u8) -> Vec<u8> {
        let row = Vec::from_iter((0..count).flat_map(|n| [x + n, y]));
        [&[2][..], &second.to_be_bytes(), &[0, count, 0x8c, 0x71, 0x53, 0x84], &row].concat()
    }

    fn salvaged(file: &[u8]) -> (Vec<Record>, u64) {
        let mut tiles = Tiles::new(Scanner::new(file, file.len() as u64));
        (std::iter::from_fn(|| tiles.next().unwrap()).collect(), tiles.scanner.damage.bytes)
    }

    #[test]
    fn a_record_that_is_torn_anywhere_costs_only_itself() {
        let records = [
            chunk(3600, 0x00),
            pixels(3610, 0, 0, 30),
            pixels(3620, 1, 2, 1),
            chunk(3630, 0x72),
            pixels(3640, 230, 70, 20),
            pixels(3650, 20, 1, 40),
            pixels(3660, 2, 1, 3),
            pixels(3670, 100, 100, 9),
        ];
        for torn in 0..records.len() {
            let (before, after) = (records[..torn].concat(), records[torn + 1..].concat());
            let (sound, damage) = salvaged(&[&before[..], &after].concat());
            assert_eq!((sound.len(), damage), (records.len() - 1, 0));
            for stump in 1..records[torn].len() {
                let (found, damage) = salvaged(&[&before[..], &records[torn][..stump], &after].concat());
                assert!(found == sound && damage == stump as u64, "record {torn} torn at {stump}: {damage} skipped");
            }
        }
    }

    #[test]
    fn a_long_file_is_read_through_zeros_and_noise() {
        let sound = Vec::from_iter((0..10_000).flat_map(|n| pixels(n, 64, 64, 30)));
        let noise =
            Vec::from_iter((0..20_000_u32).map(|n| (n.wrapping_mul(n).wrapping_mul(2_654_435_761) >> 13) as u8));
        let (found, damage) = salvaged(&[&sound[..], &[0; 4096], &sound, &noise, &chunk(9, 0)].concat());
        assert_eq!((found.len(), damage), (20_001, 24_096));
    }
}
