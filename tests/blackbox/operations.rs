//! What an operator relies on: health, metrics, logs, a clean stop, and refusals that say what to do.

mod connections;

use std::net::TcpListener;

use serde_json::Value;
use spoor_tests::{Process, Serve, Walker, command, run, spoor};

#[tokio::test]
async fn health_and_metrics_tell_of_the_work_and_never_of_a_player() {
    let spoor = Serve::start(&[]).await;
    let mut walker = Walker::new("ada-lovelace", "7");
    spoor.api.send(&walker.walk(50)).await;
    spoor.api.send(&[walker.leave()]).await;
    spoor.until_stored(1).await;
    spoor.api.paths("player=ada-lovelace").await;

    assert_eq!(spoor.service.get("/healthz").await.status, 200);
    assert_eq!(spoor.service.metric("accepted_total").await, 51.0);
    let metrics = spoor.service.get("/metrics").await.text();
    assert!(!metrics.contains("ada-lovelace"), "{metrics}");
    for line in metrics.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        assert!(line.starts_with("spoor_") || line.starts_with("process_"), "{line}");
    }
    spoor.service.get("/v1/nowhere").await.problem(404);
    spoor.service.get("/v1/events").await.problem(405);
}

#[tokio::test]
async fn openapi_describes_every_route_and_has_every_schema_that_it_names() {
    let spoor = Serve::start(&[]).await;
    let document = spoor.api.get("/openapi.json").await.json(200);
    assert!(document["openapi"].as_str().unwrap().starts_with("3."));
    let download = "/v1/instances/{instance}/surfaces/{surface}/positions";
    for route in ["/v1/events", "/v1/live", "/v1/instances", "/v1/paths", download, "/healthz", "/readyz", "/metrics"] {
        assert!(document["paths"][route].is_object(), "{route} is missing");
    }
    for reference in document.to_string().split(r##""$ref":"#"##).skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer} is missing");
    }
}

#[tokio::test]
async fn sigterm_stops_serve_and_its_nats_server_with_logs_apart_from_results() {
    let mut spoor = Serve::start_with(|command| {
        command.env("SPOOR_LOG_FORMAT", "json");
    })
    .await;
    spoor.api.send(&Walker::new("ada", "7").walk(5)).await;
    let outcome = spoor.service.process.terminate().await;
    assert_eq!(outcome.status.code(), Some(0));
    assert_eq!(spoor.nats_servers(), [0; 0]);
    assert_eq!(outcome.stdout.lines().count(), 1, "{}", outcome.stdout);
    assert!(!outcome.stderr.is_empty());
    for line in outcome.stderr.lines() {
        let entry: Value = serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"));
        assert!(entry["level"].is_string() && entry["level"] != "ERROR", "{line}");
    }
}

#[tokio::test]
async fn every_service_refuses_to_listen_off_loopback_before_it_binds() {
    // While this holds the port, not even a service that ignored the rule could open it to the network.
    let held = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = held.local_addr().unwrap();
    let nats = spoor_tests::Nats::start().await;
    let (listen, nats_url) = (format!("0.0.0.0:{}", address.port()), nats.url());
    for service in
        [&["serve"][..], &["ingest"], &["fanout"], &["compactor", "--store", "."], &["query", "--store", "."]]
    {
        let error = run(&[service, &["--listen", &listen, "--nats-url", &nats_url]].concat()).await.failure();
        assert!(error.contains("loopback"), "{service:?}: {error}");
    }

    let error = run(&["serve", "--listen", &address.to_string(), "--data-dir", "data"]).await.failure();
    assert!(error.contains(&address.to_string()) && error.contains("--listen"), "{error}");
}

#[tokio::test]
async fn a_missing_nats_server_comes_with_what_to_install() {
    let mut serve = spoor(&["serve", "--listen", "127.0.0.1:0", "--data-dir", "data"]);
    let error = Process::spawn(serve.env("SPOOR_NATS_SERVER", "./nats-server")).finish().await.failure();
    assert!(error.contains("nats-server") && error.to_lowercase().contains("install"), "{error}");
}

#[tokio::test]
async fn a_second_serve_on_one_data_folder_is_refused_and_the_first_carries_on() {
    let first = Serve::start(&[]).await;
    let data = first.data_dir().to_str().unwrap();
    let error = run(&["serve", "--listen", "127.0.0.1:0", "--data-dir", data]).await.failure();
    assert!(error.contains(data), "{error}");

    let sent = Walker::new("ada", "7").walk(5);
    first.api.send(&sent).await;
    first.api.verify(&sent).await;

    let mut inside = command("sh");
    inside.args(["-c", r#"cd "$1" && exec "$0" serve --listen 127.0.0.1:0"#]).arg(spoor(&[]).get_program()).arg(data);
    let inside = Process::spawn(&mut inside).finish().await;
    assert!(inside.failure().contains("this is a data folder") && !first.data_dir().join("data").exists());
}
