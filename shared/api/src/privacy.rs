//! Erasure and privacy modes.

use serde::{Deserialize, Serialize};
use spoor_model::{InstanceId, PlayerId, Surface};
pub use spoor_privacy::Mode;
use utoipa::{
    ToSchema,
    openapi::{ObjectBuilder, Type},
};

use crate::coverage::Coverage;

/// The route that lists who is hidden or untracked.
pub const LIST_PATH: &str = "/v1/privacy";

/// The route that lists the erasures.
pub const ERASURES_PATH: &str = "/v1/erasures";

/// What an erasure would remove: the answer to `dryRun=true`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DryRun {
    /// Of the players' history.
    #[serde(flatten)]
    pub history: ErasureCount,
    /// Chunks of terrain that lose some or all of their history. Those still on their way go too.
    #[serde(default)]
    pub chunks: u64,
}

impl DryRun {
    /// Whether it is certain that nothing matches.
    pub fn is_nothing(&self) -> bool {
        self.history.is_empty() && self.chunks == 0 && !self.history.coverage.partial
    }
}

/// What an erasure would remove of the players' history.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ErasureCount {
    /// Sessions that it would remove or cut into, those of cameras too.
    pub sessions: u64,
    /// Actions, and records of other datasets but tags, that it would remove.
    #[serde(default)]
    pub records: u64,
    /// Other players' records that would stay without the player's name.
    #[serde(default)]
    pub mentions: u64,
    /// Events of tags that it would remove. A player's erasure takes only the name from them.
    #[serde(default)]
    pub tags: u64,
    /// The players whose sessions and records it would remove.
    pub players: u64,
    /// The time played that it would remove.
    pub played_ms: i64,
    /// Whether it is whole. Terrain that cannot be counted makes it partial too.
    #[serde(flatten)]
    pub coverage: Coverage,
}

impl ErasureCount {
    /// Whether it has found nothing, in as much as could be read.
    pub fn is_empty(&self) -> bool {
        self.sessions == 0 && self.records == 0 && self.mentions == 0 && self.tags == 0
    }
}

/// How far an erasure has got.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ErasureStatus {
    /// Its number.
    pub id: u64,
    /// `done` once the last byte is gone. Answers leave the data out long before.
    pub state: ErasureState,
    /// When it was ordered.
    pub ordered_ms: i64,
    /// The partitions that have yet to finish it.
    pub partitions_left: u32,
    /// What it matched, as in a dry run. Only the answer to the order has it, and only if it could be counted at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matched: Option<DryRun>,
}

/// The answer of `GET /v1/erasures`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Erasures {
    /// Newest first.
    pub erasures: Vec<ListedErasure>,
    /// The `cursor` of the next page, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// An erasure, and what it is of. A field that is absent does not narrow it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListedErasure {
    /// How far it has got.
    #[serde(flatten)]
    pub status: ErasureStatus,
    /// Whether it is of one player. Their name is not kept.
    pub of_player: bool,
    /// Only this game server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub instance_id: Option<InstanceId>,
    /// Only this surface of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub surface: Option<Surface>,
    /// Nothing before this. For a world, it is the start of its first run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_ms: Option<i64>,
    /// Nothing after this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to_ms: Option<i64>,
}

/// Whether an erasure has finished.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum ErasureState {
    /// The directive is durable, and some of the data is still stored.
    Pending,
    /// None of it is.
    Done,
}

/// The body of `PUT /v1/players/{player}/privacy`, and the answer of its `GET`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Privacy {
    /// `visible`, `hidden` (seen by `moderate` and `admin` only) or `untracked` (not recorded).
    #[schema(schema_with = modes)]
    pub mode: Mode,
}

/// The answer of `PUT /v1/players/{player}/privacy`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ModeSet {
    /// The mode that is now in force.
    #[schema(schema_with = modes)]
    pub mode: Mode,
    /// Present if the mode hides the player from nobody, because everyone is `admin`. It says what to do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

/// The answer of `GET /v1/privacy`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PlayerModes {
    /// Those who are hidden or untracked and have a session or an action on record, by name.
    pub players: Vec<PlayerMode>,
    /// How many more there are, whose names are in no history. It is 0 if a filter or the token leaves out some history.
    pub unnamed: u64,
    /// Whether it is whole.
    #[serde(flatten)]
    pub coverage: Coverage,
}

/// A player who is not visible.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlayerMode {
    /// Their name.
    #[schema(value_type = String)]
    pub player_id: PlayerId,
    /// Their mode.
    #[schema(schema_with = modes)]
    pub mode: Mode,
}

fn modes() -> ObjectBuilder {
    let modes = [Mode::Visible, Mode::Hidden, Mode::Untracked].map(|mode| serde_json::json!(mode));
    let meaning = "`hidden` is seen by `moderate` and `admin` only, and `untracked` is not recorded.";
    ObjectBuilder::new().schema_type(Type::String).enum_values(Some(modes)).description(Some(meaning))
}
