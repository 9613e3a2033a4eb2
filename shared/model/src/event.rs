//! The types of event, and what every event has whatever its type.

use serde::Serialize;
use strum::{EnumString, IntoStaticStr};

use crate::{InstanceId, InstanceName, WorldId};

/// What the `type` of a posted event may be. This is the only place that spells the names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum EventType {
    /// A player was somewhere. An event without a `type` is one.
    #[default]
    Position,
    SessionEnd,
    InstanceStop,
    Heartbeat,
    /// A piece of the world was charted.
    Chunk,
}

impl EventType {
    pub const ALL: [Self; 5] = [Self::Position, Self::SessionEnd, Self::InstanceStop, Self::Heartbeat, Self::Chunk];

    /// How JSON spells it.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Where and when an event happened, and whom it is about. Privacy reads nothing else of an event, so it covers a new
/// type of event without having to know it.
#[derive(Debug)]
pub struct Envelope<'a, Name> {
    pub instance: &'a InstanceId,
    /// Wall time.
    pub time_ms: i64,
    /// Every player that the event names.
    pub players: &'a [Name],
}

/// An instance's sign of life, with whatever it says about itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Heartbeat {
    pub instance: InstanceId,
    pub time_ms: i64,
    /// What people call it.
    pub name: Option<InstanceName>,
    /// Changes when the map is reset.
    pub world: Option<WorldId>,
    pub online: Option<u64>,
    /// Age of the oldest event that the sender has yet to deliver.
    pub spool_age_ms: Option<u64>,
    /// Events that the sender has had to drop.
    pub dropped: Option<u64>,
    /// Whether the sender is recording actions.
    pub actions: bool,
}
