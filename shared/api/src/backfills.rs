//! The files and other backfills that have been sent.

use serde::{Deserialize, Serialize};
use spoor_model::{BackfillId, BackfillKey, InstanceId};
use utoipa::ToSchema;

use crate::coverage::Coverage;

/// The route that lists them.
pub const PATH: &str = "/v1/backfills";

/// The route that undoes one.
pub const UNDO_ROUTE: &str = "/v1/backfills/{key}";

/// The answer of `GET /v1/backfills`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Backfills {
    /// The one that was sent last comes last.
    pub backfills: Vec<Backfill>,
    /// Whether it is whole.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// Present if there is more: pass it back as `cursor`. One that is sent again meanwhile comes again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// One backfill of one instance.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Backfill {
    /// By this it is undone.
    #[schema(value_type = String)]
    pub key: BackfillKey,
    /// The game server.
    #[schema(value_type = String)]
    pub instance_id: InstanceId,
    /// What its sender gave as `backfill`.
    #[schema(value_type = String)]
    pub backfill_id: BackfillId,
    /// The file's name, if `spoor send` or `spoor import` sent it.
    pub file_name: Option<String>,
    /// When its latest request was accepted, which may have been a repeat.
    pub sent_ms: i64,
    /// The time of its first event.
    pub from_ms: i64,
    /// The time of its last event.
    pub to_ms: i64,
    /// Whether its paths are part of answers.
    pub state: BackfillState,
}

/// A backfill `counts` wherever live play and later backfills do not cover it. It is `replaced` once the same file has
/// been sent with other flags, and `undone` by an admin. Sending it again makes it count again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the type's text says it all")]
pub enum BackfillState {
    Counts,
    Replaced,
    Undone,
}
