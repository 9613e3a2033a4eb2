//! `GET /v1/instances`. It needs the catalog, the atlas, and the indexes of segments that span a reset.

use std::ops::Bound;

use axum::{http::HeaderMap, response::Response};
use spoor_api::history::{Instance, Instances, MAX_PAGE_INSTANCES};
use spoor_bus::Detail;
use spoor_model::{InstanceId, Window};
use spoor_paths::Filter;
use spoor_runtime::{Params, Problem};

use super::{caller::Caller, delivery, filters, kept::Lookup};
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

/// Instances are worked out in groups that double in size from this, so a page costs about twice what it holds at most.
const FIRST_GROUP: usize = 16;

/// Where an answer ends. Its first instance is in it even if that has more rows.
#[derive(Clone, Copy)]
struct Size {
    instances: usize,
    rows: usize,
}

pub async fn list(caller: Caller, headers: HeaderMap, mut params: Params) -> Result<Response, Problem> {
    let filter = filters::place_and_time(&mut params)?;
    let with_erased = params.take("erased")?.unwrap_or(false);
    let limit =
        filters::number(&mut params, "limit", 1..=MAX_PAGE_INSTANCES, "must be a whole number from 1 to 10000")?;
    let first: Option<InstanceId> = params.take("cursor")?;
    params.finish()?;

    let (reader, question) = (&caller.reader, ("instances", &filter, with_erased, limit, &first));
    let vacancy = match caller.service.kept.look_up(reader, question, &headers).await? {
        Lookup::Found(response) => return Ok(response),
        Lookup::Missing(vacancy) => vacancy,
    };

    let most = Size { instances: limit.unwrap_or(MAX_PAGE_INSTANCES), rows: limit.map_or(MAX_ROWS, |_| PAGE_ROWS) };
    let work = async move |mut turn: Turn<'_>| {
        let (page, rows) = page(reader, filter, with_erased && first.is_none(), first, most).await?;
        // A caller who gives no `limit` may not know of pages.
        if page.next.is_some() && limit.is_none() {
            let why = format!("it has over {MAX_PAGE_INSTANCES} instances, or {MAX_ROWS} worlds and surfaces");
            return Err(turn.refuse(why, "give a `limit`, and follow `next`"));
        }
        let reservation = turn.reserve_for_page(rows * BYTES_PER_ROW).await?;
        compute(move || Ok(delivery::holding_whole(vacancy.fill(&page, &page.coverage, &headers)?, reservation)))
            .await?
    };
    caller.service.budget.budgeted(work).await
}

/// The instances from `first` on that fit, and their rows.
async fn page(
    reader: &Reader,
    filter: Filter,
    with_erased: bool,
    first: Option<InstanceId>,
    most: Size,
) -> Result<(Instances, usize), Problem> {
    let always = Filter { window: Window::ALL, world: None, ..filter.clone() };
    let (view, records) = tokio::try_join!(reader.sketch(always, Detail::Outline), reader.record_surfaces(&filter))?;
    let runs = view.runs_of(&filter)?;
    let (mut instances, mut rows) = (Vec::new(), 0);
    let (mut from, mut count) = (first.map_or(Bound::Unbounded, Bound::Included), FIRST_GROUP);
    let next = 'page: loop {
        let beyond = view.instance_after(&from, count);
        let ids = (from, beyond.clone().map_or(Bound::Unbounded, Bound::Excluded));
        let mut group = view.instances_in(&ids);
        view.add_surfaces(&runs, &mut group).await?;
        records.add_to(&runs, &mut group).await?;
        view.add_charted(&ids, &mut group).await;
        for instance in group.into_iter().filter_map(|known| listed(known, &filter, &runs, reader.now_ms())) {
            let more = rows_of(&instance);
            if !instances.is_empty() && (instances.len() == most.instances || rows + more > most.rows) {
                // It is one that the caller is shown, since any other might tell of a hidden player.
                break 'page Some(instance.instance_id.to_string());
            }
            rows += more;
            instances.push(instance);
        }
        let Some(beyond) = beyond else { break None };
        (from, count) = (Bound::Included(beyond), 2 * count);
    };
    let erased = if with_erased { view.erased_places(&filter) } else { Vec::new() };
    Ok((Instances { instances, erased, coverage: view.coverage(), next }, rows))
}

fn rows_of(Instance { worlds, surfaces, charted, .. }: &Instance) -> usize {
    let of_worlds: usize = worlds.iter().map(|world| 1 + world.surfaces.len() + world.charted.len()).sum();
    1 + surfaces.len() + charted.len() + of_worlds
}

/// `None` if the caller can see nothing of it in the `runs`.
fn listed(known: (InstanceId, InstanceFacts), filter: &Filter, runs: &[Window], now_ms: i64) -> Option<Instance> {
    let (instance_id, InstanceFacts { name, worlds, skew, reporting, surfaces, charted, last_charted_ms }) = known;
    let has_reported = filter.surface.is_none()
        && reporting.stretches.iter().any(|stretch| runs.iter().any(|run| stretch.overlaps(*run)));
    let heard_ms = if has_reported || !surfaces.is_empty() {
        reporting.last_heard_ms
    } else {
        // A chunk's time may be that of an import or a resend, so terrain alone does not say that the instance ran then.
        last_charted_ms.filter(|_| runs == [Window::ALL])?.min(now_ms)
    };
    let last_heard_ms = surfaces.iter().map(|span| span.to_ms.min(now_ms)).fold(heard_ms, i64::max);
    let (clock_skew_ms, clock_corrected) = skew.map(|skew| (skew.rounded_ms(), skew.is_corrected)).unzip();
    Some(Instance { instance_id, worlds, name, last_heard_ms, clock_skew_ms, clock_corrected, surfaces, charted })
}
