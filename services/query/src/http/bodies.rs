//! A request's body, and an answer that no cache may keep.

use axum::{
    Json,
    body::Bytes,
    extract::rejection::BytesRejection,
    http::header,
    response::{IntoResponse, Response},
};
use serde::Serialize;
use spoor_runtime::Problem;

pub type Body = Result<Bytes, BytesRejection>;

pub fn whole(body: Body) -> Result<Bytes, Problem> {
    body.map_err(|rejection| Problem::new(rejection.status(), rejection.body_text()))
}

pub fn unstored(answer: impl Serialize) -> Response {
    ([(header::CACHE_CONTROL, "no-store")], Json(answer)).into_response()
}
