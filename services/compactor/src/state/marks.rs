//! Producers' marks: as they are now, to drop retries, and as they were at `resume`, for the commit.
//!
//! Replay starts from the committed marks, and so drops exactly what was dropped the first time.

use std::collections::BTreeMap;

use foldhash::HashMap;
use spoor_bus::Batch;
use spoor_model::{
    Attempt, Fingerprint, Mark, Novelty, ProducerId, ProducerMark, Reach,
    wire::{Cursor, put_int},
};
use spoor_store::Catalog;

/// A mark at its largest, with its producer's name and its place in the map.
const PRODUCER_BYTES: usize = 2048;

#[derive(Debug, Default)]
pub struct MarkHistory {
    /// The marks that are ahead of the catalog's.
    current: HashMap<ProducerId, (Option<ProducerMark>, Changes)>,
    /// What the changes take that no draft has, with their producers.
    bytes: usize,
}

/// The batches that changed one mark, and their messages. An open session holds back half an hour of them, so each is
/// kept as its difference from the one before, in about 14 bytes.
#[derive(Debug, Default)]
struct Changes {
    packed: Vec<u8>,
    /// What the first of them differs from.
    base: Numbers,
    last: Numbers,
    /// The changes in this many bytes are from before the stream started over.
    earlier: usize,
}

type Numbers = [u64; 8];

impl MarkHistory {
    /// Judges a batch, which counts as seen from now on. It also tells how far its producer had come before.
    pub fn admit(&mut self, sequence: u64, batch: &Batch, catalog: &Catalog) -> (Novelty, Option<Mark>) {
        let Some((producer, attempt)) = batch.attempt() else { return (Novelty::New, None) };
        let known = self.current.get(producer).and_then(|(mark, _)| mark.as_ref()).or_else(|| catalog.mark(producer));
        let (novelty, before) = (attempt.novelty(known), known.map(|known| known.mark));
        if attempt.changes_mark(novelty) {
            let (mark, changes) = self.current.entry(producer.clone()).or_default();
            *mark = Some(attempt.note(mark.take().or_else(|| catalog.mark(producer).cloned())));
            self.bytes -= changes.memory_bytes();
            changes.push(sequence, &attempt);
            self.bytes += changes.memory_bytes();
        }
        (novelty, before)
    }

    /// The marks that the messages below `resume` have changed since the last call, whose marks are in `catalog`.
    pub fn take_below(&mut self, resume: u64, catalog: &Catalog) -> BTreeMap<ProducerId, ProducerMark> {
        let mut marks = BTreeMap::new();
        for (producer, (_, changes)) in &mut self.current {
            let mut mark: Option<ProducerMark> = None;
            self.bytes -= changes.memory_bytes();
            changes.take_below(resume, |attempt| {
                mark = Some(attempt.note(mark.take().or_else(|| catalog.mark(producer).cloned())));
            });
            self.bytes += changes.memory_bytes();
            marks.extend(mark.map(|mark| (producer.clone(), mark)));
        }
        marks
    }

    /// The catalog now has all that was taken.
    pub fn committed(&mut self) {
        self.current.retain(|_, (_, changes)| !changes.packed.is_empty());
        self.current.shrink_to(2 * self.current.len());
    }

    /// The stream has started over, so every change so far lies before any of its messages.
    pub fn forget_sequences(&mut self) {
        self.current.values_mut().for_each(|(_, changes)| changes.earlier = changes.packed.len());
    }

    pub fn memory_bytes(&self) -> usize {
        self.bytes
    }
}

impl Changes {
    fn memory_bytes(&self) -> usize {
        if self.packed.is_empty() { 0 } else { self.packed.capacity() + PRODUCER_BYTES }
    }

    fn push(&mut self, sequence: u64, &Attempt { last, fingerprint, accepted_ms, backfill }: &Attempt) {
        let Fingerprint { digest, reach, is_dated } = fingerprint.unwrap_or_default();
        let flags = u64::from(backfill) | u64::from(fingerprint.is_some()) << 1 | u64::from(is_dated) << 2;
        let (time_ms, accepted_ms) = (reach.time_ms as u64, accepted_ms as u64);
        let numbers =
            [sequence, last.sequence, last.index.into(), digest.into(), time_ms, reach.tick, accepted_ms, flags];
        for (number, before) in numbers.iter().zip(std::mem::replace(&mut self.last, numbers)) {
            put_int(&mut self.packed, number.wrapping_sub(before) as i64);
        }
    }

    fn take_below(&mut self, resume: u64, mut take: impl FnMut(Attempt)) {
        let (mut input, mut taken) = (Cursor::new(&self.packed), 0);
        while taken < self.packed.len() {
            let numbers = self.base.map(|before| before.wrapping_add(input.int().unwrap_or_default() as u64));
            let [message, sequence, index, digest, time_ms, tick, accepted_ms, flags] = numbers;
            if message >= resume && taken >= self.earlier {
                break;
            }
            (self.base, taken) = (numbers, self.packed.len() - input.rest().len());
            let reach = Reach { time_ms: time_ms as i64, tick };
            let fingerprint = Fingerprint { digest: digest as u32, reach, is_dated: flags & 4 != 0 };
            take(Attempt {
                last: Mark { sequence, index: index as u32 },
                fingerprint: (flags & 2 != 0).then_some(fingerprint),
                accepted_ms: accepted_ms as i64,
                backfill: flags & 1 != 0,
            });
        }
        if taken > 0 {
            (self.packed, self.earlier) = (self.packed[taken..].to_vec(), 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_come_back_exactly_once_their_messages_are_passed_or_the_stream_has_started_over() {
        let attempt = |n: u64| Attempt {
            last: Mark { sequence: u64::MAX / (n + 1), index: u32::MAX - n as u32 },
            fingerprint: (!n.is_multiple_of(3)).then_some(Fingerprint {
                digest: u32::MAX / (n as u32 + 1),
                reach: Reach { time_ms: -(n as i64), tick: u64::MAX - n },
                is_dated: n.is_multiple_of(2),
            }),
            accepted_ms: 1000 - n as i64,
            backfill: n > 4,
        };
        let taken = |changes: &mut Changes, resume| {
            let mut attempts = Vec::new();
            changes.take_below(resume, |attempt| attempts.push(attempt));
            attempts
        };
        let mut changes = Changes::default();
        (0..6).for_each(|n| changes.push(10 + n, &attempt(n)));
        assert_eq!(taken(&mut changes, 10), []);
        assert_eq!(taken(&mut changes, 13), [0, 1, 2].map(attempt));
        changes.earlier = changes.packed.len();
        (6..8).for_each(|n| changes.push(n - 5, &attempt(n)));
        assert_eq!(taken(&mut changes, 2), [3, 4, 5, 6].map(attempt));
        assert_eq!((taken(&mut changes, 3), changes.memory_bytes()), (vec![attempt(7)], 0));
    }
}
