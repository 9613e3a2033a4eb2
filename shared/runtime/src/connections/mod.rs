//! Bounds a server's connections in number and in time, so that no client can hold what others need.
//!
//! Each connection has a `Watch`, which knows what it is waiting for from its client, and since when. That one fact
//! gives both the time-outs and, when there is no room for a newcomer, the connection to close. hyper's own time-out
//! cannot serve: it has one value for a head and for the pause between requests, and tells nobody who is waiting.

mod anonymous;
mod bodies;
mod meters;
mod rate;
mod room;
mod serve;
mod socket;
mod watch;

pub(crate) use anonymous::ration;
pub use anonymous::{Rationing, anonymous_part};
pub use room::Connections;
pub(crate) use serve::{enforce, serve};
pub use watch::Timeouts;
