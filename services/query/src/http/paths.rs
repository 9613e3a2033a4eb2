//! `GET /v1/paths`.

use axum::{
    Json,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use spoor_api::{
    history::{NEXT_HEADER, Paths, SessionPath},
    live::Kinds,
    packed_paths,
};
use spoor_model::{Point, Window};
use spoor_paths::{Grid, Piece, Rules, leg, simplify};
use spoor_runtime::{Params, Problem};

use super::{accept, caller::Caller, csv, delivery, filters};
use crate::{
    limits::{Turn, compute},
    questions::{
        cursor::Cursor,
        page::{Found, Page},
    },
};

/// The memory for a point while its page is worked out: decoded, and then also encoded.
const PACKED_POINT_BYTES: usize = size_of::<Point>() + 24;
const JSON_POINT_BYTES: usize = size_of::<Point>() + 64;
const SESSION_BYTES: usize = 1024;

pub async fn list(caller: Caller, headers: HeaderMap, mut params: Params) -> Result<Response, Problem> {
    let filter = filters::movers(filters::place_and_time(&mut params)?, &mut params, Kinds::Player)?;
    let tolerance = filters::number(&mut params, "tolerance", 0.0..=f64::MAX, "must be a number of tiles, 0 or more")?;
    let limit = filters::limit(&mut params)?;
    let first = params.take("cursor")?.unwrap_or(Cursor::FIRST);
    let (cut, caller) = (params.take("cut")?, caller.take_hidden(&mut params)?);
    params.finish()?;

    let packed = accept::prefers(&headers, packed_paths::MEDIA_TYPE);
    let as_csv = !packed && accept::prefers(&headers, spoor_api::csv::MEDIA_TYPE);
    let cut = cut.unwrap_or(as_csv);
    let point_bytes = if packed { PACKED_POINT_BYTES } else { JSON_POINT_BYTES };

    let question = async move |mut turn: Turn<'_>| {
        let (mut page, view) = Page::find(&caller.reader, filter, first, limit, &mut turn).await?;
        let (window, mut room) = (view.window(), page.likely_points());
        let (reservation, bytes) = loop {
            let bytes = room * point_bytes + page.sessions.len() * SESSION_BYTES;
            let reservation = turn.reserve(bytes).await;
            match page.read_pieces(&view, room).await? {
                points if points > room => room = points,
                _ => break (reservation, bytes),
            }
        };
        let coverage = view.coverage();
        compute(move || {
            let sessions = page.sessions.into_values().map(|found| path(found, window, cut, tolerance)).collect();
            let paths = Paths { sessions, coverage, next: page.next.map(|next| next.to_string()) };
            if as_csv {
                return delivery::holding(csv::paths(paths, first).into_response(), reservation, bytes);
            }
            delivery::holding_whole(respond(paths, packed), reservation)
        })
        .await
    };
    caller.service.budget.budgeted(question).await
}

fn respond(paths: Paths, packed: bool) -> Response {
    let headers = ([(header::VARY, "accept")], paths.next.clone().map(|next| [(NEXT_HEADER, next)]));
    if packed {
        (headers, [(header::CONTENT_TYPE, packed_paths::MEDIA_TYPE)], packed_paths::encode(&paths)).into_response()
    } else {
        (headers, Json(paths)).into_response()
    }
}

fn path(found: Found, window: Window, cut: bool, tolerance: Option<f64>) -> SessionPath {
    // The stored path has used up its ε already, which is less than two steps of its grid.
    let used = found.pieces.iter().map(|piece| piece.grid.tiles(2)).fold(0.0, f64::max);
    let coarser =
        tolerance.filter(|tiles| *tiles > used).map(|tiles| Rules { epsilon: tiles - used, ..Rules::default() });
    // A row is as large as a point, so it takes the point's place. Fresh memory would cost as much as the decoding.
    let rows = |points: Vec<Point>| points.into_iter().map(|p| (p.time_ms, p.tick.get(), p.x, p.y)).collect();
    let legs = Piece::join(found.pieces).into_iter().filter_map(|points| clipped(points, window));
    let legs = legs.map(|points| if cut { leg::cut(&points, window) } else { points });
    let legs = legs.map(|points| match &coarser {
        Some(rules) => rows(simplify(&points, rules, Grid::FINEST)),
        None => rows(points),
    });
    SessionPath {
        session_id: found.session.id,
        player_id: found.session.player,
        instance_id: found.instance,
        surface: found.surface,
        kind: found.session.kind,
        start_ms: found.session.start_ms,
        end_ms: found.end.map(|end| end.time_ms),
        end_reason: found.end.map(|end| end.reason),
        legs: legs.collect(),
    }
}

/// [`leg::clip`], in the leg's own memory.
fn clipped(mut points: Vec<Point>, window: Window) -> Option<Vec<Point>> {
    let count = leg::clip(&points, window)?.len();
    points.drain(..leg::reach(&points, window).start);
    points.truncate(count);
    Some(points)
}
