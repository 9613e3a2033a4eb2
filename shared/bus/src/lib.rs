//! Every NATS subject, stream and message. No other crate names one, and none of them holds a user's text.

pub mod batch;
mod connection;
mod error;
mod marks;
mod publish;
mod reader;
mod streams;
mod subjects;

pub use batch::{Batch, BatchHeader, BatchWriter, Event, Heartbeat, Mover, Parts, Record, Retry};
pub use connection::{Bus, BusConfig};
pub use error::BusError;
pub use marks::{Mark, Marks};
pub use reader::{Lanes, Read, Reader, Start};
pub use streams::StreamState;
