//! A harness for testing the built `spoor` binary from outside, with real servers on loopback.
//!
//! It shares no code with the product, so that a mistake there cannot hide itself here. Everything
//! panics when it fails, and a panic prints the logs of the processes that the test started.

mod api;
pub mod cluster;
mod command;
pub mod compact;
mod live;
mod minio;
mod nats;
pub mod oracle;
pub mod port;
pub mod positions;
mod process;
mod sample;
mod serve;
mod services;
pub mod terrain;
mod wait;
mod walker;
mod webhook;

pub use api::{Answer, Api, Point, Session, http_client};
pub use command::{command, run, spoor};
pub use live::{Frame, LivePosition, Viewer};
pub use minio::Minio;
pub use nats::Nats;
pub use process::{Outcome, Process};
pub use sample::{Sample, ndjson, now_ms};
pub use serve::Serve;
pub use services::{Service, Services};
pub use wait::{PATIENCE, eventually, until};
pub use walker::Walker;
pub use webhook::{Call, Reply, Webhook};
