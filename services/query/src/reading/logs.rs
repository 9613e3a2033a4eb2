//! The logs of a view's instances. A question pays for those that it asks for, and one is copied only if it has to change.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    ops::{Bound, RangeBounds},
};

use spoor_model::{InstanceId, InstanceLog};

use super::view::View;

/// A range of instances.
pub type Ids = (Bound<InstanceId>, Bound<InstanceId>);

pub(super) const ALL_IDS: Ids = (Bound::Unbounded, Bound::Unbounded);

pub(super) type Logs<'a> = BTreeMap<InstanceId, Cow<'a, InstanceLog>>;

fn only(instance: &InstanceId) -> Ids {
    (Bound::Included(instance.clone()), Bound::Included(instance.clone()))
}

impl View {
    /// What is known of the filter's instances.
    pub(super) fn logs(&self) -> Logs<'_> {
        self.logs_in(&ALL_IDS)
    }

    pub(super) fn log_of(&self, instance: &InstanceId) -> Option<Cow<'_, InstanceLog>> {
        self.logs_in(&only(instance)).into_values().next()
    }

    pub(super) fn logs_in(&self, ids: &Ids) -> Logs<'_> {
        let mut logs = self.undelayed_logs_in(ids);
        if let Some(limit_ms) = self.reader.audience.limit_ms() {
            logs.values_mut().for_each(|log| log.to_mut().keep_until(limit_ms));
        }
        logs
    }

    /// The same up to the present, which is for applying directives and not for answers.
    pub(super) fn undelayed_logs_in(&self, ids: &Ids) -> Logs<'_> {
        let mut logs = Logs::new();
        for (instance, log) in self.log_parts(ids, usize::MAX) {
            logs.entry(instance.clone()).and_modify(|known| known.to_mut().absorb(log)).or_insert(Cow::Borrowed(log));
        }
        logs
    }

    /// The instance that follows `count` others from a bound on. It may be one that the audience must not be told of.
    pub fn instance_after(&self, from: &Bound<InstanceId>, count: usize) -> Option<InstanceId> {
        let parts = self.log_parts(&(from.clone(), Bound::Unbounded), count + 1);
        let mut ids = Vec::from_iter(parts.into_iter().map(|(instance, _)| instance));
        ids.sort();
        ids.dedup();
        ids.get(count).copied().cloned()
    }

    /// The first so many logs of each catalog and each tail. An instance's committed log comes before its tail's.
    pub(super) fn log_parts(&self, ids: &Ids, most: usize) -> Vec<(&InstanceId, &InstanceLog)> {
        let ids = match &self.shown.filter.instance {
            Some(asked) if ids.contains(asked) => only(asked),
            Some(_) => return Vec::new(),
            None => ids.clone(),
        };
        let is_shown =
            |(id, _): &(&InstanceId, &InstanceLog)| self.reader.audience.has(id) && !self.erased_instances.contains(id);
        let mut parts = Vec::new();
        for (catalog, tail) in self.partitions() {
            parts.extend(catalog.instances_in(ids.clone()).filter(is_shown).take(most));
            parts.extend(tail.iter().flat_map(|tail| tail.instances.range(ids.clone())).filter(is_shown).take(most));
        }
        parts
    }

    /// How long the owner of an instance's partition keeps history.
    pub(super) fn retention_ms(&self, instance: &InstanceId) -> Option<i64> {
        let partition = self.reader.history.bus.partition_of(instance.as_str());
        self.partitions().iter().find(|(catalog, _)| catalog.partition() == partition)?.1.as_ref()?.retention_ms
    }
}
