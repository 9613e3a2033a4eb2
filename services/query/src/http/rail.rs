//! The rail planner's socket, its geometries, and a path code's blueprint and check.

use axum::{
    Json,
    extract::ws::{WebSocketUpgrade, rejection::WebSocketUpgradeRejection},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use spoor_api::{
    access::SUBPROTOCOL,
    rail::{self, Geometries},
};
use spoor_rail::{Geometry, Line, RailEnd};
use spoor_runtime::{Params, Problem};

use super::{caller::Caller, terrain::wanted};
use crate::rail::{
    THREAD, serve,
    wire::{self, MAX_PIECES},
};

/// Room for the code of [`MAX_PIECES`] laid curves.
const MAX_REQUEST_BYTES: usize = 8 << 10;
/// Far more than the code of any line that a search can hold.
const MAX_ANSWER_BYTES: usize = 4 << 20;

pub async fn plan(
    caller: Caller,
    params: Params,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Problem> {
    let wanted = wanted(&caller, params)?;
    let upgrade = upgrade.map_err(|rejection| {
        let detail = format!("the rail planner is a WebSocket: {}", rejection.body_text());
        Problem::new(StatusCode::UPGRADE_REQUIRED, detail)
    })?;
    Ok(upgrade
        .protocols([SUBPROTOCOL])
        .read_buffer_size(MAX_REQUEST_BYTES)
        .max_message_size(MAX_REQUEST_BYTES)
        .max_frame_size(MAX_REQUEST_BYTES)
        .write_buffer_size(0)
        .max_write_buffer_size(MAX_ANSWER_BYTES)
        .on_upgrade(async move |socket| {
            serve(&caller.service.planners, socket, caller.reader, wanted, &caller.grant).await
        }))
}

pub async fn geometries(params: Params) -> Result<Json<Geometries>, Problem> {
    params.finish()?;
    Ok(Json(wire::geometries()))
}

pub async fn line(caller: Caller, mut params: Params) -> Result<Json<rail::Line>, Problem> {
    let line = take_line(&mut params)?;
    params.finish()?;
    let place = caller.service.planners.exports.clone().try_acquire_owned();
    let place = place.map_err(|_| Problem::unavailable("too many blueprints are being written"))?;
    // The work holds its place, since it stays in line even if the client goes.
    Ok(Json(THREAD.run(move || (spoor_api::rail::Line::from(&line), place)).await?.0))
}

pub async fn check(caller: Caller, mut params: Params) -> Result<impl IntoResponse, Problem> {
    let (line, wanted) = (take_line(&mut params)?, wanted(&caller, params)?);
    let place = caller.service.planners.exports.try_acquire();
    let _place = place.map_err(|_| Problem::unavailable("too many railways are being checked"))?;
    let check = caller.service.budget.in_time(crate::rail::check(&line, caller.reader.clone(), wanted)).await?;
    Ok(([(header::CACHE_CONTROL, "no-store")], Json(check)))
}

fn take_line(params: &mut Params) -> Result<Line, Problem> {
    let geometry = params.take_with("geometry", Geometry::named)?.unwrap_or(Geometry::current());
    let (from, pieces) = (params.take::<RailEnd>("from")?, params.take::<usize>("pieces")?);
    let bits: String = params.take("bits")?.unwrap_or_default();
    let (from, pieces) = from.zip(pieces).ok_or_else(|| Problem::bad_request("`from` and `pieces` are required"))?;
    if pieces > MAX_PIECES {
        return Err(Problem::bad_request(format_args!("`pieces` must be at most {MAX_PIECES}")));
    }
    // In a query string, a `+` that was not escaped arrives as a space.
    Line::from_code(geometry, from, pieces, &bits.replace(' ', "+")).map_err(Problem::bad_request)
}
