//! Deleting objects: those that a log removed long enough ago, and those that it never listed.

use std::sync::Arc;

use object_store::path::Path;

use crate::{Inventory, Log, LogId, Part, Segment, StoreError, names, opening::Needs};

impl Log {
    /// Deletes segments and parts that were garbage as of commit `number` and that nobody can be reading any more, and returns
    /// their names. It deletes none if the log has left that commit behind, since a restore may have listed them again.
    pub async fn delete_garbage(
        &self,
        number: u64,
        segments: &[Arc<Segment>],
        parts: &[Part],
    ) -> Result<Vec<String>, StoreError> {
        if segments.is_empty() && parts.is_empty() || number < self.horizon().await? {
            return Ok(Vec::new());
        }
        self.store
            .delete(segments.iter().flat_map(|segment| segment.paths()).chain(parts.iter().map(Part::path)).collect())
            .await?;
        Ok(segments
            .iter()
            .map(|segment| segment.name.clone())
            .chain(parts.iter().map(|part| part.name().into()))
            .collect())
    }
}

impl<I: Inventory> Log<I> {
    /// Deletes the objects that were written for an entry up to `settled`'s and that it does not need, and returns how
    /// many there were. No later entry can list them, since each lists only what was written for it or listed before.
    pub async fn sweep(&self, settled: &I) -> Result<usize, StoreError> {
        let (id, number, mut orphans) = (self.id, settled.number(), Vec::new());
        let is_due = move |path: &Path| id.entry_for::<I>(path).is_some_and(|own| own <= number);
        let mut needs = Needs::of(settled);
        for folder in settled.folders() {
            let mut objects = self.store.walk(&folder);
            while let Some(object) = objects.next().await? {
                if is_due(&object.location)
                    && !settled.spares(&object)
                    && !needs.has(&self.store, &object.location).await?
                {
                    orphans.push(object);
                }
            }
            self.store.delete_staged(&folder, is_due).await?;
        }
        let is_settled = move |path: &Path| names::number(path).is_some_and(|own| own <= number);
        self.store.delete_staged(&names::log(id), is_settled).await?;
        if !orphans.is_empty() {
            // A restore or a repair can list them again.
            let latest = self.refresh(settled.clone()).await?;
            let (mut needs, has_grown) = (Needs::of(&latest), latest.link().has_passed(settled.link().milestone()));
            for object in std::mem::take(&mut orphans) {
                if has_grown && !latest.spares(&object) && !needs.has(&self.store, &object.location).await? {
                    orphans.push(object);
                }
            }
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
