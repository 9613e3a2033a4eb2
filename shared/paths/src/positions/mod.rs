//! `.positions`: Clusterio's append-only record format, byte for byte.

mod exporter;
mod merge;
mod record;
mod salvage;
mod seconds;
mod writer;

pub use exporter::Exporter;
pub use merge::{MergeError, merge};
pub use record::{Record, RecordError, decode, encode};
pub use salvage::{Salvager, Step};
pub use seconds::Clocks;
pub use writer::{MAX_NAMES, TooManyNames, encode_pieces};
