//! `GET /v1/live`: checks the request and turns it into a WebSocket.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension,
    extract::{
        State,
        ws::{WebSocketUpgrade, rejection::WebSocketUpgradeRejection},
    },
    http::StatusCode,
    response::Response,
};
use spoor_api::{
    access::{SUBPROTOCOL, Scope},
    live::Filter,
};
use spoor_runtime::{AuditLog, Grant, Params, Problem};
use tokio::time::timeout;

use crate::{groups::Interest, service::Service, viewer::Viewer};

/// How long a handshake waits for a service that has only just started.
const START_WAIT: Duration = Duration::from_secs(5);
/// Viewers say little, and the default of 128 KiB would be most of what one costs.
const READ_BUFFER_BYTES: usize = 512;
/// Enough for a `subscribe` with the longest names, fully escaped.
const MAX_MESSAGE_BYTES: usize = 8 << 10;
/// The write buffer holds one frame at a time. This is several times a snapshot of the default `max_players`.
const MAX_FRAME_BYTES: usize = 64 << 20;

pub async fn live(
    State(service): State<Arc<Service>>,
    Extension(grant): Extension<Grant>,
    Extension(audit): Extension<AuditLog>,
    params: Params,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Problem> {
    let interest =
        Interest { filter: service.with_id(filter(params)?, &grant).await?, reach: grant.reach(Scope::Live) };
    let upgrade = upgrade.map_err(|rejection| {
        Problem::new(StatusCode::UPGRADE_REQUIRED, format!("/v1/live is a WebSocket: {}", rejection.body_text()))
    })?;

    let stage = Arc::clone(service.stage_for(&interest.reach).expect("the public's is the only delay"));
    if timeout(START_WAIT, stage.opened()).await.is_err() {
        service.meters.refused_starting.increment(1);
        let cause = if stage.delay.is_zero() { "/readyz says what is missing" } else { "the delayed view needs query" };
        return Err(Problem::unavailable(format_args!("still reading who is online; {cause}")));
    }
    if service.shutdown.is_cancelled() {
        return Err(Problem::unavailable("shutting down"));
    }
    let anonymous_permit = grant.is_anonymous().then(|| Arc::clone(&service.anonymous_permits).try_acquire_owned());
    let Ok(anonymous_permit) = anonymous_permit.transpose() else {
        service.meters.refused_full.increment(1);
        return Err(Problem::unavailable(
            "this server has its limit of viewers without a token; try again later, or sign in",
        ));
    };
    let Ok(permit) = Arc::clone(&service.viewer_permits).try_acquire_owned() else {
        service.meters.refused_full.increment(1);
        let limit = service.config.max_viewers;
        return Err(Problem::unavailable(format!("this server has its limit of {limit} viewers; try again later")));
    };

    Ok(upgrade
        .protocols([SUBPROTOCOL])
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_message_size(MAX_MESSAGE_BYTES)
        .max_frame_size(MAX_MESSAGE_BYTES)
        .write_buffer_size(0)
        .max_write_buffer_size(MAX_FRAME_BYTES)
        .on_upgrade(async move |socket| {
            Viewer::join(&service, &stage, socket, interest).serve(&grant, &audit).await;
            drop((permit, anonymous_permit));
        }))
}

fn filter(mut params: Params) -> Result<Filter, Problem> {
    let filter = Filter {
        instance: params.take("instance")?,
        surface: params.take("surface")?,
        player: params.take("player")?,
        kind: params.take("kind")?.unwrap_or_default(),
    };
    params.finish()?;
    Ok(filter)
}
