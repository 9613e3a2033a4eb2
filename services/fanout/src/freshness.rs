//! Up to when each partition has been read, and so whether the positions on show are those of the present.

use spoor_model::{InstanceId, Partition};

use crate::groups::Interest;

/// A follower that is well hears from NATS every second, even on a quiet stream.
const STALE_AFTER_MS: i64 = 5000;

/// Staleness goes by the time since a partition was last known to be current, and not by errors, so that it takes in
/// every cause: a NATS that is away or frozen, and a follower that is stuck or far behind.
#[derive(Debug)]
pub struct Freshness {
    /// For each partition, all that was accepted up to this time has been read.
    read_until_ms: Vec<i64>,
}

/// Since when each partition has been stale, if it is.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Staleness(Vec<Option<i64>>);

impl Freshness {
    pub fn new(partitions: u16, read_until_ms: i64) -> Self {
        Self { read_until_ms: vec![read_until_ms; partitions.into()] }
    }

    pub fn read_until(&mut self, partition: Partition, time_ms: i64) {
        self.read_until_ms[partition.index()] = time_ms;
    }

    pub fn at(&self, now_ms: i64) -> Staleness {
        Staleness(self.read_until_ms.iter().map(|&ms| (now_ms - ms > STALE_AFTER_MS).then_some(ms)).collect())
    }
}

impl Staleness {
    /// The same for every instance.
    pub fn everywhere(since_ms: Option<i64>) -> Self {
        Self(vec![since_ms])
    }

    /// Since when a viewer may have missed something.
    pub fn since_ms(&self, Interest { filter, reach, .. }: &Interest) -> Option<i64> {
        let earliest_ms = self.0.iter().flatten().min()?;
        let of = |instance: &InstanceId| self.0[Partition::of(instance.as_str(), self.0.len() as u16).index()];
        match (&filter.instance, &reach.instances) {
            (Some(instance), _) => of(instance),
            (None, Some(instances)) => instances.iter().filter_map(of).min(),
            (None, None) => Some(*earliest_ms),
        }
    }
}
