//! Every NATS subject, stream, message and lease. No other crate names one, and none of them holds a user's text.

mod audit;
pub mod batch;
mod beats;
mod board;
mod census;
mod chunks;
mod connection;
mod corrections;
mod credentials;
mod cues;
mod directives;
mod echo;
mod error;
mod fingerprint;
pub mod fleet;
mod generations;
mod instance_names;
mod leases;
mod logins;
mod marks;
mod padding;
mod publish;
mod reader;
mod replay;
mod requests;
mod revisions;
mod streams;
mod subjects;
mod tail;
mod terrain;
mod tokens;

pub use batch::{
    Batch, BatchHeader, BatchWriter, DatasetEvent, Event, Heartbeat, Indexed, Mover, Parts, Retry, Subject,
};
pub use board::{Board, Probe, ProbeDone, Revised, Traces};
pub use census::Census;
pub use chunks::{ChunkBatch, ChunkRecord};
pub use connection::{Bus, BusConfig};
pub use corrections::{Correction, Corrections};
pub use credentials::Credentials;
pub use cues::Cues;
pub use directives::{DirectivesFollower, DirectivesHead};
pub use error::BusError;
pub use generations::LossSigns;
pub use instance_names::{InstanceNames, Meaning, NameQuestion};
pub use leases::{Member, Signal};
pub use marks::Marks;
pub use reader::{PULL_BYTES, Read};
pub use replay::{Replay, ReplayQuestion, ReplayedSession};
pub use requests::Request;
pub use revisions::{LateCounts, PartitionRevisions, Revisions};
pub use streams::{Seen, StreamState};
pub use subjects::{Key, Topic};
pub use tail::{Detail, Tail, TailObject, TailQuestion};
pub use terrain::Stored;
