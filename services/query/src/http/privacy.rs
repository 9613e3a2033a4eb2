//! Erasing, and setting a player's mode. No log line here holds a player's name.

use std::{collections::HashMap, time::Duration};

use axum::{
    Json,
    body::Bytes,
    extract::rejection::BytesRejection,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use spoor_api::{
    access::Scope,
    privacy::{ErasureState, ErasureStatus, ModeSet, Privacy},
};
use spoor_bus::Detail;
use spoor_model::{Surface, Window};
use spoor_paths::Filter;
use spoor_privacy::{Directive, Erasure, Mode, NameHash};
use spoor_runtime::{Params, Problem, now_ms};

use super::{
    caller::Caller,
    filters,
    path_names::{InPath, Names, names},
};
use crate::admin::dry_run;

/// An erasure must not wait for its count, which needs more of the system than the directive does.
const COUNT_WITHIN: Duration = Duration::from_secs(2);

const HIDES_FROM_NOBODY: &str = "this hides what is recorded of the player from nobody, because this server asks for no \
    token, which makes everyone an admin. Set SPOOR_AUTH_SECRET on the server, and give viewers tokens without `admin`";

type Body = Result<Bytes, BytesRejection>;

fn whole(body: Body) -> Result<Bytes, Problem> {
    body.map_err(|rejection| Problem::new(rejection.status(), rejection.body_text()))
}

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
            let view = caller.reader.view(always, Detail::Outline).await?.with_withdrawn();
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
    let view = caller.service.budget.limited(caller.reader.view(target.clone(), Detail::Outline)).await?;
    match view.runs_of(target)? {
        _ if view.is_partial() => Err(Problem::unavailable("the instance's latest worlds cannot be reached")),
        runs if runs.is_empty() => Err(Problem::bad_request("`from` and `to` lie outside that world")),
        runs => Ok(runs),
    }
}

pub async fn status(caller: Caller, path: Names<u64>, params: Params) -> Result<Json<ErasureStatus>, Problem> {
    let id = names(path)?;
    params.finish()?;
    let directives = caller.service.admin.refresh().await?;
    let erasure = directives.erasures.iter().find(|erasure| erasure.number == id);
    let erasure =
        erasure.ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, format_args!("there is no erasure {id}")))?;
    let mut partitions_left = 0;
    for part in Vec::from_iter(directives.erasures.iter().filter(|other| other.goes_with(erasure))) {
        partitions_left =
            partitions_left.max(caller.service.budget.limited(caller.service.admin.partitions_left(part)).await?);
    }
    let state = if partitions_left == 0 { ErasureState::Done } else { ErasureState::Pending };
    Ok(Json(ErasureStatus { id, state, ordered_ms: erasure.ordered_ms, partitions_left, matched: None }))
}

pub async fn mode(caller: Caller, params: Params) -> Result<Json<Privacy>, Problem> {
    let player = caller.in_path.player();
    params.finish()?;
    Ok(Json(Privacy { mode: caller.service.admin.refresh().await?.mode_of(player.as_str()) }))
}

pub async fn set_mode(caller: Caller, params: Params, body: Body) -> Result<Json<ModeSet>, Problem> {
    let (Caller { service, grant, in_path, .. }, body) = (caller, whole(body)?);
    let player = in_path.player();
    params.finish()?;
    let Privacy { mode } = read_privacy(&body).map_err(|error| {
        Problem::bad_request(format_args!(
            "the body must be a JSON object with only `mode`, which is visible, hidden or untracked: {error}"
        ))
    })?;
    if service.admin.set_mode(&player, mode).await? {
        tracing::info!(
            token = grant.token_id().unwrap_or("none"),
            player_hash = String::from(NameHash::of(player.as_str())),
            ?mode,
            "privacy mode set"
        );
    }
    service.admin.share().await?;
    let hides_nothing = mode != Mode::Visible && grant.allows_anyone(Scope::Admin);
    Ok(Json(ModeSet { mode, warning: hides_nothing.then(|| HIDES_FROM_NOBODY.to_owned()) }))
}

fn read_privacy(body: &[u8]) -> serde_json::Result<Privacy> {
    let privacy = serde_json::from_slice(body)?;
    // Serde would also take an array for the object, and an object for the mode.
    serde_json::from_slice::<HashMap<String, String>>(body).map(|_| privacy)
}
