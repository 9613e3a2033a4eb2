//! `GET /v1/audit`.

use axum::{
    Extension, Json,
    response::{IntoResponse, Response},
};
use spoor_api::coverage::{Lack, LackReason};
use spoor_runtime::{AuditLog, Params, Problem};

use super::{caller::Caller, delivery, filters};
use crate::admin::audit::{self, AuditQuestion};

/// An entry, and its text.
const BYTES_PER_ENTRY: usize = 1000;

pub async fn list(
    caller: Caller,
    Extension(log): Extension<AuditLog>,
    mut params: Params,
) -> Result<Response, Problem> {
    let question = AuditQuestion {
        name: params.take("name")?,
        player: params.take("player")?,
        window: filters::window(&mut params)?,
        limit: filters::limit(&mut params)?,
        cursor: params.take("cursor")?,
    };
    params.finish()?;
    let directives = caller.service.admin.deployment.directives().current().map_err(Problem::unavailable)?;
    let reader = &caller.reader;
    let work = |mut turn| async move {
        let page = audit::page(reader, &mut turn, directives, question).await?;
        let reservation = turn.reserve_for_page(page.entries.len() * BYTES_PER_ENTRY).await?;
        Ok((page, reservation))
    };
    let (mut page, reservation) = caller.service.budget.budgeted(work).await?;
    if log.is_behind() {
        page.coverage.add(Lack { reason: LackReason::Recent, ..Lack::default() });
    }
    Ok(delivery::holding_whole(Json(page).into_response(), reservation))
}
