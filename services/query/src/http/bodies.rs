//! A request's body, an answer that no cache may keep, and the map's address for the links in one.

use axum::{
    Json,
    body::Bytes,
    extract::rejection::BytesRejection,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use spoor_runtime::Problem;

use super::service::Service;

pub type Body = Result<Bytes, BytesRejection>;

pub fn whole(body: Body) -> Result<Bytes, Problem> {
    body.map_err(|rejection| Problem::new(rejection.status(), rejection.body_text()))
}

pub fn unstored(answer: impl Serialize) -> Response {
    ([(header::CACHE_CONTROL, "no-store")], Json(answer)).into_response()
}

/// `--map-url`, or else the address by which the caller has reached the server. Only that caller is told it.
pub fn map_url(service: &Service, headers: &HeaderMap) -> String {
    let first = |name| headers.get(name)?.to_str().ok()?.split(',').next().map(str::trim);
    let scheme = first("x-forwarded-proto").filter(|scheme| *scheme == "https").unwrap_or("http");
    let reached =
        || first("x-forwarded-host").or(first("host")).map_or("/".into(), |host| format!("{scheme}://{host}/"));
    service.logins.map_url().map_or_else(reached, String::from)
}
