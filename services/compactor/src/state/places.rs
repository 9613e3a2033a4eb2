//! Which instances and surfaces a partition has, and which instances and worlds retention has left nothing of.

use std::{collections::BTreeMap, sync::Arc};

use spoor_bus::Census;
use spoor_model::{InstanceId, Surface};
use spoor_store::terrain::Sheet;

use super::{Draft, PartitionState};

/// An instance outlasts its history by this, so that a gap can still say `expired` and the status can still list it. Nor
/// does the moment of its going then tell when its last segment went, which may have been a hidden player's.
const GRACE_MS: i64 = 7 * 86_400_000;
const EVERY_MS: i64 = 3_600_000;

/// The partition's terrain.
pub type Sheets = Arc<[Arc<Sheet>]>;

impl PartitionState {
    /// All that is stored or on its way there, given the draft that is being written.
    pub fn census(&self, writing: Option<&Draft>) -> Census {
        let mut census = Census::default();
        let drafted = writing.into_iter().flat_map(|draft| draft.unwritten.places());
        let kept = self.kept_places().map(|(instance, surface, _)| (instance, surface));
        for (instance, surface) in kept.chain(drafted).filter(|(instance, _)| !instance.is_audit()) {
            census.add(instance.as_str(), Some(surface.as_str()));
        }
        let drafted = writing.into_iter().flat_map(|draft| &draft.commit.instances);
        let logs = self.catalog.instances().chain(drafted).chain(self.sessions.logs());
        logs.for_each(|(instance, _)| census.add(instance.as_str(), None));
        census
    }

    /// What the next commit is to forget, if it is time to look. Terrain needs its worlds, so that has to be known.
    pub(super) fn forgotten(&mut self, now_ms: i64) -> BTreeMap<InstanceId, Option<i64>> {
        let is_due = self.sheets.is_some() && now_ms.abs_diff(self.forgot_ms) >= EVERY_MS as u64;
        let Some(retention_ms) = self.policy.upkeep.retention_ms.filter(|_| is_due) else { return BTreeMap::new() };
        self.forgot_ms = now_ms;
        let limit_ms = now_ms.saturating_sub(retention_ms).saturating_sub(GRACE_MS);

        let mut needed = BTreeMap::<&InstanceId, i64>::new();
        let kept = self.kept_places().map(|(instance, _, from_ms)| (instance, from_ms));
        // A repair may yet bring back what was lost.
        let lost = self.catalog.losses.iter().map(|loss| (&loss.instance, loss.window.from_ms));
        let heard = self.sessions.logs().map(|(instance, _)| (instance, limit_ms));
        for (instance, from_ms) in kept.chain(lost).chain(heard) {
            needed.entry(instance).and_modify(|known| *known = from_ms.min(*known)).or_insert(from_ms);
        }
        let forgotten = self.catalog.instances().filter_map(|(instance, log)| {
            if !needed.contains_key(instance) && log.latest_ms() < limit_ms {
                return Some((instance.clone(), None));
            }
            let before_ms = needed.get(instance).map_or(limit_ms, |from_ms| limit_ms.min(*from_ms));
            log.worlds.clone().forget_before(before_ms).then(|| (instance.clone(), Some(before_ms)))
        });
        forgotten.collect()
    }

    /// Each place that has anything, some of them often, and from when. What is not committed yet counts as the present.
    fn kept_places(&self) -> impl Iterator<Item = (&InstanceId, &Surface, i64)> {
        let stored = self.catalog.places().map(|segments| {
            let from_ms = segments.iter().map(|segment| segment.window.from_ms).fold(i64::MAX, i64::min);
            (&segments[0].instance, &segments[0].surface, from_ms)
        });
        let paged = self.catalog.pages().map(|page| &*page.outline);
        let stored = stored.chain(paged.map(|it| (&it.instance, &it.surface, it.window.from_ms)));
        let sheets = self.sheets.iter().flat_map(|sheets| sheets.iter());
        let charted = sheets.map(|sheet| (&sheet.place.instance, &sheet.place.surface, sheet.since_ms));
        stored.chain(charted).chain(self.sessions.places().map(|(instance, surface)| (instance, surface, i64::MAX)))
    }
}
