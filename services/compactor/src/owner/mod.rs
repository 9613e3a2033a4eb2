//! All that the owner of a partition decides: when to read, commit, purge, time sessions out and halt.
//!
//! It has no I/O and no clock. Whoever drives it passes each [`Input`] to [`Owner::handle`] with the time, and then
//! carries out every [`Action`] that [`Owner::poll`] gives. Each action comes back as an input when it has ended.

mod chores;
mod fill;
mod listening;
mod pace;
mod purging;
mod revising;
#[cfg(test)]
mod tests;

use std::{collections::VecDeque, sync::Arc};

use chores::Chores;
use fill::Fill;
use listening::Listening;
use pace::Pace;
use purging::Purging;
pub use purging::{Purge, seen};
use revising::Revising;
use spoor_bus::{Read, StreamState};
use spoor_deployment::Error;
use spoor_model::wire::DecodeError;
use spoor_privacy::Directives;
use spoor_store::{Catalog, Commit, Stage, State, WaitingBeats};
use tokio::time::Instant;

use crate::{
    config::{Config, millis},
    state::{Draft, PartitionState, Sheets, Tally},
    upkeep::Findings,
};

/// One moment by two clocks. The first is compared with the times of events. The second cannot be set, and times waits.
#[derive(Debug, Clone, Copy)]
pub struct Now {
    pub unix_ms: i64,
    pub instant: Instant,
}

#[derive(Debug)]
pub enum Input {
    /// What the stream's reader says. It may come only while [`Owner::can_read`].
    Read(Read),
    /// Time has passed. If [`Owner::wants_measurement`], it comes with the stream's state, unless NATS is away.
    Tick(Option<StreamState>),
    /// Write the open sessions too, as before a stop. It does nothing while a draft is being written.
    Flush,
    Committed(Box<Commit>, Findings),
    Purged(Result<(), Error>),
    /// The purge has left messages that the alerts service still needs.
    Spared,
    Rinsed {
        commit: u64,
    },
    Snapshotted,
    Swept,
}

#[derive(Debug)]
pub enum Action {
    /// Put the draft in the store. If another writer has taken its number, this owner is void.
    Write(Arc<Draft>),
    Purge(Purge),
    /// Get what has been purged up to `commit` out of NATS's files, for an erasure. It replaces any earlier rinse.
    Rinse {
        commit: u64,
        with_terrain: bool,
    },
    Snapshot(Box<Catalog>),
    /// Delete the objects that no commit lists.
    Sweep(Box<Catalog>),
    /// The stream is being read, or this is why not.
    Report(Result<(), String>),
}

#[derive(Debug)]
pub struct Owner {
    state: PartitionState,
    partitions: u16,
    /// Gives each draft the random id by which its writer knows it again.
    new_id: fn() -> u64,
    actions: VecDeque<Action>,
    writing: Option<Arc<Draft>>,
    /// A message that waits for the draft of an erasure that was ordered before it.
    held: Option<Read>,
    /// It has met a message from a newer Spoor, which it must neither skip nor guess at.
    pub is_halted: bool,
    /// What the answers hold that are being sent.
    pub answering_bytes: usize,
    pub listening: Listening,
    pub revising: Revising,
    fill: Fill,
    pace: Pace,
    purging: Purging,
    /// The commit that the running rinse follows.
    rinsing: Option<u64>,
    /// The last message that was a rinse's padding. The rinse waits until that is purged, so no open session may keep
    /// it in the stream.
    padding: Option<u64>,
    chores: Chores,
}

impl Owner {
    /// Takes up one of so many `partitions` where its last commit left it.
    pub fn new(catalog: Catalog, config: &Config, partitions: u16, new_id: fn() -> u64, now: Now) -> Self {
        let mut purging = Purging::new(config.purge_delay);
        if catalog.number() > 0 {
            purging.committed(&catalog, now.instant);
        }
        let policy = config.policy(partitions);
        Self {
            state: PartitionState::new(catalog, policy, now.unix_ms),
            partitions,
            new_id,
            actions: VecDeque::new(),
            writing: None,
            held: None,
            is_halted: false,
            answering_bytes: 0,
            listening: Listening::new(config.tracking.rules().timeout_ms),
            revising: Revising::new(policy.upkeep.retention_ms),
            fill: Fill::default(),
            pace: Pace::new(config.flush_interval, now.instant),
            purging,
            rinsing: None,
            padding: None,
            chores: Chores::new(config, now.instant),
        }
    }

