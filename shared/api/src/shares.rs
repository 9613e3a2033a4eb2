//! Shares: links that show one circle in one window to someone who has no token.

use serde::{Deserialize, Serialize};
use spoor_model::{InstanceId, InstanceName, Surface};
use utoipa::ToSchema;

use crate::{access, actions, revisions, terrain::Area};

/// The route that makes and lists shares.
pub const PATH: &str = "/v1/shares";

/// The route that revokes one.
pub const REVOKE_ROUTE: &str = "/v1/shares/{token}";

/// The route of [`Evidence`].
pub const EVIDENCE_PATH: &str = "/v1/evidence";

/// The route of the picture of a share's ground.
pub const GROUND_PATH: &str = "/v1/evidence/ground.png";

/// All that a share's token may ask, besides the routes that need no token.
pub const ROUTES: [&str; 7] =
    [access::PATH, revisions::PATH, "/v1/paths", "/v1/near", actions::PATH, EVIDENCE_PATH, GROUND_PATH];

/// A link is the map's address, this, and the token.
pub const PAGE: &str = "map/evidence.html#share=";

/// The body of `POST /v1/shares`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewShare {
    /// The game server's id or display name.
    #[schema(value_type = String, min_length = 1, max_length = 64, pattern = r"^[^\x00-\x1f\x7f-\x9f]+$")]
    pub instance_id: InstanceId,
    /// The planet or platform.
    #[schema(value_type = String, min_length = 1, max_length = 255, pattern = r"^[^\x00-\x1f\x7f-\x9f]+$")]
    pub surface: Surface,
    /// The circle's centre, in tiles east.
    #[schema(minimum = -8388608, maximum = 8388608)]
    pub x: f64,
    /// And in tiles south.
    #[schema(minimum = -8388608, maximum = 8388608)]
    pub y: f64,
    /// From 1 to 1,024 tiles.
    #[schema(minimum = 1, maximum = 1024)]
    pub radius: f64,
    /// The window's start.
    pub from_ms: i64,
    /// Its end, at most 31 days later. An end in the future stands for now.
    pub to_ms: i64,
    /// When the link stops working: in 7 days by default, and in at most 30. It never outlasts its maker's token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_ms: Option<i64>,
}

/// The answer of `POST /v1/shares`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MadeShare {
    /// It is not kept, so it cannot be asked for again.
    pub token: String,
    /// The page that shows the share, with the token in its fragment.
    pub link: String,
    /// What it covers.
    #[serde(flatten)]
    pub share: ShareRecord,
    /// How many players it shows at present, by their paths or their actions.
    pub players: u64,
    /// How many actions it shows at present.
    pub actions: u64,
    /// How many actions reach into the circle from a point outside it. It does not show those.
    pub actions_left_out: u64,
}

/// What a share covers, and until when.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShareRecord {
    /// The id by which it is revoked.
    pub token_id: String,
    /// The game server's id.
    #[schema(value_type = String)]
    pub instance_id: InstanceId,
    /// The planet or platform.
    #[schema(value_type = String)]
    pub surface: Surface,
    /// The circle's centre, in tiles east.
    pub x: f64,
    /// And in tiles south.
    pub y: f64,
    /// In tiles.
    pub radius: f64,
    /// The window's start.
    pub from_ms: i64,
    /// The window's end, which is part of it.
    pub to_ms: i64,
    /// When the link stops working.
    pub expires_ms: i64,
}

/// The answer of `GET /v1/shares`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Shares {
    /// Those that still work, newest first.
    pub shares: Vec<ShareRecord>,
}

/// The answer of `GET /v1/evidence`: what the caller's share is about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    /// What it covers.
    #[serde(flatten)]
    pub share: ShareRecord,
    /// The game server's display name, if it has one.
    #[schema(value_type = Option<String>)]
    pub instance_name: Option<InstanceName>,
    /// Where the picture of the ground lies.
    pub ground: Area,
    /// The times at which to fetch that picture during playback, in order. The first is the window's start.
    pub ground_ms: Vec<i64>,
}
