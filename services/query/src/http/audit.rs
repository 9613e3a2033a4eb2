//! `GET /v1/audit`.

use axum::{Extension, Json};
use spoor_api::{
    audit::AuditPage,
    coverage::{Lack, LackReason},
};
use spoor_runtime::{AuditLog, Params, Problem};

use super::{caller::Caller, filters};
use crate::admin::audit::{self, AuditQuestion};

pub async fn list(
    caller: Caller,
    Extension(log): Extension<AuditLog>,
    mut params: Params,
) -> Result<Json<AuditPage>, Problem> {
    let question = AuditQuestion {
        name: params.take("name")?,
        player: params.take("player")?,
        window: filters::window(&mut params)?,
        limit: filters::limit(&mut params)?,
        before: params.take("cursor")?,
    };
    params.finish()?;
    let directives = caller.service.admin.deployment.directives().current().map_err(Problem::unavailable)?;
    let reader = &caller.reader;
    let work = |mut turn| async move { audit::page(reader, &mut turn, directives, question).await };
    let mut page = caller.service.budget.budgeted(work).await?;
    if log.is_behind() {
        page.coverage.add(Lack { reason: LackReason::Recent, ..Lack::default() });
    }
    Ok(Json(page))
}
