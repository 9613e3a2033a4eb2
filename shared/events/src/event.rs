//! An event that has passed validation.

use std::{borrow::Cow, slice};

use spoor_datasets::{DatasetId, Effect, Location};
use spoor_model::{Envelope, EventType, GameTime, Heartbeat, InstanceId, Kind, PlayerId, Surface, WorldId};
use spoor_terrain::Chunk;

/// An event within all limits. Its names lie in the body, unless they have escapes.
#[derive(Debug, Clone, PartialEq)]
pub struct Checked<'a> {
    /// Its place in the request.
    pub index: u32,
    /// Its instance's place among the instances of the request.
    pub instance: usize,
    /// Wall time.
    pub time_ms: i64,
    /// Whether the producer gave `time_ms`.
    pub dated: bool,
    /// The game's own clock.
    pub game_time: GameTime,
    pub what: What<'a>,
}

/// What is particular to each [`EventType`].
#[derive(Debug, Clone, PartialEq)]
pub enum What<'a> {
    Position { player: Cow<'a, str>, surface: Cow<'a, str>, kind: Kind, x: f64, y: f64 },
    SessionEnd { player: Cow<'a, str>, kind: Kind },
    InstanceStop,
    Heartbeat(Box<Heartbeat>),
    Chunk(Box<Charted>),
    Record(Box<Recorded<'a>>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Recorded<'a> {
    pub dataset: DatasetId,
    pub surface: Cow<'a, str>,
    pub player: Option<Cow<'a, str>>,
    pub other: Option<PlayerId>,
    pub location: Option<Location>,
    pub payload: Vec<u8>,
    /// See [`spoor_datasets::Parsed::is_restated`].
    pub is_restated: bool,
}

impl Recorded<'_> {
    /// Whether it removes all that its dataset has on its surface.
    pub fn clears(&self) -> bool {
        self.dataset.state().is_some_and(|dataset| dataset.effect(&self.payload) == Some(Effect::Clear))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Charted {
    /// Its world, if the producer named it.
    pub world: Option<WorldId>,
    pub surface: Surface,
    pub chunk: Chunk,
}

impl<'a> Checked<'a> {
    /// What privacy judges the event by. `instances` are those of its request.
    #[inline]
    pub fn envelope<'e>(&'e self, instances: &'e [InstanceId]) -> Envelope<'e, Cow<'a, str>> {
        Envelope { instance: &instances[self.instance], time_ms: self.time_ms, players: self.what.players() }
    }
}

impl<'a> What<'a> {
    /// The type that has this payload, unless it is a dataset's.
    pub fn event_type(&self) -> Option<EventType> {
        Some(match self {
            Self::Position { .. } => EventType::Position,
            Self::SessionEnd { .. } => EventType::SessionEnd,
            Self::InstanceStop => EventType::InstanceStop,
            Self::Heartbeat(_) => EventType::Heartbeat,
            Self::Chunk(_) => EventType::Chunk,
            Self::Record(_) => return None,
        })
    }

    /// The players with whom it goes. A catch-all here would let a new type of event past privacy unnoticed.
    #[inline]
    #[deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]
    pub fn players(&self) -> &[Cow<'a, str>] {
        match self {
            Self::Position { player, .. } | Self::SessionEnd { player, .. } => slice::from_ref(player),
            Self::Record(record) => record.player.as_slice(),
            Self::InstanceStop | Self::Heartbeat(_) | Self::Chunk(_) => &[],
        }
    }
}
