//! `GET /v1/instances/{instance}/surfaces/{surface}/tags` and `/v1/places`.

use axum::{http::HeaderMap, response::Response};
use spoor_api::{
    access::Scope,
    tags::{MAX_NAME_CHARS, Tags},
};
use spoor_model::Window;
use spoor_paths::Filter;
use spoor_runtime::{Params, Problem, now_ms};

use super::{
    bodies::unstored,
    caller::Caller,
    delivery, filters,
    kept::{self, Lookup},
};
use crate::{
    limits::compute,
    questions::{
        places::{self, Search},
        tags,
    },
};

/// A tag with a long text, and its part of the answer.
const BYTES_PER_PLACE: usize = 4000;

pub async fn standing(caller: Caller, headers: HeaderMap, mut params: Params) -> Result<Response, Problem> {
    let (time_ms, world) = (params.take_time("time", now_ms())?, params.take("world")?);
    params.finish()?;
    let Caller { service, grant, reader, in_path } = &caller;
    if let Some(refusal) = time_ms.and_then(|_| grant.refuse(Scope::History)) {
        return Ok(refusal);
    }

    let names_authors = grant.sees_actions();
    // Every live map polls for the present. An answer about the past is asked for once, and so has to be up to date.
    let question = ("tags", in_path.place(), &world, names_authors);
    let vacancy = match time_ms {
        Some(_) => None,
        None => match service.kept.look_up(reader, question, &headers).await? {
            Lookup::Found(response) => return Ok(response),
            Lookup::Missing(vacancy) => Some(vacancy),
        },
    };
    let work = |mut turn| async move {
        let (answer, state) =
            tags::standing(reader, &mut turn, in_path.place(), world, time_ms.unwrap_or(i64::MAX)).await?;
        // Each tag is held as it is listed, with its label, and written.
        let reservation = turn.reserve(3 * state.memory_bytes()).await;
        compute(move || {
            let tags =
                state.things.values().map(|record| tags::listed(record, names_authors)).collect::<Result<_, _>>()?;
            let answer = Tags { tags, ..answer };
            let response = match vacancy {
                Some(vacancy) => vacancy.fill(&answer, &answer.coverage, &headers)?,
                None => kept::tagged(&answer, &headers)?,
            };
            Ok(delivery::holding_whole(response, reservation))
        })
        .await?
    };
    service.budget.budgeted(work).await
}

pub async fn places(caller: Caller, mut params: Params) -> Result<Response, Problem> {
    let name = params.take_with("name", |text| match text.chars().count() {
        1..=MAX_NAME_CHARS => Ok(text.to_owned()),
        _ => Err(format!("must have 1 to {MAX_NAME_CHARS} characters")),
    })?;
    let (is_sentence, now_ms) = (params.take("sentence")?.unwrap_or(false), now_ms());
    let (from_ms, time_ms) = (params.take_start("from", now_ms)?, params.take_time("time", now_ms)?);
    let filter = filters::place(&mut params)?;
    let (world, limit) = (filters::world(&filter, &mut params)?, filters::limit(&mut params)?);
    params.finish()?;
    let name = name.ok_or_else(|| Problem::bad_request("parameter `name` is required"))?;
    let to_ms = time_ms.unwrap_or(i64::MAX);
    let window = Window { from_ms: from_ms.unwrap_or(to_ms), to_ms };
    if window.from_ms > to_ms {
        return Err(Problem::bad_request(format_args!("`from` ({}) is after `time` ({to_ms})", window.from_ms)));
    }
    let Caller { service, grant, reader, .. } = &caller;
    if let Some(refusal) = from_ms.or(time_ms).and_then(|_| grant.refuse(Scope::History)) {
        return Ok(refusal);
    }

    let question = (Filter { window, world, ..filter }, Search::new(&name, is_sentence));
    let work = |mut turn| async move {
        let found = places::find(reader, &mut turn, question, limit, grant.sees_actions()).await?;
        let reservation = turn.reserve_for_page(found.places.len() * BYTES_PER_PLACE).await?;
        compute(move || delivery::holding_whole(unstored(found), reservation)).await
    };
    service.budget.budgeted(work).await
}
