//! The HTTP routes: each reads its parameters, asks the history, and shapes the answer.

mod accept;
mod actions;
mod activity;
mod alerts;
mod audit;
mod backfills;
mod bodies;
mod caller;
mod csv;
mod delivery;
mod download;
mod erasures;
mod etag;
mod evidence;
mod filters;
mod instances;
mod kept;
mod logins;
mod map;
mod modes;
mod path_names;
mod paths;
mod privacy;
mod questions;
mod rail;
mod records;
mod revisions;
mod service;
mod shares;
mod status;
mod tags;
mod terrain;
mod tokens;
mod waking;
mod zone_previews;
mod zones;

use std::sync::{Arc, LazyLock};

use axum::{
    Router,
    http::header,
    middleware,
    routing::{delete, get, post},
};
use delivery::{LONGEST_STALL, Patience};
pub use kept::KeptAnswers;
use metrics::Counter;
pub use service::Service;
use tower_http::{CompressionLevel, compression::CompressionLayer};

/// Built once, since anyone may ask for it, and building it holds a thread that serves requests.
static OPENAPI: LazyLock<String> = LazyLock::new(|| spoor_api::openapi().to_string());

/// `cut_off` counts the answers that are given up because their clients stall.
pub fn router(service: Arc<Service>, cut_off: Counter) -> Router {
    let patience = Patience { longest_stall: LONGEST_STALL, cut_off };
    Router::new()
        .route("/", get(map::file))
        .route("/map/{*file}", get(map::file))
        .route("/v1/activity", get(activity::list))
        .route("/v1/instances", get(instances::list))
        .route("/v1/paths", get(paths::list))
        .route(spoor_api::revisions::PATH, get(revisions::list))
        .route("/v1/near", get(questions::near))
        .route(spoor_api::actions::PATH, get(actions::list))
        .route(spoor_api::actions::INCIDENT_PATH, get(actions::incident))
        .route("/v1/at", get(questions::at))
        .route("/v1/players", get(questions::players))
        .route("/v1/players/{player}/journey", get(questions::journey))
        .route("/v1/sessions", get(questions::sessions))
        .route("/v1/heatmap", get(questions::heatmap))
        .route("/v1/instances/{instance}/surfaces/{surface}/positions", get(download::positions))
        .route(spoor_api::terrain::PATH, get(terrain::summary))
        .route(spoor_api::terrain::TILE_ROUTE, get(terrain::tile))
        .route(spoor_api::terrain::TILES_PATH, get(terrain::list))
        .route(spoor_api::terrain::CHANGES_PATH, get(terrain::changes))
        .route(spoor_api::tags::PATH, get(tags::standing))
        .route(spoor_api::tags::PLACES_PATH, get(tags::places))
        .route(spoor_api::rail::GEOMETRIES_PATH, get(rail::geometries))
        .route(spoor_api::rail::LINE_PATH, get(rail::line))
        .route(spoor_api::rail::CHECK_ROUTE, get(rail::check))
        .route("/v1/players/{player}", delete(privacy::erase))
        .route("/v1/players/{player}/privacy", get(modes::get).put(modes::set))
        .route(spoor_api::privacy::LIST_PATH, get(modes::list))
        .route("/v1/instances/{instance}", delete(privacy::erase))
        .route("/v1/instances/{instance}/surfaces/{surface}", delete(privacy::erase))
        .route(spoor_api::privacy::ERASURES_PATH, get(erasures::list))
        .route("/v1/erasures/{id}", get(erasures::status))
        .route(spoor_api::audit::PATH, get(audit::list))
        .route(spoor_api::backfills::PATH, get(backfills::list))
        .route(spoor_api::backfills::UNDO_ROUTE, delete(backfills::undo))
        .route(spoor_api::shares::PATH, get(shares::list).post(shares::make))
        .route(spoor_api::shares::REVOKE_ROUTE, delete(shares::revoke))
        .route(spoor_api::shares::EVIDENCE_PATH, get(evidence::refuse))
        .route(spoor_api::shares::GROUND_PATH, get(evidence::refuse))
        .route(spoor_api::status::PATH, get(status::get))
        .route(spoor_api::status::DISMISS_ROUTE, delete(status::dismiss))
        .route(spoor_api::zones::PATH, get(zones::list))
        .route(spoor_api::zones::ROUTE, get(zones::get).put(zones::put).delete(zones::remove))
        .route(spoor_api::zones::TEST_ROUTE, post(zones::test))
        .route(spoor_api::zones::PREVIEW_PATH, post(zone_previews::preview))
        .route(spoor_api::alerts::PATH, get(alerts::list))
        .merge(records::routes())
        .merge(tokens::routes())
        .route_layer(middleware::from_fn_with_state(service.clone(), evidence::divert))
        .route("/openapi.json", get(async || ([(header::CONTENT_TYPE, "application/json")], OPENAPI.as_str())))
        .layer(middleware::map_response(delivery::weigh))
        // A long answer is compressed a few kilobytes at a time, as the client takes them, so none holds a thread for long.
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
        .layer(middleware::from_fn_with_state((service.clone(), patience), delivery::deliver))
        // A socket has no body to compress or deliver.
        .route(spoor_api::rail::SOCKET_ROUTE, get(rail::plan))
        .route_layer(middleware::map_request_with_state(service.clone(), path_names::resolve))
        .route_layer(middleware::from_fn_with_state(service.clone(), waking::wake))
        // These have no caller yet, and read no history.
        .merge(logins::routes())
        .with_state(service)
}
