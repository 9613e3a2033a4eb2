//! What players did: the answers of `GET /v1/actions` and `GET /v1/incident`.

use serde::{Deserialize, Serialize};
use spoor_model::{InstanceId, PlayerId, Surface, WorldId};
use utoipa::ToSchema;

use crate::{coverage::Coverage, questions::Gap};

/// The route that lists actions.
pub const PATH: &str = "/v1/actions";

/// The route that ranks the players who did them.
pub const INCIDENT_PATH: &str = "/v1/incident";

/// The most `targets` that a row of an incident lists.
pub const MAX_TARGETS: usize = 20;

/// The answer of `GET /v1/actions`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Actions {
    /// Oldest first.
    pub actions: Vec<Action>,
    /// When an action may have gone unrecorded, by instance and then in order. The same on every page.
    pub gaps: Vec<InstanceGap>,
    /// Whether it is whole.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// Present if there is more: pass it back as `cursor`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// Something that a player did, with the fields of its event.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Action {
    /// Who did it.
    #[schema(value_type = String)]
    pub player_id: PlayerId,
    /// The game server.
    #[schema(value_type = String)]
    pub instance_id: InstanceId,
    /// The planet or platform.
    #[schema(value_type = String)]
    pub surface: Surface,
    /// What they did, such as `mined`.
    pub action: String,
    /// What they did it to, such as `transport-belt`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// To how many.
    pub count: u32,
    /// Tiles east.
    pub x: f64,
    /// Tiles south.
    pub y: f64,
    /// Left, top, right and bottom.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub area: Option<[f64; 4]>,
    /// Who last touched the target. Left out if they are hidden or erased.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub owner: Option<PlayerId>,
    /// It was done from remote view. Left out otherwise.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub remote: bool,
    /// Game time, if it was sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tick: Option<u64>,
    /// Wall time.
    pub time_ms: i64,
}

/// A time for which Spoor cannot say that nobody else did anything on an instance.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct InstanceGap {
    /// The game server.
    #[schema(value_type = String)]
    pub instance_id: InstanceId,
    /// When and why.
    #[serde(flatten)]
    pub gap: Gap,
}

/// The answer of `GET /v1/incident`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Incident {
    /// Most `removedOfOthers` first, then most `removed`, then by name. Those who only passed by come last.
    pub players: Vec<Suspect>,
    /// When an action or a visit may have gone unrecorded, by instance and then in order. The same on every page.
    pub gaps: Vec<InstanceGap>,
    /// Whether it is whole.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// Present if there is more: pass it back as `cursor`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// What one player did at the place and in the window.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Suspect {
    /// Their name.
    #[schema(value_type = String)]
    pub player_id: PlayerId,
    /// How many things they mined, marked for deconstruction or destroyed.
    pub removed: u64,
    /// How many of those have another player as their `owner`. One who is hidden or erased is no owner.
    pub removed_of_others: u64,
    /// How many of `removed` were from remote view.
    pub remote: u64,
    /// How many things they built.
    pub built: u64,
    /// Their visits to the circle, in person or by camera. 0 without a circle.
    pub visits: u64,
    /// When their first action or visit here began.
    pub first_ms: i64,
    /// When their last one ended.
    pub last_ms: i64,
    /// Their first removal here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_removal_ms: Option<i64>,
    /// Their last removal here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_removal_ms: Option<i64>,
    /// Their first time on any instance that the caller may see, as far as history is kept.
    pub first_seen_ms: i64,
    /// Up to 20: removals before the rest, and most first. Empty for one who only passed by.
    pub targets: Vec<TargetCount>,
    /// Their first removal here, or else their first action, or else their first visit.
    pub moment: Scene,
    /// The worlds that their actions and visits were in, as `/v1/instances` names them, earliest first.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    pub worlds: Vec<WorldId>,
}

/// A player's actions of one kind, on one kind of thing of one owner's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TargetCount {
    /// What they did.
    pub action: String,
    /// What they did it to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// Whose it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub owner: Option<PlayerId>,
    /// The sum of the actions' counts.
    pub count: u64,
}

/// A place and a time to look at.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Scene {
    /// The game server.
    #[schema(value_type = String)]
    pub instance_id: InstanceId,
    /// The planet or platform.
    #[schema(value_type = String)]
    pub surface: Surface,
    /// Tiles east. For a visit, that of the circle's centre.
    pub x: f64,
    /// Tiles south.
    pub y: f64,
    /// When. For a visit, when it was at its nearest.
    pub time_ms: i64,
    /// The world that ran then. Left out if the instance has reported none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub world_id: Option<WorldId>,
}
