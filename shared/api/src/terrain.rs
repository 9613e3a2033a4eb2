//! The charted world: its tiles, and what a map needs to know before it asks for them.

use serde::{Deserialize, Serialize};
use spoor_model::WorldId;
use utoipa::ToSchema;

/// The route of [`Terrain`].
pub const PATH: &str = "/v1/instances/{instance}/surfaces/{surface}/terrain";

/// The route of a tile as the router knows it, which cannot match part of a segment: `y` ends with `.png`.
pub const TILE_ROUTE: &str = "/v1/instances/{instance}/surfaces/{surface}/tiles/{z}/{x}/{y}";

/// What is charted of one surface in one world.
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
    /// The time of the latest chunk.
    pub updated_ms: Option<i64>,
    /// Changes whenever any tile does.
    pub version: String,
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
