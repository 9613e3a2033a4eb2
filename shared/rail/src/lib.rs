//! Plans a railway between two ends, around obstacles. It has no I/O and no clock, and knows nothing of players.
//!
//! [`Ends::snap`] puts what the user pointed at onto a [`Geometry`]'s grid. A [`Planner`] then searches over some
//! [`Ground`], a step at a time, until it has a [`Line`], which can be had as a path code or a blueprint.

mod blueprint;
mod code;
mod compass;
mod cost;
mod ends;
mod footprint;
mod geometry;
mod ground;
mod line;
mod planner;
mod search;
mod shapes;
#[cfg(test)]
mod tests;

pub use compass::{Direction, Move, RailEnd};
pub use ends::{BadEnd, Ends, Mode};
pub use geometry::{Geometry, Piece};
pub use ground::{Ground, Patch, PatchId};
pub use line::Line;
pub use planner::{Budget, Limits, NoLine, Planner, Progress, Work};
