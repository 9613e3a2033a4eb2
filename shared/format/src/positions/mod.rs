//! `.positions`: Clusterio's append-only record format, byte for byte.

mod record;
mod writer;

pub use record::{Record, RecordError, Records, decode, encode};
pub use writer::{JoinError, Joiner, MAX_NAMES, TooManyNames, encode_pieces};
