//! The rows that are handled in one go: those for the server, and those that could not be read.

use spoor_api::events::MAX_LISTED_REJECTIONS;
use spoor_client::batch::Batch;
use spoor_model::EventType;

use super::{candidate::Candidate, read::Row, timeline::Timeline};

/// A batch, and what the user should be told about its rows.
#[derive(Debug, Default)]
pub struct Parcel {
    pub batch: Batch,
    /// Where the batch has valid actions.
    pub actions: Vec<usize>,
    /// Lines that hold no event, and why.
    pub unreadable: Vec<(u64, String)>,
    /// Whether some event names no instance.
    pub lacks_instance: bool,
    /// Whether some position that had to be dated has no game time either.
    pub lacks_clocks: bool,
    /// Whether some player's events may be older than the times that they were given.
    pub is_estimated: bool,
    /// What was assumed in reading the rows.
    pub remarks: Vec<String>,
}

impl Parcel {
    /// Whether it is time to send this parcel and start another.
    pub fn is_full(&self) -> bool {
        self.batch.is_full() || self.unreadable.len() >= MAX_LISTED_REJECTIONS
    }

    /// The row's event. If it has none, what there is to say of it is kept.
    pub fn read(&mut self, row: Row) -> Option<Candidate> {
        match row.guessed() {
            Row::Candidate(entry) => {
                self.lacks_instance |= entry.facts.as_ref().is_ok_and(|facts| facts.instance.is_none());
                return Some(entry);
            }
            Row::Unreadable(line, problem) => self.unreadable.push((line, problem.to_string())),
            Row::Remark(remark) | Row::Undated(remark) => self.remarks.push(remark),
            Row::Repeated(_) => unreachable!("it has been settled"),
        }
        None
    }

    /// Adds a row. If it has no wall time, the timeline gives it one; without a timeline, the server does.
    pub fn add(&mut self, row: Row, timeline: Option<&mut Timeline>) {
        let Some(entry) = self.read(row) else { return };
        let (time_ms, is_estimate) = timeline.map_or((None, true), |it| (Some(it.date(&entry)), it.is_estimate()));
        if let Some(facts) = entry.facts.as_ref().ok().filter(|_| is_estimate && !entry.is_dated()) {
            self.is_estimated |= facts.player.is_some() && facts.event_type != Some(EventType::SessionEnd);
        }
        match time_ms.filter(|_| !entry.is_dated()) {
            Some(time_ms) => {
                self.lacks_clocks |= entry.facts.as_ref().is_ok_and(|it| it.is_position() && it.tick.is_none());
                self.push(&entry, Some(time_ms));
            }
            None => self.push(&entry, None),
        }
    }

    /// Adds an event, with another wall time if one is given.
    pub fn push(&mut self, entry: &Candidate, time_ms: Option<i64>) {
        self.actions.extend(entry.is_action().then_some(self.batch.len()));
        self.batch.push_with(entry.line, |body| match time_ms {
            Some(time_ms) => entry.write_at(time_ms, body),
            None => entry.write(body),
        });
    }
}
