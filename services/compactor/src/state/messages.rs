//! What a message of the stream does to a partition's state, and which erasures come before it.

use std::borrow::Cow;

use spoor_bus::{Batch, Event, Indexed};
use spoor_privacy::{Directives, Erasure};
use spoor_store::StreamPlace;

use super::{
    PartitionState,
    resends::{self, Refill},
};

impl PartitionState {
    /// Takes the message at `sequence`. Its events are numbered through all of its batches.
    pub fn apply(&mut self, sequence: u64, batches: &[Batch], now_ms: i64) {
        self.lose_up_to(sequence - 1, now_ms);
        let mut start = StreamPlace { sequence, index: 0 };
        for batch in batches {
            self.apply_batch(start, batch, now_ms);
            start.index =
                batch.records.last().map_or(0, |last| last.index.saturating_add(1)).saturating_add(start.index);
        }
        self.position = sequence;
        self.finish_replay();
    }

    /// Takes up the erasures that were ordered between the last message and the one with these batches. If there are
    /// any, it returns true, and the message must wait until the next draft has been made.
    pub fn erase_before(&mut self, batches: &[Batch], directives: &Directives, partitions: u16) -> bool {
        self.erasures.learn(directives, self.catalog.partition(), partitions);
        let accepted_ms = batches.iter().map(|batch| batch.header.accepted_ms).max();
        if let Some(accepted_ms) = accepted_ms.filter(|_| !self.replaying()) {
            while let Some(erasure) = self.erasures.due_before(accepted_ms) {
                self.take_up(erasure, false);
            }
        }
        self.is_dividing()
    }

    /// Whether an erasure has been taken up and is in no draft yet. That commit divides the segments that it covers
    /// from those that it does not.
    pub fn is_dividing(&self) -> bool {
        self.erasures.has_new()
    }

    /// Where what was accepted after the directive has been read already, or found by a repair, only the samples' dates can
    /// tell the two apart.
    fn take_up(&mut self, mut erasure: Erasure, is_overtaken: bool) {
        if is_overtaken || self.coverage.is_repaired_after(erasure.ordered_ms) {
            erasure = erasure.by_dates(self.catalog.instances().chain(&self.drafted_logs).chain(self.sessions.logs()));
        }
        self.sessions.close_for(&erasure);
        self.erasures.add(erasure);
    }

    fn apply_batch(&mut self, start: StreamPlace, batch: &Batch, now_ms: i64) {
        if let [Indexed { event: Event::Erase(erasure), .. }] = &batch.records[..] {
            // What a repair has covered is listed by name until a new message comes, which may be this one.
            self.coverage.without_stored(start.sequence, batch, Cow::default());
            if self.erasures.is_new(erasure) {
                let is_late = batch.header.accepted_ms - erasure.ordered_ms >= Erasure::PROMPT_MS;
                self.take_up(Erasure::clone(erasure), is_late && self.erasures.has_passed(erasure));
            }
            return;
        }
        if batch.header.verbatim {
            self.last_verbatim = start.sequence;
        }
        let (batch, run) = resends::without_run(batch);
        let (batch, (novelty, before)) = (&*batch, self.marks.admit(start.sequence, &batch, &self.catalog));
        let holes = self.resends.admit(start.sequence, batch, run, before, self.erasures.known(), &self.catalog);
        let Refill { records: again, stored } = Refill::of(batch, novelty, &holes);
        let new = batch.unseen(novelty);
        let new = if again.is_empty() { new } else { [&again[..], &new].concat().into() };
        let new = self.detours.admit(self.epoch, start, batch).unwrap_or(new);
        let mut new = self.coverage.without_stored(start.sequence, batch, new);
        // Every draft takes all records, so those are stored. Samples may be too, and need sessions with other ids in
        // order to count once.
        let salt = if start.sequence <= self.reread { self.reread } else { 0 };
        if salt > 0 {
            new.to_mut().retain(|record| !matches!(record.event, Event::Dataset(_)));
        }
        let records = &*self.erasures.admit(batch, &new);
        if self.replaying() {
            self.sessions.refill(start, batch, records, &stored);
        } else {
            // One that an erasure has overtaken must not bring back the name of an instance.
            if !records.is_empty()
                || self.erasures.known().iter().all(|known| known.ordered_ms < batch.header.accepted_ms)
            {
                self.sessions.note_backfill(batch);
            }
            let epoch = self.detours.epoch_at(self.epoch, start.sequence);
            self.sessions.apply(epoch ^ salt, start, batch, records, &stored, now_ms);
        }
    }
}
