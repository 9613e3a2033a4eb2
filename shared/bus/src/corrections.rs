//! The corrections of senders' clocks, in the key-value bucket. Every replica of ingest must date a sender's events
//! alike, also after a restart, or its players' paths would bend.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Bus, BusError, Key};

/// Past this, the oldest are forgotten, so that all fit a message.
const MAX_CORRECTIONS: usize = 4096;

/// What is taken off the times of an instance's live events. Of two, the greater counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Correction {
    /// When it was decided.
    pub decided_ms: i64,
    /// 0 once the clock is right again.
    pub ahead_ms: i64,
    /// A hash of the producer that was last seen to need it.
    pub producer: Option<u64>,
}

/// By a hash of the instance's id, which an erasure may have to leave no trace of.
pub type Corrections = BTreeMap<u64, Correction>;

impl Bus {
    /// Adds a replica's corrections to those of the others, and returns them all.
    pub async fn share_corrections(&self, own: Corrections) -> Result<Corrections, BusError> {
        let board = self.board();
        let read = board.read::<Corrections>(Key::Corrections).await?;
        let shared = read.value.unwrap_or_default();
        let mut all = Vec::from_iter(own.into_iter().chain(shared.clone()));
        all.sort_by_key(|(_, correction)| std::cmp::Reverse(*correction));
        let mut latest = Corrections::new();
        for (instance, correction) in all {
            if latest.len() < MAX_CORRECTIONS {
                latest.entry(instance).or_insert(correction);
            }
        }
        if latest != shared {
            board.write(Key::Corrections, read.revision, &latest).await?;
        }
        Ok(latest)
    }
}
