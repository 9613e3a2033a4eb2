//! Making, listing and revoking shares. `evidence` beside this answers their tokens.

use axum::{
    Extension,
    body::Bytes,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use spoor_api::{
    access::Scope,
    shares::{MadeShare, NewShare, PAGE, ShareRecord, Shares},
    time::{SENSIBLE_MS, spell},
    tokens::{Token, TokenShare},
};
use spoor_bus::Meaning;
use spoor_model::Window;
use spoor_paths::Circle;
use spoor_privacy::Tokens;
use spoor_runtime::{AuditNote, Claims, Grant, Params, Problem, Share, now_ms};

use super::{
    bodies::{Body, map_url, unstored, whole},
    caller::Caller,
    path_names::{Names, names},
};
use crate::evidence::{Census, Exhibit};

const DAY_MS: i64 = 86_400_000;
const USUAL_LIFE_MS: i64 = 7 * DAY_MS;
const LONGEST_LIFE_MS: i64 = 30 * DAY_MS;
const LONGEST_WINDOW_MS: i64 = 31 * DAY_MS;
const MAX_RADIUS: f64 = spoor_api::terrain::MAX_RADIUS;

/// No position lies further from the origin.
const MAP_EDGE: f64 = 8_388_608.0;

pub async fn make(caller: Caller, headers: HeaderMap, params: Params, body: Body) -> Result<Response, Problem> {
    let Caller { service, grant, reader, .. } = &caller;
    needs_secret(grant)?;
    params.finish()?;
    let body = whole(body)?;
    let wanted: NewShare = serde_json::from_slice(&body).map_err(|error| {
        let fields = "instanceId, surface, x, y, radius, fromMs, toMs and perhaps expiresMs";
        Problem::bad_request(format_args!("the body must be a JSON object with {fields}: {error}"))
    })?;
    let (circle, window, expires_s) = checked(&wanted, now_ms()).map_err(Problem::bad_request)?;
    let instance = reader.instance(&wanted.instance_id).await?;
    if reader.meaning_of(&instance).await == Meaning::Unknown {
        let detail = format_args!("there is no instance \"{instance}\"; /v1/instances lists them");
        return Err(Problem::new(StatusCode::NOT_FOUND, detail));
    }

    let exhibit = Exhibit::new(reader, (instance.clone(), wanted.surface.clone()), circle, window);
    let counted = service.budget.budgeted(|mut turn| async move { exhibit.census(&mut turn).await });
    let Census { players, actions, actions_left_out, .. } = counted.await?;

    let (Circle { x, y, radius }, Window { from_ms, to_ms }) = (circle, window);
    let share = Share { instance, surface: wanted.surface, x, y, radius, from_ms, to_ms };
    let refusal = || Problem::new(StatusCode::FORBIDDEN, "only a token with the scope `history` can make a share");
    let (claims, token) = grant.delegate(share, expires_s).ok_or_else(refusal)?;
    let share = record_of(&claims).ok_or_else(refusal)?;
    service.admin.list_token(&claims).await?;
    let link = format!("{}{PAGE}{token}", map_url(service, &headers));
    let made = MadeShare { token, link, share, players: players.len() as u64, actions, actions_left_out };
    Ok((StatusCode::CREATED, Extension(AuditNote::made(&claims)), unstored(made)).into_response())
}

pub async fn list(caller: Caller, params: Params) -> Result<Response, Problem> {
    params.finish()?;
    let working = own_shares(&caller).await?.into_iter().filter(|token| token.revoked_ms.is_none());
    Ok(unstored(Shares { shares: working.filter_map(listed).collect() }))
}

pub async fn revoke(caller: Caller, path: Names<String>, params: Params, body: Bytes) -> Result<StatusCode, Problem> {
    params.finish()?;
    if !body.is_empty() {
        return Err(Problem::bad_request("this route takes no body, so nothing was changed"));
    }
    let id = names(path)?;
    let Some(token) = own_shares(&caller).await?.into_iter().find(|token| token.token_id == id) else {
        let detail = "you have made no share with this id, or it has expired; GET /v1/shares lists yours";
        return Err(Problem::new(StatusCode::NOT_FOUND, detail));
    };
    if token.revoked_ms.is_none() {
        caller.service.admin.revoke_id(&id).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

/// What a share's token covers. `None` for any other token.
pub fn record_of(claims: &Claims) -> Option<ShareRecord> {
    let Share { instance: instance_id, surface, x, y, radius, from_ms, to_ms } = claims.share.clone()?;
    let (token_id, expires_ms) = (claims.id.clone(), claims.expires_ms()?);
    Some(ShareRecord { token_id, instance_id, surface, x, y, radius, from_ms, to_ms, expires_ms })
}

fn listed(Token { token_id, expires_ms, share, .. }: Token) -> Option<ShareRecord> {
    let share = share?;
    Some(ShareRecord {
        token_id,
        instance_id: share.instance_id.parse().ok()?,
        surface: share.surface.parse().ok()?,
        x: share.x as f64,
        y: share.y as f64,
        radius: share.radius as f64,
        from_ms: share.from_ms,
        to_ms: share.to_ms,
        expires_ms: expires_ms?,
    })
}

/// An admin has them all. Others have those made with their token or their name, since each login gives a new token.
async fn own_shares(Caller { service, grant, reader, .. }: &Caller) -> Result<Vec<Token>, Problem> {
    needs_secret(grant)?;
    let name = grant.name().map(Tokens::key);
    let is_own = |token: &Token| {
        grant.token_allows(Scope::Admin)
            || token.maker_id.as_deref() == grant.token_id()
            || name.is_some() && token.maker_name.as_deref().map(Tokens::key) == name
    };
    let mut tokens = service.admin.tokens(grant.access()).await?;
    let is_in_reach = |share: &TokenShare| share.instance_id.parse().is_ok_and(|id| reader.has(&id));
    tokens.retain(|token| token.share.as_ref().is_some_and(is_in_reach) && is_own(token));
    Ok(tokens)
}

fn needs_secret(grant: &Grant) -> Result<(), Problem> {
    let detail = "evidence links need a secret to be signed with, and this server has none, so whoever reaches it sees \
                  everything. Set SPOOR_AUTH_SECRET on the server";
    if grant.access().is_open() { Err(Problem::new(StatusCode::CONFLICT, detail)) } else { Ok(()) }
}

/// The circle, the window as far as it has happened, and the Unix second at which the share expires.
fn checked(wanted: &NewShare, now_ms: i64) -> Result<(Circle, Window, i64), String> {
    let &NewShare { x, y, radius, from_ms, to_ms, expires_ms, .. } = wanted;
    let expires_ms = expires_ms.unwrap_or(now_ms + USUAL_LIFE_MS);
    let window = Window { from_ms, to_ms: to_ms.min(now_ms) };
    Err(if x.abs().max(y.abs()) > MAP_EDGE {
        format!("`x` and `y` must be within {MAP_EDGE} tiles of the origin")
    } else if !(1.0..=MAX_RADIUS).contains(&radius) {
        format!("a share's radius must be from 1 to {MAX_RADIUS} tiles")
    } else if from_ms > to_ms {
        "`fromMs` is after `toMs`".into()
    } else if window.to_ms.saturating_sub(from_ms) > LONGEST_WINDOW_MS {
        "a share covers at most 31 days: choose a shorter period".into()
    } else if !SENSIBLE_MS.contains(&from_ms) {
        "`fromMs` and `toMs` must be Unix milliseconds".into()
    } else if from_ms > now_ms {
        format!("`fromMs` ({}) is in the future: it is now {}", spell(from_ms), spell(now_ms))
    } else if !(now_ms + 1..=now_ms + LONGEST_LIFE_MS).contains(&expires_ms) {
        "`expiresMs` must be Unix milliseconds within the next 30 days".into()
    } else {
        return Ok((Circle { x, y, radius }, window, (expires_ms + 999) / 1000));
    })
}
