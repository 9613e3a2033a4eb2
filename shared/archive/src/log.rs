//! A partition's numbered commits in the store: reading them into a catalog, adding the next, and trimming the old.
//!
//! Commits are deleted up to the *horizon*: the snapshot before the newest. A writer that slept through that could
//! create one of those numbers again. So whoever writes or reads a commit looks at the horizon afterwards, and trusts
//! the commit only if it lies above.

use object_store::path::Path;
use spoor_format::wire::DecodeError;
use spoor_track::Partition;

use crate::{ArchiveError, Catalog, Commit, Store, names};

/// The commits of one partition.
#[derive(Debug, Clone)]
pub struct Log {
    pub(crate) store: Store,
    partition: Partition,
}

/// How an attempt to commit ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub enum Appended {
    /// The commit is in the log.
    Won,
    /// Another writer took that number, or may have. The loser must start again from the store, and purge and
    /// delete nothing.
    Lost,
}

impl Log {
    /// Does no I/O.
    pub fn new(store: Store, partition: Partition) -> Self {
        Self { store, partition }
    }

    /// The latest state, from the latest sound snapshot and the commits since.
    pub async fn load(&self) -> Result<Catalog, ArchiveError> {
        loop {
            let Some(base) = self.latest_snapshot().await? else { continue };
            // A hole must not pass for the end of the log.
            let last = self.numbers(&names::commits(self.partition)).await?.pop().unwrap_or_default();
            if let Some(catalog) = self.advance_to(base, last).await? {
                return Ok(catalog);
            }
        }
    }

    /// The latest state, from one that was read before.
    pub async fn refresh(&self, mut catalog: Catalog) -> Result<Catalog, ArchiveError> {
        let base = catalog.number();
        while self.step(&mut catalog).await? {}
        if base < self.horizon().await? { self.load().await } else { Ok(catalog) }
    }

    /// The state as of a commit that is known to exist, or `None` if the way there has been trimmed.
    pub async fn advance_to(&self, mut catalog: Catalog, number: u64) -> Result<Option<Catalog>, ArchiveError> {
        let base = catalog.number();
        while catalog.number() < number && self.step(&mut catalog).await? {}
        if base < self.horizon().await? {
            Ok(None)
        } else if catalog.number() < number {
            Err(ArchiveError::damaged(&names::commit(self.partition, catalog.number() + 1), "it is missing"))
        } else {
            Ok(Some(catalog))
        }
    }

    /// Creates a commit, whose segments must be in the store. After an error, call it again with the same commit.
    pub async fn append(&self, commit: &Commit) -> Result<Appended, ArchiveError> {
        let path = names::commit(self.partition, commit.number);
        let ours = self.create(&path, commit).await?
            || self.read(&path, commit.number).await?.is_some_and(|existing| existing.writer == commit.writer);
        Ok(if ours && commit.number > self.horizon().await? { Appended::Won } else { Appended::Lost })
    }

    /// Saves the catalog, so that nobody has to read the commits before it, and deletes what lies below the horizon.
    pub async fn snapshot(&self, catalog: &Catalog) -> Result<(), ArchiveError> {
        self.create(&names::snapshot(self.partition, catalog.number()), &catalog.snapshot()).await?;
        let snapshots = self.numbers(&names::snapshots(self.partition)).await?;
        let horizon = horizon(&snapshots);
        let commits = self.numbers(&names::commits(self.partition)).await?;
        let commits =
            commits.into_iter().filter(|number| *number <= horizon).map(|number| names::commit(self.partition, number));
        let snapshots = snapshots.into_iter().filter(|number| *number < horizon);
        self.store
            .delete(commits.chain(snapshots.map(|number| names::snapshot(self.partition, number))).collect())
            .await
    }

    /// The highest number of any commit or snapshot, sound or not.
    pub(crate) async fn head(&self) -> Result<u64, ArchiveError> {
        let commit = self.numbers(&names::commits(self.partition)).await?.pop();
        let snapshot = self.numbers(&names::snapshots(self.partition)).await?.pop();
        Ok(commit.max(snapshot).unwrap_or_default())
    }

    /// The newest snapshot, or if that is damaged, the one before. `None` if one was trimmed meanwhile.
    async fn latest_snapshot(&self) -> Result<Option<Catalog>, ArchiveError> {
        let mut catalog = Catalog::empty(self.partition);
        let snapshots = self.numbers(&names::snapshots(self.partition)).await?;
        for &number in snapshots.iter().rev() {
            match self.read(&names::snapshot(self.partition, number), number).await {
                Ok(Some(snapshot)) => {
                    catalog.apply(&snapshot);
                    break;
                }
                Ok(None) if number < self.horizon().await? => return Ok(None),
                Ok(None) => {
                    return Err(ArchiveError::damaged(&names::snapshot(self.partition, number), "it is missing"));
                }
                Err(error @ ArchiveError::Unreadable { cause: DecodeError::Damaged(_), .. })
                    if number > horizon(&snapshots) =>
                {
                    tracing::warn!(%error, "passing over a damaged snapshot");
                }
                Err(error) => return Err(error),
            }
        }
        Ok(Some(catalog))
    }

    pub(crate) async fn horizon(&self) -> Result<u64, ArchiveError> {
        Ok(horizon(&self.numbers(&names::snapshots(self.partition)).await?))
    }

    async fn step(&self, catalog: &mut Catalog) -> Result<bool, ArchiveError> {
        let number = catalog.number() + 1;
        let commit = self.read(&names::commit(self.partition, number), number).await?;
        Ok(commit.inspect(|commit| catalog.apply(commit)).is_some())
    }

    async fn create(&self, path: &Path, commit: &Commit) -> Result<bool, ArchiveError> {
        let bytes = commit.encode().map_err(|cause| ArchiveError::damaged(path, cause))?;
        self.store.create(path, bytes.into()).await
    }

    pub(crate) async fn read(&self, path: &Path, number: u64) -> Result<Option<Commit>, ArchiveError> {
        let Some(bytes) = self.store.get(path).await? else { return Ok(None) };
        let commit = Commit::decode(&bytes).map_err(|cause| ArchiveError::unreadable(path, cause))?;
        if (commit.partition, commit.number) != (self.partition, number) {
            let what = format_args!("it holds commit {} of partition {}", commit.number, commit.partition);
            return Err(ArchiveError::damaged(path, what));
        }
        Ok(Some(commit))
    }

    pub(crate) async fn numbers(&self, prefix: &Path) -> Result<Vec<u64>, ArchiveError> {
        Ok(self.store.list(prefix).await?.iter().filter_map(names::number).collect())
    }
}

/// Keeping two snapshots, and the commits between them, lets the log outlive damage to one.
pub(crate) fn horizon(snapshots: &[u64]) -> u64 {
    snapshots.iter().nth_back(1).copied().unwrap_or_default()
}