    /// The same, with the store's copy of the heartbeats that no commit has. The stream may have lost them.
    pub fn with_beats(mut self, beats: WaitingBeats) -> Self {
        self.state.recall(beats);
        self
    }

    /// What that copy should hold now.
    pub fn waiting_beats(&self) -> WaitingBeats {
        self.state.waiting_beats(self.writing())
    }

    /// Takes an input, with the directives if they are known. It fails if the store has lost commits of this owner,
    /// whose events a new owner then has to read again.
    pub fn handle(&mut self, input: Input, directives: Option<&Directives>, now: Now) -> Result<(), Error> {
        self.revising.keep_up(directives, now.unix_ms);
        self.state.set_flush_interval(millis(self.pace.wait(self.state.open_sessions() > 0, now.instant)));
        match input {
            Input::Read(read) => self.read(read, directives, now.unix_ms),
            Input::Tick(stream) => self.tick(stream.as_ref(), now),
            Input::Flush => self.write(true, now.unix_ms),
            Input::Committed(commit, findings) => self.committed(&commit, findings, now),
            Input::Spared => self.purging.spared(now.instant),
            Input::Purged(Ok(())) => self.purged(),
            Input::Purged(Err(error @ Error::Shrunk { .. })) => return Err(error),
            Input::Purged(Err(error)) => {
                if self.purging.failed() {
                    tracing::warn!(partition = %self.state.catalog().partition(), %error, "cannot purge the stream yet");
                }
            }
            Input::Rinsed { commit } => {
                if self.rinsing.take_if(|awaited| *awaited == commit).is_some() {
                    self.state.purged();
                }
            }
            Input::Snapshotted => self.chores.is_snapshotting = false,
            Input::Swept => self.chores.is_sweeping = false,
        }
        while let Some(held) = self.held.take_if(|_| !self.state.is_dividing()) {
            self.read(held, directives, now.unix_ms);
        }
        if !self.can_read() {
            self.listening.interrupt();
        }
        Ok(())
    }

