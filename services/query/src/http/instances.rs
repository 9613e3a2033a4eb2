//! `GET /v1/instances`. It needs the catalog, the atlas, and the indexes of segments that span a reset.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use spoor_api::history::{Instance, Instances, MAX_PAGE_INSTANCES};
use spoor_bus::Detail;
use spoor_model::{InstanceId, Reporting, Window};
use spoor_paths::Filter;
use spoor_runtime::{Params, Problem};

use super::{caller::Caller, delivery, filters};
use crate::{
    limits::{Turn, compute},
    reading::{InstanceFacts, Reader},
};

/// The most rows in an answer, where each instance, run of a world and surface of either is one.
const MAX_ROWS: usize = 200_000;

/// A page ends sooner, so that it never waits for a reader.
const PAGE_ROWS: usize = 10_000;

/// A row, and its text.
const BYTES_PER_ROW: usize = 400;

/// Where an answer ends. Its first instance is in it even if that has more rows.
#[derive(Clone, Copy)]
struct Size {
    instances: usize,
    rows: usize,
}

pub async fn list(caller: Caller, mut params: Params) -> Result<Response, Problem> {
    let filter = filters::place_and_time(&mut params)?;
    let with_erased = params.take("erased")?.unwrap_or(false);
    let limit =
        filters::number(&mut params, "limit", 1..=MAX_PAGE_INSTANCES, "must be a whole number from 1 to 10000")?;
    let first: Option<InstanceId> = params.take("cursor")?;
    params.finish()?;
    let reader = &caller.reader;
    let most = Size { instances: limit.unwrap_or(MAX_PAGE_INSTANCES), rows: limit.map_or(MAX_ROWS, |_| PAGE_ROWS) };
    let work = async move |mut turn: Turn<'_>| {
        let mut page = answer(reader, filter, with_erased && first.is_none(), first, most).await?;
        let rows = end_page(&mut page, most);
        // A caller who gives no `limit` may not know of pages.
        if page.next.is_some() && limit.is_none() {
            let why = format!("it has over {MAX_PAGE_INSTANCES} instances, or {MAX_ROWS} worlds and surfaces");
            return Err(turn.refuse(why, "give a `limit`, and follow `next`"));
        }
        let reservation = turn.reserve_for_page(rows * BYTES_PER_ROW).await?;
        compute(move || delivery::holding_whole(Json(page).into_response(), reservation)).await
    };
    caller.service.budget.budgeted(work).await
}

/// Returns the rows that it keeps.
fn end_page(page: &mut Instances, most: Size) -> usize {
    let (mut count, mut rows) = (0, 0);
    for Instance { worlds, surfaces, charted, .. } in page.instances.iter().take(most.instances) {
        let of_worlds: usize = worlds.iter().map(|world| 1 + world.surfaces.len() + world.charted.len()).sum();
        let more = 1 + surfaces.len() + charted.len() + of_worlds;
        if count > 0 && rows + more > most.rows {
            break;
        }
        (count, rows) = (count + 1, rows + more);
    }
    // It is one that the caller is shown, since any other might tell of a hidden player.
    page.next = page.instances.get(count).map(|next| next.instance_id.to_string());
    page.instances.truncate(count);
    page.instances.shrink_to_fit();
    rows
}

/// The instances from `first` on, at least as far as the first that does not fit.
async fn answer(
    reader: &Reader,
    filter: Filter,
    with_erased: bool,
    first: Option<InstanceId>,
    most: Size,
) -> Result<Instances, Problem> {
    let always = Filter { window: Window::ALL, world: None, ..filter.clone() };
    let (view, records) = tokio::try_join!(reader.sketch(always, Detail::Outline), reader.record_surfaces(&filter))?;
    let runs = view.runs_of(&filter)?;
    let has_reported = |Reporting { stretches, .. }: &Reporting| {
        filter.surface.is_none() && stretches.iter().any(|stretch| runs.iter().any(|run| stretch.overlaps(*run)))
    };
    let is_reached = |instance: &InstanceId| first.as_ref().is_none_or(|first| first <= instance);
    let mut known = view.instances();
    // Those that have reported are sure to be listed, so no work is spent on what follows a page of them.
    let (mut count, mut rows) = (0, 0);
    let last =
        known.iter().filter(|(id, facts)| is_reached(id) && has_reported(&facts.reporting)).find_map(|(id, facts)| {
            (count, rows) = (count + 1, rows + 1 + facts.worlds.len());
            (count > most.instances || count > 1 && rows > most.rows).then(|| id.clone())
        });
    let is_due = |instance: &InstanceId| is_reached(instance) && last.as_ref().is_none_or(|last| instance <= last);
    known.retain(|instance, _| is_due(instance));
    view.add_surfaces(&runs, &mut known).await?;
    records.add_to(&runs, &mut known).await?;
    view.add_charted(&mut known).await;
    known.retain(|instance, _| is_due(instance));
    let mut instances = Vec::new();
    for (instance_id, InstanceFacts { name, worlds, skew, reporting, surfaces, charted, last_charted_ms }) in known {
        let (reported, last_heard_ms) = (has_reported(&reporting), reporting.last_heard_ms);
        // A chunk's time may be that of an import or a resend, so terrain alone does not say that the instance ran then.
        let last_charted_ms = last_charted_ms.filter(|_| runs == [Window::ALL]);
        let is_heard = reported || !surfaces.is_empty();
        if is_heard || last_charted_ms.is_some() {
            let last_heard_ms =
                last_charted_ms.filter(|_| !is_heard).map_or(last_heard_ms, |ms| ms.min(reader.now_ms()));
            let last_heard_ms =
                surfaces.iter().map(|span| span.to_ms.min(reader.now_ms())).fold(last_heard_ms, i64::max);
            let (clock_skew_ms, clock_corrected) = skew.map(|skew| (skew.rounded_ms(), skew.is_corrected)).unzip();
            instances.push(Instance {
                instance_id,
                worlds,
                name,
                last_heard_ms,
                clock_skew_ms,
                clock_corrected,
                surfaces,
                charted,
            });
        }
    }
    let erased = if with_erased { view.erased_places(&filter) } else { Vec::new() };
    Ok(Instances { instances, erased, coverage: view.coverage(), next: None })
}
