//! The settings of ingest, which are also its flags.

use std::time::Duration;

use spoor_runtime::units;

/// What requests may hold, and how long they gather.
#[derive(Debug, Clone, Copy, clap::Args)]
#[command(next_help_heading = "Ingest")]
#[group(skip)]
pub struct Config {
    /// What the requests in flight may hold together. Further ones get 429
    #[arg(long, value_name = "SIZE", default_value = "128MiB", value_parser = units::size)]
    pub max_in_flight_bytes: usize,
    /// In a busy cluster, small requests wait up to this long to share a write to NATS's disk. 0 turns that off
    #[arg(long, value_name = "DURATION", default_value = "100ms", value_parser = units::duration_or_zero)]
    pub gather_window: Duration,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flags_have_the_documented_defaults() {
        let Config { max_in_flight_bytes, gather_window } = units::defaults();
        assert_eq!((max_in_flight_bytes, gather_window), (128 << 20, Duration::from_millis(100)));
    }
}
