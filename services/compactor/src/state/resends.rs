//! Recordings that are sent again after an erasure has made a hole in them.
//!
//! A recording has one mark, whichever run of a command sends it, and that drops all that it has brought before. But a
//! run that began after the erasure is no retry, so it may fill the hole, once. As with marks, a commit holds the
//! state at `resume`, and replay decides as the first reading did.

use std::{
    borrow::Cow,
    collections::{BTreeMap, VecDeque},
};

use foldhash::HashMap;
use spoor_bus::{Batch, Indexed};
use spoor_model::{Mark, Novelty, ProducerId, Window, stable_hash};
use spoor_privacy::Erasure;
use spoor_store::{Catalog, Hole, Recording};

/// How many runs may send one recording at once and still be told from new ones.
const MAX_RUNS: usize = 8;

/// A recording with its runs, a node of holes and its name, once among the changes and once as it is now.
const CHANGE_BYTES: usize = 2048;

#[derive(Debug, Default)]
pub struct Resends {
    /// Those that are ahead of the catalog's.
    current: HashMap<ProducerId, Recording>,
    changes: VecDeque<(u64, ProducerId, Recording)>,
}

/// What a run brings for the holes.
#[derive(Debug, Default)]
pub struct Refill {
    pub records: Vec<Indexed>,
    /// The indexes of those among them that are stored already. They only tell where a hole ends.
    pub stored: Vec<u32>,
}

/// The batch under its recording's own name, and the run that sent it, if it names one. It loses its fingerprint,
/// since runs share their numbers even if the file has grown, or its rows without a wall time are dated anew.
pub fn without_run(batch: &Batch) -> (Cow<'_, Batch>, Option<u64>) {
    if let (Some(backfill), Some(retry)) = (&batch.header.backfill, &batch.header.retry)
        && let Some(run) = backfill.run_of(&retry.producer)
        && let Ok(producer) = ProducerId::new(backfill.as_str())
    {
        let mut batch = batch.clone();
        batch.header.retry.iter_mut().for_each(|retry| (retry.producer, retry.fingerprint) = (producer.clone(), None));
        return (Cow::Owned(batch), Some(stable_hash(&[run.as_bytes()])));
    }
    (Cow::Borrowed(batch), None)
}

impl Resends {
    /// Each erasure of the batch's instances, with its hole if this run may fill it. The mark was at `before`.
    pub fn admit<'a>(
        &mut self,
        sequence: u64,
        batch: &Batch,
        run: Option<u64>,
        before: Option<Mark>,
        erasures: &'a [Erasure],
        catalog: &Catalog,
    ) -> Vec<(&'a Erasure, Option<Hole>)> {
        let Some((producer, attempt)) = batch.attempt() else { return Vec::new() };
        if batch.header.backfill.as_ref().is_none_or(|backfill| backfill.as_str() != producer.as_str()) {
            return Vec::new();
        }
        let known = self.current.get(producer).or_else(|| catalog.recording(producer));
        let mut recording = known.cloned().unwrap_or_else(|| Recording {
            known_since_ms: catalog.mark(producer).map_or(0, |mark| mark.accepted_ms),
            ..Recording::default()
        });
        let began_ms = run.map(|run| began_ms(&mut recording.runs, run, batch.header.accepted_ms));

        let is_here = |erasure: &&Erasure| {
            erasure.player.is_none()
                && batch.records.iter().any(|record| record.instance(&batch.movers) == erasure.instance.as_ref())
        };
        let mut holes = Vec::new();
        for erasure in erasures.iter().filter(is_here) {
            // This is the first batch for its instance since then, so the mark still tells what it has met.
            let up_to = before.filter(|_| erasure.ordered_ms >= recording.known_since_ms);
            let hole = recording.holes.entry(erasure.number).or_insert(Hole { up_to, filled: None });
            let may_fill = hole.up_to.is_some() && began_ms.is_some_and(|began_ms| began_ms > erasure.ordered_ms);
            holes.push((erasure, may_fill.then_some(*hole)));
            if may_fill {
                hole.filled = hole.filled.max(Some(attempt.last));
            }
        }
        if known != Some(&recording) {
            self.current.insert(producer.clone(), recording.clone());
            self.changes.push_back((sequence, producer.clone(), recording));
        }
        holes
    }

    /// The recordings that the messages below `resume` have changed since the last call.
    pub fn take_below(&mut self, resume: u64) -> BTreeMap<ProducerId, Recording> {
        let count = self.changes.partition_point(|(sequence, ..)| *sequence < resume);
        let mut recordings = BTreeMap::new();
        recordings.extend(self.changes.drain(..count).map(|(_, producer, recording)| (producer, recording)));
        self.changes.shrink_to_fit();
        recordings
    }

    /// The catalog has these now.
    pub fn committed(&mut self, recordings: &BTreeMap<ProducerId, Recording>) {
        self.current.retain(|producer, recording| recordings.get(producer) != Some(recording));
        self.current.shrink_to_fit();
    }

    pub fn memory_bytes(&self) -> usize {
        self.changes.len() * CHANGE_BYTES
    }

    /// The stream has started over, so every change so far lies before any of its messages.
    pub fn forget_sequences(&mut self) {
        self.changes.iter_mut().for_each(|(sequence, ..)| *sequence = 0);
    }
}

fn began_ms(runs: &mut Vec<(u64, i64)>, run: u64, accepted_ms: i64) -> i64 {
    if let Some((_, began_ms)) = runs.iter().find(|(known, _)| *known == run) {
        return *began_ms;
    }
    runs.push((run, accepted_ms));
    runs.drain(..runs.len().saturating_sub(MAX_RUNS));
    accepted_ms
}

impl Refill {
    /// Those of the batch's repeated records that count again.
    pub fn of(batch: &Batch, novelty: Novelty, holes: &[(&Erasure, Option<Hole>)]) -> Self {
        let (mut refill, sequence) = (Self::default(), batch.header.retry.as_ref().map_or(0, |retry| retry.sequence));
        for record in batch.repeated(novelty) {
            let place = Some(Mark { sequence, index: record.index });
            let here = holes.iter().filter(|(erasure, _)| erasure.instance.as_ref() == record.instance(&batch.movers));
            if !here.clone().any(|(_, hole)| hole.is_some_and(|hole| hole.filled < place)) {
                continue;
            }
            // Other events change nothing when they are repeated.
            if let Some(subject) = record.subject(&batch.movers) {
                let covering = here.filter(|(erasure, _)| {
                    erasure.has_place(subject.instance, subject.surface)
                        && erasure.window.overlaps(Window::at(record.time_ms()))
                });
                let latest = covering.max_by_key(|(erasure, _)| erasure.number).and_then(|(_, hole)| *hole);
                if !latest.is_some_and(|hole| hole.filled < place && place <= hole.up_to) {
                    refill.stored.push(record.index);
                }
            }
            refill.records.push(record.clone());
        }
        refill
    }
}
