//! `GET /v1/activity`. It needs indexes alone, unless sessions overlap.

use axum::Json;
use spoor_api::history::Activity;
use spoor_bus::Detail;
use spoor_model::{MAX_TIME_MS, Window};
use spoor_paths::Filter;
use spoor_runtime::{Params, Problem};

use super::{caller::Caller, filters};
use crate::{
    limits::Turn,
    questions::activity::{Histogram, MAX_BUCKETS},
    reading::{CONCURRENT_READS, Listed, Reader, ShownIndex},
};

pub async fn list(caller: Caller, mut params: Params) -> Result<Json<Activity>, Problem> {
    let filter = filters::players(&mut params)?;
    let step_ms =
        filters::number(&mut params, "step", 1..=MAX_TIME_MS, "must be a whole number of milliseconds, 1 or more")?;
    params.finish()?;
    caller.service.budget.budgeted(|turn| answer(&caller.reader, filter, step_ms, turn)).await.map(Json)
}

async fn answer(
    reader: &Reader,
    filter: Filter,
    step_ms: Option<i64>,
    mut turn: Turn<'_>,
) -> Result<Activity, Problem> {
    let view = reader.view(filter, Detail::Outline).await?.counted_once(Window::ALL, Some(&mut turn)).await?;
    let sources: Vec<_> = view.sources().iter().filter(|source| source.may_overlap(view.window())).collect();
    let recorded = view.span(&sources).await?;
    let Some(window) = bounded(view.window(), recorded) else {
        return Ok(Activity { step_ms: step_ms.unwrap_or(1000), buckets: Vec::new(), coverage: view.coverage() });
    };
    let step_ms = step_ms.unwrap_or_else(|| Histogram::usual_step_ms(window));
    let too_many = format!("`step` gives over {MAX_BUCKETS} buckets: raise it, or narrow `from` and `to`");
    let mut histogram = Histogram::new(window, step_ms).ok_or(Problem::bad_request(too_many))?;
    for group in sources.chunks(CONCURRENT_READS) {
        for Listed { entry, .. } in view.indexes(group).await?.iter().flat_map(ShownIndex::entries) {
            histogram.add(&entry.session.player, entry.window);
        }
    }
    Ok(Activity { step_ms, buckets: histogram.buckets, coverage: view.coverage() })
}

/// An edge that was not given is that of what is recorded.
fn bounded(asked: Window, recorded: Option<Window>) -> Option<Window> {
    let from_ms = if asked.from_ms == Window::ALL.from_ms { recorded?.from_ms } else { asked.from_ms };
    let to_ms = if asked.to_ms == Window::ALL.to_ms { recorded?.to_ms } else { asked.to_ms };
    Some(Window { from_ms: from_ms.clamp(0, MAX_TIME_MS), to_ms: to_ms.clamp(0, MAX_TIME_MS) })
}
