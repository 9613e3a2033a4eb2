//! What questions may take of a replica: turns, time, memory and threads.

mod budget;
mod config;
mod memory;
mod outbox;
mod threads;

pub use budget::{Budget, Turn};
pub use config::Config;
#[cfg(test)]
pub use memory::Memory;
pub use memory::Reservation;
pub use outbox::{Berth, Outbox};
pub use threads::compute;
