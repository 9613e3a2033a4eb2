//! Retention for a dataset of state: of the records before a limit, it keeps those that the state at the limit needs.

use foldhash::HashSet;
use spoor_model::WorldId;

use super::{Effect, Stateful};
use crate::{DatasetRecord, copies::redated_from_live};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fold {
    /// The state at this time and at any later one stays as it is.
    pub before_ms: i64,
    /// The runs of the instance's worlds and when each began, oldest first. Nothing is kept of a world that was over
    /// before the limit.
    pub worlds: Vec<(WorldId, i64)>,
}

impl Fold {
    /// Thins lists of records that are in the order of their acceptance. Together they must have all of their
    /// surface's from before the limit: a removal goes too, and would bring back what is left elsewhere.
    pub fn apply(&self, dataset: &dyn Stateful, lists: &mut [Vec<DatasetRecord>]) {
        let mut order = Vec::from_iter(lists.iter().flatten().enumerate());
        order.sort_by_key(|(_, record)| record.time_ms);
        let records = Vec::from_iter(order.iter().map(|(_, record)| DatasetRecord::clone(record)));
        let mut is_kept = vec![false; records.len()];
        order.iter().zip(self.kept(dataset, &records)).for_each(|((number, _), kept)| is_kept[*number] = kept);
        let mut is_kept = is_kept.into_iter();
        lists.iter_mut().for_each(|list| list.retain(|_| is_kept.next() == Some(true)));
    }

    fn kept(&self, dataset: &dyn Stateful, records: &[DatasetRecord]) -> Vec<bool> {
        // A file's copy of live play would begin to count once its original is gone.
        let mut kept = Vec::from_iter(redated_from_live(records).into_iter().map(|is_copy| !is_copy));
        let old = &records[..records.partition_point(|record| record.time_ms < self.before_ms)];
        let lasting = HashSet::from_iter(self.worlds.iter().skip(self.run_at(self.before_ms)).map(|(id, _)| id));

        // A file may be undone, so it supersedes only its own records. A key of `None` stands for all.
        let mut superseded = HashSet::default();
        for (record, kept) in old.iter().zip(&mut kept).rev().filter(|(_, kept)| **kept) {
            let (world, lane) = (self.world_at(record.time_ms), record.delivery.backfill);
            let key = match dataset.effect(&record.payload) {
                Some(Effect::Put(key) | Effect::Remove(key)) => Some(key),
                Some(Effect::Clear) => None,
                None => continue,
            };
            let by = [(None, None), (None, key), (lane, None), (lane, key)];
            *kept = world.is_none_or(|world| lasting.contains(world))
                && !by.into_iter().any(|(lane, key)| superseded.contains(&(world, lane, key)));
            superseded.insert((world, lane, key));
        }

        // The last clearing stays, so that older things which are imported later do not stand for ever.
        let mut standing = HashSet::default();
        for (record, kept) in old.iter().zip(&mut kept).filter(|(_, kept)| **kept) {
            match dataset.effect(&record.payload) {
                Some(Effect::Put(key)) => _ = standing.insert((self.world_at(record.time_ms), key)),
                Some(Effect::Remove(key)) => *kept = standing.contains(&(self.world_at(record.time_ms), key)),
                Some(Effect::Clear) | None => {}
            }
        }
        kept
    }

    fn run_at(&self, time_ms: i64) -> usize {
        self.worlds.partition_point(|(_, from_ms)| *from_ms <= time_ms).saturating_sub(1)
    }

    fn world_at(&self, time_ms: i64) -> Option<&WorldId> {
        self.worlds.get(self.run_at(time_ms)).map(|(world, _)| world)
    }
}
