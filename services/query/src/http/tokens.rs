//! Listing, making and revoking tokens.

use std::sync::Arc;

use axum::{
    Extension, Json, Router,
    extract::State,
    http::StatusCode,
    response::IntoResponse,
    routing::{delete, get, post},
};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use spoor_api::tokens::{
    self, MAX_NOTES, MadeToken, NewToken, NotedTokens, Readmitted, RevokedTokens, TokenNotes, Tokens,
};
use spoor_runtime::{AuditNote, Claims, Grant, Params, Problem, now_ms};

use super::{
    bodies::{Body, unstored, whole},
    path_names::{Names, names},
    service::Service,
};
use crate::admin::no_secret;

/// A token has to fit a request's header.
const MAX_INSTANCES: usize = 256;

pub fn routes() -> Router<Arc<Service>> {
    Router::new()
        .route(tokens::PATH, get(list).post(make).patch(note))
        .route(tokens::REVOKE_ROUTE, delete(revoke))
        .route(tokens::READMIT_ROUTE, post(readmit))
}

async fn list(
    State(service): State<Arc<Service>>,
    Extension(grant): Extension<Grant>,
    params: Params,
) -> Result<impl IntoResponse, Problem> {
    check(&grant, params)?;
    let are_logins = !service.logins.list().is_empty();
    Ok(unstored(Tokens { tokens: service.admin.tokens_and_logins(grant.access(), are_logins).await? }))
}

async fn make(
    State(service): State<Arc<Service>>,
    Extension(grant): Extension<Grant>,
    params: Params,
    body: Body,
) -> Result<impl IntoResponse, Problem> {
    check(&grant, params)?;
    let refuse = |why: String| Problem::bad_request(format_args!("cannot make that token: {why}"));
    let NewToken { name, scopes, instances, expires_ms } = object(&whole(body)?).map_err(refuse)?;
    if instances.len() > MAX_INSTANCES {
        return Err(refuse(format!("it can be limited to {MAX_INSTANCES} instances at most")));
    }
    if expires_ms.is_some_and(|expires_ms| expires_ms <= now_ms()) {
        return Err(refuse("`expiresMs` has passed; give Unix milliseconds".into()));
    }
    let instances = instances.iter().map(|id| id.parse().map_err(|rule| refuse(format!("each instance {rule}"))));
    let instances = instances.collect::<Result<_, _>>()?;
    let expires_s = expires_ms.map(|expires_ms| expires_ms.saturating_add(999) / 1000);
    let claims = Claims { name, instances, expires_s, ..Claims::new(scopes) };
    let maker = grant.claims().map(Claims::as_maker);
    let (claims, token) = service.admin.issue_for(maker, grant.access(), claims).await?;
    tracing::info!(token = grant.token_id().unwrap_or("none"), made = claims.id, "token made");
    Ok((StatusCode::CREATED, Extension(AuditNote::made(&claims)), unstored(MadeToken { token, token_id: claims.id })))
}

async fn note(
    State(service): State<Arc<Service>>,
    Extension(grant): Extension<Grant>,
    params: Params,
    body: Body,
) -> Result<impl IntoResponse, Problem> {
    check(&grant, params)?;
    let refuse = |why: String| Problem::bad_request(format_args!("cannot take the notes: {why}"));
    let TokenNotes { notes } = object(&whole(body)?).map_err(refuse)?;
    if notes.len() > MAX_NOTES {
        return Err(refuse(format!("send {MAX_NOTES} at most")));
    }
    let read =
        |note: &String| grant.access().secrets.iter().find_map(|secret| secret.read_note(note))?.record(now_ms());
    let records = Vec::from_iter(notes.iter().filter_map(read));
    let token_ids = Vec::from_iter(records.iter().map(|record| record.id.clone()));
    let holders = Vec::from_iter(records.iter().map(|record| record.name.as_deref().unwrap_or("-"))).join(",");
    let noted =
        AuditNote { parameters: vec![("tokenId", token_ids.join(",")), ("name", holders)], ..AuditNote::default() };
    service.admin.list_records(records).await?;
    Ok((Extension(noted), Json(NotedTokens { token_ids })))
}

async fn revoke(
    State(service): State<Arc<Service>>,
    Extension(grant): Extension<Grant>,
    path: Names<String>,
    mut params: Params,
    body: Body,
) -> Result<(Extension<AuditNote>, Json<RevokedTokens>), Problem> {
    let is_forced = params.take("force")?.unwrap_or(false);
    check(&grant, params)?;
    // A body that was ignored could have been meant to narrow the revocation.
    if !whole(body)?.is_empty() {
        return Err(Problem::bad_request("this route takes no body: the path names what to revoke"));
    }
    let revoked = service.admin.revoke(grant.access(), names(path)?.trim(), is_forced).await?;
    let ids = Vec::from_iter(revoked.revoked.iter().map(|token| token.token_id.as_str())).join(",");
    tracing::info!(token = grant.token_id().unwrap_or("none"), revoked = ids, "tokens revoked");
    Ok((Extension(AuditNote { parameters: vec![("tokenId", ids)], ..AuditNote::default() }), Json(revoked)))
}

async fn readmit(
    State(service): State<Arc<Service>>,
    Extension(grant): Extension<Grant>,
    path: Names<String>,
    params: Params,
) -> Result<Json<Readmitted>, Problem> {
    check(&grant, params)?;
    let name = names(path)?;
    service.admin.readmit(name.trim()).await?;
    Ok(Json(Readmitted { name }))
}

fn check(grant: &Grant, params: Params) -> Result<(), Problem> {
    params.finish()?;
    if grant.access().is_open() { Err(no_secret()) } else { Ok(()) }
}

/// Serde would also take an array for the object.
fn object<T: DeserializeOwned>(body: &[u8]) -> Result<T, String> {
    let read = serde_json::from_slice::<Map<String, Value>>(body).and_then(|_| serde_json::from_slice(body));
    read.map_err(|error| format!("the body must be a JSON object as /openapi.json describes it: {error}"))
}
