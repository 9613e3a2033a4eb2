//! `GET /v1/<dataset>`, which each registered dataset of records has.

use std::sync::Arc;

use axum::{Json, Router, routing::get};
use serde::Serialize;
use spoor_api::coverage::Coverage;
use spoor_datasets::{DatasetId, Fields};
use spoor_paths::Filter;
use spoor_runtime::{Params, Problem};

use super::{caller::Caller, filters, service::Service};

#[derive(Serialize)]
struct RecordPage {
    /// The earliest first.
    records: Vec<Fields>,
    /// The limit has left some out. They are from the last one's time on.
    more: bool,
    #[serde(flatten)]
    coverage: Coverage,
}

pub fn routes() -> Router<Arc<Service>> {
    DatasetId::all().fold(Router::new(), |router, dataset| {
        let handler = move |caller, params| list(dataset, caller, params);
        router.route(&format!("/v1/{}", dataset.name()), get(handler))
    })
}

async fn list(dataset: DatasetId, caller: Caller, mut params: Params) -> Result<Json<RecordPage>, Problem> {
    let filter = Filter { player: params.take("player")?, ..filters::place_and_time(&mut params)? };
    let limit = filters::limit(&mut params)?;
    params.finish()?;
    if filter.world.is_some() {
        return Err(Problem::bad_request("records are not asked for by `world`: give `from` and `to`"));
    }
    let (mut records, coverage) =
        caller.service.budget.budgeted(|turn| caller.reader.records(dataset, filter, limit + 1, turn)).await?;
    let more = records.len() > limit;
    records.truncate(limit);
    Ok(Json(RecordPage { records, more, coverage }))
}
