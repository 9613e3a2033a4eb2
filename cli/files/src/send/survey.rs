//! Looks through a file before any of it is sent, for what only later rows can tell.

use std::{
    fs::{File, Metadata},
    io,
    time::UNIX_EPOCH,
};

use anyhow::{Result, bail};
use spoor_runtime::now_ms;

use super::{
    read::{Habits, Memory, Options, Problem, Reader, Row, RowStart},
    sorting::SortCheck,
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

impl<'a> Stretch<'a> {
    /// The file as far as it has been written now.
    pub fn whole(file: &'a File, options: &'a Options) -> Result<Self> {
        Ok(Self { file, options, from: RowStart::default(), to: file.metadata()?.len() })
    }

    /// How the file writes dates and numbers. It fails for a file that is ambiguous or not sorted by time: to send
    /// some of its rows now, and a corrected copy later, would store them twice.
    pub fn survey(self) -> Result<Memory> {
        let (habits, mut objection) = self.judge(Habits::default())?;
        // Later rows may have settled, or unsettled, how earlier ones are read.
        if objection.is_some() || habits.has_conflict() {
            objection = self.judge(habits)?.1;
        }
        match objection {
            Some(objection) => bail!("{objection}. Nothing was sent"),
            None => Ok(habits.into()),
        }
    }

    /// The file's habits, and the first reason not to send it.
    pub fn judge(self, known: Habits) -> Result<(Habits, Option<String>)> {
        let (mut doubt, mut sorting) = (None, SortCheck::default());
        let habits = self.scan(known.into(), |row| {
            match row {
                Row::Candidate(entry) => sorting.add(&entry),
                Row::Unreadable(line, Problem::Ambiguous(why)) if doubt.is_none() => {
                    doubt = Some(format!("line {line}: {why}"))
                }
                Row::Unreadable(..) | Row::Remark(_) => {}
            }
            Ok(true)
        })?;
        Ok((habits, doubt.or_else(|| sorting.finish().err().map(|unsorted| unsorted.to_string()))))
    }

    /// How long the rows that have no wall time last on `timeline`.
    pub fn span_ms(self, memory: Memory, mut timeline: Timeline) -> Result<i64> {
        self.scan(memory, |row| {
            if let Row::Candidate(entry) = row {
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
