//! Listing backfills, and undoing one.

use axum::{Json, http::StatusCode};
use spoor_api::backfills::{Backfill, BackfillState, Backfills};
use spoor_bus::Detail;
use spoor_model::{BackfillKey, InstanceId, Window};
use spoor_paths::Filter;
use spoor_privacy::{Directive, Undoing};
use spoor_runtime::{Params, Problem, now_ms};

use super::{
    caller::Caller,
    path_names::{Names, names},
};

pub async fn list(caller: Caller, mut params: Params) -> Result<Json<Backfills>, Problem> {
    let instance = params.take("instance")?;
    params.finish()?;
    find(&caller, instance).await.map(Json)
}

pub async fn undo(caller: Caller, path: Names<BackfillKey>, params: Params) -> Result<Json<Backfill>, Problem> {
    let (Caller { service, grant, .. }, key) = (&caller, names(path)?);
    params.finish()?;
    let Backfills { backfills, coverage } = find(&caller, None).await?;
    let backfill = match backfills.into_iter().find(|backfill| backfill.key == key) {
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

async fn find(caller: &Caller, instance: Option<InstanceId>) -> Result<Backfills, Problem> {
    caller.service.admin.refresh().await?;
    // No session is needed, so any one moment will do.
    let filter = Filter { instance, window: Window::at(0), ..Filter::ALL };
    let view = caller.service.budget.limited(caller.reader.view(filter, Detail::Outline)).await?;
    Ok(Backfills { backfills: view.backfills(), coverage: view.coverage() })
}
