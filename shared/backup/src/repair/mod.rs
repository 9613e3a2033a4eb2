//! Mending what [`verify`](crate::verify) finds, from a backup where there is one, and keeping all that is sound.
//!
//! An object of which a sound copy exists is replaced in place. Anything else is mended by giving its log a new state,
//! which is installed as a restore's is. What is set aside is only no longer listed. A segment of which others now hold all
//! becomes garbage, and nothing but erased data is deleted at once.

mod directives;
mod history;
mod job;
mod manifest;
mod place;
mod selection;
mod terrain;
#[cfg(test)]
mod tests;
mod zones;

use spoor_model::Partition;
use spoor_store::{Fault, StoreError, names, unless_damaged};

use self::job::refuse;
pub use self::job::{Repair, Repaired};
use crate::label::{Label, has_commits};

impl Repair<'_> {
    /// Can be interrupted and repeated, and is safe beside running services.
    pub async fn run(&self) -> Result<Repaired, StoreError> {
        let has_label = self.store.is_backup().await?;
        if has_label && !has_commits(self.store).await? {
            return refuse(
                "it is a backup: spoor backup mends it from its store, and spoor restore makes a store of it",
            );
        }
        let label = match self.backup {
            Some(backup) => Some(Label::require(backup).await?),
            None => None,
        };
        let complete = label.as_ref().map(Label::completed).transpose()?;
        let mut repaired = Repaired::default();
        let manifest = self.manifest(label.as_ref(), &mut repaired).await?;
        manifest.check_whole()?;
        if has_label {
            repaired.mended.push(Fault::new(names::backup_label(), "deleted, since this is a store"));
            if !self.is_dry_run {
                self.store.delete(vec![names::backup_label()]).await?;
            }
        }

        if unless_damaged(self.store.waiting_beats().await)?.is_none() {
            repaired.mended.push(Fault::new(names::waiting_beats(), "deleted, since it is a copy of what NATS holds"));
            if !self.is_dry_run {
                self.store.delete(vec![names::waiting_beats()]).await?;
            }
        }

        // Without every erasure, what comes back from a backup could hold what was erased.
        let Some(directives) = self.directives(&mut repaired).await? else { return Ok(repaired) };
        for partition in Partition::all(manifest.partitions) {
            repaired.absorb(self.history(partition, complete, &directives).await?);
            self.scrub(partition, &mut repaired).await?;
            repaired.absorb(self.terrain(partition, &directives).await?);
        }
        self.zones(complete, &mut repaired).await?;
        Ok(repaired)
    }
}
