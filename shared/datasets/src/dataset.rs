//! What a dataset has to supply.

use spoor_model::{PlayerId, wire::DecodeError};

pub type Fields = serde_json::Map<String, serde_json::Value>;

/// One kind of record. The envelope of its events (`instanceId`, `surface`, `timeMs` and `playerId`) is not its concern.
pub trait Dataset: Sync {
    /// The name under which it is stored, and served as `GET /v1/<name>`. It never changes.
    fn name(&self) -> &'static str;

    /// The `type` of its events.
    fn event_type(&self) -> &'static str;

    /// Checks the JSON of an event. The error is the reason for which the sender is told that it was rejected.
    fn read(&self, event: &[u8]) -> Result<Parsed, String>;

    /// The fields that an answer shows. `other` is `None` where that player is hidden or erased.
    fn show(&self, payload: &[u8], other: Option<&PlayerId>) -> Result<Fields, DecodeError>;

    /// The fields of a valid event that names `other` if it can name a second player, for the conformance suite.
    fn example(&self, other: &str) -> serde_json::Value;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parsed {
    /// See [`DatasetRecord::other`](crate::DatasetRecord::other).
    pub other: Option<PlayerId>,
    /// See [`DatasetRecord::payload`](crate::DatasetRecord::payload).
    pub payload: Vec<u8>,
}
