//! `GET /v1/revisions`, by which a client learns that the answers it holds may have become wrong.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The route of [`Revisions`].
pub const PATH: &str = "/v1/revisions";

/// A revision means nothing, except that it differs from another.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Revisions {
    /// Changes when a player is hidden or shown again, and with each erasure or undone backfill.
    pub directives: String,
    /// Absent without the scope `history`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history: Option<HistoryRevisions>,
    /// Changes with any zone. Absent for a caller who may not read them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zones: Option<String>,
    /// Changes with each alert that the caller may see. Absent likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alerts: Option<String>,
}

/// Events that arrive on time change none of these.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HistoryRevisions {
    /// Changes when any instance's past may have, as by retention or a restore.
    pub whole: String,
    /// By instance. Each changes with late events from before `recentFromMs`, such as those of a backfill.
    pub older: BTreeMap<String, String>,
    /// By instance. Each changes with late events from since then.
    pub recent: BTreeMap<String, String>,
    /// A short while ago.
    pub recent_from_ms: i64,
}
