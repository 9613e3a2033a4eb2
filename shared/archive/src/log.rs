//! A partition's numbered commits in the store: reading them into a catalog, and adding the next.

use object_store::path::Path;
use spoor_format::wire::DecodeError;
use spoor_track::Partition;

use crate::{ArchiveError, Catalog, Commit, Store, names};

/// The commits of one partition.
#[derive(Debug, Clone)]
pub struct Log {
    store: Store,
    partition: Partition,
}

/// How an attempt to commit ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub enum Appended {
    /// The commit is in the log.
    Won,
    /// Another writer took that number. The loser must start again from the store.
    Lost,
}

impl Log {
    /// A snapshot follows each commit whose number is a multiple of this.
    pub const SNAPSHOT_EVERY: u64 = 64;

    /// Does no I/O.
    pub fn new(store: Store, partition: Partition) -> Self {
        Self { store, partition }
    }

    /// The latest state, from the latest sound snapshot and the commits since.
    pub async fn load(&self) -> Result<Catalog, ArchiveError> {
        let mut catalog = Catalog::empty(self.partition);
        for number in self.numbers(&names::snapshots(self.partition)).await?.into_iter().rev() {
            match self.read(&names::snapshot(self.partition, number), number).await {
                Ok(Some(snapshot)) => {
                    catalog.apply(&snapshot);
                    break;
                }
                Ok(None) => {}
                Err(error @ ArchiveError::Unreadable { cause: DecodeError::Damaged(_), .. }) => {
                    tracing::warn!(%error, "passing over a damaged snapshot");
                }
                Err(error) => return Err(error),
            }
        }
        // A hole must not pass for the end of the log.
        let last = self.numbers(&names::commits(self.partition)).await?.pop().unwrap_or_default();
        self.advance_to(&mut catalog, last).await?;
        self.advance(&mut catalog).await?;
        Ok(catalog)
    }

    /// Applies every commit that follows the catalog's.
    pub async fn advance(&self, catalog: &mut Catalog) -> Result<(), ArchiveError> {
        while self.step(catalog).await? {}
        Ok(())
    }

    /// Applies the commits up to one that is known to exist.
    pub async fn advance_to(&self, catalog: &mut Catalog, number: u64) -> Result<(), ArchiveError> {
        while catalog.number() < number {
            if !self.step(catalog).await? {
                return Err(ArchiveError::damaged(
                    &names::commit(self.partition, catalog.number() + 1),
                    "it is missing",
                ));
            }
        }
        Ok(())
    }

    /// Creates a commit, whose segments must be in the store. After an error, call it again with the same commit.
    pub async fn append(&self, commit: &Commit) -> Result<Appended, ArchiveError> {
        let path = names::commit(self.partition, commit.number);
        if self.create(&path, commit).await? {
            return Ok(Appended::Won);
        }
        let existing = self.read(&path, commit.number).await?;
        Ok(if existing.is_some_and(|existing| existing.writer == commit.writer) {
            Appended::Won
        } else {
            Appended::Lost
        })
    }

    /// Saves the catalog, so that nobody has to read the commits before it.
    pub async fn snapshot(&self, catalog: &Catalog) -> Result<(), ArchiveError> {
        self.create(&names::snapshot(self.partition, catalog.number()), &catalog.snapshot()).await.map(drop)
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

    async fn read(&self, path: &Path, number: u64) -> Result<Option<Commit>, ArchiveError> {
        let Some(bytes) = self.store.get(path).await? else { return Ok(None) };
        let commit = Commit::decode(&bytes).map_err(|cause| ArchiveError::unreadable(path, cause))?;
        if (commit.partition, commit.number) != (self.partition, number) {
            let what = format_args!("it holds commit {} of partition {}", commit.number, commit.partition);
            return Err(ArchiveError::damaged(path, what));
        }
        Ok(Some(commit))
    }

    async fn numbers(&self, prefix: &Path) -> Result<Vec<u64>, ArchiveError> {
        Ok(self.store.list(prefix).await?.iter().filter_map(names::number).collect())
    }
}
