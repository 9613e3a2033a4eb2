//! A stretch of a file, whose rows can be read any number of times.

use std::{
    fs::{File, Metadata},
    io,
    time::UNIX_EPOCH,
};

use anyhow::Result;
use spoor_runtime::now_ms;

use super::{
    read::{Habits, Memory, Options, Reader, Row, RowStart},
    source::Excerpt,
    timeline::Timeline,
};

/// When a file was last written. For a new file that is now, and unlike now it is the same on every run.
pub fn written_ms(file: &Metadata) -> io::Result<i64> {
    Ok(file.modified()?.duration_since(UNIX_EPOCH).map_or(0, |age| age.as_millis() as i64).min(now_ms()))
}

/// A stretch of a file, and what it takes to read it.
#[derive(Clone, Copy)]
pub struct Stretch<'a> {
    pub file: &'a File,
    pub options: &'a Options,
    pub from: RowStart,
    pub to: u64,
}

impl Stretch<'_> {
    /// How long the rows that have no wall time last on `timeline`.
    pub fn span_ms(self, memory: Memory, mut timeline: Timeline) -> Result<i64> {
        self.scan(memory, |row| {
            if let Row::Candidate(entry) = row.guessed() {
                timeline.date(&entry);
            }
            Ok(!timeline.pinned)
        })?;
        Ok(timeline.span_ms)
    }

    /// Visits rows for as long as `visit` says to go on, and tells what they have shown.
    pub fn scan(self, memory: Memory, mut visit: impl FnMut(Row) -> Result<bool>) -> Result<Habits> {
        let mut reader = Reader::new(self.options, memory, self.from);
        let mut content = Excerpt::new(self.file, self.from.offset..self.to);
        loop {
            let chunk = content.chunk()?;
            for row in reader.read(chunk, now_ms())? {
                if !visit(row)? {
                    return Ok(reader.habits());
                }
            }
            if chunk.is_empty() {
                return Ok(reader.habits());
            }
        }
    }
}
