//! Producers' marks: as they are now, to drop retries, and as they were at `resume`, for the commit.
//!
//! Replay starts from the committed marks, and so drops exactly what was dropped the first time.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;
use spoor_bus::Batch;
use spoor_model::{Attempt, Mark, Novelty, ProducerId, ProducerMark};
use spoor_store::Catalog;

/// A change, with its share of the producer's name and of the map.
const BYTES_PER_CHANGE: usize = 160;

#[derive(Debug, Default)]
pub struct MarkHistory {
    /// The marks that are ahead of the catalog's, each with the number of its `changes`.
    current: HashMap<ProducerId, (ProducerMark, usize)>,
    /// Each batch that changed a mark, and its message. That takes less room than the marks themselves would.
    changes: VecDeque<(u64, ProducerId, Attempt)>,
}

impl MarkHistory {
    /// Judges a batch, which counts as seen from now on. It also tells how far its producer had come before.
    pub fn admit(&mut self, sequence: u64, batch: &Batch, catalog: &Catalog) -> (Novelty, Option<Mark>) {
        let Some((producer, attempt)) = batch.attempt() else { return (Novelty::New, None) };
        let known = self.current.get(producer).map(|(mark, _)| mark).or_else(|| catalog.mark(producer));
        let (novelty, before) = (attempt.novelty(known), known.map(|known| known.mark));
        if attempt.changes_mark(novelty) {
            let (known, changes) = self.current.remove(producer).unzip();
            let mark = attempt.note(known.or_else(|| catalog.mark(producer).cloned()));
            self.current.insert(producer.clone(), (mark, changes.unwrap_or(0) + 1));
            self.changes.push_back((sequence, producer.clone(), attempt));
        }
        (novelty, before)
    }

    /// The marks that the messages below `resume` have changed since the last call, whose marks are in `catalog`.
    pub fn take_below(&mut self, resume: u64, catalog: &Catalog) -> BTreeMap<ProducerId, ProducerMark> {
        let count = self.changes.partition_point(|(sequence, ..)| *sequence < resume);
        let mut marks = BTreeMap::new();
        for (_, producer, attempt) in self.changes.drain(..count) {
            self.current.get_mut(&producer).into_iter().for_each(|(_, changes)| *changes -= 1);
            let known = marks.remove(&producer).or_else(|| catalog.mark(&producer).cloned());
            marks.insert(producer, attempt.note(known));
        }
        marks
    }

    /// The catalog now has all that was taken.
    pub fn committed(&mut self) {
        self.current.retain(|_, (_, changes)| *changes > 0);
    }

    /// The stream has started over, so every change so far lies before any of its messages.
    pub fn forget_sequences(&mut self) {
        self.changes.iter_mut().for_each(|(sequence, ..)| *sequence = 0);
    }

    pub fn memory_bytes(&self) -> usize {
        self.changes.len() * BYTES_PER_CHANGE
    }
}
