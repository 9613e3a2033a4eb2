//! How wrong a sender's clock is.

use serde::{Deserialize, Serialize};

/// What ingest has measured of the clock that dates an instance's live events.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Skew {
    /// How far it is ahead of Spoor's. A slow clock's is negative.
    pub ahead_ms: i64,
    /// Whether that has been taken off the events' times. It is not while it is small, or not yet certain.
    pub is_corrected: bool,
}

impl Skew {
    /// To the nearest second, since the rest is mostly the time that a request takes.
    pub fn rounded_ms(self) -> i64 {
        (self.ahead_ms + 500).div_euclid(1000) * 1000
    }
}
