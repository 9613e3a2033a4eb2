//! Reads input in chunks: a stretch of a file, or a stream that may block for any time.

use std::{
    fs::File,
    io::{self, Read},
    ops::Range,
    os::unix::fs::FileExt,
    thread,
};

use anyhow::Result;
use ring::digest::Digest;
use spoor_runtime::now_ms;
use tokio::sync::mpsc;

use super::read::{Memory, Options, Reader, Row, RowStart};

const CHUNK_BYTES: usize = 256 << 10;

/// A stretch of a file.
pub struct Excerpt<'a> {
    file: &'a File,
    unread: Range<u64>,
    buffer: Vec<u8>,
}

impl<'a> Excerpt<'a> {
    pub fn new(file: &'a File, unread: Range<u64>) -> Self {
        Self { file, unread, buffer: Vec::new() }
    }

    /// The next bytes, or none at the end.
    pub fn chunk(&mut self) -> io::Result<&[u8]> {
        self.buffer.resize(self.unread.end.saturating_sub(self.unread.start).min(CHUNK_BYTES as u64) as usize, 0);
        let length = self.file.read_at(&mut self.buffer, self.unread.start)?;
        self.unread.start += length as u64;
        Ok(&self.buffer[..length])
    }
}

/// The rows of a stream, as soon as they are complete.
pub type Rows = mpsc::Receiver<Result<Vec<Row>>>;

/// Reads `input` to its end on a thread of its own.
pub fn stream(mut input: File, options: &Options) -> Rows {
    let (sender, receiver) = mpsc::channel(1);
    let mut reader = Reader::new(options, Memory::default(), RowStart::default());
    thread::spawn(move || {
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            let length = match input.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                length => length.map_err(anyhow::Error::new),
            };
            let is_last = !matches!(length, Ok(1..));
            let rows = length.and_then(|length| Ok(reader.read(&buffer[..length], now_ms())?));
            if sender.blocking_send(rows).is_err() || is_last {
                return;
            }
        }
    });
    receiver
}

/// The first 128 bits of a digest, as text.
pub fn hex(digest: Digest) -> String {
    digest.as_ref().iter().take(16).map(|byte| format!("{byte:02x}")).collect()
}
