//! `GET /v1/status`, and dismissing an instance from it.

use axum::{Json, http::StatusCode, response::IntoResponse};
use spoor_api::{access::Scope, status::Dismissed};
use spoor_runtime::{Params, Problem, units};

use super::{
    bodies::{Body, unstored, whole},
    caller::Caller,
};
use crate::fleet::Terms;

/// Six heartbeats, and the time after which a session ends.
const SILENT_AFTER_MS: i64 = 60_000;

pub async fn get(caller: Caller, mut params: Params) -> Result<impl IntoResponse, Problem> {
    let silent_after = params.take_with("silentAfter", units::duration)?;
    params.finish()?;
    let reach = caller.grant.reach(Scope::Moderate);
    // Counts and times take in every player, up to the present.
    if !reach.hidden || !reach.delay.is_zero() {
        return Err(Problem::new(StatusCode::FORBIDDEN, "the status needs a token with the scope `moderate`"));
    }
    let survey = caller.service.fleet.survey().await;
    let status = survey.status(&Terms {
        sees: &|instance| reach.has(instance),
        sees_all: reach.instances.is_none(),
        is_admin: caller.grant.allows(Scope::Admin),
        silent_after_ms: silent_after.map_or(SILENT_AFTER_MS, |after| after.as_millis() as i64),
    });
    Ok(unstored(status))
}

pub async fn dismiss(caller: Caller, params: Params, body: Body) -> Result<Json<Dismissed>, Problem> {
    params.finish()?;
    if !whole(body)?.is_empty() {
        return Err(Problem::bad_request("this route takes no body, so nothing was changed"));
    }
    let instance_id = caller.in_path.instance.clone().expect("the route's path has an instance");
    caller.service.fleet.dismiss(&instance_id).await?;
    Ok(Json(Dismissed { instance_id }))
}
