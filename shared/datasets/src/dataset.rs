//! What a dataset has to supply.

use spoor_model::{PlayerId, wire::DecodeError};

use crate::{DatasetRecord, Location, Stateful};

pub type Fields = serde_json::Map<String, serde_json::Value>;

/// One kind of record. The envelope of its events (`instanceId`, `surface`, `timeMs`, `tick` and `playerId`) is not
/// its concern.
pub trait Dataset: Sync {
    /// The name under which it is stored, and served as `GET /v1/<name>`. It never changes.
    fn name(&self) -> &'static str;

    /// The `type` of its events.
    fn event_type(&self) -> &'static str;

    /// Whether an event without `playerId` is rejected.
    fn needs_player(&self) -> bool {
        false
    }

    /// Whether query has a route of its own for it, in place of the one that lists any dataset. Its answer must have
    /// the records in a field of the dataset's name, where the conformance suite looks for them.
    fn has_own_route(&self) -> bool {
        false
    }

    /// Present if its records say how things stand from then on, and not only what happened.
    fn state(&self) -> Option<&'static dyn Stateful> {
        None
    }

    /// Present if its records have ids. Those with one id are then copies, whatever else they say.
    fn id_of(&self, _: &DatasetRecord) -> Option<u64> {
        None
    }

    /// Checks the JSON of an event. The error is the reason for which the sender is told that it was rejected.
    fn read(&self, event: &[u8]) -> Result<Parsed, String>;

    /// Its own fields, as an answer shows them. The record's `other` is `None` where that player is hidden or erased.
    fn show(&self, record: &DatasetRecord) -> Result<Fields, DecodeError>;

    /// The fields of a valid event that names `other` if it can name a second player, for the conformance suite.
    fn example(&self, other: &str) -> serde_json::Value;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parsed {
    /// It repeats how things stand, so what its author did may be from any earlier time.
    pub is_restated: bool,
    /// Where it happened. It is indexed, and shown as `x`, `y` and `area`.
    pub location: Option<Location>,
    /// See [`DatasetRecord::other`].
    pub other: Option<PlayerId>,
    /// See [`DatasetRecord::payload`].
    pub payload: Vec<u8>,
}
