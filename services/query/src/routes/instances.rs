//! `GET /v1/instances`. It needs the catalog alone, and reads no segment.

use std::{collections::BTreeMap, sync::Arc};

use axum::{Json, extract::State};
use spoor_api::history::{Instance, Instances, SurfaceSpan, World};
use spoor_bus::Detail;
use spoor_runtime::{Params, Problem};
use spoor_track::{Filter, InstanceId, InstanceLog, Surface, Window};

use super::filters;
use crate::history::History;

pub async fn list(State(history): State<Arc<History>>, mut params: Params) -> Result<Json<Instances>, Problem> {
    let filter = filters::place_and_time(&mut params)?;
    params.finish()?;
    let view = history.limited(history.view(Filter { window: Window::ALL, ..filter.clone() }, Detail::Outline)).await?;

    let mut spans = BTreeMap::<InstanceId, BTreeMap<Surface, (Window, bool)>>::new();
    for segment in view.sources()?.into_iter().map(|source| source.segment) {
        let window = segment.window;
        let surfaces = spans.entry(segment.instance.clone()).or_default();
        let (span, wanted) = surfaces.entry(segment.surface.clone()).or_insert((window, false));
        (*span, *wanted) = (span.union(window), *wanted || window.overlaps(filter.window));
    }

    let instances = view.instances().into_iter().filter_map(|(instance_id, log)| {
        let surfaces = spans.remove(&instance_id).into_iter().flatten().filter(|(_, (_, wanted))| *wanted);
        let surfaces: Vec<_> =
            surfaces.map(|(surface, (Window { from_ms, to_ms }, _))| SurfaceSpan { surface, from_ms, to_ms }).collect();
        let reported = filter.surface.is_none() && log.reporting.iter().any(|stretch| stretch.overlaps(filter.window));
        (reported || !surfaces.is_empty()).then(|| Instance {
            instance_id,
            worlds: worlds(&log),
            name: log.name.map(|(name, _)| name),
            last_heard_ms: log.last_heard_ms,
            surfaces,
        })
    });
    Ok(Json(Instances { instances: instances.collect(), partial: view.partial }))
}

fn worlds(log: &InstanceLog) -> Vec<World> {
    let ends = log.worlds.iter().skip(1).map(|(_, from_ms)| Some(*from_ms)).chain([None]);
    let worlds = log.worlds.iter().cloned().zip(ends);
    worlds.map(|((world_id, from_ms), to_ms)| World { world_id, from_ms, to_ms }).collect()
}
