//! The rail planner: its socket, and the routes that turn a path code back into a line.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The socket that takes a [`Request`] and gives an [`Answer`].
pub const SOCKET_ROUTE: &str = "/v1/instances/{instance}/surfaces/{surface}/rail";

/// The route of [`Geometries`].
pub const GEOMETRIES_PATH: &str = "/v1/rail/geometries";

/// The route of [`Line`].
pub const LINE_PATH: &str = "/v1/rail/line";

/// The route of [`Check`].
pub const CHECK_ROUTE: &str = "/v1/instances/{instance}/surfaces/{surface}/rail/check";

/// What to plan. A new one replaces any that has not been answered yet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = RailRequest)]
pub struct Request {
    /// Comes back in the answer.
    #[serde(default)]
    pub id: u32,
    /// `2.0`, which is the default, or `legacy`.
    pub geometry: Option<String>,
    /// The start, which needs a direction.
    pub from: Spot,
    /// The goal. Without a direction, the line arrives in whichever suits it best.
    pub to: Spot,
    /// Rails that are there already. The line may join or cross them, but does not run along them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub laid: Option<Laid>,
    /// Lay only the first few pieces. The goal must have no direction.
    #[serde(default)]
    pub manual: bool,
    /// Treat uncharted land as free.
    #[serde(default)]
    pub allow_uncharted: bool,
}

/// A line in the request's geometry, as its path code. Other fields of a [`Code`] may be left in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = RailLaid)]
pub struct Laid {
    /// Where it starts.
    pub from: End,
    /// How many pieces it has, up to 20,000.
    pub pieces: usize,
    /// Its path code.
    pub bits: String,
}

/// A place that need not be on the rail grid.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = RailSpot)]
pub struct Spot {
    /// Tiles east.
    pub x: f64,
    /// Tiles south.
    pub y: f64,
    /// The way that a train moves there, as a compass point: `n`, `nne`, `ne` and so on.
    pub direction: Option<String>,
}

/// A rail's end.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = RailEnd)]
pub struct End {
    /// Tiles east.
    pub x: i32,
    /// Tiles south.
    pub y: i32,
    /// The way that a train moves there, as a compass point.
    pub direction: String,
}

/// A line as its path code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = RailCode)]
pub struct Code {
    /// Whose rails it is made of.
    pub geometry: String,
    /// Where it starts.
    pub from: End,
    /// Where its last piece ends.
    pub to: End,
    /// How many pieces it has.
    pub pieces: usize,
    /// `0` for straight, `10` for left and `11` for right, in base64, with the first move in the highest bit.
    pub bits: String,
    /// How many rail items it takes.
    pub rail_items: u32,
    /// In tiles, along the rails.
    pub length: f64,
}

/// A line in full.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = RailLine)]
pub struct Line {
    /// Its short form.
    #[serde(flatten)]
    pub code: Code,
    /// `S`, `L` or `R` for each piece.
    pub moves: String,
    /// What the game imports.
    pub blueprint: String,
}

/// The pieces of a line that the terrain does not allow now. The first piece is 0.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = RailCheck)]
pub struct Check {
    /// Those on water or another obstacle.
    pub blocked: Vec<usize>,
    /// The others that touch uncharted land.
    pub uncharted: Vec<usize>,
}

/// The socket's answer to the latest request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[schema(as = RailAnswer)]
#[non_exhaustive]
pub enum Answer {
    /// The best line, where a bend counts as some tiles of length.
    Plan {
        /// The request's.
        id: u32,
        /// The line.
        #[serde(flatten)]
        code: Code,
        /// An end was off the rail grid, and was moved onto it.
        snapped: bool,
        /// The nodes that were expanded for this request.
        nodes: u64,
    },
    /// There is none.
    NoPlan {
        /// The request's, if it could be read.
        id: Option<u32>,
        /// Why, for programs.
        reason: Reason,
        /// Why, for people.
        detail: String,
        /// The changes to the request that were tried, and got past this reason.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        hints: Vec<Hint>,
    },
}

/// A change to a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = RailHint)]
#[non_exhaustive]
pub enum Hint {
    /// Another direction at the start.
    TurnStart,
    /// Another direction at the goal, or none.
    TurnEnd,
    /// Treating uncharted land as free.
    AllowUncharted,
}

/// Why there is no plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = RailReason)]
#[non_exhaustive]
pub enum Reason {
    /// No rail fits at the start, or a line from it has no room to go on.
    StartBlocked,
    /// No rail fits at the goal, or no line has room to come up to it.
    GoalBlocked,
    /// Obstacles leave no way, or none on which the line would not run over itself.
    Unreachable,
    /// The search reached the server's limit on nodes or memory.
    Limit,
    /// The request is wrong.
    Invalid,
    /// The terrain cannot be read now.
    Unavailable,
    /// The server has its limit of planners. It closes the socket.
    Busy,
}

/// All that it takes to draw a path code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = RailGeometries)]
pub struct Geometries {
    /// The default comes first.
    pub geometries: Vec<Geometry>,
}

/// The rails of one version of the game.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = RailGeometry)]
pub struct Geometry {
    /// As in a request.
    pub name: String,
    /// Each repeats every two tiles: an end goes on by the piece with its direction, remainders by 2, and move.
    pub pieces: Vec<Piece>,
}

/// One rail, driven one way.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = RailPiece)]
pub struct Piece {
    /// Where it starts. Both coordinates are 0 or 1.
    pub from: End,
    /// Where it ends.
    pub to: End,
    /// `S`, `L` or `R`.
    pub r#move: String,
    /// In tiles, along the rail.
    pub length: f64,
    /// How many rail items it takes.
    pub rail_items: u32,
}

impl From<&spoor_rail::Line> for Line {
    fn from(line: &spoor_rail::Line) -> Self {
        let moves = line.moves().iter().map(|turn| turn.letter()).collect();
        Self { code: line.into(), moves, blueprint: line.blueprint() }
    }
}

impl From<&spoor_rail::Line> for Code {
    fn from(line: &spoor_rail::Line) -> Self {
        Self {
            geometry: line.geometry().name().into(),
            from: line.start().into(),
            to: line.end().into(),
            pieces: line.moves().len(),
            bits: line.code(),
            rail_items: line.rail_items(),
            length: (line.length() * 1e6).round() / 1e6,
        }
    }
}

impl From<spoor_rail::RailEnd> for End {
    fn from(spoor_rail::RailEnd { x, y, direction }: spoor_rail::RailEnd) -> Self {
        Self { x, y, direction: direction.to_string() }
    }
}
