//! `GET /v1/revisions`. Every open map asks each second, so it is answered from memory.

use axum::{Json, http::header, response::IntoResponse};
use spoor_api::{access::Scope, revisions::Revisions};
use spoor_runtime::{Params, Problem};

use super::caller::Caller;

pub async fn list(Caller { service, reader, grant, .. }: Caller, params: Params) -> Result<impl IntoResponse, Problem> {
    params.finish()?;
    let (history, alerts) =
        if grant.allows(Scope::History) { Some(reader.history_revisions().await?) } else { None }.unzip();
    let zones = grant.sees_actions().then(|| reader.zones_revision(service.admin.zones.revision())).transpose()?;
    let (directives, alerts) = (reader.directives_revision()?, alerts.filter(|_| zones.is_some()));
    Ok(([(header::CACHE_CONTROL, "no-store")], Json(Revisions { directives, history, zones, alerts })))
}
