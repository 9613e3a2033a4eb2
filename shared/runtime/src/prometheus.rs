//! The process's metrics recorder, and the metrics that every HTTP server has.

use std::{
    sync::OnceLock,
    thread,
    time::{Duration, Instant},
};

use axum::{
    extract::{MatchedPath, Request},
    middleware::Next,
    response::Response,
};
use metrics::{Unit, counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram};
use metrics_exporter_prometheus::{BuildError, Matcher, PrometheusBuilder, PrometheusHandle};

const SECONDS: &[f64] = &[0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0];
const AMOUNTS: &[f64] = &[1.0, 10.0, 100.0, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8];
const UPKEEP_INTERVAL: Duration = Duration::from_secs(15);

static RECORDER: OnceLock<Option<PrometheusHandle>> = OnceLock::new();

/// Starts recording metrics. Call it before any service starts: a metric that is looked up earlier records nothing.
/// Only the first call has an effect.
pub fn install_metrics() {
    RECORDER.get_or_init(|| install().inspect_err(|error| tracing::error!(%error, "cannot record metrics")).ok());
}

fn install() -> Result<PrometheusHandle, BuildError> {
    let recorder = PrometheusBuilder::new()
        .set_buckets(AMOUNTS)?
        .set_buckets_for_metric(Matcher::Suffix("_seconds".to_owned()), SECONDS)?
        .install_recorder()?;

    // Histograms keep every sample until upkeep or a scrape, and nobody may be scraping.
    let upkeep = recorder.clone();
    thread::spawn(move || {
        loop {
            thread::sleep(UPKEEP_INTERVAL);
            upkeep.run_upkeep();
        }
    });

    describe_gauge!("spoor_build_info", "Always 1, with the version as a label.");
    describe_gauge!("spoor_start_time_seconds", Unit::Seconds, "When the process started, in Unix time.");
    describe_counter!("spoor_http_requests_total", "Requests answered, by route and status.");
    describe_histogram!("spoor_http_request_duration_seconds", Unit::Seconds, "Time until an answer begins, by route.");
    describe_gauge!("spoor_ready", "1 while /readyz answers 200, and 0 otherwise.");
    crate::access::register_metrics();
    gauge!("spoor_build_info", "version" => env!("CARGO_PKG_VERSION")).set(1.0);
    gauge!("spoor_start_time_seconds").set(crate::now_ms() as f64 / 1000.0);
    Ok(recorder)
}

/// Every metric, in the text exposition format.
pub(crate) fn render(ready: bool) -> String {
    gauge!("spoor_ready").set(u8::from(ready));
    let metrics = RECORDER.get().and_then(Option::as_ref).map(PrometheusHandle::render).unwrap_or_default();
    #[cfg(target_os = "linux")]
    let metrics = metrics + &crate::process::render().unwrap_or_default();
    metrics
}

/// Counts and times a request. The label is the route's pattern, so that callers cannot add series.
pub(crate) async fn measure(request: Request, next: Next) -> Response {
    let route = request.extensions().get().map_or("unmatched", MatchedPath::as_str).to_owned();
    let started = Instant::now();
    let response = next.run(request).await;
    histogram!("spoor_http_request_duration_seconds", "route" => route.clone()).record(started.elapsed());
    counter!("spoor_http_requests_total", "route" => route, "status" => response.status().as_str().to_owned())
        .increment(1);
    response
}
