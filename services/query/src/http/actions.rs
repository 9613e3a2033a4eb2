//! `GET /v1/actions` and `/v1/incident`.

use std::collections::BTreeMap;

use axum::{
    Json,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use spoor_api::{actions::Actions, csv::MEDIA_TYPE};
use spoor_datasets::actions::MAX_TARGET_BYTES;
use spoor_model::NameError;
use spoor_paths::{Circle, Filter};
use spoor_runtime::{Params, Problem, now_ms};

use super::{accept, caller::Caller, csv, delivery, filters};
use crate::{
    limits::compute,
    questions::{
        actions::ActionFilter,
        gaps,
        incident::{self, Visited},
    },
};

/// An action with long names, and its text.
pub const BYTES_PER_ACTION: usize = 900;

pub async fn list(caller: Caller, headers: HeaderMap, mut params: Params) -> Result<Response, Problem> {
    let Caller { service, reader, .. } = &caller.take_hidden(&mut params)?;
    let (filter, actions) = take_filters(&mut params)?;
    let (limit, first) = (filters::limit(&mut params)?, params.take("cursor")?);
    params.finish()?;

    let (is_csv, is_first) = (accept::prefers(&headers, MEDIA_TYPE), first.is_none());
    let unwatched = service.budget.limited(gaps::of_actions(reader, &filter, now_ms())).await?;
    let work = |mut turn| async move {
        let view = actions.view(reader, filter).await?;
        let (actions, next) = view.page(&mut turn, first, limit).await?;
        let (coverage, next) = (view.records.coverage(), next.map(|next| next.to_string()));
        let reservation = turn.reserve_for_page(actions.len() * BYTES_PER_ACTION).await?;
        compute(move || {
            let page = Actions { actions, gaps: gaps::listed(unwatched, BTreeMap::new()), coverage, next };
            let response = if is_csv { csv::actions(page, is_first).into_response() } else { json(page) };
            delivery::holding_whole(response, reservation)
        })
        .await
    };
    service.budget.budgeted(work).await
}

pub async fn incident(caller: Caller, headers: HeaderMap, mut params: Params) -> Result<Response, Problem> {
    let Caller { service, reader, .. } = &caller.take_hidden(&mut params)?;
    let (filter, actions) = take_filters(&mut params)?;
    let (limit, first) = (filters::limit(&mut params)?, params.take("cursor")?);
    params.finish()?;

    let (is_csv, is_first, now_ms) = (accept::prefers(&headers, MEDIA_TYPE), first.is_none(), now_ms());
    let so_far = Filter { window: filters::so_far(filter.window, now_ms)?, ..filter.clone() };
    let unwatched = service.budget.limited(gaps::of_actions(reader, &so_far, now_ms)).await?;
    let Visited { suspects, holes, coverage } = match actions.circle {
        Some(circle) => service.budget.budgeted(|turn| incident::visits(reader, so_far, circle, turn)).await?,
        None => Visited::default(),
    };
    let work = |turn| async move {
        let (mut page, reservation) = incident::rank(reader, (filter, actions), suspects, (first, limit), turn).await?;
        page.coverage.absorb(coverage);
        compute(move || {
            page.gaps = gaps::listed(unwatched, holes);
            let response = if is_csv { csv::suspects(page, is_first).into_response() } else { json(page) };
            delivery::holding_whole(response, reservation)
        })
        .await
    };
    service.budget.budgeted(work).await
}

fn json(page: impl serde::Serialize) -> Response {
    ([(header::VARY, "accept")], Json(page)).into_response()
}

fn take_filters(params: &mut Params) -> Result<(Filter, ActionFilter), Problem> {
    let filter = Filter { player: params.take("player")?, ..filters::place_and_time(params)? };
    let circle = match (filters::tiles(params, "x")?, filters::tiles(params, "y")?, filters::radius(params)?) {
        (Some(x), Some(y), radius) => Some(Circle { x, y, radius: radius.unwrap_or(filters::DEFAULT_RADIUS) }),
        (None, None, None) => None,
        _ => return Err(Problem::bad_request("a circle needs both `x` and `y`")),
    };
    let actions = ActionFilter {
        words: params.take("action")?,
        target: params.take_with("target", target)?,
        owner: params.take("owner")?,
        min_count: filters::number(params, "minCount", 1..=u32::MAX, "must be a whole number from 1 to 4294967295")?,
        circle,
        edges: filters::edges(params)?,
        centred_in: Vec::new(),
    };
    Ok((filter, actions))
}

fn target(text: &str) -> Result<String, NameError> {
    if !(1..=MAX_TARGET_BYTES).contains(&text.len()) {
        return Err(NameError::Length { limit: MAX_TARGET_BYTES, length: text.len() });
    }
    if text.contains(char::is_control) { Err(NameError::Control) } else { Ok(text.into()) }
}
