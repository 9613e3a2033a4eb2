//! The compactor's settings, which are also its flags.

use std::time::Duration;

use spoor_paths::Rules;
use spoor_runtime::units;

use crate::{
    memory::Memory,
    state::Policy,
    upkeep::{Sizes, UpkeepPolicy},
};

/// So many open sessions take a few kB in a commit.
const LISTED_WHOLE: usize = 64;

/// When the compactor writes, and what it may hold.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Compactor")]
#[group(skip)]
pub struct Config {
    /// How long a finished session or a record waits for others to share its commit [default: 2s, and up to 30s in steady play]
    #[arg(long, value_name = "DURATION", value_parser = units::duration_or_zero)]
    pub flush_interval: Option<Duration>,
    /// A session that has been buffered this long is written as a piece
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = units::duration)]
    pub piece_after: Duration,
    /// What open sessions, commits, merges and answers may take together. With more, sessions are written in longer pieces
    #[arg(long, value_name = "SIZE", default_value = "128MiB", value_parser = units::size)]
    pub memory_budget: usize,
    /// How long stored events stay in a stream, so that a new fanout can see who is online
    #[arg(long, value_name = "DURATION", default_value = "65s", value_parser = units::duration_or_zero)]
    pub purge_delay: Duration,
    /// Commits between two snapshots. Those before the last two snapshots are deleted
    #[arg(long, value_name = "N", default_value = "64", value_parser = units::count::<u64>)]
    pub snapshot_every: u64,
    /// How often small segments are merged, and retention is applied
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = units::duration)]
    pub upkeep_interval: Duration,
    /// How long a merged or expired segment stays in the store. Keep it longer than any query or download may run
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = units::duration)]
    pub deletion_grace: Duration,
    /// How often the store is searched for objects that a crashed compactor left behind
    #[arg(long, value_name = "DURATION", default_value = "6h", value_parser = units::duration)]
    pub sweep_interval: Duration,
    /// Remove history that is older than this, such as 90d [default: keep it all]
    #[arg(long, value_name = "DURATION", value_parser = units::retention)]
    pub retention: Option<Duration>,
    /// Remove entries of the audit log that are older than this, such as 400d [default: keep them all]
    #[arg(long, value_name = "DURATION", value_parser = units::retention)]
    pub audit_retention: Option<Duration>,
    /// How long chunks of terrain gather before they are folded into tiles together
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = units::duration)]
    pub terrain_interval: Duration,
    /// How many of a surface's newest segments are in no page of the catalog. Tests make pages and the index tiny by it
    #[arg(long, value_name = "N", default_value_t = Sizes::USUAL_LOOSE, value_parser = units::count::<usize>, hide = true)]
    pub loose_segments: usize,
    /// How often the heartbeats that wait in the streams are copied to the store
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = units::duration, hide = true)]
    pub beats_interval: Duration,
    #[command(flatten)]
    pub tracking: Tracking,
}

impl Config {
    /// The policy for one of so many `partitions`.
    pub(crate) fn policy(&self, partitions: u16) -> Policy {
        Policy {
            rules: self.tracking.rules(),
            flush_interval_ms: self.flush_interval.map_or(0, millis),
            piece_after_ms: millis(self.piece_after),
            memory_bytes: Memory::new(self.memory_budget, partitions).share(),
            listed_whole: LISTED_WHOLE,
            upkeep: UpkeepPolicy {
                interval_ms: millis(self.upkeep_interval),
                grace_ms: millis(self.deletion_grace),
                retention_ms: self.retention.map(millis),
                audit_retention_ms: self.audit_retention.map(millis),
                sizes: Sizes::keeping_loose(self.loose_segments),
            },
        }
    }
}

/// Where sessions and legs end, and how closely a path is kept.
#[derive(Debug, Clone, Copy, clap::Args)]
#[command(next_help_heading = "Tracking")]
pub struct Tracking {
    /// Every sample lies within this many tiles of the stored path
    #[arg(long, value_name = "TILES", default_value = "0.15", value_parser = epsilon)]
    pub epsilon: f64,
    /// A moving player's wall time is kept to within this
    #[arg(long, value_name = "DURATION", default_value = "250ms", value_parser = units::duration)]
    pub clock_tolerance: Duration,
    /// A session ends after this long without a sample
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = units::duration)]
    pub session_timeout: Duration,
    /// A session ends when wall time runs backwards by more than this
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = units::duration_or_zero)]
    pub clock_step: Duration,
    /// Anything faster, in tiles per second, starts a new leg
    #[arg(long, value_name = "SPEED", default_value = "250", value_parser = units::positive)]
    pub jump_speed: f64,
    /// A longer gap starts a new leg if it ends somewhere else
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = units::duration)]
    pub leg_gap: Duration,
    /// Only the simulation keeps every sample.
    #[arg(skip)]
    pub keep_all: bool,
}

impl Tracking {
    pub fn rules(&self) -> Rules {
        Rules {
            epsilon: self.epsilon,
            clock_tolerance_ms: millis(self.clock_tolerance),
            timeout_ms: millis(self.session_timeout),
            clock_step_ms: millis(self.clock_step),
            jump_speed: self.jump_speed,
            gap_ms: millis(self.leg_gap),
            keep_all: self.keep_all,
        }
    }
}

pub(crate) fn millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
}

fn epsilon(text: &str) -> Result<f64, String> {
    let tiles = units::positive(text).ok().filter(|tiles| (Rules::MIN_EPSILON..=Rules::MAX_EPSILON).contains(tiles));
    tiles.ok_or_else(|| format!("must be a number of tiles from {} to {}", Rules::MIN_EPSILON, Rules::MAX_EPSILON))
}

#[cfg(test)]
impl Default for Config {
    fn default() -> Self {
        units::defaults()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flags_default_to_the_usual_rules() {
        assert_eq!(format!("{:?}", Config::default().tracking.rules()), format!("{:?}", Rules::default()));
    }
}
