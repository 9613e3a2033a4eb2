//! `GET /v1/activity`. It needs indexes alone, unless sessions overlap or it counts removals.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use spoor_api::history::Activity;
use spoor_bus::Detail;
use spoor_model::{MAX_TIME_MS, Window};
use spoor_paths::Filter;
use spoor_runtime::{Params, Problem};

use super::{caller::Caller, filters};
use crate::{
    limits::Turn,
    questions::{
        actions::{ActionFilter, Words},
        activity::{Histogram, MAX_BUCKETS, Removed, Span},
    },
    reading::{CONCURRENT_READS, Listed, Reader, ShownIndex},
};

pub async fn list(caller: Caller, mut params: Params) -> Result<Response, Problem> {
    let filter = filters::players(&mut params)?;
    let step_ms =
        filters::number(&mut params, "step", 1..=MAX_TIME_MS, "must be a whole number of milliseconds, 1 or more")?;
    let of = params.take_with("of", |text| (text == "removals").then(Words::removals).ok_or("must be removals"))?;
    params.finish()?;
    if let Some(refusal) = of.as_ref().and_then(|_| caller.grant.refuse_actions()) {
        return Ok(refusal);
    }
    let activity = caller.service.budget.budgeted(|turn| answer(&caller.reader, filter, step_ms, of, turn)).await?;
    Ok(Json(activity).into_response())
}

async fn answer(
    reader: &Reader,
    filter: Filter,
    step_ms: Option<i64>,
    of: Option<Words>,
    mut turn: Turn<'_>,
) -> Result<Activity, Problem> {
    let removals = match of {
        Some(words) => Some(ActionFilter::of(words).view(reader, filter.clone()).await?),
        None => None,
    };
    let view = reader.view(filter, Detail::Outline).await?.counted_once(Window::ALL, Some(&mut turn)).await?;
    let sources: Vec<_> = view.sources().iter().filter(|source| source.may_overlap(view.window())).collect();
    let coverage = || {
        let mut coverage = view.coverage();
        removals.iter().for_each(|removals| coverage.absorb(removals.records.coverage()));
        coverage
    };
    let mut recorded = view.span(&sources).await?;
    if let Some(removals) = removals.as_ref().filter(|_| bounded(view.window(), None).is_none()) {
        recorded = removals.add_up(&mut turn, Span(recorded)).await?.0;
    }
    let Some(window) = bounded(view.window(), recorded).filter(|it| it.from_ms <= reader.past().to_ms) else {
        return Ok(Activity { step_ms: step_ms.unwrap_or(1000), buckets: Vec::new(), coverage: coverage() });
    };
    let window = Window { to_ms: window.to_ms.min(reader.past().to_ms), ..window };
    let step_ms = step_ms.unwrap_or_else(|| Histogram::usual_step_ms(window));
    let too_many = format!("`step` gives over {MAX_BUCKETS} buckets: raise it, or narrow `from` and `to`");
    let mut histogram = Histogram::new(window, step_ms).ok_or(Problem::bad_request(too_many))?;
    for group in sources.chunks(CONCURRENT_READS) {
        for Listed { entry, .. } in view.indexes(group).await?.iter().flat_map(ShownIndex::entries) {
            histogram.add(&entry.session.player, entry.window);
        }
    }
    if let Some(removals) = &removals {
        histogram = removals.add_up(&mut turn, Removed::new(histogram)).await?.0;
    }
    Ok(Activity { step_ms, buckets: histogram.buckets, coverage: coverage() })
}

/// An edge that was not given is that of what is recorded.
fn bounded(asked: Window, recorded: Option<Window>) -> Option<Window> {
    let from_ms = if asked.from_ms == Window::ALL.from_ms { recorded?.from_ms } else { asked.from_ms };
    let to_ms = if asked.to_ms == Window::ALL.to_ms { recorded?.to_ms } else { asked.to_ms };
    Some(Window { from_ms: from_ms.clamp(0, MAX_TIME_MS), to_ms: to_ms.clamp(0, MAX_TIME_MS) })
}
