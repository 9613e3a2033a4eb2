//! One partition's state between commits. Messages and the time go in; drafts of commits come out.

mod beats;
mod covered;
mod detour;
mod drafting;
mod erasures;
mod marks;
mod messages;
mod places;
mod resends;
mod sessions;
#[cfg(test)]
mod tests;
mod unwritten;

use std::{collections::BTreeMap, mem::take};

use covered::Coverage;
use detour::Detours;
use erasures::Erasures;
use marks::MarkHistory;
pub use places::Sheets;
use resends::Resends;
use sessions::Sessions;
pub use sessions::Tally;
use spoor_bus::{Detail, PULL_BYTES, StreamState};
use spoor_model::{InstanceId, InstanceLog, Window, WorldId};
use spoor_paths::{EndReason, Filter, Rules};
use spoor_store::{Catalog, Commit, Gap, OpenSession, Stage};
pub use unwritten::Unwritten;

use crate::upkeep::{Planner, Upkeep, UpkeepPolicy};

/// When a partition's state writes.
#[derive(Debug, Clone, Copy)]
pub struct Policy {
    pub rules: Rules,
    pub flush_interval_ms: i64,
    pub piece_after_ms: i64,
    pub memory_bytes: usize,
    /// A commit lists up to this many open sessions whole, so that it does not rest on the one before.
    pub listed_whole: usize,
    pub upkeep: UpkeepPolicy,
}

/// A commit whose segments are yet to be made from `unwritten`, and by the rewrites of `upkeep`.
#[derive(Debug)]
pub struct Draft {
    pub commit: Commit,
    pub unwritten: Unwritten,
    pub upkeep: Upkeep,
}

impl Draft {
    /// The most that it holds until it is committed, without its upkeep. The writer copies its sessions, and encodes them.
    pub fn memory_bytes(&self) -> usize {
        self.unwritten.bytes_until_stored() + 4 * self.commit.checkpoint.open.len() * size_of::<OpenSession>()
    }
}

#[derive(Debug)]
pub struct PartitionState {
    policy: Policy,
    catalog: Catalog,
    sessions: Sessions,
    marks: MarkHistory,
    resends: Resends,
    detours: Detours,
    coverage: Coverage,
    gaps: Vec<Gap>,
    epoch: u64,
    /// The last message that was read, or given up for lost.
    position: u64,
    /// The latest time at which NATS stored any of the messages so far.
    stored_ns: i64,
    /// Up to here, a commit has already decided what each event means.
    replay_until: u64,
    /// See [`spoor_store::Checkpoint::reread`].
    reread: u64,
    /// The last message with a verbatim batch, or 0.
    last_verbatim: u64,
    /// The stream has lost messages that the open sessions were counting on.
    end_after_replay: bool,
    /// Since when something has been waiting to be committed.
    waiting_since_ms: Option<i64>,
    drafted_ms: i64,
    /// What the latest draft says of instances, which the catalog lacks until it is committed.
    drafted_logs: BTreeMap<InstanceId, InstanceLog>,
    planner: Planner,
    /// Its terrain, once that has been read.
    pub sheets: Option<Sheets>,
    /// When it last looked for instances and worlds to forget.
    forgot_ms: i64,
    erasures: Erasures,
    /// The stream has been seen since the start, so a restored checkpoint has met its gaps.
    opened: bool,
    /// The branch of the log that its commits are on, which is named after the first.
    branch: Option<u64>,
}

