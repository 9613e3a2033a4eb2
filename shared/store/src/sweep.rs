//! Deleting objects: those that a log removed long enough ago, and those that it never listed.

use std::sync::Arc;

use object_store::path::Path;

use crate::{Inventory, Log, LogId, Segment, StoreError, names};

impl Log {
    /// Deletes segments that were garbage as of commit `number` and that nobody can be reading any more, and returns
    /// their names. It deletes none if the log has left that commit behind, since a restore may have listed them again.
    pub async fn delete_garbage(&self, number: u64, segments: &[Arc<Segment>]) -> Result<Vec<String>, StoreError> {
        if segments.is_empty() || number < self.horizon().await? {
            return Ok(Vec::new());
        }
        self.store.delete(segments.iter().flat_map(|segment| segment.paths()).collect()).await?;
        Ok(segments.iter().map(|segment| segment.name.clone()).collect())
    }
}

impl<I: Inventory> Log<I> {
    /// Deletes the objects that were written for an entry up to `settled`'s and that it does not need, and returns how
    /// many there were. No later entry can list them, since each lists only what was written for it or listed before.
    pub async fn sweep(&self, settled: &I) -> Result<usize, StoreError> {
        let (id, number, mut orphans) = (self.id, settled.number(), Vec::new());
        let is_due = move |path: &Path| id.entry_for::<I>(path).is_some_and(|own| own <= number);
        let needed = settled.needed();
        for folder in settled.folders() {
            let objects = self.store.list_objects(&folder).await?.into_iter();
            orphans.extend(objects.filter(|it| is_due(&it.location) && !needed.contains(names::stem(&it.location))));
            self.store.delete_staged(&folder, is_due).await?;
        }
        let is_settled = move |path: &Path| names::number(path).is_some_and(|own| own <= number);
        self.store.delete_staged(&names::log(id), is_settled).await?;
        orphans.retain(|object| !settled.spares(object));
        if !orphans.is_empty() {
            // A restore or a repair can list them again.
            let latest = self.refresh(settled.clone()).await?;
            let (needed, has_grown) = (latest.needed(), latest.link().has_passed(settled.link().milestone()));
            orphans.retain(|it| has_grown && !latest.spares(it) && !needed.contains(names::stem(&it.location)));
        }
        let count = orphans.len();
        self.store.delete(orphans.into_iter().map(|object| object.location).collect()).await.map(|()| count)
    }
}

impl LogId {
    /// The number of this log's entry that an object was written for.
    pub fn entry_for<I: Inventory>(self, object: &Path) -> Option<u64> {
        let (Self::Commits(partition) | Self::Atlases(partition)) = self else { return None };
        I::origin(object).filter(|(origin, _)| *origin == partition.index()).map(|(_, number)| number)
    }
}
