//! Listing, putting, deleting and testing zones. `zone_previews` beside this tries one on history.

use std::{ops::Bound, sync::Arc};

use axum::{
    body::Bytes,
    http::{HeaderMap, StatusCode, header},
    response::Response,
};
use spoor_api::zones::{self, Trial, WebhookBody, ZoneBody, ZoneRule, Zones};
use spoor_runtime::{Params, Problem, now_ms};
use spoor_store::{ZoneChange, ZoneLog};
use spoor_zones::{Format, Webhook, Zone, ZoneName};

use super::{
    bodies::{Body, unstored, whole},
    caller::Caller,
    filters,
    path_names::{Names, names},
};
use crate::{limits::compute, reading::Reader, zones::without_erased};

/// A page ends early once its zones take this much.
const PAGE_BYTES: usize = 4 << 20;

pub async fn list(Caller { service, reader, .. }: Caller, mut params: Params) -> Result<Response, Problem> {
    let (place, limit) = (filters::place(&mut params)?, filters::limit(&mut params)?);
    let first = params.take::<ZoneName>("cursor")?.map_or(Bound::Unbounded, Bound::Included);
    params.finish()?;
    let is_asked = |zone: &&Arc<Zone>| reader.has(&zone.instance) && place.has_place(&zone.instance, &zone.surface);
    let reading = service.admin.zones.read(|log, directives| {
        let (mut page, mut bytes) = (Vec::new(), 0);
        for zone in log.zones().range((first, Bound::Unbounded)).map(|(_, zone)| zone).filter(is_asked) {
            if page.len() == limit || bytes >= PAGE_BYTES {
                return (page, Some(zone.name.to_string()));
            }
            bytes += ZoneLog::bytes_of(zone);
            page.push(without_erased(zone, log, directives));
        }
        (page, None)
    });
    let (page, next) = reading.await?;
    compute(move || Ok(unstored(Zones { zones: shown(&reader, &page)?, next }))).await?
}

pub async fn get(caller: Caller, path: Names<String>, params: Params) -> Result<Response, Problem> {
    params.finish()?;
    let zone = find(&caller, &name(path)?).await?;
    Ok(unstored(shown(&caller.reader, &[zone])?.pop()))
}

pub async fn put(
    Caller { service, reader, .. }: Caller,
    path: Names<String>,
    headers: HeaderMap,
    params: Params,
    body: Body,
) -> Result<Response, Problem> {
    params.finish()?;
    let (name, ZoneBody { rule, webhook }) = (name(path)?, parse(body)?);
    let mut zone = checked(&reader, name, rule).await?;
    zone.webhook = given_webhook(webhook.as_ref())?;
    if let Some(address) = zone.webhook.as_ref().and_then(Webhook::address)
        && service.admin.bus.ask_address(address).await == Some(false)
    {
        let why = "is not at a public address, nor in a network that the alerts service's --webhook-allow opens";
        return Err(Problem::bad_request(format_args!("`webhook.url` {why}")));
    }
    let (book, must_be_new) = (&service.admin.zones, headers.get(header::IF_NONE_MATCH).is_some_and(|it| it == "*"));
    let changing = book.change(|log, directives| {
        let old = log.zones().get(&zone.name).map(|old| without_erased(old, log, directives));
        if must_be_new && old.is_some() {
            return Err(Problem::new(StatusCode::PRECONDITION_FAILED, "there is a zone of this name already"));
        }
        if let Some(WebhookBody { url: None, format }) = &webhook {
            zone.webhook = Some(kept_webhook(old.as_deref(), *format)?);
        }
        // The same zone again goes on as it was, with its cooldowns.
        zone.since_ms = old.as_ref().map_or(0, |old| old.since_ms);
        if old.as_deref() == Some(&zone) {
            return Ok(None);
        }
        check_room(log, old.as_deref(), &zone, book.max_zones)?;
        zone.since_ms = now_ms().max(zone.since_ms + 1);
        Ok(Some(ZoneChange { put: vec![zone.clone().into()], ..ZoneChange::default() }))
    });
    changing.await?;
    Ok(unstored(zones::Zone::from(&zone)))
}

