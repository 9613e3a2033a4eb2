//! `GET /v1/<dataset>`, for each registered dataset of records that has no route of its own.

use std::sync::Arc;

use axum::{
    Json, Router,
    response::{IntoResponse, Response},
    routing::get,
};
use serde::Serialize;
use spoor_api::coverage::Coverage;
use spoor_datasets::{DatasetId, Fields};
use spoor_model::PlayerId;
use spoor_paths::Filter;
use spoor_runtime::{Params, Problem};

use super::{caller::Caller, delivery, filters, service::Service};
use crate::{
    limits::compute,
    reading::{RecordPage, ShownRecord},
};

/// A record's fields, and their text.
const BYTES_PER_RECORD: usize = 3000;

#[derive(Serialize)]
struct Listing {
    /// The earliest first.
    records: Vec<Fields>,
    /// The `cursor` of the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
    #[serde(flatten)]
    coverage: Coverage,
}

pub fn routes() -> Router<Arc<Service>> {
    DatasetId::all().filter(|dataset| !dataset.has_own_route()).fold(Router::new(), |router, dataset| {
        let handler = move |caller, params| list(dataset, caller, params);
        router.route(&format!("/v1/{}", dataset.name()), get(handler))
    })
}

async fn list(dataset: DatasetId, caller: Caller, mut params: Params) -> Result<Response, Problem> {
    let (player, is_state) = (params.take::<PlayerId>("player")?, dataset.state().is_some());
    // A record of state is nobody's own, and only names its author.
    let (player, author) = if is_state { (None, player) } else { (player, None) };
    let filter = Filter { player, ..filters::place_and_time(&mut params)? };
    let (limit, cursor, reader) = (filters::limit(&mut params)?, params.take("cursor")?, &caller.reader);
    params.finish()?;
    let answer = caller.service.budget.budgeted(|mut turn| async move {
        let view = reader.records(dataset, filter).await?.naming(author);
        let RecordPage { records, next } = view.page(&mut turn, cursor, limit, |_| true).await?;
        let (reservation, coverage) = (turn.reserve_for_page(records.len() * BYTES_PER_RECORD).await?, view.coverage());
        compute(move || {
            let event = |it: &ShownRecord| dataset.event(&it.instance, &it.surface, &it.record);
            let records = records.iter().map(event).collect::<Result<_, _>>().map_err(Problem::unavailable)?;
            let listing = Listing { records, next: next.map(|next| next.to_string()), coverage };
            Ok(delivery::holding_whole(Json(listing).into_response(), reservation))
        })
        .await?
    });
    answer.await
}
