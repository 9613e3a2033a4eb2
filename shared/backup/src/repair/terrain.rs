//! Mending a partition's terrain. An atlas is whole, so the latest that can be read is the state.

use std::sync::Arc;

use object_store::path::Path;
use spoor_model::Partition;
use spoor_privacy::Directives;
use spoor_store::{
    Appended, Fault, Inventory, Log, State, StoreError, Walk, names,
    terrain::{Atlas, Sheet},
};

use super::job::{ATTEMPTS, Repair, Repaired, too_busy};
use crate::verify::lost_end;

impl Repair<'_> {
    pub(super) async fn terrain(&self, partition: Partition, directives: &Directives) -> Result<Repaired, StoreError> {
        let log = Log::atlases(self.store.clone(), partition);
        let held = match self.backup {
            Some(backup) => Walk::of(&Log::atlases(backup.clone(), partition)).await?.state,
            None => Atlas::empty(partition),
        };
        for _ in 0..ATTEMPTS {
            let (packs, mut repaired) = (self.store.list_objects(&names::packs(partition)).await?, Repaired::default());
            let head = log.head().await?;
            let Walk { state: mut atlas, mut faults, .. } = Walk::of(&log).await?;
            let (last_pack, lost) = lost_end(&log, &packs).await?.unzip();
            faults.extend(lost);
            if atlas.number() == 0 && held.number() > 0 {
                faults.push(Fault::new(names::log(log.id), ""));
                atlas = held.clone();
            }
            let mut is_changed = !faults.is_empty();
            let mut highest = last_pack.unwrap_or(head);
            let how = format!("passed over. Terrain is as of atlas {}; the games send what is newer", atlas.number());
            let list = if atlas.number() == head { &mut repaired.mended } else { &mut repaired.lost };
            list.extend(faults.into_iter().map(|fault| Fault::new(fault.object, &how)));

            // Terrain was lost and begun again. Histories are not merged, so each surface keeps the larger of its sheets.
            if !atlas.continues(&held) {
                for sheet in held.sheets.iter().filter_map(|sheet| held.unerased_sheet(&sheet.place, directives)) {
                    let own = atlas.sheet(&sheet.place).map(|own| own.bytes());
                    let (place, is_taken) = (&sheet.place, own < Some(sheet.bytes()));
                    let whose = if is_taken { "the backup's" } else { "the store's" };
                    let what = format_args!("{} on instance {} has {whose} terrain", place.surface, place.instance);
                    let list = if own.is_some() { &mut repaired.lost } else { &mut repaired.mended };
                    list.push(Fault::new(names::terrain_of(partition), what));
                    if is_taken {
                        atlas.put(Sheet::clone(&sheet));
                    }
                }
                highest = highest.max(atlas.number());
                // From now on it descends from the backup, which can therefore follow it again.
                (atlas.link, atlas.born_ms, is_changed) = (held.link.clone(), held.born_ms, true);
            }

            for sheet in std::mem::take(&mut atlas.sheets) {
                let Some(bad) = self.mend_sheet(&held, &sheet, &mut repaired).await? else {
                    atlas.sheets.push(sheet);
                    continue;
                };
                is_changed = true;
                let mut older = held.unerased_sheet(&sheet.place, directives);
                if let Some(sheet) = &older
                    && self.mend_sheet(&held, sheet, &mut Repaired::default()).await?.is_some()
                {
                    older = None;
                }
                let state = if older.is_some() { "is as in the backup" } else { "is blank" };
                let cost = format_args!(
                    "the terrain of {} on instance {} {state}, until the game sends it again",
                    sheet.place.surface, sheet.place.instance
                );
                repaired.lost.push(Fault::new(bad, cost));
                atlas.sheets.extend(older);
            }
            // Chunks were dropped while a pack was damaged, and only a new atlas has the games send them again.
            is_changed |= !repaired.mended.is_empty();
            let snapshot = Atlas { link: atlas.link.leap_past(highest), read: None, ..atlas };
            if !is_changed || self.install(&log, head, &snapshot).await? == Appended::Won {
                return Ok(repaired);
            }
        }
        too_busy()
    }

    /// Gives the store sound copies of a sheet's packs. Returns the first of which there is none.
    async fn mend_sheet(
        &self,
        atlas: &Atlas,
        sheet: &Arc<Sheet>,
        repaired: &mut Repaired,
    ) -> Result<Option<Path>, StoreError> {
        for pack in atlas.objects_of(sheet) {
            if self.mend(&pack, repaired).await?.is_none() {
                return Ok(Some(pack.path));
            }
        }
        Ok(None)
    }
}
