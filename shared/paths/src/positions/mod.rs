//! `.positions`: Clusterio's append-only record format, byte for byte.

mod merge;
mod record;
mod salvage;
mod writer;

pub use merge::merge;
pub use record::{Record, RecordError, decode, encode};
pub use salvage::{Salvager, Step};
pub use writer::{JoinError, Joiner, MAX_NAMES, TooManyNames, encode_pieces};
