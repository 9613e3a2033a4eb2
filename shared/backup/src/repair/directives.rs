//! Mending the log of directives. Nothing is guessed: it is mended only where some copy of every directive is left.

use spoor_privacy::{DirectiveList, Directives};
use spoor_store::{Appended, Fault, Log, StoreError, names, unless_damaged};

use super::job::{ATTEMPTS, Repair, Repaired, too_busy};

impl Repair<'_> {
    /// Returns the directives as they are once they have been mended, unless that is not possible.
    pub(super) async fn directives(&self, repaired: &mut Repaired) -> Result<Option<Directives>, StoreError> {
        for _ in 0..ATTEMPTS {
            let mut faults = self.store.directive_faults().await?;
            let held = match self.backup {
                Some(backup) => backup.load_directives().await?.list,
                None => DirectiveList::default(),
            };
            if faults.is_empty() {
                let own = self.store.load_directives().await?.list;
                // A log that has lost its end looks whole by itself.
                if own.count() >= held.count() {
                    return Ok(Some(own.sum()));
                }
                faults.push(Fault::new(names::directives(), "the backup has more"));
            }
            let salvage = self.store.salvage_directives(&held).await?;
            let noted = |what: String| faults.iter().map(move |fault| Fault::new(&fault.object, &what));
            let lost = salvage.lost;
            if lost > 0 && !self.drops_lost_directives {
                repaired.left.extend(noted(format!(
                    "no copy here has {lost} of the privacy directives, and none is guessed. Give --from a later backup, \
                     or start Spoor and follow its refusal, which takes them from NATS. If NATS has lost them too, \
                     --drop-lost-directives goes on without them"
                )));
                return Ok(None);
            }
            let log = Log::directives(self.store.clone());
            if self.install(&log, salvage.head, &salvage.snapshot()).await? == Appended::Won {
                if lost == 0 {
                    repaired.mended.extend(noted("every directive was found in another copy".into()));
                } else {
                    let cost = format!("{lost} of the privacy directives no longer hold, and have to be given again");
                    repaired.lost.extend(noted(cost));
                }
                // After a dry run the log is still damaged.
                let mended = unless_damaged(self.store.load_directives().await)?;
                return Ok(Some(mended.map_or(salvage.list, |mended| mended.list).sum()));
            }
        }
        too_busy()
    }
}
