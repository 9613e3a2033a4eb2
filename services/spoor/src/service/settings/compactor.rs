//! The flags of the compactor.

use std::time::Duration;

use spoor_client::units;
use spoor_paths::Rules;

/// When the compactor writes, and what it may hold.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Compactor")]
pub struct Compactor {
    /// How long a finished session waits for others to share its commit
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = units::duration_or_zero)]
    flush_interval: Duration,
    /// A session that has been buffered this long is written as a piece
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = units::duration)]
    piece_after: Duration,
    /// What the samples of open sessions may take before they are written as pieces
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = units::size)]
    memory_budget: usize,
    /// How long stored events stay in a stream, so that a new fanout can see who is online
    #[arg(long, value_name = "DURATION", default_value = "65s", value_parser = units::duration_or_zero)]
    purge_delay: Duration,
    /// Commits between two snapshots. Those before the last two snapshots are deleted
    #[arg(long, value_name = "N", default_value = "64", value_parser = units::count)]
    snapshot_every: u32,
    /// How often small segments are merged, and retention is applied
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = units::duration)]
    upkeep_interval: Duration,
    /// How long a merged or expired segment stays in the store. Keep it longer than any query or download may run
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = units::duration)]
    deletion_grace: Duration,
    /// How often the store is searched for objects that a crashed compactor left behind
    #[arg(long, value_name = "DURATION", default_value = "6h", value_parser = units::duration)]
    sweep_interval: Duration,
    /// Remove history that is older than this, such as 90d [default: keep it all]
    #[arg(long, value_name = "DURATION", value_parser = units::retention)]
    retention: Option<Duration>,
    /// How long chunks of terrain gather before they are folded into tiles together
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = units::duration)]
    terrain_interval: Duration,
    #[command(flatten)]
    tracking: Tracking,
}

impl Compactor {
    pub fn config(&self) -> spoor_compactor::Config {
        let tracking = &self.tracking;
        spoor_compactor::Config {
            flush_interval: self.flush_interval,
            piece_after: self.piece_after,
            memory_budget: self.memory_budget as u64,
            purge_delay: self.purge_delay,
            snapshot_every: self.snapshot_every.into(),
            upkeep_interval: self.upkeep_interval,
            deletion_grace: self.deletion_grace,
            sweep_interval: self.sweep_interval,
            retention: self.retention,
            terrain_interval: self.terrain_interval,
            rules: Rules {
                epsilon: tracking.epsilon,
                clock_tolerance_ms: tracking.clock_tolerance.as_millis() as i64,
                timeout_ms: tracking.session_timeout.as_millis() as i64,
                clock_step_ms: tracking.clock_step.as_millis() as i64,
                jump_speed: tracking.jump_speed,
                gap_ms: tracking.leg_gap.as_millis() as i64,
                keep_all: false,
            },
        }
    }
}

/// Where sessions and legs end, and how closely a path is kept.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Tracking")]
struct Tracking {
    /// Every sample lies within this many tiles of the stored path
    #[arg(long, value_name = "TILES", default_value = "0.15", value_parser = epsilon)]
    epsilon: f64,
    /// A moving player's wall time is kept to within this
    #[arg(long, value_name = "DURATION", default_value = "250ms", value_parser = units::duration)]
    clock_tolerance: Duration,
    /// A session ends after this long without a sample
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = units::duration)]
    session_timeout: Duration,
    /// A session ends when wall time runs backwards by more than this
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = units::duration_or_zero)]
    clock_step: Duration,
    /// Anything faster, in tiles per second, starts a new leg
    #[arg(long, value_name = "SPEED", default_value = "250", value_parser = units::positive)]
    jump_speed: f64,
    /// A longer gap starts a new leg if it ends somewhere else
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = units::duration)]
    leg_gap: Duration,
}

fn epsilon(text: &str) -> Result<f64, String> {
    let tiles = units::positive(text).ok().filter(|tiles| (Rules::MIN_EPSILON..=Rules::MAX_EPSILON).contains(tiles));
    tiles.ok_or_else(|| format!("must be a number of tiles from {} to {}", Rules::MIN_EPSILON, Rules::MAX_EPSILON))
}
