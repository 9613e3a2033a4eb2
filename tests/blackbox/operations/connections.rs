//! Clients that send nothing, stall, trickle or never read must be let go, and must cost the others nothing.

use std::cell::Cell;
use std::io::{ErrorKind, Write};
use std::time::Duration;

use flate2::{Compression, write::GzEncoder};
use futures_util::{SinkExt, StreamExt, future::join_all};
use serde_json::Value;
use spoor_tests::{
    Answer, Api, Nats, PATIENCE, Process, Serve, Service, Walker, command, eventually, http_client, ndjson, port,
    spoor, until,
};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_tungstenite::{connect_async, tungstenite};

const LARGEST_BODY: usize = 8 << 20;
const HALF_A_HEAD: &str = "POST /v1/events HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-";
const HEALTH: &str = "GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n";
/// Enough copies of a script of the map to fill every buffer on the way.
const COPIES: usize = 400;
const SCRIPT: &str = "GET /map/main.js HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n";

/// Every time-out at this value.
fn timeouts(value: &str) -> [(&'static str, &str); 4] {
    ["SPOOR_HEAD_TIMEOUT", "SPOOR_BODY_TIMEOUT", "SPOOR_ANSWER_TIMEOUT", "SPOOR_IDLE_TIMEOUT"].map(|name| (name, value))
}

async fn serve_with(settings: &[(&str, &str)]) -> Serve {
    Serve::start_with(|command| {
        command.envs(settings.iter().copied());
    })
    .await
}

/// `spoor serve` after `ulimit` with these arguments. Its time-outs are too long to help.
async fn serve_limited(limit: &str, data: &TempDir) -> (Service, Api) {
    let mut serve = command("sh");
    serve.args(["-c", &format!(r#"{limit} && exec "$0" "$@""#)]).arg(spoor(&[]).get_program());
    serve.args(["serve", "--flush-interval", "200ms", "--data-dir"]).arg(data.path()).envs(timeouts("1h"));
    let service = Service::start(serve).await;
    let api = Api::new(&service.url, &service.url, &service.url);
    (service, api)
}

async fn connect(url: &str, first_words: &str) -> TcpStream {
    let connecting = timeout(PATIENCE, TcpStream::connect(url.trim_start_matches("http://")));
    let mut connection = connecting.await.expect("a server that accepts connections").unwrap();
    connection.write_all(first_words.as_bytes()).await.unwrap();
    connection
}

fn post_head(length: usize) -> String {
    format!("POST /v1/events HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {length}\r\n\r\n")
}

/// All that the server sends before it closes or resets the connection.
async fn until_closed(mut connection: impl AsyncRead + Unpin) -> String {
    let mut heard = Vec::new();
    let ending = timeout(PATIENCE, connection.read_to_end(&mut heard)).await.expect("the server to close");
    assert!(ending.is_ok() || ending.is_err_and(|error| error.kind() == ErrorKind::ConnectionReset));
    String::from_utf8_lossy(&heard).into_owned()
}

#[track_caller]
fn assert_timed_out(answer: &str) {
    let (head, body) = answer.split_once("\r\n\r\n").expect("an answer");
    assert!(head.starts_with("HTTP/1.1 408") && head.contains("application/problem+json"), "{answer}");
    assert_eq!(serde_json::from_str::<Value>(body).unwrap()["status"], 408);
}

async fn count(service: &Service, metric: &str, reason: &str) -> f64 {
    service.metric(&format!(r#"spoor_{metric}_total{{reason="{reason}"}}"#)).await
}

async fn closes_those_that_say_too_little(url: &str) {
    let after_a_request = format!("{HEALTH}{HALF_A_HEAD}");
    let waiting = ["", HALF_A_HEAD, HEALTH, &after_a_request];
    let heard = join_all(waiting.map(async |words| until_closed(connect(url, words).await).await)).await;
    assert_eq!(Vec::from_iter(heard.iter().map(|it| it.matches("200 OK").count())), [0, 0, 1, 1]);
}

#[tokio::test]
async fn every_service_closes_silent_and_idle_connections_while_it_starts_and_after() {
    let (mut nats, store) = (Nats::start().await, TempDir::new().unwrap());
    let store = store.path().to_str().unwrap();
    nats.process.pause();
    let commands = [&["ingest"][..], &["fanout"], &["compactor", "--store", store], &["query", "--store", store]];
    let mut services = commands.map(|arguments| {
        let address = format!("127.0.0.1:{}", port::reserve());
        let mut service = spoor(arguments);
        service.args(["--listen", &address, "--nats-url", &nats.url()]).envs(timeouts("1s"));
        (Process::spawn(&mut service), address)
    });
    for (_, address) in &services {
        until("the port to open", async || TcpStream::connect(address).await.is_ok()).await;
    }
    join_all(services.iter().map(|(_, address)| closes_those_that_say_too_little(address))).await;

    nats.process.resume();
    for (process, _) in &mut services {
        process.wait_for_output("its URL", |process| process.stdout().find("is ready")).await;
    }
    join_all(services.iter().map(|(_, address)| closes_those_that_say_too_little(address))).await;
}

#[tokio::test]
async fn a_head_that_trickles_times_out_and_a_pause_between_requests_does_not_count_against_it() {
    let spoor = serve_with(&[("SPOOR_HEAD_TIMEOUT", "1s")]).await;
    let mut pausing = connect(&spoor.service.url, HEALTH).await;
    let mut trickling = connect(&spoor.service.url, HEALTH).await;
    assert!(trickling.read(&mut [0; 1024]).await.unwrap() > 0);
    trickling.write_all(HALF_A_HEAD.as_bytes()).await.unwrap();
    until("the server to close", async || trickling.write_all(b"x").await.is_err()).await;
    assert_eq!(count(&spoor.service, "http_timeouts", "head").await, 1.0);

    pausing.write_all(b"GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n").await.unwrap();
    assert_eq!(until_closed(pausing).await.matches("200 OK").count(), 2);
}

#[tokio::test]
async fn a_body_that_stalls_or_trickles_gets_408_and_a_slow_one_gets_through() {
    let spoor = serve_with(&[("SPOOR_BODY_TIMEOUT", "2s")]).await;
    let url = &spoor.service.url;
    let lost = ndjson(&Walker::new("lost", "7").walk(5));
    let stalled = async { until_closed(connect(url, &(post_head(LARGEST_BODY) + &lost)).await).await };
    let trickling = async {
        let (reader, mut writer) = connect(url, &(post_head(LARGEST_BODY) + &lost)).await.into_split();
        let trickle = until("the server to close", async || writer.write_all(b" ").await.is_err());
        tokio::join!(until_closed(reader), trickle).0
    };
    let sent = Walker::new("ada", "7").walk(5);
    let slow = async {
        let mut body = ndjson(&sent).into_bytes();
        body.resize(LARGEST_BODY, b' ');
        let pieces = futures_util::stream::iter(Vec::from_iter(body.chunks(128 << 10).map(<[u8]>::to_vec)));
        // Twice the time-out in all.
        let pieces = pieces.then(async |piece| {
            sleep(Duration::from_millis(65)).await;
            std::io::Result::Ok(piece)
        });
        Answer::to(spoor.api.events().body(reqwest::Body::wrap_stream(pieces))).await
    };
    let (stalled, trickling, slow) = tokio::join!(stalled, trickling, slow);
    assert_timed_out(&stalled);
    assert_timed_out(&trickling);
    assert_eq!(slow.json(200)["accepted"], 5);
    spoor.api.verify(&sent).await;
    assert_eq!(count(&spoor.service, "http_timeouts", "body").await, 2.0);
    assert_eq!(spoor.service.metric(r#"route="/v1/events",status="408""#).await, 2.0);
}

#[tokio::test]
async fn an_answer_that_is_not_read_is_given_up_and_one_that_is_read_slowly_is_not() {
    let spoor = serve_with(&timeouts("2s")).await;
    let script = spoor.api.get("/map/main.js").await.text();
    let unread = connect(&spoor.service.url, &SCRIPT.repeat(COPIES)).await;
    let mut slow = connect(&spoor.service.url, &SCRIPT.repeat(COPIES)).await;
    let (mut heard, mut piece) = (Vec::new(), vec![0; script.len() * COPIES / 40]);
    // Twice the time-out in all.
    for _ in 0..40 {
        sleep(Duration::from_millis(100)).await;
        slow.read_exact(&mut piece).await.unwrap();
        heard.extend_from_slice(&piece);
    }
    until("the reset", async || unread.take_error().unwrap().is_some()).await;
    heard.extend(until_closed(slow).await.into_bytes());
    assert_eq!(String::from_utf8_lossy(&heard).matches("HTTP/1.1 200 OK").count(), COPIES);
    assert_eq!(count(&spoor.service, "http_timeouts", "answer").await, 1.0);
}

#[tokio::test]
async fn quiet_websockets_and_a_slow_request_outlast_the_time_outs() {
    let mut nats = Nats::start().await;
    let nats_url = nats.url();
    let spoor = serve_with(&[&timeouts("500ms")[..], &[("SPOOR_NATS_URL", &nats_url)]].concat()).await;
    let mut viewer = spoor.api.watch("").await;
    let rail = format!("{}/v1/instances/7/surfaces/nauvis/rail", spoor.service.url.replacen("http", "ws", 1));
    let (mut planner, _) = connect_async(rail).await.unwrap();

    let mut walker = Walker::new("ada", "7");
    walker.catch_up();
    nats.process.pause();
    let sent = walker.walk(1);
    tokio::join!(spoor.api.send(&sent), async {
        for _ in 0..2 {
            until_closed(connect(&spoor.service.url, "").await).await;
        }
        nats.process.resume();
    });
    viewer.until("ada", |viewer| viewer.ever_saw("ada")).await;
    planner.send(tungstenite::Message::text("{}")).await.unwrap();
    assert!(planner.next().await.unwrap().unwrap().is_text());
}

#[tokio::test]
async fn a_viewer_that_never_reads_gives_its_connection_back() {
    let settings = [("SPOOR_PING_INTERVAL", "100ms"), ("SPOOR_VIEWER_TIMEOUT", "500ms")];
    let spoor = serve_with(&settings).await;
    let _deaf = spoor.api.watch("").await;
    until("only the asker's connection", async || spoor.service.metric("spoor_http_connections").await == 1.0).await;
}

#[tokio::test]
async fn with_256_files_270_clients_that_hold_on_stop_neither_ingest_nor_the_store_nor_a_viewer() {
    let data = TempDir::new().unwrap();
    let (service, api) = serve_limited("ulimit -n 256", &data).await;
    let mut viewer = api.watch("").await;
    let half_a_body = post_head(100) + "{";
    let unread = "GET / HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".repeat(40);
    let kinds = [("head", ""), ("head", HALF_A_HEAD), ("body", &half_a_body), ("idle", HEALTH), ("answer", &unread)];
    let mut sent = Vec::new();
    for (round, (reason, words)) in kinds.into_iter().enumerate() {
        let evicted = count(&service, "http_evictions", reason).await;
        let mut crowd = Vec::new();
        for _ in 0..270 {
            crowd.push(connect(&service.url, words).await);
        }
        // A new client, whose connection comes after all of those. Its first try must do.
        let api = Api::new(&service.url, &service.url, &service.url);
        let mut walker = Walker::new(&format!("player-{round}"), "7");
        walker.catch_up();
        sent.extend(walker.walk(1));
        api.send(&sent[round..]).await;
        viewer.until("the player", |viewer| viewer.ever_saw(&walker.at.player_id)).await;
        api.send(&[walker.leave()]).await;
        until("a commit", async || service.metric("spoor_compactor_segments_written_total").await > round as f64).await;
        api.verify_ended(&sent).await;

        assert!(count(&service, "http_evictions", reason).await > evicted, "{reason}");
        assert!(service.metric("spoor_http_connections").await <= 160.0);
        assert_eq!(service.metric("spoor_store_errors_total").await, 0.0);
    }
    assert!(!service.process.stderr().contains("Too many open files"));
}

#[tokio::test]
async fn with_256_files_270_viewers_leave_room_for_posts() {
    let data = TempDir::new().unwrap();
    let (service, api) = serve_limited("ulimit -n 256", &data).await;
    let live = format!("{}/v1/live", service.url.replacen("http", "ws", 1));
    let tries = timeout(PATIENCE, join_all((0..270).map(|_| connect_async(&live)))).await.expect("answers to all");
    let refused = |it: &&_| matches!(it, Err(tungstenite::Error::Http(answer)) if answer.status() == 503);
    let refused = tries.iter().filter(refused).count();
    assert_eq!(tries.iter().flatten().count(), 120);
    assert!(refused > 0);
    api.send(&Walker::new("ada", "7").walk(5)).await;
    assert_eq!(service.metric("spoor_http_refused_sockets_total").await, refused as f64);

    drop(tries);
    eventually("a seat", async || connect_async(&live).await.map_err(|error| error.to_string())).await;
}

#[tokio::test]
async fn with_256_files_270_clients_that_never_pause_take_turns() {
    let data = TempDir::new().unwrap();
    let (service, _) = serve_limited("ulimit -n 256", &data).await;
    let (health, served) = (format!("{}/healthz", service.url), Cell::new(0));
    let client = async |_| {
        let (http, mut is_served) = (http_client(), false);
        until("every client to be served", async || {
            // On a machine that is very slow, it may be closed as idle.
            if Answer::try_to(http.get(&health)).await.is_ok() && !std::mem::replace(&mut is_served, true) {
                served.set(served.get() + 1);
            }
            served.get() == 270
        })
        .await;
    };
    join_all((0..270).map(client)).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_soft_limit_on_files_is_raised_to_the_hard_one() {
    let data = TempDir::new().unwrap();
    let (service, _) = serve_limited("ulimit -S -n 128 && ulimit -H -n 1024", &data).await;
    assert_eq!(service.metric("process_max_fds").await, 1024.0);
    assert_eq!(service.metric("spoor_http_max_connections").await, 832.0);
}

/// Uploads of these sizes that stop a byte short, each after the one before.
async fn stall(url: &str, sizes: impl IntoIterator<Item = usize>) -> Vec<TcpStream> {
    let mut uploads = Vec::new();
    for size in sizes {
        uploads.push(connect(url, &(post_head(size) + &" ".repeat(size - 1))).await);
    }
    uploads
}

/// A plain post and a compressed one, of which each must be taken at its first try.
async fn post_small_ones(api: &Api, walker: &mut Walker) {
    api.send(&walker.walk(5)).await;
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(ndjson(&walker.walk(2000)).as_bytes()).unwrap();
    let request = api.events().header("Content-Encoding", "gzip").body(gzip.finish().unwrap());
    assert_eq!(Answer::to(request).await.json(200)["accepted"], 2000);
}

#[tokio::test]
async fn sixteen_uploads_that_stall_near_their_end_leave_room_for_small_posts_and_let_go_for_large_ones() {
    let spoor = serve_with(&timeouts("1h")).await;
    // With what each costs besides its body, they come to the whole budget.
    let _stalled = stall(&spoor.service.url, [LARGEST_BODY - (16 << 10); 16]).await;
    let mut walker = Walker::new("ada", "7");
    until("stalled uploads to be given up", async || {
        post_small_ones(&spoor.api, &mut walker).await;
        count(&spoor.service, "ingest_shed_requests", "stalled").await > 0.0
    })
    .await;

    let mut large = ndjson(&walker.walk(5)).into_bytes();
    large.resize(LARGEST_BODY, b' ');
    // They let go one at a time, and the first does not leave room enough.
    let answer = eventually("room for a large post", async || {
        let answer = Answer::to(spoor.api.events().body(large.clone())).await;
        if answer.status == 429 { Err(format!("{answer:?}")) } else { Ok(answer) }
    })
    .await;
    assert_eq!(answer.json(200)["accepted"], 5);
}

#[tokio::test]
async fn hundreds_of_small_uploads_that_stall_leave_room_too() {
    let spoor = serve_with(&[&timeouts("1h")[..], &[("SPOOR_MAX_IN_FLIGHT_BYTES", "24MiB")]].concat()).await;
    let _stalled = stall(&spoor.service.url, [48 << 10; 400].into_iter().chain([2; 50])).await;
    let mut walker = Walker::new("ada", "7");
    until("stalled uploads to be given up", async || {
        post_small_ones(&spoor.api, &mut walker).await;
        count(&spoor.service, "ingest_shed_requests", "stalled").await > 0.0
    })
    .await;
}
