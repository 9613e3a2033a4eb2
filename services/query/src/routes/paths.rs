//! `GET /v1/paths`.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::State,
    response::{IntoResponse, Response},
};
use spoor_api::history::{Paths, SessionPath};
use spoor_bus::Detail;
use spoor_runtime::{Grant, Params, Problem};
use spoor_track::{Grid, Piece, Point, Rules, Window, leg, simplify};

use super::filters;
use crate::{
    cursor::Cursor,
    history::{History, compute, seen_by},
    page::{Found, Page},
};

pub async fn list(
    State(history): State<Arc<History>>,
    Extension(grant): Extension<Grant>,
    mut params: Params,
) -> Result<Response, Problem> {
    let filter = filters::sessions(&mut params)?;
    let tolerance = params.take_with("tolerance", |text| {
        text.parse()
            .ok()
            .filter(|tiles: &f64| tiles.is_finite() && *tiles >= 0.0)
            .ok_or("must be a number of tiles, 0 or more")
    })?;
    let limit = filters::limit(&mut params)?;
    let first = params.take("cursor")?.unwrap_or(Cursor::FIRST);
    params.finish()?;

    let question = async {
        let view = history.view(seen_by(&grant, filter), Detail::Track).await?;
        let page = Page::read(&history.reader, view.sources()?, &view.filter, first, limit).await?;
        let (window, partial) = (view.filter.window, view.partial);
        compute(move || {
            let sessions = page.sessions.into_values().map(|found| path(found, window, tolerance)).collect();
            Json(Paths { sessions, partial, next: page.next.map(|next| next.to_string()) }).into_response()
        })
        .await
    };
    history.limited(question).await
}

fn path(found: Found, window: Window, tolerance: Option<f64>) -> SessionPath {
    // The stored path has used up its ε already, which is less than two steps of its grid.
    let used = found.pieces.iter().map(|piece| piece.grid.tiles(2)).fold(0.0, f64::max);
    let coarser =
        tolerance.filter(|tiles| *tiles > used).map(|tiles| Rules { epsilon: tiles - used, ..Rules::default() });
    let rows = |points: &[Point]| points.iter().map(|p| (p.time_ms, p.tick.get(), p.x, p.y)).collect();
    let legs = Piece::join(found.pieces);
    let legs = legs.iter().filter_map(|points| leg::clip(points, window)).map(|points| match &coarser {
        Some(rules) => rows(&simplify(points, rules, Grid::FINEST)),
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
