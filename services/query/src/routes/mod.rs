//! The HTTP routes: each reads its parameters, asks the history, and shapes the answer.

mod activity;
mod download;
mod filters;
mod instances;
mod map;
mod paths;

use std::sync::Arc;

use axum::{Json, Router, routing::get};
use tower_http::{CompressionLevel, compression::CompressionLayer};

use crate::history::History;

pub fn router(history: Arc<History>) -> Router {
    Router::new()
        .route("/", get(map::page))
        .route("/map/{*file}", get(map::file))
        .route("/v1/activity", get(activity::list))
        .route("/v1/instances", get(instances::list))
        .route("/v1/paths", get(paths::list))
        .route("/v1/instances/{instance}/surfaces/{surface}/positions", get(download::positions))
        .route("/openapi.json", get(async || Json(spoor_api::openapi())))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
        .with_state(history)
}
