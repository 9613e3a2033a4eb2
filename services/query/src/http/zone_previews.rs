//! `POST /v1/zone-previews`.

use axum::{http::HeaderMap, response::Response};
use spoor_api::alerts::{Alert, Preview};
use spoor_model::Window;
use spoor_runtime::{Params, Problem};

use super::{
    bodies::{self, Body},
    caller::Caller,
    delivery, filters, zones,
};
use crate::{limits::compute, questions::preview};

const WEEK_MS: i64 = 7 * 86_400_000;

/// An alert with long names and its link, and their text.
const BYTES_PER_ALERT: usize = 2000;

pub async fn preview(caller: Caller, headers: HeaderMap, mut params: Params, body: Body) -> Result<Response, Problem> {
    let Caller { service, reader, .. } = &caller.take_hidden(&mut params)?;
    let (asked, limit) = (filters::window(&mut params)?, filters::limit(&mut params)?);
    params.finish()?;
    let (zone, map_url, now_ms) =
        (zones::draft(reader, body).await?, bodies::map_url(service, &headers), reader.now_ms());

    let from_ms = if asked.from_ms == i64::MIN { asked.to_ms.min(now_ms) - WEEK_MS } else { asked.from_ms };
    let window = filters::so_far(Window { from_ms, ..asked }, now_ms)?;
    let work = |mut turn| async move {
        let (mut alerts, coverage) = preview::alerts(reader, &mut turn, zone, window).await?;
        let count = alerts.len() as u64;
        alerts.truncate(limit);
        alerts.shrink_to_fit();
        let reservation = turn.reserve_for_page(alerts.len() * BYTES_PER_ALERT).await?;
        compute(move || {
            let alerts = alerts.into_iter().map(|alert| Alert::new(alert, &map_url)).collect();
            delivery::holding_whole(bodies::unstored(Preview { alerts, count, coverage }), reservation)
        })
        .await
    };
    service.budget.budgeted(work).await
}
