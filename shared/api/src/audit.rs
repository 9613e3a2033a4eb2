//! `GET /v1/audit`: who looked up or changed what.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::coverage::Coverage;

/// The route.
pub const PATH: &str = "/v1/audit";

/// The answer of `GET /v1/audit`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AuditPage {
    /// The newest first.
    pub entries: Vec<AuditEntry>,
    /// The `cursor` of the page with the entries before these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
    /// Whether it is whole.
    #[serde(flatten)]
    pub coverage: Coverage,
}

/// One request, or the repeats of one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuditEntry {
    /// When it arrived.
    pub time_ms: i64,
    /// The name in the caller's token, if it has one.
    pub name: Option<String>,
    /// The id of the caller's token, also if that had expired or was revoked.
    pub token_id: Option<String>,
    /// The HTTP method, or `NATS`.
    pub method: String,
    /// The route's pattern, such as `/v1/players/{player}/privacy`.
    pub route: String,
    /// From the path, the query and the body. A value is `null` where it is not kept: an erased name, or free text.
    pub parameters: BTreeMap<String, Option<String>>,
    /// The answer's HTTP status.
    pub status: u16,
    /// Present if it stands for repeats that were folded: how many.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    /// When the last of those arrived.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_ms: Option<i64>,
}
