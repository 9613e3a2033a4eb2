//! The charted world: its tiles, and what a map needs to know before it asks for them.

use serde::{Deserialize, Serialize};
use spoor_model::WorldId;
use utoipa::ToSchema;

/// The route of [`Terrain`].
pub const PATH: &str = "/v1/instances/{instance}/surfaces/{surface}/terrain";

/// The route of a tile as the router knows it, which cannot match part of a segment: `y` ends with `.png`.
pub const TILE_ROUTE: &str = "/v1/instances/{instance}/surfaces/{surface}/tiles/{z}/{x}/{y}";

/// The route of [`Tiles`].
pub const TILES_PATH: &str = "/v1/instances/{instance}/surfaces/{surface}/tiles";

/// The route of [`Changes`].
pub const CHANGES_PATH: &str = "/v1/instances/{instance}/surfaces/{surface}/changes";

/// The most tiles in one list.
pub const MAX_LISTED: usize = 256;

/// The largest circle whose changes can be asked for, in the game's tiles.
pub const MAX_RADIUS: f64 = 1024.0;

/// What is charted of one surface in one world, at one time.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Terrain {
    /// The world, if the instance has named any.
    #[schema(value_type = Option<String>)]
    pub world_id: Option<WorldId>,
    /// How many chunks are charted.
    pub chunks: u64,
    /// Where they are.
    pub bounds: Option<Area>,
    /// The time of the latest chunk that changed anything.
    pub updated_ms: Option<i64>,
    /// Changes whenever any tile does.
    pub version: String,
    /// How far back its history goes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history_from_ms: Option<i64>,
    /// Changes when the past is rewritten, as by a late chunk or an erasure, and not when a chunk arrives on time.
    #[serde(default)]
    pub history_version: String,
}

/// Which picture each tile of a range has at one time.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tiles {
    /// The world, if the instance has named any.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub world_id: Option<WorldId>,
    /// Row by row.
    pub tiles: Vec<TileVersion>,
}

/// One tile at one time.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TileVersion {
    /// Its column.
    pub x: i32,
    /// Its row.
    pub y: i32,
    /// Its picture's `ETag`, without the quotes. It is empty if the tile is wholly uncharted.
    pub version: String,
    /// It has looked like this at least since then. Without it, always.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since_ms: Option<i64>,
    /// It looks like this at least until just before then. Without it, until the present.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until_ms: Option<i64>,
}

/// When the terrain in a circle changed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Changes {
    /// Oldest first.
    pub changes: Vec<Change>,
}

/// One moment, or several that lie close together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    /// The time of its first chunk.
    pub from_ms: i64,
    /// The time of its last chunk.
    pub to_ms: i64,
    /// How many of the game's tiles changed colour. One that did so twice counts twice.
    pub tiles: u64,
}

/// A rectangle, in the game's tiles.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Area {
    /// The first column.
    pub left: i32,
    /// The first row.
    pub top: i32,
    /// The first column past it.
    pub right: i32,
    /// The first row past it.
    pub bottom: i32,
}
