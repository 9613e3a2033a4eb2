//! What the commands share: the clients of Spoor's routes, and a command's dealings with its flags, its terminal, its
//! own files and signals.

pub mod batch;
pub mod disk;
pub mod history;
mod limits;
pub mod names;
pub mod output;
pub mod producer;
pub mod selection;
pub mod server;
pub mod signals;

pub use spoor_runtime::units;
