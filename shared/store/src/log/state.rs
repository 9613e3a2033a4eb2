//! What a kind of log has to supply: its entries, and what they add up to.

use std::fmt;

use serde::{Serialize, de::DeserializeOwned};
use spoor_model::{Partition, wire::DecodeError};

use super::Link;
use crate::sealed_json;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogId {
    /// A partition's segments, and its place in the stream of events.
    Commits(Partition),
    Atlases(Partition),
    /// What admins have ordered.
    Directives,
    Zones,
}

/// One numbered object. A snapshot is the entry that leads from the empty state to its own.
pub trait LogEntry: Serialize + DeserializeOwned + Clone + Send + Sync {
    /// The first bytes of the object.
    const MAGIC: &[u8; 4];

    /// The log that it says it belongs to.
    fn log(&self) -> LogId;

    fn link(&self) -> &Link;

    /// The object: magic, version, JSON under zstd, checksum.
    fn encode(&self) -> std::io::Result<Vec<u8>> {
        sealed_json::encode(Self::MAGIC, self)
    }

    fn decode(object: &[u8]) -> Result<Self, DecodeError> {
        sealed_json::decode(Self::MAGIC, object)
    }
}

/// The sum of a log's entries up to some number. It has no I/O.
pub trait State: Clone + Send + Sync {
    /// What changes it.
    type Entry: LogEntry;

    fn log(&self) -> LogId;

    fn link(&self) -> &Link;

    /// Moves on by one entry, or from empty to a snapshot.
    fn apply(&mut self, entry: &Self::Entry);

    /// The one entry that leads from empty to this.
    fn snapshot(&self) -> Self::Entry;

    /// An entry that changes nothing but the link.
    fn unchanged(&self, link: Link) -> Self::Entry;

    /// Whether a state that was read from a snapshot holds what this one has added up.
    fn agrees_with(&self, snapshot: &Self) -> bool;

    /// The number of its latest entry, or 0.
    fn number(&self) -> u64 {
        self.link().number
    }
}

impl fmt::Display for LogId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Commits(partition) => write!(f, "the commits of partition {partition}"),
            Self::Atlases(partition) => write!(f, "the atlases of partition {partition}"),
            Self::Directives => f.write_str("the privacy directives"),
            Self::Zones => f.write_str("the log of zones"),
        }
    }
}
