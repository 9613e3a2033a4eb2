//! The answers that are worked out of the paths: who was near, who was where, and where time was spent.

use serde::{Deserialize, Serialize};
use spoor_model::{InstanceId, Kind, PlayerId, Surface, WorldId};
use spoor_paths::{EndReason, SessionId};
use utoipa::ToSchema;

use crate::{coverage::Coverage, live::Position};

/// The answer of `GET /v1/near`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Near {
    /// Ordered by `enterMs`, then `sessionId`.
    pub visits: Vec<Visit>,
    /// When a visit may have gone unseen, in order. The same on every page.
    pub gaps: Vec<Gap>,
    /// Whether it is whole.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// Present if there is more: pass it back as `cursor`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// One unbroken stay within the radius, as far as it lies in the window.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Visit {
    /// The player's name.
    #[schema(value_type = String)]
    pub player_id: PlayerId,
    /// `player`, or `camera` for remote view.
    #[schema(value_type = String)]
    pub kind: Kind,
    /// The session that it is part of.
    #[schema(value_type = String)]
    pub session_id: SessionId,
    /// The world that it was in, as `/v1/instances` names it. Left out if the instance has reported none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub world_id: Option<WorldId>,
    /// When it began.
    pub enter_ms: i64,
    /// When it ended, or the latest sample if it goes on.
    pub exit_ms: i64,
    /// When it was first at its nearest.
    pub closest_ms: i64,
    /// How near that was, to a hundredth of a tile.
    pub distance: f64,
}

/// A time for which Spoor cannot say that nobody else came.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Gap {
    /// The last event before it, or the window's start.
    pub from_ms: i64,
    /// The first event after it, the window's end, or now.
    pub to_ms: i64,
    /// Why, for all of it or for a part. It is left out for `silent` alone.
    #[serde(default = "silence", skip_serializing_if = "is_silence")]
    pub reasons: Vec<GapReason>,
}

fn silence() -> Vec<GapReason> {
    vec![GapReason::Silent]
}

fn is_silence(reasons: &[GapReason]) -> bool {
    reasons == [GapReason::Silent]
}

/// Why there is a gap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum GapReason {
    /// The instance was not reporting for over 60 s.
    Silent,
    /// A player's path on the surface breaks off for over 15 s, and goes on somewhere else.
    Hole,
    /// The instance's heartbeats say that it dropped events.
    Dropped,
    /// That time of the instance or the surface was erased.
    Erased,
    /// It is older than history is kept.
    Expired,
    /// The instance was reporting, but did not record actions.
    NoActions,
}

/// The answer of `GET /v1/at`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Moment {
    /// In the order of the players' names.
    pub positions: Vec<Position>,
    /// Whether it is whole.
    #[serde(flatten)]
    pub coverage: Coverage,
}

/// The answer of `GET /v1/players`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Players {
    /// In the order of their names.
    pub players: Vec<Player>,
    /// Whether it is whole.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// Present if there is more: pass it back as `cursor`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// What a player did in the window. Cameras do not count.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Player {
    /// Their name.
    #[schema(value_type = String)]
    pub player_id: PlayerId,
    /// The session in which they were last seen is still open.
    pub online: bool,
    /// When they were first on.
    pub first_seen_ms: i64,
    /// When they were last on.
    pub last_seen_ms: i64,
    /// The game server where they were then.
    #[schema(value_type = String)]
    pub instance_id: InstanceId,
    /// The planet or platform.
    #[schema(value_type = String)]
    pub surface: Surface,
    /// Tiles east.
    pub x: f64,
    /// Tiles south.
    pub y: f64,
    /// The time of their sessions, added up.
    pub played_ms: i64,
    /// Tiles travelled, without jumps.
    pub distance: f64,
    /// How many sessions they had.
    pub sessions: u64,
}

/// The answer of `GET /v1/players/{player}/journey`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Journey {
    /// Ordered by `startMs`, then `sessionId`.
    pub sessions: Vec<JourneySession>,
    /// Whether it is whole.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// Present if there is more: pass it back as `cursor`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// One stay on one surface of one instance.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct JourneySession {
    /// The same as in `/v1/paths`.
    #[schema(value_type = String)]
    pub session_id: SessionId,
    /// The game server.
    #[schema(value_type = String)]
    pub instance_id: InstanceId,
    /// The planet or platform.
    #[schema(value_type = String)]
    pub surface: Surface,
    /// `player` or `camera`.
    #[schema(value_type = String)]
    pub kind: Kind,
    /// Its first sample's time, which may be before the window.
    pub start_ms: i64,
    /// Its last sample's time, or null while it is open.
    pub end_ms: Option<i64>,
    /// As in `/v1/paths`, or null while it is open.
    #[schema(value_type = Option<String>)]
    pub end_reason: Option<EndReason>,
    /// Tiles travelled in the window, without jumps.
    pub distance: f64,
    /// How many things they removed on its surface during it, in the window. Those from remote view count for
    /// a camera's session if the journey has one. Only in a journey, and only for a caller who may see actions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removed: Option<u64>,
    /// Likewise, how many they built.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub built: Option<u64>,
}

/// The answer of `GET /v1/sessions`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Sessions {
    /// Ordered by `startMs`, then `sessionId`.
    pub sessions: Vec<SessionTotals>,
    /// Whether it is whole.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// Present if there is more: pass it back as `cursor`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// A session, and how much of it lies in the window.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionTotals {
    /// The player's name.
    #[schema(value_type = String)]
    pub player_id: PlayerId,
    /// What a journey tells of it.
    #[serde(flatten)]
    pub session: JourneySession,
    /// Its first moment in the window.
    pub first_seen_ms: i64,
    /// Its last moment in the window.
    pub last_seen_ms: i64,
    /// Its time in the window.
    pub played_ms: i64,
}

/// The answer of `GET /v1/heatmap`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Heatmap {
    /// A cell's side, in tiles.
    pub cell: u32,
    /// `[x, y, ms]`: a cell's north-west corner and the time spent in it. Row by row, without the empty ones.
    /// With `of`, a number of things stands in place of the time.
    #[schema(value_type = Vec<Vec<i64>>)]
    pub cells: Vec<(i64, i64, i64)>,
    /// The cells' time, or their things, added up.
    pub total_ms: i64,
    /// Whether it is whole.
    #[serde(flatten)]
    pub coverage: Coverage,
}
