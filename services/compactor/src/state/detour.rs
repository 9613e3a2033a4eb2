//! A stream that comes back after the partition has gone on with another: NATS's disk was away for a while, or Spoor
//! ran once with the wrong data folder. What was stored from it must not be stored again, and the rest must be.
//!
//! A stream that began as a copy of another shares its first messages with that. They count as the other's, so that
//! whichever of the two is read first stores them.

use std::borrow::Cow;

use spoor_bus::{Batch, Event, Indexed, Marks, StreamState};
use spoor_store::{LeftStream, OpenSession, StreamPlace};

/// Only so many streams are remembered, since one that is really lost never comes back.
const MAX_LEFT: usize = 4;

#[derive(Debug)]
pub struct Detours {
    left: Vec<LeftStream>,
    /// The marks within what was left. The catalog's have moved on in the other stream, and would drop it all.
    marks: Marks,
    /// See [`StreamState::shared`], of the stream that is being read.
    shared: Vec<(u64, u64)>,
    /// Its first message when it was opened. It may lack earlier ones that its original still has.
    first: u64,
}

impl Detours {
    pub fn new(left: Vec<LeftStream>) -> Self {
        Self { left, marks: Marks::default(), shared: Vec::new(), first: 0 }
    }

    /// What a commit lists that has stored all of the messages before `resume`.
    pub fn listed(&mut self, resume: u64) -> Vec<LeftStream> {
        for &(epoch, last) in &self.shared {
            let stored = last.min(resume - 1);
            for left in self.left.iter_mut().filter(|left| left.epoch == epoch) {
                let (first, before) = left.copied.unwrap_or((self.first, stored));
                left.copied = Some((first.min(self.first), before.max(stored)));
            }
        }
        self.left.clone()
    }

    /// Notes which stream is read from now on. The one before must have been [left](Self::leave).
    pub fn enter(&mut self, stream: &StreamState, now_ms: i64) {
        (self.shared, self.first) = (stream.shared.clone(), stream.first);
        for &(epoch, last) in &stream.shared {
            if last >= stream.first && self.left.iter().all(|left| left.epoch != epoch) {
                self.leave(epoch, 0, 0, Vec::new(), now_ms);
            }
        }
    }

    /// Whether the other stream, if it came back, would store some of the shared messages.
    pub fn has_shared_left(&self) -> bool {
        let is_behind =
            |left: &LeftStream, last| left.resume <= last && left.copied.is_none_or(|(_, copied)| copied < last);
        self.shared
            .iter()
            .any(|&(epoch, last)| self.left.iter().any(|left| left.epoch == epoch && is_behind(left, last)))
    }

    /// Notes that a stream is left after `position`, with the `open` sessions still to be refilled up to `applied`.
    pub fn leave(&mut self, epoch: u64, position: u64, applied: u64, mut open: Vec<OpenSession>, left_ms: i64) {
        open.retain(|session| position < applied && session.first_unwritten.is_some());
        let copied = self.left.extract_if(.., |left| left.epoch == epoch).last().and_then(|left| left.copied);
        self.left.push(LeftStream {
            epoch,
            resume: position + 1,
            applied: applied.max(position),
            copied,
            left_ms,
            open,
        });
        self.left.drain(..self.left.len().saturating_sub(MAX_LEFT));
        self.marks = Marks::default();
    }

    /// The oldest message that is still needed of a stream, if that has been left before.
    pub fn resume(&self, epoch: u64) -> Option<u64> {
        self.left.iter().find(|left| left.epoch == epoch).map(|left| left.resume)
    }

    /// The epoch of the stream that a message of this one first came to. Sessions take their ids from it, so that a
    /// repair can tell when two writers have stored the same shared message.
    pub fn epoch_at(&self, epoch: u64, sequence: u64) -> u64 {
        self.shared.iter().find(|(_, last)| sequence <= *last).map_or(epoch, |(shared, _)| *shared)
    }

    /// The records that still count, if the batch was in the stream when that was left.
    pub fn admit<'a>(&mut self, epoch: u64, start: StreamPlace, batch: &'a Batch) -> Option<Cow<'a, [Indexed]>> {
        let epoch = self.epoch_at(epoch, start.sequence);
        let left = self.left.iter().find(|left| left.epoch == epoch && batch.header.accepted_ms < left.left_ms)?;
        let records = batch.unseen(self.marks.admit(batch));
        if left.copied.is_some_and(|(first, last)| (first..=last).contains(&start.sequence)) {
            return Some(Cow::default());
        } else if start.sequence > left.applied {
            return Some(records);
        }
        let is_unwritten = |record: &&Indexed| {
            let Event::Position { mover, .. } = record.event else { return false };
            let (mover, place) = (&batch.movers[mover], StreamPlace { index: start.index + record.index, ..start });
            start.sequence >= left.resume
                && left.open.iter().any(|open| {
                    (&open.instance, &open.session.player, open.session.kind)
                        == (&mover.instance, &mover.player, mover.kind)
                        && open.backfill == batch.header.backfill
                        && open.first_unwritten.is_some_and(|first| first <= place)
                })
        };
        Some(records.iter().filter(is_unwritten).cloned().collect())
    }
}
