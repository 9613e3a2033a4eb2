//! Listing backfills, and undoing one.

use axum::{Json, http::StatusCode, response::Response};
use spoor_api::backfills::{Backfill, BackfillState, Backfills};
use spoor_bus::Detail;
use spoor_model::{BackfillKey, InstanceId, Window};
use spoor_paths::Filter;
use spoor_privacy::{Directive, Undoing};
use spoor_runtime::{Params, Problem, now_ms};

use super::{
    bodies::unstored,
    caller::Caller,
    delivery, filters,
    path_names::{Names, names},
};
use crate::{
    limits::{Turn, compute},
    reading::{Reader, View},
};

/// A backfill with long names, and its part of the answer.
const BYTES_PER_BACKFILL: usize = 1500;

pub async fn list(caller: Caller, mut params: Params) -> Result<Response, Problem> {
    let (instance, limit) = (params.take("instance")?, filters::limit(&mut params)?);
    let first = params.take_with("cursor", |text| {
        let parsed = text.split_once('_').and_then(|(sent_ms, key)| sent_ms.parse().ok().zip(key.parse().ok()));
        parsed.ok_or("must be the `next` of an earlier answer")
    })?;
    params.finish()?;
    caller.service.admin.refresh().await?;
    let reader = &caller.reader;
    let work = async move |mut turn: Turn<'_>| {
        let view = view(reader, instance).await?;
        let mut backfills = view.backfills(|sent_ms, key| Some((sent_ms, key)) >= first, limit + 1);
        let next = backfills.get(limit).map(|next| format!("{}_{}", next.sent_ms, next.key));
        backfills.truncate(limit);
        let page = Backfills { backfills, coverage: view.coverage(), next };
        let reservation = turn.reserve_for_page(page.backfills.len() * BYTES_PER_BACKFILL).await?;
        compute(move || delivery::holding_whole(unstored(page), reservation)).await
    };
    caller.service.budget.budgeted(work).await
}

pub async fn undo(caller: Caller, path: Names<BackfillKey>, params: Params) -> Result<Json<Backfill>, Problem> {
    let (Caller { service, grant, .. }, key) = (&caller, names(path)?);
    params.finish()?;
    service.admin.refresh().await?;
    let view = service.budget.limited(view(&caller.reader, None)).await?;
    let coverage = view.coverage();
    let backfill = match view.backfills(|_, own| own == key, 1).pop() {
        Some(backfill) => backfill,
        None if coverage.partial => return Err(Problem::unavailable("some backfills cannot be reached; ask again")),
        None => return Err(Problem::new(StatusCode::NOT_FOUND, format_args!("there is no backfill {key}"))),
    };
    if backfill.state != BackfillState::Undone || coverage.partial {
        // Its last requests may still be on their way to the compactor, and must not bring it back.
        let (instance, sent_ms) = (backfill.instance_id.clone(), backfill.sent_ms.max(now_ms()));
        let undoing = Undoing { backfill: key, instance, sent_ms };
        service.admin.give(|_| Directive::Undo(undoing.clone())).await?;
        tracing::info!(token = grant.token_id().unwrap_or("none"), %key, "backfill undone");
    }
    service.admin.share().await?;
    Ok(Json(Backfill { state: BackfillState::Undone, ..backfill }))
}

async fn view(reader: &Reader, instance: Option<InstanceId>) -> Result<View, Problem> {
    // No session is needed, so any one moment will do.
    reader.view(Filter { instance, window: Window::at(0), ..Filter::ALL }, Detail::Outline).await
}
