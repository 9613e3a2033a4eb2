//! Reads a file in fixed ranges of bytes. A record belongs to the range in which it begins.

use std::io::{self, Read, Take};

use spoor_paths::positions::{Record, Salvager};

const RANGE_BYTES: usize = 64 << 10;
const LISTED_STRETCHES: usize = 10;

/// The bytes that belong to no sound record.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Damage {
    pub bytes: u64,
    /// The offset and length of the first few stretches.
    pub listed: Vec<(u64, u64)>,
}

impl Damage {
    pub fn add(&mut self, offset: u64, length: u64) {
        self.bytes += length;
        if let Some((_, so_far)) = self.listed.last_mut().filter(|(start, so_far)| start + so_far == offset) {
            *so_far += length;
        } else if self.listed.len() < LISTED_STRETCHES {
            self.listed.push((offset, length));
        }
    }
}

pub struct Ranges<R> {
    input: Take<R>,
    salvager: Salvager,
    number: u64,
    /// From the start of the current range on.
    buffer: Vec<u8>,
    /// How much of the buffer has been read. A range's last record may reach into the next.
    used: usize,
    pub damage: Damage,
}

impl<R: Read> Ranges<R> {
    /// Reads `length` bytes.
    pub fn new(input: R, length: u64) -> Self {
        let input = input.take(length);
        Self { input, salvager: Salvager::default(), number: 0, buffer: Vec::new(), used: 0, damage: Damage::default() }
    }

    /// Shows `take` the sound records of the next range, and tells whether there was one.
    pub fn next(&mut self, mut take: impl FnMut(Record<'_>)) -> io::Result<bool> {
        let missing = RANGE_BYTES + Salvager::LOOKAHEAD - self.buffer.len();
        self.input.by_ref().take(missing as u64).read_to_end(&mut self.buffer)?;
        let length = self.buffer.len().min(RANGE_BYTES);
        if length == 0 {
            return Ok(false);
        }
        while self.used < length
            && let Some(step) = self.salvager.step(&self.buffer[self.used..])
        {
            step.record.into_iter().for_each(&mut take);
            self.used += step.length;
            if step.skipped > 0 {
                let offset = self.number * RANGE_BYTES as u64 + (self.used - step.skipped) as u64;
                self.damage.add(offset, step.skipped as u64);
            }
        }
        self.buffer.drain(..length);
        self.used -= length;
        self.number += 1;
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use spoor_paths::positions::encode;

    use super::*;

    #[test]
    fn a_record_belongs_to_the_range_in_which_it_begins() {
        let position = Record::Position { t_sec: 1_700_000_000, sec: 1, x: 0, y: 0, player_id: 1 };
        let file = encode(vec![position; 4000]);
        let mut ranges = Ranges::new(&file[..], file.len() as u64 - 5);
        let counts = [true, true, false].map(|is_there| {
            let mut count = 0;
            assert_eq!(ranges.next(|_| count += 1).unwrap(), is_there);
            count
        });
        assert_eq!(counts, [3856, 143, 0]);
        assert_eq!(ranges.damage, Damage { bytes: 12, listed: vec![(3999 * 17, 12)] });
    }
}
