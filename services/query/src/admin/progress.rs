//! How far each erasure has come, and what is done about one that an owner has missed.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    time::Duration,
};

use futures_util::future::join_all;
use spoor_bus::{Bus, BusError, ChunkBatch};
use spoor_model::Partition;
use spoor_privacy::Erasure;
use spoor_runtime::{Problem, now_ms};
use spoor_store::Stage;
use tokio::time::Instant;

use super::directives::Admin;

const POLL: Duration = Duration::from_secs(2);

/// An erasure that an owner has not taken up after this long is put in its stream again.
const REPEAT_AFTER: Duration = Duration::from_millis(Erasure::PROMPT_MS as u64);

impl Admin {
    /// For each erasure, how many partitions may still have something that it covers.
    pub async fn partitions_left(&self, erasures: &[Erasure]) -> Result<Vec<u32>, Problem> {
        let mut counts = Vec::new();
        for (erasure, stages) in erasures.iter().zip(self.stages(erasures).await?) {
            let left = stages.iter().filter(|(_, stage)| *stage != Some(Stage::Done)).count() as u32;
            let has_more = self.has_terrain_left(erasure).await? || self.zones.has_left(erasure).await;
            counts.push(left.max(has_more.into()));
        }
        Ok(counts)
    }

    /// Repeats erasures that an owner has missed, and calls `clear_caches` when one finishes.
    pub async fn follow_up(&self, clear_caches: impl Fn()) {
        let (mut finished, mut repeated) = (0, Instant::now());
        // They are also sent anew after a restore, which can bring erased data back.
        let mut changes = self.deployment.directives().watch();
        // The owners' commits when the store was last read, if there is nothing to do until those change.
        let mut read_at = None;
        loop {
            let is_done = read_at.is_some() && finished == changes.borrow().erasures.len();
            if is_done && changes.changed().await.is_ok() || changes.has_changed().unwrap_or_default() {
                read_at = None;
            }
            changes.mark_unchanged();
            tokio::time::sleep(POLL).await;
            let Ok(directives) = self.deployment.directives().current() else { continue };
            let commits = if directives.erasures.is_empty() { Vec::new() } else { self.owners_commits().await };
            if read_at.as_ref() == Some(&commits) {
                continue;
            }
            let Ok(stages) = self.stages(&directives.erasures).await else { continue };
            let done =
                stages.iter().filter(|stages| stages.iter().all(|(_, stage)| *stage == Some(Stage::Done))).count();
            if done != finished {
                clear_caches();
            }
            let is_taken_up = stages.iter().flatten().all(|(_, stage)| stage.is_some());
            (finished, read_at) = (done, is_taken_up.then_some(commits));
            if repeated.elapsed() < REPEAT_AFTER {
                continue;
            }
            repeated = Instant::now();
            for (erasure, stages) in directives.erasures.iter().zip(stages) {
                let missing: Vec<_> =
                    stages.into_iter().filter(|(_, stage)| stage.is_none()).map(|(partition, _)| partition).collect();
                if !missing.is_empty() && now_ms() - erasure.ordered_ms >= REPEAT_AFTER.as_millis() as i64 {
                    self.announce(erasure, missing).await;
                }
            }
        }
    }

    /// The latest commit of each partition whose owner answers. It makes no request to the store.
    async fn owners_commits(&self) -> Vec<Option<u64>> {
        let commit = async |partition| Some(self.bus.ask_revisions(partition).await.ok()?.progress?.1);
        join_all(self.bus.partitions().map(commit)).await
    }

    /// The stage of each erasure in each of its partitions, by the store. `None` where the owner has not taken it up.
    async fn stages(&self, erasures: &[Erasure]) -> Result<Vec<Vec<(Partition, Option<Stage>)>>, Problem> {
        let mut catalogs = BTreeMap::new();
        let mut stages = Vec::new();
        for erasure in erasures {
            let mut of_erasure = Vec::new();
            for partition in self.partitions_of(erasure) {
                if let Entry::Vacant(slot) = catalogs.entry(partition) {
                    slot.insert(self.history.erasure_stages(partition).await?);
                }
                let stage = match &catalogs[&partition] {
                    Some(taken_up) => taken_up.get(&erasure.number).copied(),
                    // The catalog is unreadable. The erasure is not done, and repeating it would not help before a repair.
                    None => Some(Stage::Rewriting { commit: u64::MAX }),
                };
                of_erasure.push((partition, stage));
            }
            stages.push(of_erasure);
        }
        Ok(stages)
    }

    /// Whether the store or the stream may still have terrain that an erasure covers.
    async fn has_terrain_left(&self, erasure: &Erasure) -> Result<bool, Problem> {
        let (Some(instance), None) = (&erasure.instance, erasure.player) else { return Ok(false) };
        // The stream first, since chunks move from there to the store.
        let waiting_ms = oldest_chunk_ms(&self.bus, self.bus.partition_of(instance.as_str())).await;
        // While NATS is away, a chunk of any age may be waiting.
        self.history.has_terrain_to_erase(instance, erasure, waiting_ms.unwrap_or(Some(i64::MIN))).await
    }
}

/// When the first chunk that waits in a partition's stream was accepted.
async fn oldest_chunk_ms(bus: &Bus, partition: Partition) -> Result<Option<i64>, BusError> {
    let Some(stream) = bus.terrain_state(partition).await?.filter(|stream| stream.first <= stream.last) else {
        return Ok(None);
    };
    let message = bus.terrain_message(partition, stream.first).await?;
    let batch = message.and_then(|message| ChunkBatch::decode(&message.payload).ok());
    Ok(Some(batch.map_or(i64::MIN, |batch| batch.accepted_ms)))
}
