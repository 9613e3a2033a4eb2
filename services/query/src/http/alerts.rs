//! `GET /v1/alerts`.

use axum::{
    Json,
    http::HeaderMap,
    response::{IntoResponse, Response},
};
use spoor_api::alerts::{Alert, Alerts};
use spoor_datasets::{
    DatasetRecord,
    alerts::{DATASET, Payload},
};
use spoor_paths::Filter;
use spoor_runtime::{Params, Problem};
use spoor_zones::ZoneName;

use super::{bodies::map_url, caller::Caller, delivery, filters};
use crate::{
    limits::compute,
    reading::{RecordPage, ShownRecord},
};

/// An alert with long names and its link, and its text.
const BYTES_PER_ALERT: usize = 2000;

pub async fn list(caller: Caller, headers: HeaderMap, mut params: Params) -> Result<Response, Problem> {
    let Caller { service, reader, .. } = &caller.take_hidden(&mut params)?;
    let zone = params.take::<ZoneName>("zone")?;
    let filter = Filter { player: params.take("player")?, ..filters::place_and_time(&mut params)? };
    let is_newest = params.take_with("order", |order| match order {
        "oldest" | "newest" => Ok(order == "newest"),
        _ => Err("must be oldest or newest"),
    })?;
    let (limit, cursor) = (filters::limit(&mut params)?, params.take("cursor")?);
    params.finish()?;

    // One that cannot be read is kept, so that it is reported and not passed over.
    let keeps = move |record: &DatasetRecord| {
        zone.as_ref().is_none_or(|zone| Payload::of(record).ok().is_none_or(|it| it.zone == zone.as_str()))
    };
    let map_url = map_url(service, &headers);
    let work = |mut turn| async move {
        let (RecordPage { records, next }, coverage) = if is_newest == Some(true) {
            reader.latest_records(DATASET, filter, &mut turn, (cursor, limit), keeps).await?
        } else {
            let view = reader.records(DATASET, filter).await?;
            (view.page(&mut turn, cursor, limit, keeps).await?, view.coverage())
        };
        let reservation = turn.reserve_for_page(records.len() * BYTES_PER_ALERT).await?;
        compute(move || {
            let shown = |ShownRecord { instance, surface, record }| {
                spoor_zones::Alert::of(instance, surface, &record).map(|alert| Alert::new(alert, &map_url))
            };
            let alerts = records.into_iter().map(shown).collect::<Result<_, _>>().map_err(Problem::unavailable)?;
            let page = Alerts { alerts, coverage, next: next.map(|next| next.to_string()) };
            Ok(delivery::holding_whole(Json(page).into_response(), reservation))
        })
        .await?
    };
    service.budget.budgeted(work).await
}
