//! Which instances and surfaces a partition has. Ingest asks its owner, so that it can keep them within their limits.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use spoor_model::{Partition, stable_hash};

use crate::{Bus, BusError, Request, requests::Questions, subjects};

const PATIENCE: Duration = Duration::from_secs(3);

/// The surfaces of each instance, all by their [keys](Self::key).
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Census(pub BTreeMap<u64, BTreeSet<u64>>);

impl Census {
    pub fn key(name: &str) -> u64 {
        stable_hash(&[name.as_bytes()])
    }

    pub fn add(&mut self, instance: &str, surface: Option<&str>) {
        self.0.entry(Self::key(instance)).or_default().extend(surface.map(Self::key));
    }

    /// Answers a question. An owner that is behind has none to give.
    pub async fn send(census: Option<Self>, request: Request) -> Result<(), BusError> {
        request.reply_at_length(&serde_json::to_vec(&census).map_err(BusError::unavailable)?).await
    }
}

impl Bus {
    /// `None` if the partition's owner is away or behind.
    pub async fn ask_census(&self, partition: Partition) -> Option<Census> {
        let answer = self.ask_at_length(subjects::census(partition), "null".into(), PATIENCE).await.ok()??;
        serde_json::from_slice(&answer).ok()?
    }

    /// The questions for a partition's owner, until the stream is dropped.
    pub async fn census_questions(&self, partition: Partition) -> Result<Questions<()>, BusError> {
        self.questions(subjects::census(partition)).await
    }
}
