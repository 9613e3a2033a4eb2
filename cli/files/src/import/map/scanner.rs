//! Shows a reader what lies ahead in a file, with only so much of it in memory.

use std::io::{Read, Take};

use anyhow::{Result, ensure};

use crate::import::ranges::Damage;

/// Four times the longest record.
const LOOKAHEAD: usize = 512 << 10;

pub struct Scanner<R> {
    input: Take<R>,
    buffer: Vec<u8>,
    /// How much of the buffer lies behind.
    used: usize,
    offset: u64,
    pub damage: Damage,
}

impl<R: Read> Scanner<R> {
    /// Reads `length` bytes, so that every reading sees the same while Clusterio is still appending.
    pub fn new(input: R, length: u64) -> Self {
        Self { input: input.take(length), buffer: Vec::new(), used: 0, offset: 0, damage: Damage::default() }
    }

    /// The rest of the file, or at least several records of it.
    pub fn ahead(&mut self) -> Result<&[u8]> {
        while self.buffer.len() - self.used < LOOKAHEAD && self.input.limit() > 0 {
            self.buffer.drain(..std::mem::take(&mut self.used));
            let read = self.input.by_ref().take(2 * LOOKAHEAD as u64).read_to_end(&mut self.buffer)?;
            ensure!(read > 0, "it became shorter while it was read; import it again");
        }
        Ok(&self.buffer[self.used..])
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn advance(&mut self, length: usize) {
        self.used += length;
        self.offset += length as u64;
    }

    /// Advances over bytes that belong to no sound record.
    pub fn skip(&mut self, length: usize) {
        self.damage.add(self.offset, length as u64);
        self.advance(length);
    }
}
