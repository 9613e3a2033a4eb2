//! Ordering an erasure. No log line here holds a player's name.

use std::time::Duration;

use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use spoor_api::privacy::{ErasureState, ErasureStatus};
use spoor_bus::Detail;
use spoor_model::{Surface, Window};
use spoor_paths::Filter;
use spoor_privacy::{Directive, Erasure, NameHash};
use spoor_runtime::{Params, Problem, now_ms};

use super::{
    bodies::{Body, whole},
    caller::Caller,
    filters,
    path_names::InPath,
};
use crate::admin::dry_run;

/// An erasure must not wait for its count, which needs more of the system than the directive does.
const COUNT_WITHIN: Duration = Duration::from_secs(2);

/// Erases what the route's path names: a player, perhaps on one `instance`, or an instance, or a surface of one.
pub async fn erase(caller: Caller, mut params: Params, body: Body) -> Result<Response, Problem> {
    let Caller { service, grant, reader, .. } = &caller;
    // A body that was ignored could have been meant to narrow the erasure.
    if !whole(body)?.is_empty() {
        let detail = "this route takes no body, so nothing was changed; put parameters in the URL, as in ?dryRun=true";
        return Err(Problem::bad_request(detail));
    }
    let InPath { player, instance, surface } = caller.in_path.clone();
    let instance = if player.is_some() { params.take("instance")? } else { instance };
    let all_spellings = surface.is_some() && params.take("allSpellings")?.unwrap_or(false);
    let target = Filter { player, instance, surface, is_surface_exact: !all_spellings, ..Filter::ALL };
    let ordered_ms = now_ms();
    let target = filters::time_at(target, &mut params)?;
    let dry_run = params.take("dryRun")?.unwrap_or(false);
    params.finish()?;
    let windows = windows(&caller, &target).await?;
    let player = target.player.as_ref().map(|player| NameHash::of(player.as_str()));
    let mut erasures = Vec::new();
    for surface in surfaces(&caller, &target).await? {
        let whole =
            Erasure { number: 0, ordered_ms, player, instance: target.instance.clone(), surface, window: Window::ALL };
        erasures.extend(windows.iter().map(|&window| Erasure { window, ..whole.clone() }));
    }
    let counts = service.budget.limited(dry_run::count(reader, target, &erasures));
    if dry_run {
        return Ok(Json(counts.await?).into_response());
    }
    let matched = tokio::time::timeout(COUNT_WITHIN, counts).await.ok().and_then(Result::ok);

    let (mut id, mut partitions_left) = (0, 0);
    for mut erasure in erasures {
        erasure.number = service.admin.give(|number| Directive::Erase(Erasure { number, ..erasure.clone() })).await?;
        tracing::info!(
            erasure = erasure.number,
            token = grant.token_id().unwrap_or("none"),
            player_hash = player.map(String::from),
            instance = erasure.instance.as_ref().map(|instance| instance.as_str()),
            surface = erasure.surface.as_ref().map(|surface| surface.as_str()),
            "erasure ordered"
        );
        let partitions = service.admin.partitions_of(&erasure);
        (id, partitions_left) = (erasure.number, partitions.len() as u32);
        // It is pending until the compactors have it, so an outage of NATS only delays it.
        service.admin.announce(&erasure, partitions).await;
    }
    let status = ErasureStatus { id, state: ErasureState::Pending, ordered_ms, partitions_left, matched };
    let _ = service.admin.share().await;
    Ok((StatusCode::ACCEPTED, [(header::LOCATION, format!("/v1/erasures/{id}"))], Json(status)).into_response())
}

/// A directive holds one spelling of a surface, so each that is meant gets its own.
async fn surfaces(caller: &Caller, target: &Filter) -> Result<Vec<Option<Surface>>, Problem> {
    let mut surfaces = vec![target.surface.clone()];
    if !target.is_surface_exact {
        let others = async {
            let always = Filter { window: Window::ALL, world: None, ..target.clone() };
            let view = caller.reader.sketch(always, Detail::Outline).await?.with_withdrawn();
            if view.is_partial() {
                return Err(Problem::unavailable("the instance's latest surfaces cannot be reached"));
            }
            let mut instances = view.instances();
            view.add_surfaces(&[Window::ALL], &mut instances).await?;
            caller
                .reader
                .record_surfaces(target)
                .await?
                .with_withdrawn()
                .add_to(&[Window::ALL], &mut instances)
                .await?;
            Ok(instances)
        };
        let spans = caller.service.budget.limited(others).await?.into_values().flat_map(|facts| facts.surfaces);
        surfaces.extend(spans.map(|span| Some(span.surface)).filter(|it| *it != target.surface));
    }
    Ok(surfaces)
}

/// A directive holds one window, so a world is turned into its runs now, and each gets a directive.
async fn windows(caller: &Caller, target: &Filter) -> Result<Vec<Window>, Problem> {
    if target.world.is_none() {
        return Ok(vec![target.window]);
    }
    let view = caller.service.budget.limited(caller.reader.sketch(target.clone(), Detail::Outline)).await?;
    match view.runs_of(target)? {
        _ if view.is_partial() => Err(Problem::unavailable("the instance's latest worlds cannot be reached")),
        runs if runs.is_empty() => Err(Problem::bad_request("`from` and `to` lie outside that world")),
        runs => Ok(runs),
    }
}
