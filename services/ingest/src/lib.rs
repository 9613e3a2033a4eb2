//! Accepts events over HTTP and makes them durable on the bus.
//!
//! A producer moves on only after 200 or 422. So 200 waits for JetStream's acknowledgement of every accepted event,
//! and a body that can never be read gets 422, where any other status would have it sent again for ever.

mod batches;
mod beat;
mod body;
mod budget;
mod clock;
mod clocks;
mod config;
mod crowding;
mod encoding;
mod generations;
mod joint;
mod meters;
mod places;
mod publisher;
mod request;
mod route;
mod senders;
mod taking;
mod terrain;
mod withhold;
mod workers;

use std::sync::Arc;

use axum::{Router, routing::post};
pub use config::Config;
use spoor_bus::{Bus, InstanceNames};
use spoor_runtime::Runtime;

use crate::{budget::Budget, clocks::Clocks, meters::Meters, places::Places, publisher::Publisher};

/// The service's routes. It is ready while NATS is connected, once it has the privacy directives.
pub fn start(config: Config, bus: Bus, runtime: &Runtime) -> Router {
    let watched = bus.clone();
    runtime.health().probe("nats", move || watched.check_connected().map_err(|error| error.to_string()));
    let directives = bus.watch_directives();
    let known = directives.clone();
    runtime
        .health()
        .probe("orders", move || known.borrow().as_ref().map(drop).ok_or_else(|| taking::NO_DIRECTIVES.into()));
    let (publisher, budget) =
        (Publisher::new(bus.clone(), config.gather_window), Budget::new(config.max_in_flight_bytes));
    let names = InstanceNames::new(bus.clone());
    let clocks = Arc::<Clocks>::default();
    tokio::spawn(runtime.shutdown().clone().run_until_cancelled_owned(clocks.clone().keep_sharing(bus.clone())));
    let places = Arc::new(Places::new(bus.partition_count()));
    tokio::spawn(runtime.shutdown().clone().run_until_cancelled_owned(places.clone().keep_counting(bus.clone())));
    let book = senders::start(&bus, directives.clone(), runtime);
    let ingest = Arc::new(taking::Ingest {
        bus,
        book,
        publisher,
        names,
        directives,
        clocks,
        places,
        budget,
        meters: Meters::new(),
    });
    Router::new().route(spoor_api::events::PATH, post(route::post_events)).with_state(ingest)
}