    pub fn poll(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// With memory full and the store slow, the backlog stays in the stream, which has a limit of its own.
    pub fn can_read(&self) -> bool {
        // Answers share their bytes with the sessions, so they add only what the draft has taken from those.
        let is_full = |bytes: usize| self.state.is_full(bytes + self.answering_bytes.min(bytes));
        !(self.is_halted || self.held.is_some() || self.writing().map(Draft::memory_bytes).is_some_and(is_full))
    }

    /// Its share of the budget, which depends on how many partitions its compactor owns.
    pub fn set_memory(&mut self, bytes: usize) {
        self.state.set_memory(bytes);
    }

    pub fn memory_bytes(&self) -> usize {
        self.state.memory_bytes() + self.writing().map_or(0, Draft::memory_bytes) + self.answering_bytes
    }

    pub fn wants_measurement(&self, now_ms: i64) -> bool {
        self.fill.is_due(self.is_behind(now_ms), now_ms)
    }

    /// Whether it has nothing to do in the next second, unless a message comes.
    pub fn is_idle(&self) -> bool {
        !(self.state.has_play() || self.writing.is_some() || self.state.wants_purge())
    }

    pub fn state(&self) -> &PartitionState {
        &self.state
    }

    /// Tells it what terrain the partition has, if that is known.
    pub fn charted(&mut self, sheets: Option<Sheets>) {
        self.state.sheets = sheets;
    }

    pub fn writing(&self) -> Option<&Draft> {
        self.writing.as_deref()
    }

    /// Whether an answer may lack events that were accepted more than a moment ago.
    pub fn is_behind(&self, now_ms: i64) -> bool {
        self.state.replaying() || self.is_halted || self.listening.is_behind(now_ms)
    }

    pub fn take_tally(&mut self) -> Tally {
        self.state.take_tally()
    }

    fn read(&mut self, read: Read, directives: Option<&Directives>, now_ms: i64) {
        let partition = self.state.catalog().partition();
        if let Read::Message { batch: Ok(batches), .. } = &read
            && directives.is_some_and(|directives| self.state.erase_before(batches, directives, self.partitions))
        {
            self.held = Some(read);
            return self.write(false, now_ms);
        }
        if let Read::Message { stored_ns, batch: Ok(_) | Err(DecodeError::Damaged(_)), .. } = read {
            self.state.stored_at(stored_ns);
        }
        match read {
            Read::Opened { stream, restarted_at } => {
                self.padding = self.padding.filter(|_| restarted_at.is_none());
                self.state.opened(&stream, restarted_at, now_ms);
            }
            Read::Message { sequence, batch: Ok(batches), caught_up, .. } => {
                self.state.apply(sequence, &batches, now_ms);
                if batches.is_empty() {
                    self.padding = Some(sequence);
                }
                for batch in &batches {
                    self.listening.read(batch.header.accepted_ms);
                    self.fill.read(batch);
                    self.revising.read(batch, directives, now_ms);
                }
                self.heard(caught_up, now_ms);
                if self.state.pressed() {
                    self.write(false, now_ms);
                }
            }
            Read::Message { sequence, batch: Err(error @ DecodeError::Newer { .. }), .. } => {
                tracing::error!(%partition, sequence, %error, "stopped at a message that cannot be read");
                let reason = format!("partition {partition} stopped at message {sequence}: {error}");
                self.actions.push_back(Action::Report(Err(reason)));
                self.is_halted = true;
            }
            Read::Message { sequence, batch: Err(error), .. } => {
                tracing::error!(%partition, sequence, %error, "passing a damaged message");
                self.state.lose_up_to(sequence, now_ms);
            }
            Read::Idle => self.heard(true, now_ms),
            Read::Unavailable(error) => {
                self.actions.push_back(Action::Report(Err(format!("partition {partition}: {error}"))));
                self.listening.interrupt();
            }
        }
    }

    fn heard(&mut self, caught_up: bool, now_ms: i64) {
        if self.listening.heard(caught_up, now_ms) {
            self.actions.push_back(Action::Report(Ok(())));
        }
    }

    fn tick(&mut self, stream: Option<&StreamState>, now: Now) {
        if let Some(since_ms) = self.listening.unbroken_since(now.unix_ms) {
            self.state.time_out(since_ms, self.listening.fresh_ms);
        }
        // A full stream refuses events, so one that is half full is emptied as soon as can be.
        let is_crowded = stream.is_some_and(|stream| self.fill.measured(stream, self.state.position(), now.unix_ms));
        self.write(is_crowded || self.padding >= Some(self.state.catalog().checkpoint().resume), now.unix_ms);
        let purge = self.purging.start(is_crowded || self.state.wants_purge(), now.instant);
        self.actions.extend(purge.map(Action::Purge));
        if self.chores.start_sweep(now.instant) {
            self.actions.push_back(Action::Sweep(self.state.catalog().clone().into()));
        }
    }

    /// Starts writing a commit, if one is due and none is under way.
    fn write(&mut self, everything: bool, now_ms: i64) {
        if self.writing.is_none() {
            self.writing = self.state.draft(everything, (self.new_id)(), now_ms).map(Arc::new);
            self.actions.extend(self.writing.clone().map(Action::Write));
        }
    }

    fn committed(&mut self, commit: &Commit, findings: Findings, now: Now) {
        if self.writing.take().is_some_and(|draft| draft.upkeep.expires_history()) || !commit.forgotten.is_empty() {
            self.revising.removed();
        }
        self.state.committed(commit, findings);
        self.pace.committed(now.instant);
        self.purging.committed(self.state.catalog(), now.instant);
        if commit.erasures.values().any(|erasing| matches!(erasing.stage, Stage::Rewriting { .. })) {
            // A rinse that is under way began before this erasure's messages were purged, so it may leave them.
            self.rinsing = None;
        }
        if self.chores.start_snapshot(commit.link.number) {
            self.actions.push_back(Action::Snapshot(self.state.catalog().clone().into()));
        }
        if self.state.pressed() {
            self.write(false, now.unix_ms);
        }
    }

    fn purged(&mut self) {
        self.fill = Fill::default();
        let is_all_purged = self.purging.succeeded();
        if is_all_purged && self.state.wants_purge() && self.rinsing.is_none() {
            let catalog = self.state.catalog();
            let mut erasures = catalog.erasures().values();
            let with_terrain = erasures.any(|it| it.stage != Stage::Done && it.erasure.instance.is_some());
            self.rinsing = Some(catalog.number());
            self.actions.push_back(Action::Rinse { commit: catalog.number(), with_terrain });
        }
    }
}
