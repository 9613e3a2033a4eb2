//! Answers every request that comes with a share's token. No other handler sees one.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::{MatchedPath, Request, State},
    handler::Handler,
    http::{HeaderMap, HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use spoor_api::{
    actions,
    csv::MEDIA_TYPE,
    history::{Paths, SessionPath},
    live::Kinds,
    questions::{Near, Visit},
    revisions::{self, Revisions},
    shares::{EVIDENCE_PATH, Evidence, GROUND_PATH, ShareRecord},
};
use spoor_model::{Kind, Window};
use spoor_paths::{Circle, Filter, Passage};
use spoor_runtime::{Grant, Params, Problem, now_ms};

use super::{accept, actions::BYTES_PER_ACTION, csv, delivery, filters, service::Service, shares::record_of};
use crate::{
    evidence::{Exhibit, Stay, WantedActions, outside},
    limits::{Budget, compute},
    questions::{cursor::Cursor, distance::to_hundredths},
    reading::Audience,
};

/// The middleware.
pub async fn divert(State(service): State<Arc<Service>>, request: Request, next: Next) -> Response {
    if request.extensions().get::<Grant>().is_none_or(|grant| grant.share().is_none()) {
        return next.run(request).await;
    }
    // This layer also lies around a path's answer to a method that it does not take.
    if ![Method::GET, Method::HEAD].contains(request.method()) {
        return outside().into_response();
    }
    let mut response = Handler::call(answer, request, service).await;
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

/// What a share's own routes answer to everyone else.
pub async fn refuse() -> Problem {
    Problem::new(StatusCode::FORBIDDEN, "this route takes only the token of an evidence link, from POST /v1/shares")
}

async fn answer(
    State(service): State<Arc<Service>>,
    Extension(grant): Extension<Grant>,
    route: MatchedPath,
    headers: HeaderMap,
    mut params: Params,
) -> Result<Response, Problem> {
    let share = grant.claims().and_then(record_of).ok_or_else(outside)?;
    let service = service.answering(&grant);
    let (reader, budget) = (service.history.reader(Audience::PUBLIC), &*service.budget);
    let ShareRecord { x, y, radius, from_ms, to_ms, .. } = share;
    let place = (share.instance_id.clone(), share.surface.clone());
    let exhibit = Exhibit::new(&reader, place, Circle { x, y, radius }, Window { from_ms, to_ms });
    let as_csv = accept::prefers(&headers, MEDIA_TYPE);
    match route.as_str() {
        "/v1/paths" => paths(budget, exhibit, params, as_csv).await,
        "/v1/near" => near(budget, exhibit, params, as_csv).await,
        actions::PATH => list_actions(budget, exhibit, params, as_csv).await,
        revisions::PATH => {
            params.finish()?;
            let directives = reader.directives_revision()?;
            Ok(Json(Revisions { directives, history: None, zones: None, alerts: None }).into_response())
        }
        EVIDENCE_PATH => {
            params.finish()?;
            let facts = async { Ok((exhibit.instance_name().await?, exhibit.ground_times().await)) };
            let (instance_name, ground_ms) = budget.limited(facts).await?;
            Ok(Json(Evidence { share, instance_name, ground: exhibit.ground_area(), ground_ms }).into_response())
        }
        GROUND_PATH => {
            let time_ms = params.take_time("time", now_ms())?;
            params.finish()?;
            Ok(([(header::CONTENT_TYPE, "image/png")], budget.limited(exhibit.ground(time_ms)).await?).into_response())
        }
        _ => Err(outside()),
    }
}

/// Each stay in the circle is a session of its own.
async fn paths(budget: &Budget, exhibit: Exhibit, mut params: Params, as_csv: bool) -> Result<Response, Problem> {
    let exhibit = exhibit.narrowed(movers(&mut params)?)?;
    // The paths are always cut, as exact as any tolerance asks, and too short to divide.
    let _: (Option<bool>, Option<f64>) = (params.take("cut")?, params.take("tolerance")?);
    let _: (Option<bool>, Option<u32>) = (params.take("split")?, params.take("points")?);
    let (limit, first) = (filters::limit(&mut params)?, params.take("cursor")?.unwrap_or(Cursor::FIRST));
    params.finish()?;

    let work = |mut turn| async move {
        let (stays, coverage, reservation) = exhibit.stays(&mut turn).await?;
        compute(move || {
            let (stays, next) = page(stays, |stay| stay.cursor, first, limit);
            let session = |Stay { player, cursor, points }| SessionPath {
                session_id: cursor.id,
                player_id: player,
                instance_id: exhibit.instance.clone(),
                surface: exhibit.surface.clone(),
                kind: Kind::Player,
                start_ms: cursor.start_ms,
                end_ms: points.last().map(|last| last.time_ms),
                end_reason: None,
                legs: vec![points.iter().map(|point| (point.time_ms, point.tick.get(), point.x, point.y)).collect()],
            };
            let bytes: usize = stays.iter().map(|stay| size_of_val(&stay.points[..]) + size_of::<SessionPath>()).sum();
            let paths = Paths { sessions: stays.into_iter().map(session).collect(), coverage, next };
            if as_csv {
                return delivery::holding(csv::paths(paths, first, 0).into_response(), reservation, bytes);
            }
            delivery::holding_whole(Json(paths).into_response(), reservation)
        })
        .await
    };
    budget.budgeted(work).await
}

async fn near(budget: &Budget, exhibit: Exhibit, mut params: Params, as_csv: bool) -> Result<Response, Problem> {
    let exhibit = exhibit.narrowed(movers(&mut params)?)?;
    let circle = circle(&exhibit, &mut params)?;
    let (limit, first) = (filters::limit(&mut params)?, params.take("cursor")?.unwrap_or(Cursor::FIRST));
    params.finish()?;

    let work = |mut turn| async move {
        let gaps = exhibit.gaps().await?;
        let (stays, coverage, reservation) = exhibit.stays(&mut turn).await?;
        compute(move || {
            let visit = |stay: &Stay, Passage { enter_ms, exit_ms, closest_ms, distance }| Visit {
                player_id: stay.player.clone(),
                kind: Kind::Player,
                session_id: stay.cursor.id,
                world_id: None,
                enter_ms,
                exit_ms,
                closest_ms,
                distance: to_hundredths(distance),
            };
            let passages =
                stays.iter().flat_map(|stay| circle.passages(&stay.points).into_iter().map(move |it| (stay, it)));
            let visits = passages.map(|(stay, passage)| visit(stay, passage)).collect();
            let (visits, next) =
                page(visits, |it: &Visit| Cursor { start_ms: it.enter_ms, id: it.session_id }, first, limit);
            let (near, place) = (Near { visits, gaps, coverage, next }, (exhibit.instance, exhibit.surface));
            let response =
                if as_csv { csv::visits(near, &place, first).into_response() } else { Json(near).into_response() };
            delivery::holding_whole(response, reservation)
        })
        .await
    };
    budget.budgeted(work).await
}

async fn list_actions(
    budget: &Budget,
    exhibit: Exhibit,
    mut params: Params,
    as_csv: bool,
) -> Result<Response, Problem> {
    let exhibit = exhibit.narrowed(filters::players(&mut params)?)?;
    let wanted = WantedActions {
        words: params.take("action")?,
        circle: circle(&exhibit, &mut params)?,
        limit: filters::limit(&mut params)?,
        first: params.take("cursor")?,
    };
    params.finish()?;

    let is_first = wanted.first.is_none();
    let work = |mut turn| async move {
        let page = exhibit.actions(wanted, &mut turn).await?;
        let reservation = turn.reserve_for_page(page.actions.len() * BYTES_PER_ACTION).await?;
        compute(move || {
            let response =
                if as_csv { csv::actions(page, is_first).into_response() } else { Json(page).into_response() };
            delivery::holding_whole(response, reservation)
        })
        .await
    };
    budget.budgeted(work).await
}

fn movers(params: &mut Params) -> Result<Filter, Problem> {
    filters::movers(filters::place_and_time(params)?, params, Kinds::Player)
}

/// The circle that is asked about, which is the share's own by default, and has to meet it.
fn circle(exhibit: &Exhibit, params: &mut Params) -> Result<Circle, Problem> {
    let own = exhibit.circle();
    let asked = match (filters::tiles(params, "x")?, filters::tiles(params, "y")?, filters::radius(params)?) {
        (Some(x), Some(y), radius) => Circle { x, y, radius: radius.unwrap_or(filters::DEFAULT_RADIUS) },
        (None, None, None) => own,
        _ => return Err(Problem::bad_request("a circle needs both `x` and `y`")),
    };
    if (asked.x - own.x).hypot(asked.y - own.y) <= asked.radius + own.radius { Ok(asked) } else { Err(outside()) }
}

/// About `limit` items from `first` on, and the next page's cursor. Items that have one cursor share a page.
fn page<T>(mut items: Vec<T>, cursor: impl Fn(&T) -> Cursor, first: Cursor, limit: usize) -> (Vec<T>, Option<String>) {
    items.retain(|item| first <= cursor(item));
    items.sort_by_key(&cursor);
    let last = items.get(limit - 1).map(&cursor);
    let rest = items.split_off(items.partition_point(|item| last.is_none_or(|last| cursor(item) <= last)));
    (items, rest.first().map(|item| cursor(item).to_string()))
}
