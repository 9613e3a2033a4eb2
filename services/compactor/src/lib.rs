//! The compactor: it buffers each session, simplifies it, and commits it to the store.
//!
//! Every decision is made by a partition's ledger, which has no I/O and no clock. The owner feeds it.

mod answer;
mod config;
mod instruments;
mod ledger;
mod owner;
mod writer;

use std::sync::Arc;

pub use config::Config;
use spoor_archive::{ArchiveError, Store};
use spoor_bus::Bus;
use spoor_runtime::Runtime;

/// Checks the store, and takes up every partition in the background.
pub async fn start(config: Config, bus: Bus, store: Store, runtime: &Runtime) -> Result<(), ArchiveError> {
    store.prepare_for_writing(bus.partition_count()).await?;
    let config = Arc::new(config);
    for partition in bus.partitions() {
        let context = owner::Context {
            partition,
            config: config.clone(),
            bus: bus.clone(),
            store: store.clone(),
            ready: runtime.health().check("compactor"),
            storing: runtime.health().check("store"),
            runtime: runtime.clone(),
        };
        runtime.spawn("compactor", owner::run(context));
    }
    Ok(())
}
