//! What is recorded: instances, paths and activity.

use serde::{Deserialize, Serialize};
use spoor_model::{InstanceId, InstanceName, Kind, PlayerId, Surface, WorldId};
use spoor_paths::{EndReason, SessionId};
use utoipa::ToSchema;

use crate::coverage::Coverage;

/// Set to `true` on a download that may lack recent data.
pub const PARTIAL_HEADER: &str = "spoor-partial";

/// Repeats the `next` of a page of paths, so that a client can ask for more before it has decoded this one.
pub const NEXT_HEADER: &str = "spoor-next";

/// A page of paths ends at about this many points, unless it is asked to end sooner.
pub const MAX_PAGE_POINTS: usize = 500_000;

/// The most instances in one answer.
pub const MAX_PAGE_INSTANCES: usize = 10_000;

/// The answer of `GET /v1/instances`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Instances {
    /// In the order of their ids.
    pub instances: Vec<Instance>,
    /// With `erased=true`, the erasures of whole instances and, if `surface` is given, of that surface.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub erased: Vec<ErasedPlace>,
    /// Whether it is whole.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// Present if `limit` was given and there is more: pass it back as `cursor`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// A place and a time of which everyone's play was erased. The place may be on no other list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ErasedPlace {
    /// The instance's id.
    #[schema(value_type = String)]
    pub instance_id: InstanceId,
    /// Null for every surface.
    #[schema(value_type = Option<String>)]
    pub surface: Option<Surface>,
    /// When the erased time begins.
    pub from_ms: i64,
    /// When it ends.
    pub to_ms: i64,
}

/// A game server.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Instance {
    /// Its id.
    #[schema(value_type = String)]
    pub instance_id: InstanceId,
    /// The name in its latest heartbeat, or null if none gave one.
    #[schema(value_type = Option<String>)]
    pub name: Option<InstanceName>,
    /// When its events were last accepted. A backfill counts by its own times.
    pub last_heard_ms: i64,
    /// How far its sender's clock was ahead when last measured, to the second. Negative if it is slow. Left out
    /// until it is known, and while a player is hidden from the asker.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock_skew_ms: Option<i64>,
    /// Whether that was taken off the times of its live events. Left out with `clockSkewMs`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock_corrected: Option<bool>,
    /// Its maps, oldest first.
    pub worlds: Vec<World>,
    /// Where anyone has been, in the order of their names.
    pub surfaces: Vec<SurfaceSpan>,
    /// The surfaces that have terrain in its latest world, whether or not anyone has been there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub charted: Vec<Surface>,
}

/// One generation of an instance's map. A world that came back is listed once for each run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct World {
    /// The id in its heartbeats. Only an admin gets one that holds the map's seed, and others get its public id.
    #[schema(value_type = String)]
    pub world_id: WorldId,
    /// What others know it by, where that differs. A link that is shared should name this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub public_id: Option<WorldId>,
    /// Its first heartbeat.
    pub from_ms: i64,
    /// The next world's first heartbeat, or null for the latest.
    pub to_ms: Option<i64>,
    /// Where anyone was during this run, in the order of their names. The latest `toMs` is its last activity.
    #[serde(default)]
    pub surfaces: Vec<SurfaceSpan>,
    /// The surfaces that have terrain in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub charted: Vec<Surface>,
}

/// The time for which a surface has history.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SurfaceSpan {
    /// Its name.
    #[schema(value_type = String)]
    pub surface: Surface,
    /// Its first sample.
    pub from_ms: i64,
    /// Its last sample.
    pub to_ms: i64,
}

/// The answer of `GET /v1/paths`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Paths {
    /// Ordered by `startMs`, then `sessionId`.
    pub sessions: Vec<SessionPath>,
    /// Whether it is whole.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// Present if there is more: pass it back as `cursor`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// One player's stay on one surface of one instance.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionPath {
    /// The same while it is open and once it is stored.
    #[schema(value_type = String)]
    pub session_id: SessionId,
    /// The player's name.
    #[schema(value_type = String)]
    pub player_id: PlayerId,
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
    /// `left`, `surfaceChange`, `instanceStop`, `rewind`, `clockStep`, `timeout` or `erased`, or null while it is open.
    #[schema(value_type = Option<String>)]
    pub end_reason: Option<EndReason>,
    /// Runs of `[timeMs, tick, x, y]`. Interpolate within a leg, and never between two.
    #[schema(value_type = Vec<Vec<Vec<f64>>>)]
    pub legs: Vec<Vec<(i64, u64, f64, f64)>>,
}

impl SessionPath {
    /// Joins on the part of it that the next page has. A leg that goes on shares a point with that.
    pub fn append(&mut self, rest: Self) {
        (self.end_ms, self.end_reason) = (rest.end_ms, rest.end_reason);
        let mut legs = rest.legs.into_iter().peekable();
        if let Some(leg) = self.legs.last_mut()
            && let Some(more) = legs.next_if(|more| more.first() == leg.last())
        {
            leg.extend(more.into_iter().skip(1));
        }
        self.legs.extend(legs);
    }
}

/// The answer of `GET /v1/activity`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    /// The length of each bucket.
    pub step_ms: i64,
    /// Every bucket that the window touches, in order, the empty ones too.
    pub buckets: Vec<ActivityBucket>,
    /// Whether it is whole.
    #[serde(flatten)]
    pub coverage: Coverage,
}

/// Who was on in one stretch of time.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActivityBucket {
    /// A multiple of the step.
    pub from_ms: i64,
    /// Where the next bucket begins.
    pub to_ms: i64,
    /// How many different players were on at some time in it.
    pub players: u32,
    /// The time that they were on, added up.
    pub player_ms: i64,
    /// With `of=removals`, how many things were removed in it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removed: Option<u64>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn parts_join_inside_a_leg_or_between_two() {
        let path = |legs: &[&[i64]]| -> SessionPath {
            let legs = Vec::from_iter(legs.iter().map(|leg| Vec::from_iter(leg.iter().map(|n| json!([n, n, n, 0])))));
            let path = json!({"sessionId": "1", "playerId": "ada", "instanceId": "7", "surface": "nauvis",
                "kind": "player", "startMs": 1, "legs": legs});
            serde_json::from_value(path).unwrap()
        };
        let mut whole = path(&[]);
        for part in [path(&[&[1], &[2, 3]]), path(&[&[3, 4]]), path(&[&[5, 6], &[7]])] {
            whole.append(part);
        }
        assert_eq!(whole, path(&[&[1], &[2, 3, 4], &[5, 6], &[7]]));
    }
}
