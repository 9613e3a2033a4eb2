//! The HTTP server around a service's routes.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use axum::{
    Router,
    extract::State,
    http::{Method, StatusCode, Uri, header},
    middleware,
    response::IntoResponse,
    routing::get,
};
use tokio::net::TcpListener;

use crate::{Access, Connections, Problem, Runtime, access, connections, posts, prometheus};

/// How long requests in flight may take once the shutdown has begun.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);
/// Connections that may wait to be accepted. Past the usual 128, a client's attempt is dropped and costs it a second.
const BACKLOG: i32 = 4096;

/// Listens on an address. While access is open it must be loopback, since whoever reaches Spoor may do everything.
pub async fn bind(address: SocketAddr, access: &Access) -> io::Result<TcpListener> {
    if access.is_open() && !address.ip().to_canonical().is_loopback() {
        let message = format!(
            "refusing to listen on {address}: without SPOOR_AUTH_SECRET anyone could read and write everything, \
             so Spoor listens on loopback only. Set it, or use --listen 127.0.0.1:{}",
            address.port()
        );
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, message));
    }
    let listener = TcpListener::bind(address).await;
    listener.and_then(|it| socket2::SockRef::from(&it).listen(BACKLOG).map(|()| it)).map_err(|error| {
        let message = format!("cannot listen on {address}: {error}; choose another address with --listen");
        io::Error::new(error.kind(), message)
    })
}

/// Serves `routes` and those that every service has, behind the guard, until the runtime shuts down and the requests
/// in flight end.
pub async fn serve(
    listener: TcpListener,
    connections: &Arc<Connections>,
    routes: Router,
    access: &Access,
    runtime: &Runtime,
) {
    let app = routes
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness).with_state(runtime.clone()))
        .route("/metrics", get(metrics).with_state(runtime.clone()))
        .route(spoor_api::access::PATH, get(access::permissions).with_state(access.demo_report.clone()))
        .route_layer(middleware::from_fn_with_state(Arc::clone(connections), connections::ration))
        .route_layer(middleware::from_fn_with_state(Arc::new(access.clone()), access::guard))
        .route_layer(middleware::from_fn_with_state(runtime.audit().clone(), crate::audit::record))
        .fallback(not_found)
        .method_not_allowed_fallback(method_not_allowed)
        .layer(middleware::from_fn_with_state(Arc::clone(connections), connections::enforce))
        .layer(middleware::from_fn_with_state(runtime.refused_posts().clone(), posts::watch))
        .layer(middleware::from_fn(prometheus::measure));
    let deadline = async {
        runtime.shutdown().cancelled().await;
        tokio::time::sleep(DRAIN_TIMEOUT).await;
    };
    tokio::select! {
        () = connections::serve(listener, app, connections, runtime.shutdown()) => {}
        () = deadline => tracing::warn!("stopping with requests still in flight after {DRAIN_TIMEOUT:?}"),
    }
}

async fn readiness(State(runtime): State<Runtime>) -> Result<&'static str, Problem> {
    if runtime.shutdown().is_cancelled() {
        return Err(Problem::unavailable("shutting down"));
    }
    let failures = runtime.health().failures();
    if failures.is_empty() { Ok("ready\n") } else { Err(Problem::unavailable(failures.join("; "))) }
}

async fn metrics(runtime: State<Runtime>) -> impl IntoResponse {
    let ready = readiness(runtime).await.is_ok();
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], prometheus::render(ready))
}

async fn not_found(uri: Uri) -> Problem {
    Problem::new(StatusCode::NOT_FOUND, format!("this service has no route {}", uri.path()))
}

async fn method_not_allowed(method: Method, uri: Uri) -> Problem {
    let detail = format!("{} does not take {method}; the Allow header lists what it takes", uri.path());
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, detail)
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpStream,
    };

    use super::*;

    async fn start(runtime: &Runtime) -> SocketAddr {
        let listener = bind(([127, 0, 0, 1], 0).into(), &Access::default()).await.unwrap();
        let address = listener.local_addr().unwrap();
        let (routes, serving) = (Router::new().route("/players/{player}", get("here")), runtime.clone());
        let connections = Connections::new(1024, crate::units::defaults(), &crate::units::defaults());
        runtime.spawn("http", async move { serve(listener, &connections, routes, &Access::default(), &serving).await });
        address
    }

    async fn ask(address: SocketAddr, request: &str) -> String {
        let mut connection = TcpStream::connect(address).await.unwrap();
        connection.write_all(format!("{request} HTTP/1.0\r\n\r\n").as_bytes()).await.unwrap();
        let mut answer = String::new();
        connection.read_to_string(&mut answer).await.unwrap();
        answer
    }

    #[tokio::test]
    async fn readiness_follows_the_checks_and_the_shutdown() {
        let runtime = Runtime::default();
        let store = runtime.health().check("store");
        let address = start(&runtime).await;
        assert!(ask(address, "GET /healthz").await.contains("200 OK"));
        let answer = ask(address, "GET /readyz").await;
        assert!(answer.contains("retry-after: 1") && answer.contains("store: starting"), "{answer}");
        store.pass();
        assert!(ask(address, "GET /readyz").await.contains("200 OK"));

        runtime.shutdown().cancel();
        assert_eq!(readiness(State(runtime.clone())).await, Err(Problem::unavailable("shutting down")));
        runtime.join().await.unwrap();
    }

    #[tokio::test]
    async fn a_wrong_path_or_method_is_a_problem() {
        let address = start(&Runtime::default()).await;
        for (request, expected) in [("GET /nowhere", r#""status":404"#), ("PUT /players/ada", "allow: GET")] {
            let answer = ask(address, request).await;
            assert!(answer.contains("content-type: application/problem+json") && answer.contains(expected), "{answer}");
        }
    }

    #[tokio::test]
    async fn requests_are_counted_by_pattern_and_not_by_path() {
        crate::install_metrics();
        let address = start(&Runtime::default()).await;
        ask(address, "GET /players/grace").await;
        let metrics = ask(address, "GET /metrics").await;
        assert!(
            metrics.contains(r#"spoor_http_requests_total{route="/players/{player}",status="200"} 1"#),
            "{metrics}"
        );
        assert!(metrics.contains(r#"le="0.005""#) && !metrics.contains("grace"), "{metrics}");
    }

    #[tokio::test]
    async fn an_address_that_is_taken_or_not_loopback_is_named() {
        let taken = start(&Runtime::default()).await;
        assert!(bind(taken, &Access::default()).await.unwrap_err().to_string().contains(&taken.to_string()));
        let refusal = bind(([0, 0, 0, 0], 0).into(), &Access::default()).await.unwrap_err().to_string();
        assert!(refusal.contains("0.0.0.0:0") && refusal.contains("loopback"), "{refusal}");
    }
}
