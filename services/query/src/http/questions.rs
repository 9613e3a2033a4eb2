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

use super::{
    accept,
    caller::Caller,
    csv, delivery,
    filters::{self, MAX_TILES},
};
use crate::{
    limits::compute,
    questions::{
        actions::{ActionFilter, BUILT, Words},
        at::Positions,
        cursor::Cursor,
        deeds::Deeds,
        gaps,
        heatmap::{Heat, Things},
        journey::Stays,
        near::Visits,
        players::PlayerList,
        scan::{self, Question},
    },
    reading::View,
};

const DEFAULT_CELL: u32 = 8;
const MAX_CELL: u32 = 65_536;

pub async fn near(caller: Caller, headers: HeaderMap, mut params: Params) -> Result<Response, Problem> {
    let mut filter = filters::movers(filters::place_and_time(&mut params)?, &mut params, Kinds::All)?;
    let (x, y) = (filters::tiles(&mut params, "x")?, filters::tiles(&mut params, "y")?);
    let radius = filters::radius(&mut params)?.unwrap_or(filters::DEFAULT_RADIUS);
    let (limit, first) = (filters::limit(&mut params)?, params.take("cursor")?.unwrap_or(Cursor::FIRST));
    params.finish()?;
    let place = require_one_surface(&filter)?;
    let circle = Circle { x: required("x", x)?, y: required("y", y)?, radius };

    let now_ms = caller.reader.now_ms();
    filter.window = filters::so_far(filter.window, now_ms)?;
    let asked = filter.window;
    let unwatched = caller.service.budget.limited(gaps::find(&caller.reader, &filter, now_ms)).await?;
    let (instance, surface) = place.clone();
    let question = |view: &View| {
        let window = asked.intersection(view.window()).unwrap_or(Window::NEVER);
        Visits::new(Some(surface), circle, window, view.world_runs(&instance), first)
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

    let question = Positions::new(required("time", time_ms)?.min(caller.reader.past().to_ms));
    let filter = Filter { window: question.window(), ..filter };
    let shape = |found: Positions, view: &View| Json(Moment { positions: found.by_name(), coverage: view.coverage() });
    answer(&caller, filter, |_| question, shape).await
}

pub async fn players(caller: Caller, mut params: Params) -> Result<Response, Problem> {
    let filter = filters::players(&mut params)?;
    let (limit, first) = (filters::limit(&mut params)?, params.take("cursor")?);
    params.finish()?;

    let question = |view: &View| PlayerList::new(view.window(), first, limit, caller.reader.now_ms());
    answer(&caller, filter, question, |list, view| Json(list.page(view.coverage()))).await
}

pub async fn journey(caller: Caller, mut params: Params) -> Result<Response, Problem> {
    let player = caller.in_path.player();
    let place_and_time = filters::place_and_time(&mut params)?;
    let filter = Filter { player: Some(player), kind: filters::kind(&mut params, Kinds::Player)?, ..place_and_time };
    let (limit, first) = (filters::limit(&mut params)?, params.take("cursor")?.unwrap_or(Cursor::FIRST));
    params.finish()?;

    let Caller { service, grant, reader, .. } = &caller;
    let work = |mut turn| async move {
        let view = reader.view(filter.clone(), Detail::Track).await?;
        let stays = Stays::new(view.window(), first, limit);
        let (stays, view, reservation) = scan::run(view, &mut turn, stays).await?;
        let (mut journey, other_pages) = stays.journey(view.coverage());
        if grant.sees_actions() && !journey.sessions.is_empty() {
            let deeds = Deeds::new(journey.sessions, other_pages);
            let window = filter.window.intersection(deeds.window()).unwrap_or(Window::NEVER);
            let actions = ActionFilter::default().view(reader, Filter { window, ..filter }).await?;
            journey.sessions = actions.add_up(&mut turn, deeds).await?.into_page();
            journey.coverage.absorb(actions.records.coverage());
        }
        compute(move || delivery::holding_whole(Json(journey).into_response(), reservation)).await
    };
    service.budget.budgeted(work).await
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
    let has_kind = params.value_mut("kind").is_some();
    let filter = filters::movers(filters::place_and_time(&mut params)?, &mut params, Kinds::Player)?;
    let side = filters::number(&mut params, "cell", 1..=MAX_CELL, "must be a whole number of tiles from 1 to 65536")?;
    let [left, top, right, bottom] =
        filters::edges(&mut params)?.unwrap_or([-MAX_TILES, -MAX_TILES, MAX_TILES, MAX_TILES]);
    let of = params.take_with("of", |text| match text {
        "removals" => Ok(Words::removals()),
        BUILT => Ok(Words::built()),
        _ => Err("must be removals or built"),
    })?;
    params.finish()?;
    require_one_surface(&filter)?;

    let cells = Cells::covering(side.unwrap_or(DEFAULT_CELL), [left, top], [right, bottom]);
    let (budget, reader) = (&caller.service.budget, &caller.reader);
    let Some(words) = of else {
        let question = |view: &View| Heat::new(cells, view.window(), budget.config.max_cells);
        return answer(&caller, filter, question, |heat, view| Json(heat.into_map(view.coverage()))).await;
    };
    if let Some(refusal) = caller.grant.refuse_actions() {
        return Ok(refusal);
    }
    if has_kind {
        return Err(Problem::bad_request("`kind` does not go with `of`, since an action is neither body nor camera"));
    }
    // The outermost cells reach beyond the edges.
    let side = f64::from(cells.side);
    let edges = Some([left - side, top - side, right + side, bottom + side]);
    let work = |mut turn| async move {
        let actions = ActionFilter { edges, ..ActionFilter::of(words) }.view(reader, filter).await?;
        let things = Things::new(cells, budget.config.max_cells, budget.config.max_points);
        let things = actions.add_up(&mut turn, things).await?;
        let (reservation, coverage) = (turn.reserve(things.memory_bytes()).await, actions.records.coverage());
        compute(move || delivery::holding_whole(Json(things.into_map(coverage)).into_response(), reservation)).await
    };
    budget.budgeted(work).await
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

fn required<T>(name: &str, value: Option<T>) -> Result<T, Problem> {
    value.ok_or_else(|| Problem::bad_request(format_args!("parameter `{name}` is required")))
}

fn require_one_surface(filter: &Filter) -> Result<(InstanceId, Surface), Problem> {
    Ok((required("instance", filter.instance.clone())?, required("surface", filter.surface.clone())?))
}
