//! Where a player was: as a game server reported it, and with both clocks settled.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{GameTime, Tick};

/// The largest coordinate in either direction: `.positions` holds tiles in 24 bits.
pub const MAX_COORDINATE: f64 = 8_388_607.0;

/// All that 24 bits hold. Clusterio's files have the lowest value, so a verbatim backfill may carry it.
pub const STORED_COORDINATES: RangeInclusive<f64> = -MAX_COORDINATE - 1.0..=MAX_COORDINATE;

/// Whose position a sample is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    #[default]
    Player,
    /// Where the player is looking in remote view.
    Camera,
}

/// A position as it was accepted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sample {
    /// Wall time, from 0 to [`MAX_TIME_MS`](crate::MAX_TIME_MS).
    pub time_ms: i64,
    /// Game time, as far as it is known.
    pub game_time: GameTime,
    /// Tiles east, within [`STORED_COORDINATES`].
    pub x: f64,
    /// Tiles south, within [`STORED_COORDINATES`].
    pub y: f64,
}

/// A position on a path. Along a session neither clock runs backwards.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Point {
    /// Wall time.
    pub time_ms: i64,
    pub tick: Tick,
    /// Tiles east.
    pub x: f64,
    /// Tiles south.
    pub y: f64,
}

impl Point {
    /// Tiles between the two.
    pub fn distance(&self, other: &Self) -> f64 {
        let (dx, dy) = (self.x - other.x, self.y - other.y);
        (dx * dx + dy * dy).sqrt()
    }

    pub fn same_place(&self, other: &Self) -> bool {
        self.x == other.x && self.y == other.y
    }

    /// The nearest whole tile, with halves rounded up as Clusterio does.
    pub fn tile(&self) -> [i32; 2] {
        // Adding a half first would carry 0.49999999999999994 up to 1.
        [self.x, self.y].map(|value| value.floor() as i32 + i32::from(value - value.floor() >= 0.5))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halves_round_towards_positive_infinity() {
        for (x, tile) in [(0.5, 1), (-0.5, 0), (-1.5, -1), (-1.51, -2), (0.499_999_999_999_999_94, 0), (2.5, 3)] {
            assert_eq!(Point { time_ms: 0, tick: Tick::default(), x, y: 0.0 }.tile()[0], tile, "{x}");
        }
    }
}
