//! `GET /v1/revisions`. Every open map asks each second, so it is answered from memory.

use axum::{Json, http::header, response::IntoResponse};
use spoor_api::{access::Scope, revisions::Revisions};
use spoor_runtime::{Params, Problem};

use super::caller::Caller;

pub async fn list(Caller { reader, grant, .. }: Caller, params: Params) -> Result<impl IntoResponse, Problem> {
    params.finish()?;
    let history = if grant.allows(Scope::History) { Some(reader.history_revisions().await?) } else { None };
    Ok(([(header::CACHE_CONTROL, "no-store")], Json(Revisions { directives: reader.directives_revision()?, history })))
}
