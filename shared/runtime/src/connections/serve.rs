//! Accepts connections, and serves each until it ends, times out or has to make way.

use std::{
    future::poll_fn,
    mem,
    pin::{Pin, pin},
    sync::Arc,
    task::{Context, Poll, ready},
};

use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
    serve::Listener,
};
use futures_util::TryFutureExt;
use hyper::{
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use tokio::{
    net::TcpListener,
    time::{Instant, Sleep, sleep},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    Connections,
    bodies::{Download, Upload},
    room::Listing,
    socket::Socket,
    watch::{Wait, Watch},
};
use crate::{Pace, Problem};

/// The most that a connection buffers each way, and so the longest head. It is twice the longest URL that hyper takes.
const BUFFER_BYTES: usize = 128 << 10;

/// Returns after the shutdown, once the requests in flight have ended.
pub(crate) async fn serve(
    mut listener: TcpListener,
    app: Router,
    connections: &Arc<Connections>,
    shutdown: &CancellationToken,
) {
    // Or the router would prepare its handlers again for each request.
    let app = app.with_state(());
    let tasks = TaskTracker::new();
    // Room is made only for a client that is there. Those behind it wait in the kernel's queue, which takes no file.
    while let Some((stream, peer)) = shutdown.run_until_cancelled(Listener::accept(&mut listener)).await
        && let Some((place, listing)) = shutdown.run_until_cancelled(connections.admit(peer.ip())).await
    {
        let socket = Socket::new(stream, Arc::clone(&listing.watch), place);
        tasks.spawn(converse(socket, app.clone(), listing, shutdown.child_token()));
    }
    tasks.close();
    tasks.wait().await;
}

async fn converse(socket: Socket, app: Router, listing: Listing, shutdown: CancellationToken) {
    let Listing { connections, watch } = &listing;
    let app = TowerToHyperService::new(app);
    let service = service_fn(|mut request: Request<Incoming>| {
        let watch = Arc::clone(watch);
        request.extensions_mut().insert(Arc::clone(&watch));
        let answer = app.call(request.map(|body| Upload::new(body, Arc::clone(&watch))));
        answer.map_ok(|response| response.map(|body| Download { body, watch }))
    });
    let http = http1::Builder::new().max_buf_size(BUFFER_BYTES).serve_connection(TokioIo::new(socket), service);
    let mut http = pin!(http.with_upgrades());
    let mut timer = pin!(sleep(connections.timeouts.head_timeout));
    let mut is_stopping = false;
    loop {
        // HTTP goes first, so that a client is judged with all that it has sent, and the timer sees each new wait.
        let (wait, counters) = tokio::select! {
            biased;
            _ = &mut http => return,
            () = shutdown.cancelled(), if !is_stopping => {
                is_stopping = true;
                http.as_mut().graceful_shutdown();
                continue;
            }
            wait = poll_fn(|cx| poll_timeout(&listing, timer.as_mut(), cx)) => (wait, &connections.meters.timeouts),
            () = watch.wanted.notified() => match watch.due(Wait::grace) {
                Some((wait, due)) if due <= Instant::now() => (wait, &connections.meters.evictions),
                _ => continue,
            },
        };
        counters[wait as usize].increment(1);
        // A late body gets one more turn, in which its route fails and answers.
        if wait != Wait::Body || mem::replace(&mut watch.state.lock().is_late, true) {
            return;
        }
    }
}

/// Ready when the present wait has timed out. Most waits are short, so the timer is put off only once it has rung.
fn poll_timeout(listing: &Listing, mut timer: Pin<&mut Sleep>, cx: &mut Context<'_>) -> Poll<Wait> {
    let Some((wait, due)) = listing.watch.due(|wait| wait.timeout(&listing.connections.timeouts)) else {
        return Poll::Pending;
    };
    if due < timer.deadline() {
        timer.as_mut().reset(due);
    }
    loop {
        ready!(timer.as_mut().poll(cx));
        if timer.deadline() == due {
            return Poll::Ready(wait);
        }
        timer.as_mut().reset(due);
    }
}

pub(super) fn wants_socket(request: &Request) -> bool {
    request.headers().get(header::UPGRADE).is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"))
}

/// The middleware that tells a client of a limit: 408 for a late body, 503 for a WebSocket that there is no seat for,
/// and `Connection: close` when its turn is over.
pub(crate) async fn enforce(State(connections): State<Arc<Connections>>, request: Request, next: Next) -> Response {
    let watch = Arc::clone(request.extensions().get::<Arc<Watch>>().expect("`converse` gives each request its watch"));
    let Ok(seat) = wants_socket(&request).then(|| Arc::clone(&connections.seats).try_acquire_owned()).transpose()
    else {
        connections.meters.refused_sockets.increment(1);
        let detail = "this server has all the WebSockets that its limit on open files allows; try again later";
        return ([(header::CONNECTION, "close")], Problem::unavailable(detail)).into_response();
    };

    let mut response = next.run(request).await;
    let mut state = watch.state.lock();
    match response.status() {
        StatusCode::SWITCHING_PROTOCOLS => state.seat = seat,
        // To a route, it is a body that broke off.
        StatusCode::BAD_REQUEST if state.is_late => {
            let detail = format!(
                "the body stalled, or came slower than {} KiB/s; none of it was taken, so send it again",
                Pace::BYTES_PER_SECOND >> 10
            );
            return Problem::new(StatusCode::REQUEST_TIMEOUT, detail).into_response();
        }
        _ if connections.is_taking_turns() => {
            connections.meters.evictions[Wait::Idle as usize].increment(1);
            response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        _ => {}
    }
    response
}
