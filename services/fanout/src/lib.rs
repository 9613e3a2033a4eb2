//! The live service: reads the bus, keeps who is where, and serves `GET /v1/live`.
//!
//! The core has no I/O and no clock. `online`, `whereabouts` and `presence` decide what changes, `journal` and `groups`
//! whom it concerns, `freshness` whether it is current, and `hub` and `frame` what a viewer gets. `follower` feeds it
//! from the bus, and `route`, `viewer` and `socket` drain it.
//! Viewers who are kept behind the present have a `stage` of their own, which `delayed` and `playback` feed from history.
//! Nothing here outlives the process: a new one rebuilds the present from the last minute of the bus.

mod config;
mod delayed;
mod feed;
mod follower;
mod frame;
mod freshness;
mod groups;
mod hub;
mod journal;
mod meters;
mod news;
mod numbers;
mod online;
mod playback;
mod presence;
mod route;
mod service;
mod socket;
mod stage;
mod subject;
mod viewer;
mod whereabouts;

use std::sync::Arc;

use axum::{Router, routing::get};
pub use config::Config;
use spoor_api::{access::Scope, status::ServiceKind};
use spoor_bus::{Bus, fleet::News};
use spoor_runtime::{Access, Runtime};

use crate::{service::Service, stage::Stage};

/// Starts following the bus, and returns the service's route. It is ready once it has the privacy directives and every partition has caught up.
pub fn start(config: Config, bus: Bus, access: &Access, runtime: &Runtime) -> Router {
    let public = access.public_reach();
    let is_delayed = !public.delay.is_zero() && access.anonymous.iter().any(|scope| scope.includes(Scope::Live));
    let delayed = is_delayed.then(|| Arc::new(Stage::new(config, public.delay)));
    if let Some(stage) = &delayed {
        let (instances, shutdown) = (public.instances.as_deref().map(<[_]>::to_vec), runtime.shutdown().clone());
        runtime.spawn("fanout delay", delayed::play(Arc::clone(stage), instances, config, bus.clone(), shutdown));
    }
    let service = Arc::new(Service::new(config, &bus, delayed, runtime.shutdown().clone()));
    for partition in bus.partitions() {
        let check = runtime.health().check("fanout");
        runtime.spawn("fanout follower", follower::events(Arc::clone(&service), bus.clone(), partition, check));
    }
    let asked = Arc::clone(&service);
    bus.answer_roll_calls(ServiceKind::Fanout, runtime, move || {
        vec![News { players: asked.hub().change(|online, _| online.counts()), ..News::default() }]
    });
    let check = runtime.health().check("orders");
    runtime.spawn("fanout directives", follower::directives(Arc::clone(&service), bus, check));
    runtime.spawn("fanout timer", Arc::clone(&service).run());
    Router::new().route("/v1/live", get(route::live)).with_state(service)
}
