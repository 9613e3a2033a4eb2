//! The settings of the live service, which are also its flags.

use std::time::Duration;

use spoor_runtime::units;

/// When positions go out, and how much the service takes on.
#[derive(Debug, Clone, Copy, clap::Args)]
#[command(next_help_heading = "Live")]
#[group(skip)]
pub struct Config {
    /// A move of this many tiles goes out in the next frame
    #[arg(long = "live-move", value_name = "TILES", default_value = "1", value_parser = units::positive)]
    pub move_tiles: f64,
    /// A smaller change goes out after this long
    #[arg(long = "live-small-change-after", value_name = "DURATION", default_value = "250ms")]
    #[arg(value_parser = units::duration_or_zero)]
    pub small_change_after: Duration,
    /// A report from the same place goes out after this long
    #[arg(long = "live-refresh-after", value_name = "DURATION", default_value = "15s", value_parser = units::duration)]
    pub refresh_after: Duration,
    /// The least time between two frames to one viewer
    #[arg(long = "live-frame-interval", value_name = "DURATION", default_value = "50ms")]
    #[arg(value_parser = units::duration)]
    pub frame_interval: Duration,
    /// A player who is not heard of for this long leaves the live view
    #[arg(long = "live-silence", value_name = "DURATION", default_value = "60s", value_parser = units::duration)]
    pub silence: Duration,
    /// An event that arrives later than this is not live
    #[arg(long = "live-max-lateness", value_name = "DURATION", default_value = "60s", value_parser = units::duration)]
    pub max_lateness: Duration,
    /// The time between WebSocket pings
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = units::duration)]
    pub ping_interval: Duration,
    /// A viewer that neither answers nor reads for this long is dropped
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = units::duration)]
    pub viewer_timeout: Duration,
    /// Further viewers get 503. Anonymous ones may take three quarters
    #[arg(long, value_name = "N", default_value = "20000", value_parser = units::count::<u32>)]
    pub max_viewers: u32,
    /// The most players shown at once. Further ones are still recorded
    #[arg(long = "live-max-players", value_name = "N", default_value = "100000", value_parser = units::count::<usize>)]
    pub max_players: usize,
    /// The departures kept for slow viewers. One that is further behind gets a snapshot
    #[arg(long = "live-max-departures", value_name = "N", default_value = "65536")]
    #[arg(value_parser = units::count::<usize>)]
    pub max_departures: usize,
}

#[cfg(test)]
impl Default for Config {
    fn default() -> Self {
        units::defaults()
    }
}
