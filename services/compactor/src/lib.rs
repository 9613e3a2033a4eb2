//! The compactor: it buffers each session, simplifies it, and commits it to the store.
//!
//! Every decision is made by a partition's ledger, which has no I/O and no clock. The owner feeds it, and
//! the coordinator starts an owner for each partition that this compactor holds the lease of.

mod answer;
mod chores;
mod config;
mod coordinator;
mod instruments;
mod ledger;
mod owner;
mod shares;
#[cfg(test)]
mod simulation;
mod writer;

use std::sync::Arc;

pub use config::Config;
use spoor_archive::{ArchiveError, Store};
use spoor_bus::Bus;
use spoor_runtime::Runtime;

/// Checks the store, and takes up a share of the partitions in the background.
pub async fn start(config: Config, bus: Bus, store: Store, runtime: &Runtime) -> Result<(), ArchiveError> {
    store.prepare_for_writing(bus.partition_count()).await?;
    let config = Arc::new(config);
    let context = |partition| owner::Context::new(partition, config.clone(), bus.clone(), store.clone(), runtime);
    let contexts = bus.partitions().map(context).collect();
    runtime.spawn("coordinator", coordinator::Coordinator::new(bus, runtime).run(contexts));
    Ok(())
}
