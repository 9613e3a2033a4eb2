//! A copy of the heartbeats that wait in the streams, so that they outlast NATS. A commit for each partition every few
//! minutes would be most of an idle deployment's requests, so all partitions share this one object.

use std::{collections::BTreeMap, io};

use serde::{Deserialize, Serialize};
use spoor_model::{InstanceId, InstanceLog, Partition, wire::DecodeError};

use crate::{Catalog, Store, StoreError, names, sealed_json};

const MAGIC: &[u8; 4] = b"SPHB";

/// What the heartbeats since their last commits have told, for some partitions.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaitingBeats(BTreeMap<Partition, Beats>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Beats {
    after: Basis,
    instances: BTreeMap<InstanceId, InstanceLog>,
}

/// How far the commits had come. A later one holds the heartbeats, or has erased them. This is no commit's number, since
/// a restore changes those.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Basis {
    epoch: u64,
    applied: u64,
    erasures: usize,
}

impl Basis {
    fn of(catalog: &Catalog) -> Self {
        let checkpoint = catalog.checkpoint();
        Self { epoch: checkpoint.epoch, applied: checkpoint.applied, erasures: catalog.erasures().len() }
    }
}

impl WaitingBeats {
    /// One partition's, which follow its `catalog`. Names and worlds are left out, so that an erasure finds none here.
    pub fn after<'a>(catalog: &Catalog, logs: impl Iterator<Item = (&'a InstanceId, &'a InstanceLog)>) -> Self {
        let nameless = |log: &InstanceLog| InstanceLog { name: None, worlds: Default::default(), ..log.clone() };
        let instances = logs.map(|(instance, log)| (instance.clone(), nameless(log))).collect();
        Self([(catalog.partition(), Beats { after: Basis::of(catalog), instances })].into())
    }

    /// Takes a later word on some partitions. What it has stays until there is more to tell, or a commit has it.
    pub fn update(&mut self, later: Self) {
        for (partition, beats) in later.0 {
            if !beats.instances.is_empty() {
                self.0.insert(partition, beats);
            } else if self.0.get(&partition).is_some_and(|known| known.after != beats.after) {
                self.0.remove(&partition);
            }
        }
    }

    /// Those that a catalog has yet to get.
    pub fn lacking_in(mut self, catalog: &Catalog) -> BTreeMap<InstanceId, InstanceLog> {
        let beats = self.0.remove(&catalog.partition()).filter(|beats| beats.after == Basis::of(catalog));
        beats.map(|beats| beats.instances).unwrap_or_default()
    }

    pub fn encode(&self) -> io::Result<Vec<u8>> {
        sealed_json::encode(MAGIC, self)
    }

    pub fn decode(object: &[u8]) -> Result<Self, DecodeError> {
        sealed_json::decode(MAGIC, object)
    }
}

impl Store {
    /// `None` until there have been any.
    pub async fn waiting_beats(&self) -> Result<Option<WaitingBeats>, StoreError> {
        let path = names::waiting_beats();
        let read = self.get(&path).await?.map(|object| WaitingBeats::decode(&object));
        read.transpose().map_err(|cause| StoreError::unreadable(&path, cause))
    }

    pub async fn replace_waiting_beats(&self, beats: &WaitingBeats) -> Result<(), StoreError> {
        let path = names::waiting_beats();
        self.replace(&path, beats.encode().map_err(|cause| StoreError::damaged(&path, cause))?.into()).await
    }

    /// Damaged ones are left out, since they are only a copy.
    pub async fn copy_waiting_beats(&self, target: &Self) -> Result<(), StoreError> {
        match crate::unless_damaged(self.waiting_beats().await)?.flatten() {
            Some(beats) => target.replace_waiting_beats(&beats).await,
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::State;

    fn golden() -> WaitingBeats {
        WaitingBeats::decode(include_bytes!("../golden/v2.beats")).unwrap()
    }

    fn catalog(epoch: u64, applied: u64) -> Catalog {
        let mut catalog = Catalog::empty(Partition::of("7", 1));
        let mut commit = catalog.unchanged(catalog.link().next(1, 1));
        (commit.checkpoint.epoch, commit.checkpoint.applied) = (epoch, applied);
        catalog.apply(&commit);
        catalog
    }

    #[test]
    fn the_golden_heartbeats_count_until_a_commit_has_passed_them() {
        let logs = golden().lacking_in(&catalog(5, 12));
        let stretches = Vec::from_iter(logs.values().flat_map(|log| &log.beating).map(|it| it.to_ms - it.from_ms));
        assert_eq!(stretches, [3_600_000]);
        assert!(golden().lacking_in(&catalog(5, 13)).is_empty() && golden().lacking_in(&catalog(6, 12)).is_empty());

        for (applied, left) in [(12, golden()), (13, WaitingBeats::default())] {
            let mut beats = golden();
            beats.update(WaitingBeats::after(&catalog(5, applied), std::iter::empty()));
            assert_eq!(beats, left);
        }
    }
}
