//! A partition's generation, in the key-value bucket. It changes whenever what was acknowledged may have been lost,
//! and ingest passes it on, so that the games send their terrain and tags again.
//!
//! It is random, so a NATS that has lost it has a new one.

use serde::{Deserialize, Serialize};
use spoor_model::Partition;

use crate::{Bus, BusError, Key};

/// Only an ingest and a compactor race for the entry, and only when it is new.
const ATTEMPTS: usize = 3;

/// What a partition's compactor sees. A loss is named and not counted, so telling it twice asks for terrain once.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LossSigns {
    /// Changes when the store is restored, repaired or exchanged, or NATS is a copy.
    pub deployment: String,
    /// The epoch of the stream of terrain, if there is one.
    pub terrain_epoch: Option<u64>,
    /// Names the latest loss from that stream that this compactor has met.
    pub terrain_loss: Option<u64>,
    /// When the latest loss from the stream of events was noticed, if one is known.
    pub gap_ms: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Entry {
    generation: u64,
    /// `None` until a compactor has looked. All that was accepted in this generation is then still in the streams.
    signs: Option<LossSigns>,
}

impl Entry {
    fn new() -> Self {
        Self { generation: rand::random::<u64>() >> 11, signs: None }
    }

    fn after(self, seen: &LossSigns) -> Self {
        let Some(before) = &self.signs else { return Self { signs: Some(seen.clone()), ..self } };
        // A compactor that has just started knows of no loss.
        let (terrain_loss, gap_ms) = (seen.terrain_loss.or(before.terrain_loss), seen.gap_ms.max(before.gap_ms));
        let signs = LossSigns { terrain_loss, gap_ms, ..seen.clone() };
        // The first chunk creates the stream.
        let is_sound =
            signs == LossSigns { terrain_epoch: before.terrain_epoch.or(seen.terrain_epoch), ..before.clone() };
        Self { signs: Some(signs), ..if is_sound { self } else { Self::new() } }
    }
}

impl Bus {
    /// A partition's generation, which is begun if there is none.
    pub async fn generation(&self, partition: Partition) -> Result<u64, BusError> {
        self.update_generation(partition, |entry| entry).await
    }

    /// Begins a new generation if the signs tell of a loss since the last that were posted.
    pub async fn post_loss_signs(&self, partition: Partition, signs: &LossSigns) -> Result<(), BusError> {
        self.update_generation(partition, |entry| entry.after(signs)).await.map(drop)
    }

    async fn update_generation(&self, partition: Partition, change: impl Fn(Entry) -> Entry) -> Result<u64, BusError> {
        let (board, key, mut attempts) = (self.board(), Key::Generation(partition), 1);
        loop {
            let read = board.read::<Entry>(key).await?;
            let entry = change(read.value.clone().unwrap_or_else(Entry::new));
            if read.value.as_ref() == Some(&entry) {
                return Ok(entry.generation);
            }
            match board.write(key, read.revision, &entry).await {
                Err(_) if attempts < ATTEMPTS => attempts += 1,
                written => return written.map(|()| entry.generation),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_loss_begins_one_generation_and_nothing_else_does() {
        let mut entry = Entry::new();
        let mut renews = |deployment: &str, terrain_epoch, terrain_loss, gap_ms| {
            let (before, deployment) = (entry.generation, deployment.into());
            entry = entry.clone().after(&LossSigns { deployment, terrain_epoch, terrain_loss, gap_ms });
            entry.generation != before
        };
        assert!(!renews("a", None, None, Some(1)), "the first look");
        assert!(!renews("a", Some(7), None, Some(1)), "the first chunk");
        assert!(renews("a", Some(7), Some(3), Some(1)) && renews("a", Some(7), Some(3), Some(2)));
        assert!(!renews("a", Some(7), None, None) && !renews("a", Some(7), Some(3), Some(2)), "a restart");
        assert!(renews("b", Some(7), None, None) && renews("b", Some(8), None, None));
        assert!(renews("b", None, None, None) && !renews("b", Some(9), None, None), "a deleted stream");
    }
}
