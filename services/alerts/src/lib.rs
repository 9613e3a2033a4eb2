//! The alerts service: it reads the streams, judges them against the zones, stores what fires, and tells webhooks.
//!
//! A partition's `watcher` decides what fires, its `progress` what a restart reads again, and `owed` which stored alerts
//! are still to be sent. With `played` and `privacy`, they have no I/O and no clock. A `driver` feeds them while this
//! replica holds the partition's lease, and `leasing` takes leases only while there is a zone. `delivery` asks the
//! `holdings` before each attempt whether an alert may still go.

mod config;
mod delivery;
mod driver;
mod holdings;
mod leasing;
mod meters;
mod owed;
mod played;
mod privacy;
mod progress;
mod service;
#[cfg(test)]
mod tests;
mod watcher;

use std::sync::Arc;

pub use config::Config;
pub use delivery::MapUrl;
use spoor_bus::Bus;
use spoor_runtime::Runtime;

use crate::{delivery::Delivery, holdings::Holdings, service::Service};

/// Waits for zones in the background. No zone and no webhook bears on readiness, since it may share a process with ingest.
pub fn start(config: Config, map_url: MapUrl, bus: Bus, runtime: &Runtime) {
    meters::register(&bus);
    let holdings = Arc::new(Holdings::new(bus.clone()));
    let delivery = Delivery::start(config.delivery, map_url, bus.clone(), holdings.clone(), runtime);
    let service = Arc::new(Service::new(config.warm_up, bus.clone(), holdings, delivery));
    runtime.spawn("trials", service.clone().answer_trials(runtime.health().check("alerts"), runtime.clone()));
    runtime.spawn("zones", leasing::run(service, runtime.clone()));
    runtime.health().probe("nats", move || bus.check_connected().map_err(|error| error.to_string()));
}
