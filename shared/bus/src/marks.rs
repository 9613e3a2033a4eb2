//! Parts a batch's new records from those that its producer has sent before.

use std::borrow::Cow;

use foldhash::HashMap;
use spoor_model::{Attempt, Mark, Novelty, ProducerId, ProducerMark};

use crate::{Batch, ChunkBatch, ChunkRecord, Event, Indexed, Retry};

impl Retry {
    fn attempt(&self, index: u32, accepted_ms: i64, backfill: bool) -> (&ProducerId, Attempt) {
        let last = Mark { sequence: self.sequence, index };
        (&self.producer, Attempt { last, fingerprint: self.fingerprint, accepted_ms, backfill })
    }
}

/// The indexes of a batch's records rise, so those that are repeated all come first.
fn count_repeated<R>(records: &[R], index: impl Fn(&R) -> u32, novelty: Novelty) -> usize {
    let Novelty::Repeats(last) = novelty else { return 0 };
    records.partition_point(|record| index(record) <= last)
}

impl Batch {
    /// What its producer's mark judges. `None` if it names no producer, or is empty.
    pub fn attempt(&self) -> Option<(&ProducerId, Attempt)> {
        let (retry, last) = self.header.retry.as_ref().zip(self.records.last())?;
        Some(retry.attempt(last.index, self.header.accepted_ms, self.header.backfill.is_some()))
    }

    /// The records that were surely taken before.
    pub fn repeated(&self, novelty: Novelty) -> &[Indexed] {
        &self.records[..count_repeated(&self.records, |record| record.index, novelty)]
    }

    /// The records to take. In doubt, that is all but those of datasets, which would show twice.
    pub fn unseen(&self, novelty: Novelty) -> Cow<'_, [Indexed]> {
        if novelty == Novelty::Doubtful {
            return self.records.iter().filter(|record| !matches!(record.event, Event::Dataset(_))).cloned().collect();
        }
        self.records[self.repeated(novelty).len()..].into()
    }
}

impl ChunkBatch {
    /// Like [`Batch::attempt`].
    pub fn attempt(&self) -> Option<(&ProducerId, Attempt)> {
        let (retry, last) = self.retry.as_ref().zip(self.records.last())?;
        Some(retry.attempt(last.index, self.accepted_ms, false))
    }

    /// Like [`Batch::repeated`].
    pub fn repeated(&self, novelty: Novelty) -> &[ChunkRecord] {
        &self.records[..count_repeated(&self.records, |record| record.index, novelty)]
    }
}

/// The marks of one partition's most recent producers, for a reader that keeps nothing across a restart.
#[derive(Debug, Default)]
pub struct Marks {
    /// Each with the time at which it last rose.
    recent: HashMap<ProducerId, (ProducerMark, i64)>,
    older: HashMap<ProducerId, (ProducerMark, i64)>,
}

impl Marks {
    /// At least this many producers are remembered, and at most twice as many.
    const GENERATION: usize = 4096;

    /// Low numbers that keep coming while the high ones have stopped for this long are a new count, and not late.
    const OVERTAKING_MS: i64 = 10_000;

    /// Judges a batch, which counts as seen from now on.
    pub fn admit(&mut self, batch: &Batch) -> Novelty {
        let Some((producer, attempt)) = batch.attempt() else { return Novelty::New };
        let (known, risen_ms) = self.recent.remove(producer).or_else(|| self.older.remove(producer)).unzip();
        let novelty = attempt.novelty(known.as_ref());
        let risen_ms = risen_ms.filter(|_| !matches!(novelty, Novelty::New | Novelty::Restart));
        let risen_ms = risen_ms.unwrap_or(attempt.accepted_ms);
        if self.recent.len() >= Self::GENERATION {
            self.older = std::mem::take(&mut self.recent);
        }
        self.recent.insert(producer.clone(), (attempt.note(known), risen_ms));
        let is_dated = attempt.fingerprint.is_some_and(|it| it.is_dated);
        match novelty {
            Novelty::Late if !is_dated && attempt.accepted_ms - risen_ms > Self::OVERTAKING_MS => Novelty::New,
            novelty => novelty,
        }
    }
}