impl PartitionState {
    /// Takes up a partition where its last commit left it.
    pub fn new(catalog: Catalog, policy: Policy, now_ms: i64) -> Self {
        let checkpoint = catalog.checkpoint();
        Self {
            policy,
            sessions: Sessions::restore(&checkpoint.open, policy.rules, now_ms),
            marks: MarkHistory::default(),
            resends: Resends::default(),
            detours: Detours::new(checkpoint.left.clone()),
            coverage: Coverage::new(&checkpoint.covered),
            gaps: Vec::new(),
            epoch: checkpoint.epoch,
            position: checkpoint.resume.saturating_sub(1),
            stored_ns: checkpoint.stored_ns,
            replay_until: checkpoint.applied,
            reread: checkpoint.reread,
            last_verbatim: 0,
            end_after_replay: false,
            waiting_since_ms: None,
            drafted_ms: now_ms,
            drafted_logs: BTreeMap::new(),
            planner: Planner::new(policy.upkeep, now_ms),
            sheets: None,
            forgot_ms: 0,
            erasures: Erasures::new(&catalog),
            opened: false,
            branch: None,
            catalog,
        }
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn rules(&self) -> &Rules {
        &self.policy.rules
    }

    /// The last message that was read.
    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn replaying(&self) -> bool {
        self.position < self.replay_until
    }

    /// Whether anybody is playing, or has left something to store.
    pub fn has_play(&self) -> bool {
        self.open_sessions() > 0 || self.sessions.has_unwritten()
    }

    pub fn open_sessions(&self) -> usize {
        self.sessions.len()
    }

    pub fn memory_bytes(&self) -> usize {
        self.buffered_bytes() + self.sessions.lasting_bytes()
    }

    pub fn set_memory(&mut self, bytes: usize) {
        self.policy.memory_bytes = bytes;
    }

    pub fn set_flush_interval(&mut self, ms: i64) {
        self.policy.flush_interval_ms = ms;
    }

    /// What a commit can free.
    fn buffered_bytes(&self) -> usize {
        let gaps = self.gaps.capacity() * size_of::<Gap>();
        self.sessions.buffered_bytes() + self.marks.memory_bytes() + self.resends.memory_bytes() + gaps
    }

    /// What the sessions themselves and the reader leave for that. With less than half, pieces would only get shorter
    /// and commits more frequent, and no memory would be won.
    fn room(&self) -> usize {
        let share = self.policy.memory_bytes;
        share.saturating_sub(self.sessions.lasting_bytes() + PULL_BYTES).max(share / 2)
    }

    /// What has happened since the last call.
    pub fn take_tally(&mut self) -> Tally {
        self.sessions.take_tally()
    }

    /// The reader has begun, or begun again, on `stream`.
    pub fn opened(&mut self, stream: &StreamState, restarted_at: Option<u64>, now_ms: i64) {
        if let Some(first_new) = restarted_at {
            // Epoch 0 is a partition that has never had a stream.
            if self.epoch != 0 {
                let first = if stream.epoch == self.epoch { first_new } else { self.position + 1 };
                self.note_gap(first, None, now_ms);
            }
            if ![0, stream.epoch].contains(&self.epoch) {
                self.detours.leave(self.epoch, self.position, self.replay_until, self.sessions.checkpoint(), now_ms);
            }
            // What a copy shares with its original was the original's to lose.
            let shared = stream.shared.last().map(|(_, last)| last + 1);
            let resume = self.detours.resume(stream.epoch).or(shared).filter(|_| stream.epoch != self.epoch);
            self.epoch = stream.epoch;
            self.position = self.position.min(first_new - 1);
            self.replay_until = self.replay_until.min(first_new - 1);
            self.reread = self.reread.min(first_new - 1);
            self.last_verbatim = self.last_verbatim.min(first_new - 1);
            self.end_after_replay = true;
            // What a stream that comes back had been purged of is no loss.
            self.position = resume.map_or(self.position, |resume| resume.min(stream.first).saturating_sub(1));
        }
        self.detours.enter(stream, now_ms);
        self.opened = true;
        self.lose_up_to(stream.first.saturating_sub(1), now_ms);
        self.finish_replay();
    }

    /// Notes when NATS stored a message that was read, whether or not it could be used.
    pub fn stored_at(&mut self, stored_ns: i64) {
        self.stored_ns = self.stored_ns.max(stored_ns);
    }

    /// Records that the messages up to `sequence` are gone or unreadable, and passes them.
    pub fn lose_up_to(&mut self, sequence: u64, now_ms: i64) {
        if sequence > self.position {
            self.note_gap(self.position + 1, Some(sequence), now_ms);
            self.position = sequence;
            self.finish_replay();
        }
    }

    /// Ends the sessions that have been silent for too long. Silence only counts while the owner could have heard:
    /// it has caught up, and has been reading since `listening_since_ms`.
    pub fn time_out(&mut self, listening_since_ms: i64, now_ms: i64) {
        let deadline_ms = now_ms - self.policy.rules.timeout_ms;
        if !self.replaying() && listening_since_ms <= deadline_ms {
            self.sessions.end_silent_since(deadline_ms);
        }
    }

    /// The stream has been purged of all that came before the latest erasure, and NATS has no file with any of it.
    pub fn purged(&mut self) {
        self.planner.erasures.is_stream_purged = true;
    }

    /// Whether an erasure is waiting for the stream to be purged.
    pub fn wants_purge(&self) -> bool {
        !self.planner.erasures.is_stream_purged
            && self.catalog.erasures().values().any(|erasing| erasing.stage != Stage::Done)
    }

    /// Whether a commit must come before any more is read: memory is short, or it [is dividing](Self::is_dividing).
    pub fn pressed(&self) -> bool {
        // The other half is for what arrives while that commit is being written.
        self.buffered_bytes() > self.room() / 2 || self.is_dividing()
    }

    /// Whether reading must wait for a draft, which holds `leaving_bytes` together with the answers. Waiting puts off
    /// every time-out, so there is always some room for a store that keeps up.
    pub fn is_full(&self, leaving_bytes: usize) -> bool {
        self.pressed() || self.buffered_bytes() > self.room().saturating_sub(leaving_bytes).max(self.room() / 4)
    }

    /// All that is not in the catalog and that `filter` may need, given the draft that is being written.
    pub fn uncommitted(
        &self,
        writing: Option<&Draft>,
        filter: &Filter,
        detail: Detail,
    ) -> (Unwritten, BTreeMap<InstanceId, InstanceLog>) {
        let mut answer = Unwritten::default();
        let mut instances = writing.map(|draft| draft.commit.instances.clone()).unwrap_or_default();
        writing.iter().for_each(|draft| answer.copy_from(&draft.unwritten, filter, detail));
        self.sessions.view(filter, detail, &mut answer, &mut instances);
        instances.retain(|instance, _| filter.instance.as_ref().is_none_or(|wanted| wanted == instance));
        (answer, instances)
    }

    /// The worlds of every instance, committed or not.
    pub fn worlds(&self, writing: Option<&Draft>) -> BTreeMap<InstanceId, Vec<(WorldId, i64)>> {
        let (_, mut logs) =
            self.uncommitted(writing, &Filter { window: Window::NEVER, ..Filter::ALL }, Detail::Outline);
        for (instance, committed) in self.catalog.instances() {
            let log = logs.entry(instance.clone()).or_default();
            let later = std::mem::replace(&mut log.worlds, committed.worlds.clone());
            log.worlds.absorb(&later);
        }
        logs.into_iter().map(|(instance, log)| (instance, log.worlds.timeline())).collect()
    }

    fn note_gap(&mut self, first: u64, last: Option<u64>, noticed_ms: i64) {
        let expected = self.catalog.checkpoint().restored;
        self.gaps.push(Gap { noticed_ms, epoch: self.epoch, first, last, expected });
    }

    fn finish_replay(&mut self) {
        if !self.replaying() && take(&mut self.end_after_replay) {
            // Their samples cannot be read again, so they are stored now.
            self.sessions.end_all(EndReason::Timeout);
            self.marks.forget_sequences();
            self.resends.forget_sequences();
        }
    }
}
