//! When a partition commits, and what the commit holds.

use std::{collections::BTreeMap, mem::take};

use spoor_store::{Checkpoint, Commit, Erasing, Stage, State};

use super::{Draft, PartitionState};
use crate::upkeep::{Findings, Upkeep};

impl PartitionState {
    /// The next commit, if it is time for one. With `everything`, all open sessions are written as far as they go.
    /// Until [`Self::committed`] is called, there must be no other draft.
    pub fn draft(&mut self, everything: bool, writer: u64, now_ms: i64) -> Option<Draft> {
        if self.replaying() || !self.opened {
            return None;
        }
        let before = self.catalog.checkpoint();
        let moved = (before.epoch, before.applied) != (self.epoch, self.position) && self.position > 0;
        // After a gap too, or each later replay would meet it again.
        // And among shared messages, since the other stream is told only a place up to which all is stored.
        let urgent = everything || self.pressed() || !self.gaps.is_empty() || self.detours.has_shared_left();
        if urgent {
            self.sessions.cut_accepted_before(i64::MAX, now_ms);
        } else if self.sessions.has_buffered_since(now_ms.saturating_sub(self.policy.piece_after_ms)) {
            // Those that will soon be due go along, which makes fewer and larger segments.
            self.sessions.cut_accepted_before(now_ms - self.policy.piece_after_ms / 2, now_ms);
        }

        let due = if self.sessions.has_unwritten() {
            urgent || now_ms - *self.waiting_since_ms.get_or_insert(now_ms) >= self.policy.flush_interval_ms
        } else {
            !self.gaps.is_empty() || self.is_dividing() || moved && (urgent || self.wants_checkpoint(now_ms))
        };
        // Not when the stream or the memory cannot wait, or the owner is about to stop.
        let upkeep = if urgent { Upkeep::default() } else { self.planner.plan(&self.catalog, now_ms) };
        let forgotten = if urgent { BTreeMap::new() } else { self.forgotten(now_ms) };
        if !due && upkeep.is_empty() && forgotten.is_empty() {
            return None;
        }

        (self.waiting_since_ms, self.drafted_ms) = (None, now_ms);
        let open = self.sessions.checkpoint();
        let needed = open.iter().filter_map(|session| session.first_unwritten).map(|place| place.sequence);
        let resume = needed.fold(self.position + 1, u64::min);
        let stage = Stage::Rewriting { commit: self.catalog.number() + 1 };
        let new_erasures = self.erasures.take_new();
        let erasures = new_erasures
            .iter()
            .map(|erasure| Erasing { erasure: erasure.clone(), stage })
            .chain(upkeep.advanced.clone());
        let mut commit = Commit {
            erasures: erasures.map(|erasing| (erasing.erasure.number, erasing)).collect(),
            partition: self.catalog.partition(),
            link: self.catalog.link().next(writer, *self.branch.get_or_insert(writer)),
            time_ms: now_ms,
            added: Vec::new(),
            removed: upkeep.expired.clone(),
            deleted: Vec::new(),
            garbage: Vec::new(),
            // A gap may mean that the log has lost its end, and then its unlisted segments are the only copies.
            born_ms: (self.catalog.born_ms.is_none() || !self.gaps.is_empty()).then_some(now_ms),
            checkpoint: Checkpoint {
                epoch: self.epoch,
                applied: self.position,
                stored_ns: self.stored_ns,
                resume,
                open,
                ended: None,
                reread: if self.position < self.reread { self.reread } else { 0 },
                restored: false,
                left: self.erasures.without_erased(self.detours.listed(resume)),
                covered: self.coverage.listed(resume),
            },
            marks: self.marks.take_below(resume, &self.catalog),
            recordings: self.resends.take_below(resume),
            instances: self.sessions.take_instances(),
            forgotten,
            gaps: take(&mut self.gaps),
            losses: Vec::new(),
            paging: Default::default(),
        };
        // If the commit before is lost, changes have the stream read again. The sessions of an import never compete, so
        // those would then count twice.
        if commit.checkpoint.open.len() > self.policy.listed_whole && self.last_verbatim < resume {
            commit.checkpoint = take(&mut commit.checkpoint).since(self.catalog.checkpoint());
        }
        self.drafted_logs.clone_from(&commit.instances);
        Some(Draft { commit, unwritten: self.sessions.take_unwritten(), upkeep })
    }

    /// The last draft is in the store.
    pub fn committed(&mut self, commit: &Commit, findings: Findings) {
        self.planner.committed(commit, findings);
        self.catalog.apply(commit);
        self.marks.committed();
        self.resends.committed(&commit.recordings);
    }
}
