//! `GET /v1/paths`.

mod long;

use std::{mem, time::Duration};

use axum::{
    Json,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use spoor_api::{
    history::{MAX_PAGE_POINTS, NEXT_HEADER, Paths, SessionPath},
    live::Kinds,
    packed_paths,
};
use spoor_model::{Point, Window};
use spoor_paths::{Grid, Piece, Rules, leg, simplify};
use spoor_runtime::{Params, Problem};
use tokio::time::timeout;

use super::{accept, caller::Caller, csv, delivery, filters};
use crate::{
    limits::{Turn, compute},
    questions::{
        cursor::{Cursor, Start},
        page::{Found, Page, Size},
    },
    reading::View,
};

/// The memory for a point while its page is worked out: decoded, and then also encoded.
const PACKED_POINT_BYTES: usize = size_of::<Point>() + 24;
const JSON_POINT_BYTES: usize = size_of::<Point>() + 64;
const SESSION_BYTES: usize = 1024;

/// A page of this size is modest enough never to wait for a reader. One that has waited this long becomes such a page.
const MODEST: Size = Size { sessions: 1000, points: 30_000 };
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// The most points that are held at once, where a session cannot be divided.
const MAX_HELD_POINTS: usize = 2_000_000;

type Row = (i64, u64, f64, f64);

/// How stored pieces become the legs of an answer.
#[derive(Clone, Copy)]
struct Shape {
    window: Window,
    cut: bool,
    tolerance: Option<f64>,
}

pub async fn list(caller: Caller, headers: HeaderMap, mut params: Params) -> Result<Response, Problem> {
    let filter = filters::movers(filters::place_and_time(&mut params)?, &mut params, Kinds::Player)?;
    let tolerance = filters::number(&mut params, "tolerance", 0.0..=f64::MAX, "must be a number of tiles, 0 or more")?;
    let points =
        filters::number(&mut params, "points", 1..=MAX_PAGE_POINTS, "must be a whole number from 1 to 500000")?;
    let size = Size { sessions: filters::limit(&mut params)?, points: points.unwrap_or(MAX_PAGE_POINTS) };
    let start: Start = params.take("cursor")?.unwrap_or(Cursor::FIRST.into());
    let (cut, split): (Option<bool>, Option<bool>) = (params.take("cut")?, params.take("split")?);
    let caller = caller.take_hidden(&mut params)?;
    params.finish()?;

    let packed = accept::prefers(&headers, packed_paths::MEDIA_TYPE);
    let as_csv = !packed && accept::prefers(&headers, spoor_api::csv::MEDIA_TYPE);
    let (cut, split) = (cut.unwrap_or(as_csv), split.unwrap_or(as_csv));
    let point_bytes = if packed { PACKED_POINT_BYTES } else { JSON_POINT_BYTES };

    let question = async move |mut turn: Turn<'_>| {
        let (mut page, view) = Page::find(&caller.reader, filter, start, size, &mut turn).await?;
        let shape = Shape { window: view.window(), cut, tolerance };
        let (mut counted, mut patience) = (None, LONGEST_WAIT);
        let (reservation, bytes) = loop {
            if split {
                page.divide(shape.window);
            } else if page.is_overfull() && !packed && !as_csv {
                return undivided(page, view, shape, turn).await;
            }
            let room = counted.unwrap_or_else(|| page.likely_points(shape.window));
            refuse_too_many(room, &turn)?;
            let bytes = room * point_bytes + page.sessions.len() * SESSION_BYTES;
            let Ok(reservation) = timeout(patience, turn.reserve_in_line(bytes)).await else {
                page.shorten(MODEST);
                (counted, patience) = (None, Duration::MAX);
                continue;
            };
            match page.read_pieces(&view, room).await? {
                points if points > room => counted = Some(points),
                _ => break (reservation, bytes),
            }
        };
        let coverage = view.coverage();
        compute(move || {
            let earlier_legs = if page.sessions.contains_key(&start.session) { start.ended_legs } else { 0 };
            let mut sessions = Vec::from_iter(page.sessions.into_values().map(|found| shape.path(found)));
            let mut next = page.next.map(Start::from);
            if let Some((next, rest_ms)) = next.as_mut().zip(page.rest_ms) {
                let ended_legs = sessions.first_mut().map_or(0, |part| end_part(part, rest_ms, as_csv));
                (next.from_ms, next.ended_legs) = (Some(rest_ms), earlier_legs.saturating_add(ended_legs));
            }
            let paths = Paths { sessions, coverage, next: next.map(|next| next.to_string()) };
            if as_csv {
                let response = csv::paths(paths, start.session, earlier_legs).into_response();
                return delivery::holding(response, reservation, bytes);
            }
            delivery::holding_whole(respond(paths, packed), reservation)
        })
        .await
    };
    caller.service.budget.budgeted(question).await
}

