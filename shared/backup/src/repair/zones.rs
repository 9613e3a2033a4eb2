//! Mending the log of zones.

use spoor_store::{Appended, Fault, Log, StoreError, unless_damaged};

use super::job::{ATTEMPTS, Repair, Repaired, too_busy};
use crate::label::Complete;

impl Repair<'_> {
    pub(super) async fn zones(&self, backup: Option<&Complete>, repaired: &mut Repaired) -> Result<(), StoreError> {
        let held = match self.backup.zip(backup) {
            Some((store, backup)) => unless_damaged(backup.zones(store).await)?,
            None => None,
        };
        let (log, held) = (Log::zones(self.store.clone()), held.unwrap_or_default());
        for _ in 0..ATTEMPTS {
            let Some(salvaged) = log.salvage(&held).await? else { return Ok(()) };
            if self.install(&log, salvaged.head, &salvaged.snapshot).await? == Appended::Won {
                let (list, how) = if salvaged.is_whole {
                    (&mut repaired.mended, "every zone was found in another copy")
                } else {
                    (&mut repaired.lost, "changes to zones are lost: check them with spoor zone list")
                };
                list.extend(salvaged.faults.into_iter().map(|fault| Fault::new(fault.object, how)));
                return Ok(());
            }
        }
        too_busy()
    }
}
