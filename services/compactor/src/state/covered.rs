//! After a repair has found segments whose commits were lost, the stream is read again from before them. This keeps
//! their samples and records from being stored twice.

use std::{borrow::Cow, cmp::Reverse};

use foldhash::HashMap;
use spoor_bus::{Batch, Indexed};
use spoor_model::PlayerId;
use spoor_store::Covered;

/// The lost commits may have been made from another NATS's stream, which can come back. So a few of the latest pieces
/// are remembered for as long as retries are.
const LINGERING: usize = 256;
const LINGER_MS: i64 = 8 * 24 * 3_600_000;

#[derive(Debug, Default)]
pub struct Coverage {
    by_player: HashMap<Option<PlayerId>, Vec<Covered>>,
    repaired_ms: i64,
    /// The first message that was accepted after the repair.
    new_from: Option<u64>,
    /// When the last message was accepted.
    accepted_ms: i64,
}

impl Coverage {
    pub fn new(listed: &[Covered]) -> Self {
        let mut coverage = Self::default();
        for covered in listed {
            coverage.repaired_ms = coverage.repaired_ms.max(covered.repaired_ms);
            coverage.by_player.entry(covered.player.clone()).or_default().push(covered.clone());
        }
        coverage
    }

    /// Whether the catalog may hold play that lies beyond the checkpoint, and was accepted after `time_ms`.
    pub fn is_repaired_after(&self, time_ms: i64) -> bool {
        self.repaired_ms > time_ms
    }

    /// What a commit lists. That is all of it, until no replay of this stream can reach back before the repair.
    pub fn listed(&mut self, resume: u64) -> Vec<Covered> {
        let mut listed: Vec<_> = self.by_player.values().flatten().cloned().collect();
        if self.new_from.is_some_and(|new_from| new_from <= resume) {
            listed.retain(|covered| self.accepted_ms - covered.repaired_ms < LINGER_MS);
            listed.sort_by_key(|covered| Reverse(covered.window.to_ms));
            listed.truncate(LINGERING);
            *self = Self::new(&listed);
        }
        listed
    }

    pub fn without_stored<'a>(
        &mut self,
        sequence: u64,
        batch: &Batch,
        records: Cow<'a, [Indexed]>,
    ) -> Cow<'a, [Indexed]> {
        self.accepted_ms = batch.header.accepted_ms;
        if self.accepted_ms > self.repaired_ms {
            self.new_from.get_or_insert(sequence);
            return records;
        }
        let is_stored = |record: &Indexed| {
            let Some(subject) = record.subject(&batch.movers) else { return false };
            self.by_player.get(&subject.player.cloned()).into_iter().flatten().any(|covered| {
                (covered.dataset, &covered.instance, covered.kind) == (subject.dataset, subject.instance, subject.kind)
                    && self.accepted_ms <= covered.repaired_ms
                    && (covered.window.from_ms..=covered.window.to_ms).contains(&record.time_ms())
            })
        };
        records.iter().filter(|record| !is_stored(record)).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use spoor_bus::BatchHeader;
    use spoor_model::{Kind, Window};

    use super::*;

    #[test]
    fn what_a_repair_found_is_remembered_for_a_stream_that_may_come_back_but_not_for_ever() {
        let (instance, player) = ("7".parse().unwrap(), "ada".parse().ok());
        let covered =
            Covered { dataset: None, instance, player, kind: Kind::Player, window: Window::at(5), repaired_ms: 10 };
        let mut coverage = Coverage::new(&[covered]);
        let listed = [(1, 11), (2, 10 + LINGER_MS)].map(|(sequence, accepted_ms)| {
            let header = BatchHeader { accepted_ms, backfill: None, verbatim: false, retry: None, skews: Vec::new() };
            coverage.without_stored(
                sequence,
                &Batch { header, movers: Vec::new(), records: Vec::new() },
                Cow::default(),
            );
            coverage.listed(sequence + 1).len()
        });
        assert_eq!(listed, [1, 0]);
    }
}
