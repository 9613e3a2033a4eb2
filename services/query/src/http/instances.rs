//! `GET /v1/instances`. It needs the catalog, and at most a few indexes.

use axum::Json;
use spoor_api::history::{Instance, Instances};
use spoor_bus::Detail;
use spoor_model::{Reporting, Window};
use spoor_paths::Filter;
use spoor_runtime::{Params, Problem, now_ms};

use super::{caller::Caller, filters};
use crate::reading::{InstanceFacts, Reader};

pub async fn list(caller: Caller, mut params: Params) -> Result<Json<Instances>, Problem> {
    let filter = filters::place_and_time(&mut params)?;
    let with_erased = params.take("erased")?.unwrap_or(false);
    params.finish()?;
    caller.service.budget.limited(answer(&caller.reader, filter, with_erased)).await.map(Json)
}

async fn answer(reader: &Reader, filter: Filter, with_erased: bool) -> Result<Instances, Problem> {
    let view = reader.view(Filter { window: Window::ALL, world: None, ..filter.clone() }, Detail::Outline).await?;
    let runs = view.runs_of(&filter)?;
    let mut surfaces = view.surfaces(&runs).await?;
    let mut instances = Vec::new();
    for (instance_id, InstanceFacts { name, worlds, skew, reporting }) in view.instances() {
        let surfaces = surfaces.remove(&instance_id).unwrap_or_default();
        let Reporting { stretches, last_heard_ms } = reporting;
        let reported =
            filter.surface.is_none() && stretches.iter().any(|stretch| runs.iter().any(|run| stretch.overlaps(*run)));
        if reported || !surfaces.is_empty() {
            let last_heard_ms = surfaces.iter().map(|span| span.to_ms.min(now_ms())).fold(last_heard_ms, i64::max);
            let (clock_skew_ms, clock_corrected) = skew.map(|skew| (skew.rounded_ms(), skew.is_corrected)).unzip();
            instances.push(Instance {
                instance_id,
                worlds,
                name,
                last_heard_ms,
                clock_skew_ms,
                clock_corrected,
                surfaces,
            });
        }
    }
    let erased = if with_erased { view.erased_places(&filter) } else { Vec::new() };
    Ok(Instances { instances, erased, coverage: view.coverage() })
}