pub async fn remove(caller: Caller, path: Names<String>, params: Params, body: Bytes) -> Result<StatusCode, Problem> {
    params.finish()?;
    if !body.is_empty() {
        return Err(Problem::bad_request("this route takes no body, so nothing was changed"));
    }
    let name = name(path)?;
    let changing = caller.service.admin.zones.change(|log, _| {
        let removed = vec![log.zones().get(&name).ok_or_else(no_such_zone)?.name.clone()];
        Ok(Some(ZoneChange { removed, ..ZoneChange::default() }))
    });
    changing.await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn test(caller: Caller, path: Names<String>, params: Params) -> Result<Response, Problem> {
    params.finish()?;
    let zone = find(&caller, &name(path)?).await?;
    if zone.webhook.is_none() {
        return Err(Problem::new(StatusCode::CONFLICT, "this zone has no webhook, so it only lists its alerts"));
    }
    let trial = caller.service.admin.bus.ask_trial(&zone).await.map_err(Problem::unavailable)?;
    let detail = "the alerts service does not answer, so no zone is watched: start `spoor alerts`";
    Ok(unstored(trial.unwrap_or_else(|| Trial { delivered: false, status: None, detail: detail.into() })))
}

/// The zone that a request's body describes, for a preview. It has no webhook, and has always been there.
pub async fn draft(reader: &Reader, body: Body) -> Result<Zone, Problem> {
    let ZoneBody { rule, webhook } = parse(body)?;
    given_webhook(webhook.as_ref())?;
    checked(reader, ZoneName::new("preview").map_err(Problem::bad_request)?, rule).await
}

fn parse(body: Body) -> Result<ZoneBody, Problem> {
    ZoneBody::parse(&whole(body)?).map_err(Problem::bad_request)
}

fn name(path: Names<String>) -> Result<ZoneName, Problem> {
    ZoneName::new(&names(path)?).map_err(|error| Problem::bad_request(format_args!("the zone's {error}")))
}

/// An instance that has yet to report may have zones.
async fn checked(reader: &Reader, name: ZoneName, rule: ZoneRule) -> Result<Zone, Problem> {
    let mut zone = Zone::new(name, &rule.into(), None, 0).map_err(Problem::bad_request)?;
    zone.instance = reader.instance(&zone.instance).await?;
    Ok(zone)
}

/// `None` if the body has no URL.
fn given_webhook(body: Option<&WebhookBody>) -> Result<Option<Webhook>, Problem> {
    let Some(WebhookBody { url: Some(url), format }) = body else { return Ok(None) };
    Webhook::new(url, format.map(Format::as_str)).map(Some).map_err(Problem::bad_request)
}

fn kept_webhook(old: Option<&Zone>, format: Option<Format>) -> Result<Webhook, Problem> {
    let none = || Problem::bad_request("`webhook.url` is missing, and the zone has none to keep");
    let kept = old.and_then(|old| old.webhook.as_ref()).ok_or_else(none)?;
    Webhook::new(kept.url(), Some(format.unwrap_or(kept.format()).as_str())).map_err(Problem::bad_request)
}

/// A change that adds nothing is taken even past the limits.
fn check_room(log: &ZoneLog, old: Option<&Zone>, new: &Zone, max_zones: usize) -> Result<(), Problem> {
    let more_bytes = ZoneLog::bytes_of(new).saturating_sub(old.map_or(0, ZoneLog::bytes_of));
    let detail = if old.is_none() && log.zones().len() >= max_zones {
        format!("there may be at most {max_zones} zones: delete one first")
    } else if more_bytes > 0 && log.bytes() + more_bytes > ZoneLog::MAX_BYTES {
        format!(
            "all zones together may take at most {} MiB: delete some, or shorten `except`",
            ZoneLog::MAX_BYTES >> 20
        )
    } else {
        return Ok(());
    };
    Err(Problem::new(StatusCode::CONFLICT, detail))
}

/// One on an instance that the caller may not see looks like one that does not exist.
async fn find(Caller { service, reader, .. }: &Caller, name: &ZoneName) -> Result<Arc<Zone>, Problem> {
    let reading =
        service.admin.zones.read(|log, directives| Some(without_erased(log.zones().get(name)?, log, directives)));
    reading.await?.filter(|zone| reader.has(&zone.instance)).ok_or_else(no_such_zone)
}

fn no_such_zone() -> Problem {
    Problem::new(StatusCode::NOT_FOUND, "there is no zone of this name; /v1/zones lists them")
}

fn shown(reader: &Reader, zones: &[Arc<Zone>]) -> Result<Vec<zones::Zone>, Problem> {
    let shows = reader.shows_names()?;
    let mut zones = Vec::from_iter(zones.iter().map(|zone| zones::Zone::from(&**zone)));
    zones.iter_mut().for_each(|zone| zone.rule.except.retain(|name| shows(name)));
    Ok(zones)
}
