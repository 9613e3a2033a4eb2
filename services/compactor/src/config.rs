//! The compactor's settings.

use std::time::Duration;

use spoor_track::Rules;

/// When sessions end, and when they are written.
#[derive(Debug, Clone)]
pub struct Config {
    /// Where sessions and legs end, and how closely paths are kept.
    pub rules: Rules,
    /// How long a finished session waits for others to share its commit.
    pub flush_interval: Duration,
    /// A session that has been buffered this long is written as a piece.
    pub piece_after: Duration,
    /// Bytes of buffered samples, shared evenly by the partitions.
    pub memory_budget: u64,
    /// How long stored messages stay in a stream that has room, so that a new fanout can see who is online.
    pub purge_delay: Duration,
    /// A snapshot follows each commit whose number is a multiple of this, and older commits are then deleted.
    pub snapshot_every: u64,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            rules: Rules::default(),
            flush_interval: Duration::from_secs(2),
            piece_after: Duration::from_secs(30 * 60),
            memory_budget: 256 << 20,
            purge_delay: Duration::from_secs(65),
            snapshot_every: 64,
        }
    }
}
