//! Looks through a file before any of it is sent, for what only later rows can tell, and then gives its rows in order.

use std::{fs::File, thread};

use anyhow::{Result, bail};
use spoor_model::InstanceId;
use spoor_runtime::now_ms;
use tokio::sync::mpsc;

use super::{
    disorder::Disorder,
    read::{Habits, Options, Problem, Row, RowStart},
    reading::Reading,
    repeats::Repeats,
    shaping::Shaper,
    sorting::Sorter,
    source::Rows,
    stretch::Stretch,
};

const ROWS_AT_ONCE: usize = 2000;

/// A file as far as it had been written when it was surveyed.
pub struct Survey {
    pub file: File,
    pub length: u64,
    options: Options,
    habits: Habits,
    repeats: Repeats,
    found: Findings,
}

/// What one look through the file shows.
#[derive(Default)]
struct Findings {
    disorder: Disorder,
    /// The first row that has two readings.
    doubt: Option<String>,
    /// Why the file may have wall times that were not found.
    undated: Option<String>,
    has_repeats: bool,
    has_legs: bool,
    lacks_times: bool,
    reading: Option<Reading>,
}

impl Survey {
    /// It fails for a file that is ambiguous, or that may have wall times under another name, unless it `has_start`.
    pub fn of(file: File, options: &Options, instance: &InstanceId, has_start: bool) -> Result<Self> {
        let (length, options) = (file.metadata()?.len(), options.clone());
        let (habits, repeats, found) = Default::default();
        let mut survey = Self { file, length, options, habits, repeats, found };
        survey.look(instance)?;
        if survey.found.has_repeats {
            let mut repeats = Repeats::default();
            survey.stretch().scan(survey.habits.into(), |row| {
                repeats.learn(&row);
                Ok(true)
            })?;
            survey.repeats = repeats;
        }
        // Later rows may have settled, or unsettled, how earlier ones are read.
        if survey.found.doubt.is_some() || survey.habits.has_conflict() {
            survey.look(instance)?;
        }
        let Findings { doubt, undated, disorder, .. } = &survey.found;
        if let Some(objection) = doubt.as_ref().or(undated.as_ref().filter(|_| !has_start && !disorder.is_dated)) {
            bail!("{objection}. Nothing was sent");
        }
        Ok(survey)
    }

    fn stretch(&self) -> Stretch<'_> {
        Stretch { file: &self.file, options: &self.options, from: RowStart::default(), to: self.length }
    }

    fn look(&mut self, instance: &InstanceId) -> Result<()> {
        let (mut found, mut reading, mut repeated) = (Findings::default(), Reading::new(instance.clone()), 0);
        self.habits = self.stretch().scan(self.habits.into(), |row| {
            match self.settled(row, &mut repeated) {
                Row::Candidate(entry) => {
                    found.disorder.add(&entry);
                    found.has_legs |= entry.facts.as_ref().is_ok_and(|facts| facts.leg.is_some());
                    found.lacks_times |= entry.facts.as_ref().is_ok_and(|facts| facts.time_ms.is_none());
                    reading.add(&entry, entry.time_ms().unwrap_or_default());
                }
                Row::Unreadable(line, Problem::Ambiguous(why)) if found.doubt.is_none() => {
                    found.doubt = Some(format!("line {line}: {why}"));
                }
                Row::Undated(advice) => found.undated = Some(advice),
                Row::Unreadable(..) | Row::Remark(_) | Row::Repeated(_) => {}
            }
            Ok(true)
        })?;
        self.found = Findings { has_repeats: repeated > 0, reading: Some(reading), ..found };
        Ok(())
    }

    /// `repeated` counts the rows so far that have two times.
    fn settled(&self, row: Row, repeated: &mut u64) -> Row {
        let Row::Repeated(row) = row else { return row };
        *repeated += 1;
        let is_later = self.repeats.is_later(&row.earlier, *repeated);
        row.settle(is_later)
    }

    /// Whether some event has no wall time.
    pub fn lacks_times(&self) -> bool {
        self.found.lacks_times
    }

    /// What will be sent, if that is just what was read, so that the file need not be gone through again to know it.
    pub fn take_reading(&mut self) -> Option<Reading> {
        let Findings { disorder, has_legs, lacks_times, reading, .. } = &mut self.found;
        reading.take().filter(|_| disorder.sort_by().is_none() && !(disorder.has_ties || *has_legs || *lacks_times))
    }

    /// Visits the rows as they are to be sent.
    pub fn rows(&self, mut visit: impl FnMut(Row) -> Result<()>) -> Result<()> {
        let mut sorter = self.found.disorder.sort_by().map(Sorter::new);
        let mut shaper = Shaper::new(self.found.disorder.has_ties || sorter.is_some());
        let (mut ready, mut repeated) = (Vec::new(), 0);
        let mut shape = |row| {
            shaper.add(row, &mut ready);
            ready.drain(..).try_for_each(&mut visit)
        };
        self.stretch().scan(self.habits.into(), |row| {
            match (self.settled(row, &mut repeated), &mut sorter) {
                (Row::Candidate(entry), Some(sorter)) => sorter.add(entry)?,
                (row, _) => shape(row)?,
            }
            Ok(true)
        })?;
        if let Some(sorter) = sorter {
            sorter.finish(now_ms(), |entry| shape(Row::Candidate(entry)))?;
        }
        shaper.flush(&mut ready);
        ready.into_iter().try_for_each(visit)
    }

    /// The same from a thread of its own.
    pub fn stream(self) -> Rows {
        let (sender, receiver) = mpsc::channel(1);
        thread::spawn(move || {
            let mut rows = Vec::new();
            let outcome = self.rows(|row| {
                rows.push(row);
                if rows.len() >= ROWS_AT_ONCE && sender.blocking_send(Ok(std::mem::take(&mut rows))).is_err() {
                    bail!("nobody wants the rest");
                }
                Ok(())
            });
            let _unwanted = sender.blocking_send(outcome.map(|()| rows));
        });
        receiver
    }
}
