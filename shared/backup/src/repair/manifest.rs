//! Mending `spoor.json`.

use spoor_model::Partition;
use spoor_store::{Fault, Log, Manifest, State, StoreError, Walk, names};

use super::job::{Repair, Repaired, refuse};
use crate::label::{Complete, Label};

/// A drill's store, say. What was ordered or erased there was not meant for this one.
const ANOTHER_COPY: &str = "the backup was made from another copy of this store, which was restored or repaired later. \
                            Give an earlier backup, or go on from that copy with spoor restore";

impl Repair<'_> {
    /// The store's manifest, mended if need be. Fails if the backup with this label is not this store's.
    pub(super) async fn manifest(
        &self,
        label: Option<&Label>,
        repaired: &mut Repaired,
    ) -> Result<Manifest, StoreError> {
        match self.store.manifest().await {
            Ok(Some(manifest)) => {
                return match label {
                    Some(label) if !label.of.is_of(&manifest) => refuse("the backup is another deployment's"),
                    Some(label) if label.of.restored_ms > manifest.restored_ms => refuse(ANOTHER_COPY),
                    _ => Ok(manifest),
                };
            }
            Ok(None) if !self.store.has_contents().await? => return Err(StoreError::not_a_store()),
            Err(error) if !error.is_damage() => return Err(error),
            _ => {}
        }
        let manifest = label.map_or_else(|| Manifest::new(self.partitions), |label| label.of.clone());
        self.check_fit(&manifest, label.and_then(|label| label.complete.as_ref())).await?;
        let (list, how) = match label {
            Some(_) => (&mut repaired.mended, "taken from the backup"),
            None => (&mut repaired.lost, "made anew. NATS will ask for --accept-store, and backups for a new place"),
        };
        list.push(Fault::new(names::manifest(), how));
        if !self.is_dry_run {
            self.store.replace_manifest(&manifest.clone().restored_over(None, self.now_ms)).await?;
        }
        Ok(manifest)
    }

    /// A manifest must not be guessed: every instance has to lie in its partition, and a backup has to be this store's.
    async fn check_fit(&self, manifest: &Manifest, backup: Option<&Complete>) -> Result<(), StoreError> {
        let last = self.store.list(&names::logs()).await?.iter().filter_map(names::partition_of).max();
        let mut fits = last.is_none_or(|last| last < manifest.partitions);
        let mut has_had_its_restore = manifest.restored_ms == 0;
        for partition in Partition::all(manifest.partitions) {
            let Walk { state, whole, .. } = Walk::of(&Log::new(self.store.clone(), partition)).await?;
            fits &= state.instances().all(|(id, _)| Partition::of(id.as_str(), manifest.partitions) == partition);
            let Some((store, backup)) = self.backup.zip(backup) else { continue };
            let held = backup.catalog(store, partition).await?;
            let has_grown = state.link().has_passed(held.link().milestone());
            fits &= has_grown || !whole;
            // A damaged log cannot show that, but its snapshots still say when it was last restored.
            has_had_its_restore |= has_grown || state.born_ms >= held.born_ms;
        }
        match backup {
            _ if fits && has_had_its_restore => Ok(()),
            Some(_) => refuse(if fits { ANOTHER_COPY } else { "the store has not grown from that backup" }),
            None => refuse(&format!(
                "spoor.json is lost, and the store does not have {} partitions: give --partitions, or --from a backup",
                manifest.partitions
            )),
        }
    }
}
