//! Who is hidden or untracked: the list, and each player's mode. No log line here holds a player's name.

use std::collections::HashMap;

use axum::{Extension, Json, http::StatusCode};
use spoor_api::{
    access::Scope,
    privacy::{ModeSet, PlayerMode, PlayerModes, Privacy},
};
use spoor_model::{PlayerId, Window};
use spoor_paths::Filter;
use spoor_privacy::{Mode, NameHash};
use spoor_runtime::{AuditNote, Params, Problem};

use super::{
    bodies::{Body, whole},
    caller::Caller,
    filters,
};
use crate::admin::names::{self, Names};

const HIDES_FROM_NOBODY: &str = "this hides what is recorded of the player from nobody, because this server asks for no \
    token, which makes everyone an admin. Set SPOOR_AUTH_SECRET on the server, and give viewers tokens without `admin` \
    or `moderate`";

pub async fn list(caller: Caller, mut params: Params) -> Result<Json<PlayerModes>, Problem> {
    let filter = filters::place_and_time(&mut params)?;
    params.finish()?;
    // Whoever is not found in a part of history may have played in the rest, and is then none of this caller's business.
    let is_everywhere = filter.instance.is_none() && filter.surface.is_none() && !is_limited(&caller);
    let counts_the_rest = is_everywhere && filter.window == Window::ALL;

    let directives = caller.service.admin.refresh().await?;
    let Names { mut found, missing, coverage, .. } = search(&caller, filter, directives.modes.keys().copied()).await?;
    found.sort();
    let players = found.into_iter().map(|it| PlayerMode { mode: directives.mode_of(it.as_str()), player_id: it });
    Ok(Json(PlayerModes {
        players: players.filter(|player| player.mode != Mode::Visible).collect(),
        unnamed: if counts_the_rest { missing.len() as u64 } else { 0 },
        coverage,
    }))
}

pub async fn get(caller: Caller, params: Params) -> Result<Json<Privacy>, Problem> {
    let player = caller.in_path.player();
    params.finish()?;
    refuse_stranger(&caller, &player).await?;
    Ok(Json(Privacy { mode: caller.service.admin.refresh().await?.mode_of(player.as_str()) }))
}

pub async fn set(caller: Caller, params: Params, body: Body) -> Result<(Extension<AuditNote>, Json<ModeSet>), Problem> {
    let (Caller { service, grant, in_path, .. }, body) = (&caller, whole(body)?);
    let player = in_path.player();
    params.finish()?;
    let Privacy { mode } = read_privacy(&body).map_err(|error| {
        Problem::bad_request(format_args!(
            "the body must be a JSON object with only `mode`, which is visible, hidden or untracked: {error}"
        ))
    })?;
    refuse_stranger(&caller, &player).await?;
    if service.admin.set_mode(&player, mode).await? {
        tracing::info!(
            token = grant.token_id().unwrap_or("none"),
            player_hash = String::from(NameHash::of(player.as_str())),
            ?mode,
            "privacy mode set"
        );
    }
    service.admin.share().await?;
    let hides_nothing = mode != Mode::Visible && grant.allows_anyone(Scope::Moderate);
    let word = serde_json::json!(mode).as_str().unwrap_or_default().to_owned();
    let note = AuditNote { parameters: vec![("mode", word)], ..AuditNote::default() };
    Ok((Extension(note), Json(ModeSet { mode, warning: hides_nothing.then(|| HIDES_FROM_NOBODY.to_owned()) })))
}

fn read_privacy(body: &[u8]) -> serde_json::Result<Privacy> {
    let privacy = serde_json::from_slice(body)?;
    // Serde would also take an array for the object, and an object for the mode.
    serde_json::from_slice::<HashMap<String, String>>(body).map(|_| privacy)
}

fn is_limited(caller: &Caller) -> bool {
    caller.grant.reach(Scope::Moderate).instances.is_some()
}

/// A caller who is limited to instances gets the same refusal for a player of other instances as for one of none.
async fn refuse_stranger(caller: &Caller, player: &PlayerId) -> Result<(), Problem> {
    if !is_limited(caller) {
        return Ok(());
    }
    let filter = Filter { player: Some(player.clone()), ..Filter::ALL };
    let names = search(caller, filter, [NameHash::of(player.as_str())]).await?;
    match (names.found.is_empty(), names.coverage.partial) {
        (false, _) => Ok(()),
        (true, true) => Err(Problem::unavailable("part of history cannot be read, and the rest lacks that player")),
        (true, false) => Err(Problem::new(
            StatusCode::FORBIDDEN,
            "nobody of that name has played on the instances that this token is limited to. Check the name, or ask an admin",
        )),
    }
}

async fn search(caller: &Caller, filter: Filter, wanted: impl IntoIterator<Item = NameHash>) -> Result<Names, Problem> {
    let wanted = wanted.into_iter().collect();
    let work = |mut turn| async move { names::find(&caller.reader, Some(&mut turn), filter, wanted).await };
    caller.service.budget.budgeted(work).await
}
