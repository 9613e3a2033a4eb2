//! The settings of the live service.

use std::time::Duration;

/// When positions go out, and how much the service takes on. The defaults are the documented ones.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Config {
    /// A move of this many tiles since a player's last broadcast goes out in the next frame.
    pub move_tiles: f64,
    /// A smaller change goes out this long after the last broadcast.
    pub small_change_after: Duration,
    /// A report from the same place goes out this long after the last broadcast, to keep its clocks fresh.
    pub refresh_after: Duration,
    /// The least time between two frames to one viewer.
    pub frame_interval: Duration,
    /// A player who is not heard of for this long has left.
    pub silence: Duration,
    /// An event that is accepted later than this after it happened is not live.
    pub max_lateness: Duration,
    /// The time between WebSocket pings.
    pub ping_interval: Duration,
    /// A viewer that neither answers nor reads for this long is dropped.
    pub viewer_timeout: Duration,
    /// Further viewers get 503.
    pub max_viewers: u32,
    /// The most players shown at once. Further ones are recorded, but are not live.
    pub max_players: usize,
    /// The departures kept for viewers that are behind. One that needs an older departure gets a snapshot.
    pub max_departures: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            move_tiles: 1.0,
            small_change_after: Duration::from_millis(250),
            refresh_after: Duration::from_secs(15),
            frame_interval: Duration::from_millis(50),
            silence: Duration::from_secs(60),
            max_lateness: Duration::from_secs(60),
            ping_interval: Duration::from_secs(15),
            viewer_timeout: Duration::from_secs(60),
            max_viewers: 20_000,
            max_players: 100_000,
            max_departures: 65_536,
        }
    }
}
