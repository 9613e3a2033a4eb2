//! What fired.

use std::fmt;

use serde::{Deserialize, Serialize};
use spoor_model::{InstanceId, PlayerId, Surface};

use crate::{Trigger, ZoneName};

/// An event that is accepted at least this long after it happened is late.
pub const LATE_MS: i64 = 10_000;

/// A digest of an alert's zone, trigger, player and instance, and of the event that fired. It is written as 16
/// hexadecimal digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct AlertId(pub u64);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Alert {
    pub id: AlertId,
    pub zone: ZoneName,
    pub trigger: Trigger,
    pub player: PlayerId,
    pub instance: InstanceId,
    /// As the event spelled it.
    pub surface: Surface,
    /// Where the path met the zone, or the removal's place within it. It is on the game's grid of 1/256 tile.
    pub x: f64,
    pub y: f64,
    /// When that was.
    pub time_ms: i64,
    /// How many things the player had removed.
    pub count: Option<u32>,
    /// How long after that its event was accepted, if it was [late](LATE_MS).
    pub late_ms: Option<i64>,
}

impl fmt::Display for AlertId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl TryFrom<String> for AlertId {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&text, 16).map(Self)
    }
}

impl From<AlertId> for String {
    fn from(id: AlertId) -> Self {
        id.to_string()
    }
}
