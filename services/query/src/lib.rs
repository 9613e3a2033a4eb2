//! Query: it answers from the store's catalog and the compactors' open sessions, and keeps nothing but caches.
//!
//! `http` and `player_path` take requests. `questions`, `terrain` and `rail` work out the answers, within `limits`, and
//! `admin` gives directives. All of them get their data from `reading`, which leaves out what the asker may not see.

mod admin;
mod alerting;
mod caches;
mod evidence;
mod fleet;
mod http;
mod instance_names;
mod limits;
mod meters;
mod player_path;
mod questions;
mod rail;
mod reading;
mod replay;
mod terrain;
mod zones;

use std::sync::Arc;

use axum::Router;
pub use limits::Config;
use spoor_bus::Bus;
use spoor_deployment::Deployment;
use spoor_login::Logins;
use spoor_runtime::Runtime;

use crate::{
    admin::Admin,
    fleet::Fleet,
    http::{KeptAnswers, Service},
    limits::Budget,
    meters::Meters,
    rail::Planners,
    reading::{Audience, History},
    terrain::Pictures,
    zones::ZoneBook,
};

/// Starts answering on NATS, and returns the HTTP routes.
pub fn start(config: Config, logins: Logins, bus: Bus, deployment: Deployment, runtime: &Runtime) -> Router {
    spoor_store::register_metrics();
    let meters = Meters::register();
    let history = Arc::new(History::new(
        config.cache_bytes as u64,
        config.max_segments,
        bus.clone(),
        deployment.clone(),
        meters.clone(),
    ));
    let budget = Arc::new(Budget::new(&config, meters.clone()));

    // A request over NATS carries no token, so it is never an admin's.
    let requests = player_path::serve(bus.clone(), history.reader(Audience::PUBLIC), budget.clone(), runtime.clone());
    runtime.spawn("player path requests", requests);
    let names = instance_names::serve(bus.clone(), history.clone(), runtime.clone());
    runtime.spawn("instance names", names);
    let replays = replay::serve(bus.clone(), history.reader(Audience::PUBLIC), budget.clone(), runtime.clone());
    runtime.spawn("replays", replays);
    runtime.spawn("alerting", alerting::serve(bus.clone(), history.clone(), budget.clone(), runtime.clone()));

    let zones = Arc::new(ZoneBook::new(deployment.clone(), bus.clone(), config.max_zones));
    zones.start(runtime);

    bus.answer_roll_calls(spoor_api::status::ServiceKind::Query, runtime, Vec::new);
    let service = Service {
        fleet: Fleet::start(bus.clone(), deployment.clone(), history.reader(Audience::ITSELF), zones.clone(), runtime),
        admin: Admin { deployment, bus: bus.clone(), history: history.clone(), zones },
        logins: Arc::new(logins),
        planners: Planners::new(budget.clone(), runtime.shutdown().clone()).into(),
        pictures: Pictures::new().into(),
        kept: KeptAnswers::new().into(),
        anonymous: None,
        history,
        budget,
    };
    let service = Arc::new(service.with_room_for_anonymous(runtime.shutdown()));
    let (followed, stopping) = (service.clone(), runtime.shutdown().clone());
    runtime.spawn("erasures", async move {
        let clear_caches = || {
            followed.history.clear_caches();
            followed.clear_answers();
        };
        stopping.run_until_cancelled(followed.admin.follow_up(clear_caches)).await;
    });
    let (widened, stopping) = (service.clone(), runtime.shutdown().clone());
    runtime.spawn("old modes", async move {
        stopping.run_until_cancelled(widened.admin.widen_old_modes()).await;
    });
    let (listing, own) = (service.clone(), runtime.clone());
    runtime.spawn("used tokens", async move {
        if let Some(Err(error)) = own.shutdown().run_until_cancelled(listing.admin.list_used_tokens()).await {
            own.fail(error);
        }
    });
    runtime.health().probe("nats", move || bus.check_connected().map_err(|error| error.to_string()));
    http::router(service, meters.cut_off)
}
