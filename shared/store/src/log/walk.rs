//! Reading a log from its horizon on, without stopping at damage as [`Log::load`] must.

use super::{Log, LogEntry, State};
use crate::{Fault, StoreError, names};

/// One reading of a log.
pub struct Walk<S> {
    /// The sum of all that could be read.
    pub state: S,
    /// The state lacks no entry.
    pub whole: bool,
    /// The highest number as of which it lacked none.
    pub whole_up_to: u64,
    /// How many entries and snapshots could be read.
    pub sound: u64,
    /// What could not.
    pub faults: Vec<Fault>,
}

impl<S: State> Walk<S> {
    pub async fn of(log: &Log<S>) -> Result<Self, StoreError> {
        loop {
            let listing = log.list().await?;
            let horizon = listing.horizon();
            let mut listed = [&*listing.entries, &listing.snapshots].concat();
            listed.sort_unstable();
            // A backup has snapshots without the entries that lead to them, and so has terrain of version 1.
            let first_entry = listing.entries.iter().find(|number| **number > horizon);
            let is_copied = |snapshot: &&u64| first_entry.is_none_or(|first| *snapshot < first);
            let entries_after = listing.snapshots.iter().rfind(is_copied).map_or(horizon, |last| horizon.max(*last));

            let mut walk = Self { state: log.empty.clone(), whole: true, whole_up_to: 0, sound: 0, faults: Vec::new() };
            let mut number = horizon;
            while number <= listing.head() {
                let found = number > entries_after && walk.entry(log, number).await?;
                let has_snapshot = listing.snapshots.contains(&number);
                if has_snapshot {
                    walk.snapshot(log, number).await?;
                }
                if walk.whole {
                    walk.whole_up_to = walk.state.number();
                }
                // A listing may miss what is being written, so the next is read by name. A run of holes is one fault.
                let next_listed = listed.get(listed.partition_point(|listed| *listed <= number));
                let Some(&next_listed) = next_listed else { break };
                number = if found || has_snapshot || number == horizon { number + 1 } else { next_listed };
            }
            // Otherwise the log was trimmed meanwhile.
            if log.horizon().await? == horizon {
                return Ok(walk);
            }
        }
    }

    async fn entry(&mut self, log: &Log<S>, number: u64) -> Result<bool, StoreError> {
        let path = names::entry(log.id, number);
        let Some(entry) = self.note(log, log.require(&path, number).await).await? else {
            self.whole = false;
            return Ok(false);
        };
        if self.state.number() + 1 == number && !self.state.link().leads_to(entry.link()) {
            self.faults.push(Fault::new(path, "it follows another entry than the one before it"));
            self.whole = false;
        }
        self.state.apply(&entry);
        Ok(true)
    }

    async fn snapshot(&mut self, log: &Log<S>, number: u64) -> Result<(), StoreError> {
        let reached = self.whole && self.state.number() == number;
        let Some(snapshot) = self.note(log, log.read_snapshot(number).await).await? else {
            self.whole = reached;
            return Ok(());
        };
        if reached && !self.state.agrees_with(&snapshot) {
            self.faults.push(Fault::new(names::snapshot(log.id, number), "it is not the sum of the entries before it"));
        }
        (self.state, self.whole) = (snapshot, true);
        Ok(())
    }

    async fn note<T>(&mut self, log: &Log<S>, read: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
        self.sound += u64::from(read.is_ok());
        let Err(error) = read else { return read.map(Some) };
        self.faults.push(log.store.blame(error).await?);
        Ok(None)
    }
}
