//! Datasets of state, whose records put things on the map and take them off again.
//!
//! Such a record differs from one that tells of a moment in three ways, which the shared code sees to. It belongs to
//! nobody, so its `playerId` is kept as [`DatasetRecord::other`], and privacy takes only the name. Its order matters,
//! so fewer deliveries count as [copies](crate::drop_copies). And retention [keeps](Fold) what still stands.

mod fold;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use fold::Fold;

use crate::DatasetRecord;

/// What a dataset of state has to supply besides [`Dataset`](crate::Dataset).
pub trait Stateful: Sync {
    /// `None` only for a payload that the dataset has not made.
    fn effect<'a>(&self, payload: &'a [u8]) -> Option<Effect<'a>>;

    /// The fields of a valid event with that effect, for the conformance suite.
    fn example_of(&self, effect: Effect<'_>) -> serde_json::Value;
}

/// What a record does to the things on its surface, in its world. Each thing has a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect<'a> {
    /// Adds one, or replaces it.
    Put(&'a str),
    Remove(&'a str),
    /// Removes them all.
    Clear,
}

/// What stands on one surface of one world, after some of its records.
#[derive(Debug, Clone, Default)]
pub struct State {
    /// By key, the record that made each thing what it is.
    pub things: BTreeMap<Box<str>, DatasetRecord>,
    /// The time of the latest record.
    pub since_ms: Option<i64>,
    /// Whether a thing was left out for want of room, since they were last cleared.
    pub is_truncated: bool,
    /// What that millisecond has cleared. A game that sends everything again puts most of it back.
    cleared: BTreeMap<Box<str>, DatasetRecord>,
}

impl State {
    /// Further things are left out, so that a flood of new ones cannot push out the old.
    pub const MAX_THINGS: usize = 10_000;

    /// Takes the next record, by time and then by acceptance.
    pub fn apply(&mut self, dataset: &dyn Stateful, record: &DatasetRecord) {
        if self.since_ms.replace(record.time_ms) != Some(record.time_ms) {
            self.end_moment();
        }
        match dataset.effect(&record.payload) {
            Some(Effect::Put(key)) => {
                let before = self.take(key).filter(|before| record.repeats(before));
                if self.things.len() < Self::MAX_THINGS {
                    self.things.insert(key.into(), before.unwrap_or_else(|| record.clone()));
                } else {
                    self.is_truncated = true;
                }
            }
            Some(Effect::Remove(key)) => _ = self.take(key),
            Some(Effect::Clear) => {
                self.cleared.append(&mut self.things);
                self.is_truncated = false;
            }
            None => {}
        }
    }

    /// Frees what only more records of the latest millisecond would need.
    pub fn end_moment(&mut self) {
        self.cleared.clear();
    }

    pub fn memory_bytes(&self) -> usize {
        const ENTRY_OVERHEAD: usize = 96;
        let things = self.things.iter().chain(&self.cleared);
        size_of::<Self>() + things.map(|(key, it)| key.len() + it.memory_bytes() + ENTRY_OVERHEAD).sum::<usize>()
    }

    fn take(&mut self, key: &str) -> Option<DatasetRecord> {
        self.things.remove(key).or_else(|| self.cleared.remove(key))
    }
}

impl DatasetRecord {
    /// Whether it leaves a thing as `earlier` made it, which then keeps its time and its author.
    pub fn repeats(&self, earlier: &Self) -> bool {
        (&self.payload, self.location) == (&earlier.payload, earlier.location)
            && (self.other.is_none() || self.other == earlier.other)
    }
}
