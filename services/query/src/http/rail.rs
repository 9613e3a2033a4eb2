//! The rail planner's socket, its geometries, and the way from a path code to a blueprint.

use axum::{
    Json,
    extract::ws::{WebSocketUpgrade, rejection::WebSocketUpgradeRejection},
    http::StatusCode,
    response::Response,
};
use spoor_api::{
    access::SUBPROTOCOL,
    rail::{self, Geometries},
};
use spoor_rail::{Geometry, Line, RailEnd};
use spoor_runtime::{Params, Problem};

use super::{caller::Caller, terrain::wanted};
use crate::rail::{THREAD, serve, wire};

const MAX_REQUEST_BYTES: usize = 1 << 10;
/// Far more than the code of any line that a search can hold.
const MAX_ANSWER_BYTES: usize = 4 << 20;
/// At least 28,000 tiles of line, and a few hundredths of a second to write out.
const MAX_PIECES: usize = 20_000;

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
    let geometry = params.take_with("geometry", Geometry::named)?.unwrap_or(Geometry::current());
    let (from, pieces) = (params.take::<RailEnd>("from")?, params.take::<usize>("pieces")?);
    let bits: String = params.take("bits")?.unwrap_or_default();
    params.finish()?;
    let (from, pieces) = from.zip(pieces).ok_or_else(|| Problem::bad_request("`from` and `pieces` are required"))?;
    if pieces > MAX_PIECES {
        return Err(Problem::bad_request(format_args!("`pieces` must be at most {MAX_PIECES}")));
    }
    // In a query string, a `+` that was not escaped arrives as a space.
    let line = Line::from_code(geometry, from, pieces, &bits.replace(' ', "+")).map_err(Problem::bad_request)?;
    let place = caller.service.planners.exports.clone().try_acquire_owned();
    let place = place.map_err(|_| Problem::unavailable("too many blueprints are being written"))?;
    // The work holds its place, since it stays in line even if the client goes.
    Ok(Json(THREAD.run(move || (spoor_api::rail::Line::from(&line), place)).await?.0))
}