/// The JSON of a page whose one session is too large for it.
async fn undivided(mut page: Page, view: View, shape: Shape, mut turn: Turn<'_>) -> Result<Response, Problem> {
    page.shorten(MODEST);
    let next = page.next.map(|next| next.to_string());
    let parts = page.into_parts(shape.window);
    let points = parts.iter().map(Found::points).max().unwrap_or(0);
    refuse_too_many(points, &turn)?;
    let bytes = points * JSON_POINT_BYTES + parts.len() * SESSION_BYTES;
    let reservation = turn.reserve_in_line(bytes).await;
    let headers = [(header::VARY, "accept"), (header::CONTENT_TYPE, "application/json")];
    let body = long::body(view, parts, shape, next.clone())?;
    Ok(delivery::holding((headers, next.map(|next| [(NEXT_HEADER, next)]), body).into_response(), reservation, bytes))
}

fn refuse_too_many(points: usize, turn: &Turn<'_>) -> Result<(), Problem> {
    if points > MAX_HELD_POINTS {
        let why = format_args!("a session has {points} points in one part, and the limit is {MAX_HELD_POINTS}");
        return Err(turn.refuse(why, "add `split=true`, or narrow `from` and `to`"));
    }
    Ok(())
}

/// Counts the legs that end in a part. One that goes on shares its last point with the next part, except in CSV, whose
/// pages join into one file.
fn end_part(part: &mut SessionPath, rest_ms: i64, as_csv: bool) -> u32 {
    let count = part.legs.len() as u32;
    let Some(leg) = part.legs.last_mut().filter(|leg| leg.last().is_some_and(|last| last.0 >= rest_ms)) else {
        return count;
    };
    leg.truncate(leg.len() - usize::from(as_csv));
    count - 1
}

fn respond(paths: Paths, packed: bool) -> Response {
    let headers = ([(header::VARY, "accept")], paths.next.clone().map(|next| [(NEXT_HEADER, next)]));
    if packed {
        (headers, [(header::CONTENT_TYPE, packed_paths::MEDIA_TYPE)], packed_paths::encode(&paths)).into_response()
    } else {
        (headers, Json(paths)).into_response()
    }
}

impl Shape {
    fn path(self, mut found: Found) -> SessionPath {
        let (Self { window, cut, tolerance }, pieces) = (self, mem::take(&mut found.pieces));
        // The stored path has used up its ε already, which is less than two steps of its grid.
        let used = pieces.iter().map(|piece| piece.grid.tiles(2)).fold(0.0, f64::max);
        let coarser =
            tolerance.filter(|tiles| *tiles > used).map(|tiles| Rules { epsilon: tiles - used, ..Rules::default() });
        // A row is as large as a point, so it takes the point's place. Fresh memory would cost as much as the decoding.
        let rows = |points: Vec<Point>| points.into_iter().map(|p| (p.time_ms, p.tick.get(), p.x, p.y)).collect();
        let legs = Piece::join(pieces).into_iter().filter_map(|points| part(clipped(points, window)?, found.times));
        let legs = legs.map(|points| if cut { leg::cut(&points, window) } else { points });
        let legs = legs.map(|points| match &coarser {
            Some(rules) => rows(simplify(&points, rules, Grid::FINEST)),
            None => rows(points),
        });
        found.path(legs.collect())
    }
}

/// A leg's points of some times, if it has any, and the one that follows them.
fn part(mut points: Vec<Point>, times: Window) -> Option<Vec<Point>> {
    points.drain(..points.partition_point(|point| point.time_ms < times.from_ms));
    let own = points.partition_point(|point| point.time_ms <= times.to_ms);
    points.truncate(own + 1);
    (own > 0).then_some(points)
}

/// [`leg::clip`], in the leg's own memory.
fn clipped(mut points: Vec<Point>, window: Window) -> Option<Vec<Point>> {
    let count = leg::clip(&points, window)?.len();
    points.drain(..leg::reach(&points, window).start);
    points.truncate(count);
    Some(points)
}
