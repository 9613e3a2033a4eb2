//! Whether a partition's past has changed. Query asks its owner, which answers from memory.

use std::{collections::BTreeMap, time::Duration};

use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use spoor_model::{InstanceId, Partition};

use crate::{Bus, BusError, Request, requests::Questions, subjects};

/// News of the directives goes out in the same answer, and must not wait long for an owner that is stuck.
const PATIENCE: Duration = Duration::from_millis(500);

/// The owner's answer.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartitionRevisions {
    /// A random id for each time that an owner starts, since the counts start again with it.
    pub owner: u64,
    /// Its last message and its last commit, unless it is behind. While these stay the same, so does all that it has.
    #[serde(default)]
    pub progress: Option<(u64, u64)>,
    /// For an admin.
    pub all: Revisions,
    /// For everyone else. Nothing that a hidden player does changes it.
    pub shown: Revisions,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revisions {
    /// Counts the changes that may concern any instance.
    pub whole: u64,
    /// The instances that have had late events since the last of those.
    pub instances: BTreeMap<InstanceId, LateCounts>,
}

/// How often an instance has had late events. A sender that always lags a little changes only `recent`, so that it does
/// not outdate answers about earlier times.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LateCounts {
    /// Those that were at most [`Self::RECENT_MS`] old.
    pub recent: u64,
    pub older: u64,
    /// Its alerts, late or not.
    #[serde(default)]
    pub alerts: u64,
}

impl LateCounts {
    pub const RECENT_MS: i64 = 30_000;
}

impl Bus {
    pub async fn ask_revisions(&self, partition: Partition) -> Result<PartitionRevisions, BusError> {
        self.check_connected()?;
        let ask = async { self.ask(subjects::revisions(partition), "null".into()).await.ok()?.next().await };
        let reply = tokio::time::timeout(PATIENCE, ask).await.ok().flatten();
        reply
            .and_then(|reply| serde_json::from_slice(&reply.payload).ok())
            .ok_or_else(|| BusError::unavailable(format_args!("no compactor answers for partition {partition}")))
    }

    /// The questions for a partition's owner, until the stream is dropped.
    pub async fn revision_questions(&self, partition: Partition) -> Result<Questions<()>, BusError> {
        self.questions(subjects::revisions(partition)).await
    }
}

impl PartitionRevisions {
    pub async fn send(&self, request: &Request) -> Result<(), BusError> {
        request.reply(serde_json::to_vec(self).map_err(BusError::unavailable)?.into()).await
    }
}
