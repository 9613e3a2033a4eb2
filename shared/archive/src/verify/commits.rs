//! Reading a partition's log from its horizon on, without stopping at damage as [`Log::load`] must.

use object_store::path::Path;
use spoor_track::Partition;

use super::Fault;
use crate::{ArchiveError, Catalog, Commit, Log, Store, log, names};

/// One reading of a log.
pub struct Walk {
    /// The sum of all that could be read.
    pub catalog: Catalog,
    /// The catalog lacks no commit.
    pub whole: bool,
    pub sound: u64,
    pub faults: Vec<Fault>,
}

impl Walk {
    /// A backup has snapshots without the commits that lead to them.
    pub async fn of(store: &Store, partition: Partition, is_backup: bool) -> Result<Self, ArchiveError> {
        let log = Log::new(store.clone(), partition);
        loop {
            let snapshots = log.numbers(&names::snapshots(partition)).await?;
            let horizon = log::horizon(&snapshots);
            let mut listed = log.numbers(&names::commits(partition)).await?;
            listed.extend(&snapshots);
            listed.sort_unstable();
            let commits_after = if is_backup { snapshots.last().copied().unwrap_or_default() } else { horizon };

            let mut walk = Self { catalog: Catalog::empty(partition), whole: true, sound: 0, faults: Vec::new() };
            let mut number = horizon;
            while listed.last().is_some_and(|last| number <= *last) {
                let found = number > commits_after && walk.commit(store, &log, number).await?;
                let has_snapshot = snapshots.contains(&number);
                if has_snapshot {
                    walk.snapshot(store, &log, number).await?;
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

    async fn commit(&mut self, store: &Store, log: &Log, number: u64) -> Result<bool, ArchiveError> {
        let commit = self.read(store, log, names::commit(self.catalog.partition(), number), number).await?;
        self.whole &= commit.is_some();
        Ok(commit.inspect(|commit| self.catalog.apply(commit)).is_some())
    }

    async fn snapshot(&mut self, store: &Store, log: &Log, number: u64) -> Result<(), ArchiveError> {
        let path = names::snapshot(self.catalog.partition(), number);
        let reached = self.whole && self.catalog.number() == number;
        let Some(snapshot) = self.read(store, log, path.clone(), number).await? else {
            self.whole = reached;
            return Ok(());
        };
        let mut catalog = Catalog::empty(self.catalog.partition());
        catalog.apply(&snapshot);
        if reached && !(catalog.places().eq(self.catalog.places()) && catalog.checkpoint() == self.catalog.checkpoint())
        {
            self.faults.push(Fault::new(path, "it is not the sum of the commits before it"));
        }
        (self.catalog, self.whole) = (catalog, true);
        Ok(())
    }

    async fn read(
        &mut self,
        store: &Store,
        log: &Log,
        path: Path,
        number: u64,
    ) -> Result<Option<Commit>, ArchiveError> {
        let fault = match log.read(&path, number).await {
            Ok(Some(commit)) => {
                self.sound += 1;
                return Ok(Some(commit));
            }
            Ok(None) => Fault::new(path, "it is missing"),
            Err(error) => store.blame(error).await?,
        };
        self.faults.push(fault);
        Ok(None)
    }
}
