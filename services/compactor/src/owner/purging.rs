//! Decides when a partition's stream is purged of what its commits have stored.

use std::{collections::VecDeque, mem::replace, time::Duration};

use spoor_bus::Seen;
use spoor_store::{Catalog, Checkpoint, Milestone, State};
use tokio::time::Instant;

/// How long a purge that has spared messages for the alerts service waits before it is tried again.
const SPARED_FOR: Duration = Duration::from_secs(5);

/// Purge the messages that are `stored`, after making sure that the store still has the commit at `milestone`.
#[derive(Debug, Clone, Copy)]
pub struct Purge {
    pub stored: Seen,
    pub milestone: Milestone,
    /// When the commit was known to be in the store.
    pub made: Instant,
    /// The stream is filling or an erasure waits, so nothing is spared for the alerts service.
    pub is_urgent: bool,
}

#[derive(Debug)]
pub struct Purging {
    delay: Duration,
    /// What each commit allows. A purge that runs is the first.
    waiting: VecDeque<Purge>,
    is_running: bool,
    is_failing: bool,
    spared_until: Option<Instant>,
}

/// The stream that a checkpoint was read from, up to the message `last`.
pub fn seen(checkpoint: &Checkpoint, last: u64) -> Seen {
    Seen { epoch: checkpoint.epoch, last, stored_ns: checkpoint.stored_ns }
}

impl Purging {
    pub fn new(delay: Duration) -> Self {
        Self { delay, waiting: VecDeque::new(), is_running: false, is_failing: false, spared_until: None }
    }

    pub fn committed(&mut self, catalog: &Catalog, now: Instant) {
        let stored = seen(catalog.checkpoint(), catalog.checkpoint().resume.saturating_sub(1));
        self.waiting.push_back(Purge { stored, milestone: catalog.link().milestone(), made: now, is_urgent: false });
    }

    /// The latest purge that is due, unless one is under way.
    pub fn start(&mut self, at_once: bool, now: Instant) -> Option<Purge> {
        let due = self.waiting.partition_point(|purge| at_once || now - purge.made >= self.delay);
        let is_spared = !at_once && self.spared_until.is_some_and(|until| now < until);
        if due == 0 || is_spared || replace(&mut self.is_running, true) {
            return None;
        }
        self.waiting.drain(..due - 1);
        Some(Purge { is_urgent: at_once, ..self.waiting[0] })
    }

    /// True if it was the purge of the latest commit.
    pub fn succeeded(&mut self) -> bool {
        (self.is_running, self.is_failing) = (false, false);
        self.waiting.pop_front();
        self.waiting.is_empty()
    }

    /// It has left messages that the alerts service still needs, and stays due.
    pub fn spared(&mut self, now: Instant) {
        (self.is_running, self.is_failing, self.spared_until) = (false, false, Some(now + SPARED_FOR));
    }

    /// The purge stays due. True if the one before it had not failed.
    pub fn failed(&mut self) -> bool {
        self.is_running = false;
        !replace(&mut self.is_failing, true)
    }
}
