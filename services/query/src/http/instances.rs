//! `GET /v1/instances`. It needs the catalog, the atlas, and the indexes of segments that span a reset.

use axum::Json;
use spoor_api::history::{Instance, Instances};
use spoor_bus::Detail;
use spoor_model::{Reporting, Window};
use spoor_paths::Filter;
use spoor_runtime::{Params, Problem};

use super::{caller::Caller, filters};
use crate::reading::{InstanceFacts, Reader};

pub async fn list(caller: Caller, mut params: Params) -> Result<Json<Instances>, Problem> {
    let filter = filters::place_and_time(&mut params)?;
    let with_erased = params.take("erased")?.unwrap_or(false);
    params.finish()?;
    caller.service.budget.limited(answer(&caller.reader, filter, with_erased)).await.map(Json)
}

async fn answer(reader: &Reader, filter: Filter, with_erased: bool) -> Result<Instances, Problem> {
    let always = Filter { window: Window::ALL, world: None, ..filter.clone() };
    let (view, records) = tokio::try_join!(reader.view(always, Detail::Outline), reader.record_surfaces(&filter))?;
    let runs = view.runs_of(&filter)?;
    let mut known = view.instances();
    view.add_surfaces(&runs, &mut known).await?;
    records.add_to(&runs, &mut known).await?;
    view.add_charted(&mut known).await;
    let mut instances = Vec::new();
    for (instance_id, InstanceFacts { name, worlds, skew, reporting, surfaces, charted, last_charted_ms }) in known {
        let Reporting { stretches, last_heard_ms } = reporting;
        let reported =
            filter.surface.is_none() && stretches.iter().any(|stretch| runs.iter().any(|run| stretch.overlaps(*run)));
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
    Ok(Instances { instances, erased, coverage: view.coverage() })
}
