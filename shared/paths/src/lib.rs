//! Players' paths: sessions, simplification, interpolation, and the `.positions` and `.track` codecs, whose layouts
//! `docs/formats.md` gives. It has no I/O, no clock and no async.

mod buffer;
mod cells;
mod circle;
mod erase;
pub mod fill;
mod filter;
#[cfg(test)]
mod format_tests;
pub mod leg;
mod packed;
mod piece;
pub mod positions;
#[cfg(test)]
mod promises;
pub mod reconcile;
mod rules;
mod session;
mod simplify;
pub mod track;

pub use buffer::PackedPiece;
pub use cells::Cells;
pub use circle::{Circle, Passage};
pub use filter::Filter;
pub use piece::{End, EndReason, Piece, SessionId, SessionInfo};
pub use rules::{Grid, Rules};
pub use session::{Progress, Session};
pub use simplify::simplify;
