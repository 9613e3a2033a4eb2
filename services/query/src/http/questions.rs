//! `GET /v1/near`, `/v1/at`, `/v1/players`, `/v1/players/{player}/journey`, `/v1/sessions` and `/v1/heatmap`.

use axum::{
    Json,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use spoor_api::{
    live::Kinds,
    questions::{Moment, Near},
};
use spoor_bus::Detail;
use spoor_model::{InstanceId, Surface, Window};
use spoor_paths::{Cells, Circle, Filter};
use spoor_runtime::{Params, Problem, now_ms};

use super::{accept, caller::Caller, csv, delivery, filters};
use crate::{
    limits::compute,
    questions::{
        at::Positions,
        cursor::Cursor,
        gaps,
        heatmap::Heat,
        journey::Stays,
        near::Visits,
        players::PlayerList,
        scan::{self, Question},
    },
    reading::View,
};

const DEFAULT_RADIUS: f64 = 32.0;
const DEFAULT_CELL: u32 = 8;
const MAX_CELL: u32 = 65_536;

/// Far beyond any map, and small enough to be squared.
const MAX_TILES: f64 = 1e9;

/// An asker's "now" may be this far ahead of ours.
const CLOCK_SLACK_MS: i64 = 2000;

/// Play that is dated further ahead than this has not happened: its clock was wrong.
const LONGEST_LEAD_MS: i64 = 60_000;

pub async fn near(caller: Caller, headers: HeaderMap, mut params: Params) -> Result<Response, Problem> {
    let mut filter = filters::movers(filters::place_and_time(&mut params)?, &mut params, Kinds::All)?;
    let (x, y, radius) = (tiles(&mut params, "x")?, tiles(&mut params, "y")?, tiles(&mut params, "radius")?);
    let (limit, first) = (filters::limit(&mut params)?, params.take("cursor")?.unwrap_or(Cursor::FIRST));
    params.finish()?;
    let place = require_one_surface(&filter)?;
    let circle = Circle { x: required("x", x)?, y: required("y", y)?, radius: radius.unwrap_or(DEFAULT_RADIUS) };
    if circle.radius < 0.0 {
        return Err(Problem::bad_request("parameter `radius`: must be 0 or more"));
    }

    let now_ms = now_ms();
    filter.window.to_ms = filter.window.to_ms.min(now_ms + LONGEST_LEAD_MS);
    let asked = filter.window;
    if asked.from_ms > now_ms + CLOCK_SLACK_MS {
        let [from, now] = [asked.from_ms, now_ms].map(spoor_api::time::spell);
        return Err(Problem::bad_request(format_args!("`from` ({from}) is in the future: it is now {now}")));
    }

    let unwatched = caller.service.budget.limited(gaps::find(&caller.reader, &filter, &place, now_ms)).await?;
    let (instance, surface) = place.clone();
    let question = |view: &View| {
        let window = asked.intersection(view.window()).unwrap_or(Window::NEVER);
        Visits::new(surface, circle, window, view.world_runs(&instance), first)
    };
    answer(
        &caller,
        Filter { surface: None, window: Visits::bearing_on(asked), ..filter },
        question,
        move |mut visits, view| {
            let gaps = unwatched.with(visits.take_holes());
            let (visits, next) = visits.page(limit);
            let near = Near { visits, gaps, coverage: view.coverage(), next: next.map(|next| next.to_string()) };
            if accept::prefers(&headers, spoor_api::csv::MEDIA_TYPE) {
                return csv::visits(near, &place, first).into_response();
            }
            ([(header::VARY, "accept")], Json(near)).into_response()
        },
    )
    .await
}

pub async fn at(caller: Caller, mut params: Params) -> Result<Response, Problem> {
    let filter = filters::movers(filters::place(&mut params)?, &mut params, Kinds::Player)?;
    let time_ms = params.take_time("time", now_ms())?;
    params.finish()?;

    let question = Positions::new(required("time", time_ms)?);
    let filter = Filter { window: question.window(), ..filter };
    let shape = |found: Positions, view: &View| Json(Moment { positions: found.by_name(), coverage: view.coverage() });
    answer(&caller, filter, |_| question, shape).await
}

pub async fn players(caller: Caller, mut params: Params) -> Result<Response, Problem> {
    let filter = filters::players(&mut params)?;
    let (limit, first) = (filters::limit(&mut params)?, params.take("cursor")?);
    params.finish()?;

    let question = |view: &View| PlayerList::new(view.window(), first, limit, now_ms());
    answer(&caller, filter, question, |list, view| Json(list.page(view.coverage()))).await
}

pub async fn journey(caller: Caller, mut params: Params) -> Result<Response, Problem> {
    let player = caller.in_path.player();
    let place_and_time = filters::place_and_time(&mut params)?;
    let filter = Filter { player: Some(player), kind: filters::kind(&mut params, Kinds::Player)?, ..place_and_time };
    let (limit, first) = (filters::limit(&mut params)?, params.take("cursor")?.unwrap_or(Cursor::FIRST));
    params.finish()?;

    let question = |view: &View| Stays::new(view.window(), first, limit);
    answer(&caller, filter, question, |stays, view| Json(stays.journey(view.coverage()))).await
}

pub async fn sessions(caller: Caller, mut params: Params) -> Result<Response, Problem> {
    let caller = caller.take_hidden(&mut params)?;
    let filter = filters::movers(filters::place_and_time(&mut params)?, &mut params, Kinds::Player)?;
    let (limit, first) = (filters::limit(&mut params)?, params.take("cursor")?.unwrap_or(Cursor::FIRST));
    params.finish()?;

    let question = |view: &View| Stays::new(view.window(), first, limit);
    answer(&caller, filter, question, |stays, view| Json(stays.page(view.coverage()))).await
}

pub async fn heatmap(caller: Caller, mut params: Params) -> Result<Response, Problem> {
    let filter = filters::movers(filters::place_and_time(&mut params)?, &mut params, Kinds::Player)?;
    let side = filters::number(&mut params, "cell", 1..=MAX_CELL, "must be a whole number of tiles from 1 to 65536")?;
    let min = [tiles(&mut params, "minX")?, tiles(&mut params, "minY")?].map(|edge| edge.unwrap_or(-MAX_TILES));
    let max = [tiles(&mut params, "maxX")?, tiles(&mut params, "maxY")?].map(|edge| edge.unwrap_or(MAX_TILES));
    params.finish()?;
    require_one_surface(&filter)?;
    if min[0] > max[0] || min[1] > max[1] {
        return Err(Problem::bad_request("`minX` and `minY` must not be over `maxX` and `maxY`"));
    }

    let cells = Cells::covering(side.unwrap_or(DEFAULT_CELL), min, max);
    let question = |view: &View| Heat::new(cells, view.window(), caller.service.budget.config.max_cells);
    answer(&caller, filter, question, |heat, view| Json(heat.into_map(view.coverage()))).await
}

/// Puts a question about the view, whose window is known once the world is, and shapes its answer.
async fn answer<Q: Question, A: IntoResponse>(
    caller: &Caller,
    filter: Filter,
    question: impl FnOnce(&View) -> Q,
    shape: impl FnOnce(Q, &View) -> A + Send + 'static,
) -> Result<Response, Problem> {
    let work = |mut turn| async move {
        let view = caller.reader.view(filter, Detail::Track).await?;
        let question = question(&view);
        let (question, view, reservation) = scan::run(view, &mut turn, question).await?;
        compute(move || delivery::holding_whole(shape(question, &view).into_response(), reservation)).await
    };
    caller.service.budget.budgeted(work).await
}

fn tiles(params: &mut Params, name: &'static str) -> Result<Option<f64>, Problem> {
    filters::number(params, name, -MAX_TILES..=MAX_TILES, "must be a number of tiles, at most a billion")
}

fn required<T>(name: &str, value: Option<T>) -> Result<T, Problem> {
    value.ok_or_else(|| Problem::bad_request(format_args!("parameter `{name}` is required")))
}

fn require_one_surface(filter: &Filter) -> Result<(InstanceId, Surface), Problem> {
    Ok((required("instance", filter.instance.clone())?, required("surface", filter.surface.clone())?))
}
