//! When a player was first seen in one segment.
//!
//! To show that a player is new takes every older segment. A cluster's indexes do not fit in the cache, so each
//! segment's is boiled down to a short table of these, which does.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use spoor_model::{BackfillKey, PlayerId};

/// A player's first time in one segment, in live play or in one backfill.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Debut {
    /// A hash of their name.
    pub player: u64,
    pub backfill: Option<BackfillKey>,
    pub time_ms: i64,
}

impl Debut {
    pub fn new(player: &PlayerId, backfill: Option<BackfillKey>, time_ms: i64) -> Self {
        Self { player: hash(player), backfill, time_ms }
    }
}

pub fn hash(player: &PlayerId) -> u64 {
    FixedState::default().hash_one(player)
}
