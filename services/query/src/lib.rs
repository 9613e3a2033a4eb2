//! Query: it answers from the store's catalog and the compactors' open sessions, and keeps nothing but caches.

mod activity;
mod catalogs;
mod cursor;
mod history;
mod meters;
mod page;
mod player_path;
mod positions_file;
mod routes;
mod source;

use std::{sync::Arc, time::Duration};

use axum::Router;
use history::History;
use spoor_archive::{ArchiveError, Store};
use spoor_bus::Bus;
use spoor_runtime::Runtime;

/// The limits of one replica.
#[derive(Debug, Clone)]
pub struct Config {
    /// Bytes of decoded indexes to keep.
    pub cache_bytes: u64,
    /// Questions that are worked on at once. Others wait their turn.
    pub max_concurrent: usize,
    /// How long a question may take, its wait included.
    pub timeout: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self { cache_bytes: 64 << 20, max_concurrent: 8, timeout: Duration::from_secs(30) }
    }
}

/// Checks the store, starts answering on NATS, and returns the HTTP routes.
pub async fn start(config: Config, bus: Bus, store: Store, runtime: &Runtime) -> Result<Router, ArchiveError> {
    spoor_archive::register_metrics();
    store.check_partitions(bus.partition_count()).await?;
    let history = Arc::new(History::new(&config, bus.clone(), store));
    runtime.spawn("player path requests", player_path::serve(bus.clone(), history.clone(), runtime.clone()));
    runtime.health().probe("nats", move || bus.check_connected().map_err(|error| error.to_string()));
    Ok(routes::router(history))
}
