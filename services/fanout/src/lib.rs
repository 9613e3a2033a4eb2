//! The live service: reads the bus, keeps who is where, and serves `GET /v1/live`.
//!
//! The core has no I/O and no clock. `online`, `whereabouts` and `presence` decide what changes, `journal` and `groups`
//! whom it concerns, `freshness` whether it is current, and `hub` and `frame` what a viewer gets. `follower` feeds it
//! from the bus, and `route` and `viewer` drain it.
//! Nothing here outlives the process: a new one rebuilds the present from the last minute of the bus.

mod config;
mod feed;
mod follower;
mod frame;
mod freshness;
mod groups;
mod hub;
mod instances;
mod journal;
mod meters;
mod news;
mod online;
mod presence;
mod route;
mod service;
mod viewer;
mod whereabouts;

use std::sync::Arc;

use axum::{Router, routing::get};
pub use config::Config;
use spoor_bus::Bus;
use spoor_runtime::Runtime;

use crate::service::Service;

/// Starts following the bus, and returns the service's route. It is ready once it has the privacy directives and every partition has caught up.
pub fn start(config: Config, bus: Bus, runtime: &Runtime) -> Router {
    let service = Arc::new(Service::new(config, &bus, runtime.shutdown().clone()));
    for partition in bus.partitions() {
        let check = runtime.health().check("fanout");
        runtime.spawn("fanout follower", follower::events(Arc::clone(&service), bus.clone(), partition, check));
    }
    let check = runtime.health().check("orders");
    runtime.spawn("fanout directives", follower::directives(Arc::clone(&service), bus, check));
    runtime.spawn("fanout timer", Arc::clone(&service).run());
    Router::new().route("/v1/live", get(route::live)).with_state(service)
}
