//! The compactor: it buffers each session, simplifies it, and commits it to the store.
//!
//! Every decision about a partition is made by its `owner`, which holds its `state` and plans its `upkeep`, and has no
//! I/O and no clock. The `driver` feeds an owner and carries out what it asks for, and one runs
//! for each partition that this compactor holds the lease of. The partition's `terrain` is folded beside it.

mod answer;
mod beats;
mod catalog_writer;
mod config;
mod context;
mod driver;
mod instruments;
mod losses;
mod memory;
mod owner;
#[cfg(test)]
mod simulation;
mod state;
mod tasks;
mod terrain;
mod upkeep;
mod writer;

use std::sync::Arc;

pub use config::Config;
use context::Context;
use memory::Memory;
use spoor_bus::{Bus, Leases, Work};
use spoor_deployment::Deployment;
use spoor_runtime::{Runtime, ServiceKind};

/// Takes up a share of the partitions in the background.
pub fn start(config: Config, bus: Bus, deployment: &Deployment, runtime: &Runtime) {
    instruments::register();
    spoor_store::register_metrics();
    if let Some(retention) = config.retention {
        tracing::info!("removing history that is over {:.2} days old", retention.as_secs_f64() / 86_400.0);
    }
    let memory = Arc::new(Memory::new(config.memory_budget, bus.partition_count()));
    let context =
        |partition| Context::new(partition, config.clone(), memory.clone(), bus.clone(), deployment.clone(), runtime);
    let contexts = bus.partitions().map(context).map(|it| it as Arc<dyn Work>).collect();
    bus.answer_roll_calls(ServiceKind::Compactor, runtime, Vec::new);
    let (ready, stop) = (runtime.health().check("leases"), runtime.shutdown().clone());
    runtime.spawn("coordinator", bus.share_partitions(Leases::Compactor, contexts, ready, runtime.clone(), stop));
}
