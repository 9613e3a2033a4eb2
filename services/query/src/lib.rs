//! Query: it answers from the store's catalog and the compactors' open sessions, and keeps nothing but caches.
//!
//! `http` and `player_path` take requests. `questions`, `terrain` and `rail` work out the answers, within `limits`, and
//! `admin` gives directives. All of them get their data from `reading`, which leaves out what the asker may not see.

mod admin;
mod caches;
mod http;
mod instance_names;
mod limits;
mod meters;
mod player_path;
mod questions;
mod rail;
mod reading;
mod terrain;

use std::sync::Arc;

use axum::Router;
pub use limits::Config;
use spoor_bus::Bus;
use spoor_deployment::Deployment;
use spoor_runtime::Runtime;

use crate::{
    admin::Admin,
    http::Service,
    limits::Budget,
    meters::Meters,
    rail::Planners,
    reading::{Audience, History},
    terrain::Pictures,
};

/// Starts answering on NATS, and returns the HTTP routes.
pub fn start(config: Config, bus: Bus, deployment: Deployment, runtime: &Runtime) -> Router {
    spoor_store::register_metrics();
    let meters = Meters::register();
    let history = Arc::new(History::new(config.cache_bytes as u64, bus.clone(), deployment.clone(), meters.clone()));
    let budget = Arc::new(Budget::new(&config, meters.clone()));

    // A request over NATS carries no token, so it is never an admin's.
    let requests = player_path::serve(bus.clone(), history.reader(Audience::PUBLIC), budget.clone(), runtime.clone());
    runtime.spawn("player path requests", requests);
    let names = instance_names::serve(bus.clone(), history.reader(Audience::PUBLIC), runtime.clone());
    runtime.spawn("instance names", names);

    let service = Arc::new(Service {
        admin: Admin { deployment, bus: bus.clone(), history: history.clone() },
        planners: Planners::new(budget.clone(), runtime.shutdown().clone()),
        pictures: Pictures::new(),
        history,
        budget,
    });
    let (followed, stopping) = (service.clone(), runtime.shutdown().clone());
    runtime.spawn("erasures", async move {
        let clear_caches = || {
            followed.history.clear_caches();
            followed.pictures.clear();
        };
        stopping.run_until_cancelled(followed.admin.follow_up(clear_caches)).await;
    });
    let (widened, stopping) = (service.clone(), runtime.shutdown().clone());
    runtime.spawn("old modes", async move {
        stopping.run_until_cancelled(widened.admin.widen_old_modes()).await;
    });
    runtime.health().probe("nats", move || bus.check_connected().map_err(|error| error.to_string()));
    http::router(service, meters.cut_off)
}
