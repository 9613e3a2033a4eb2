//! Chunks of the charted world, and the history of the pyramid of tiles that they make. This crate has no I/O and no
//! clock. Begin with `region`, which says how that history is laid out.
//!
//! A *tile* here is a square of 256 pixels. At level 0, a pixel is one of the game's tiles.

mod cell;
mod changes;
mod chunk;
mod color;
mod grid;
mod region;
mod revision;
mod splice;
mod still;
mod strip;
mod tile;
mod track;
mod worlds;

pub use changes::{Changes, Circle};
pub use chunk::{Chunk, Inflater, Layer, LayerError, encode_blocked, encode_colors};
pub use color::rgb565;
pub use grid::{Bounds, CHUNK_COORDINATES, MAX_LEVEL, TileId};
pub use region::{Facts, HEAD, Head, Wanted};
pub use revision::{Edit, Limits, Part, Revised, Revision, RevisionError};
pub use splice::Input;
pub use still::Still;
pub use tile::Tile;
pub use worlds::Worlds;
