//! `GET /v1/live`: checks the request and turns it into a WebSocket.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension,
    extract::{
        State,
        ws::{WebSocketUpgrade, rejection::WebSocketUpgradeRejection},
    },
    http::{HeaderMap, StatusCode},
    response::Response,
};
use hyper::upgrade::OnUpgrade;
use spoor_api::{
    access::{SUBPROTOCOL, Scope},
    live::{Filter, Format},
};
use spoor_runtime::{AuditLog, Grant, Params, Problem};
use tokio::time::timeout;

use crate::{
    service::Service,
    socket::{self, Socket},
    viewer::Viewer,
};

/// How long a handshake waits for a service that has only just started.
const START_WAIT: Duration = Duration::from_secs(5);

pub async fn live(
    State(service): State<Arc<Service>>,
    Extension(grant): Extension<Grant>,
    Extension(audit): Extension<AuditLog>,
    mut params: Params,
    headers: HeaderMap,
    connection: Option<Extension<OnUpgrade>>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Problem> {
    let format: Format = params.take("format")?.unwrap_or_default();
    let (filter, reach) = (service.with_id(filter(params)?, &grant).await?, grant.reach(Scope::Live));
    let upgrade = upgrade.map_err(|rejection| {
        Problem::new(StatusCode::UPGRADE_REQUIRED, format!("/v1/live is a WebSocket: {}", rejection.body_text()))
    })?;
    let Extension(connection) = connection.expect("a handshake that passes can be upgraded");
    if format == Format::Compact && filter != Filter::default() {
        return Err(Problem::bad_request("`format=compact` takes no filter; send a `watch` message on the socket"));
    }

    let stage = Arc::clone(service.stage_for(&reach).expect("the public's is the only delay"));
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

    tokio::spawn(async move {
        let Ok(connection) = connection.await else { return };
        let viewer = Viewer::new(&service, &stage, Socket::new(connection).await, reach, format);
        viewer.serve(filter, &grant, &audit).await;
        drop((permit, anonymous_permit));
    });
    Ok(socket::accept(&headers, upgrade.protocols([SUBPROTOCOL]).selected_protocol()))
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
