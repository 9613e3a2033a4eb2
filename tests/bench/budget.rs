//! What readers and senders can take of query's memory, and what its lists cost at ten times their usual size.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use spoor_tests::{Answer, eventually, http_client, ndjson, now_ms, until};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
    task::JoinSet,
    time::sleep,
};

use crate::{
    history::{HOUR_MS, get},
    setting,
    system::{Shape, System},
    table::{Table, round},
    usage,
};

/// That of `k8s/query.yaml`.
const LIMIT_MIB: f64 = 1024.0;
const INSTANCES: &str = "/v1/instances?limit=10000";
/// The flag only shortens the waits for the store.
const SHAPE: Shape = Shape { compactor_flags: &["--flush-interval=500ms"], ..Shape::USUAL };

pub async fn budget(table: &Table) {
    let percent: usize = setting("SPOOR_BENCH_BUDGET", 100);
    let size = |full: usize| (full * percent / 100).max(2);
    let mut system = System::start(SHAPE).await;
    stalled_on_activity(table, &system, size(2000)).await;
    for times in [1, 10] {
        lists(table, &mut system, |usual| size(usual) * times, times).await;
    }
    stalled_on_instances(table, &mut system, size(100_000), size(200)).await;
    drop(system);
    long_session(table, &mut System::start(SHAPE).await, size(6_000_000)).await;
}

async fn stalled_on_activity(table: &Table, system: &System, readers: usize) {
    let to_ms = now_ms() / 1000 * 1000 - 1;
    let route = format!("/v1/activity?from={}&to={to_ms}&step=1000", to_ms - 4_899_999);
    let _stalled = stall(system, &route, readers).await;
    others(table, system, &format!("{readers} stalled readers of `/v1/activity`"), &[&route, INSTANCES]).await;
}

async fn stalled_on_instances(table: &Table, system: &mut System, offered: usize, readers: usize) {
    let beats = Vec::from_iter((0..offered).map(|id| json!({"type": "heartbeat", "instanceId": format!("x{id}")})));
    let accepted = post(system, "", ndjson(&beats)).await;
    table.row(format_args!("New instances that are taken, of {offered}"), accepted);
    // These make every partition commit.
    let now_ms = now_ms();
    play(system, (0..64).flat_map(|id| visit(&format!("x{id}"), "nauvis", now_ms))).await;
    for (name, service) in [("Ingest", &system.ingests[0]), ("The compactor", &system.compactors[0])] {
        table.row(
            format_args!("{name}'s peak memory"),
            format_args!("{} MiB", round(usage::peak_mib(service.process.id()))),
        );
    }
    system.query.restart().await;
    cost(table, system, "The first page of them", INSTANCES, false).await;
    cost(table, system, "A page of 100", "/v1/instances?limit=100&cursor=x5", false).await;
    let _stalled = stall(system, INSTANCES, readers).await;
    let figure = format!("{readers} stalled readers of `/v1/instances`");
    others(table, system, &figure, &[INSTANCES, "/v1/paths?instance=x1"]).await;
}

/// `size` gives the length of a list that usually has so many entries.
async fn lists(table: &Table, system: &mut System, size: impl Fn(usize) -> usize, times: usize) {
    let (instances, worlds, surfaces, tags) = (size(160), size(100), size(20), size(1000));
    let (name, start_ms) = (|list: &str| format!("{list}{times}"), now_ms() - 400 * HOUR_MS);
    play(system, (0..instances).flat_map(|id| visit(&id.to_string(), "nauvis", start_ms + times as i64 * HOUR_MS)))
        .await;
    system.query.restart().await;
    cost(table, system, &format!("`/v1/instances` with {instances} instances"), INSTANCES, false).await;
    cost(table, system, "A poll of that which finds no change", INSTANCES, true).await;

    let world = |number: usize| {
        let time_ms = start_ms + number as i64 * 600_000;
        let beat = json!({"type": "heartbeat", "instanceId": name("worlds"), "worldId": format!("w{number}"), "timeMs": time_ms});
        [beat].into_iter().chain(visit(&name("worlds"), "nauvis", time_ms + 1))
    };
    let surface =
        |number: usize| visit(&name("surfaces"), &format!("platform-{number}"), start_ms + number as i64 * 60_000);
    let tag = |number: usize| {
        json!({"type": "tag", "instanceId": name("tags"), "surface": "nauvis", "tagId": number.to_string(), "x": number,
            "y": 0, "text": "Iron outpost", "timeMs": start_ms})
    };
    play(system, (0..tags).map(tag).chain((0..worlds).flat_map(world)).chain((0..surfaces).flat_map(surface))).await;
    for (list, count) in [("worlds", worlds), ("surfaces", surfaces)] {
        let route = format!("/v1/instances?instance={}", name(list));
        cost(table, system, &format!("An instance with {count} {list}"), &route, false).await;
    }
    let route = format!("/v1/instances/{}/surfaces/nauvis/tags", name("tags"));
    cost(table, system, &format!("A surface's {tags} tags"), &route, false).await;
    table.under("Query's peak memory with these", usage::peak_mib(system.query.process.id()), LIMIT_MIB, "MiB");
}

async fn long_session(table: &Table, system: &mut System, points: usize) {
    const STEP_MS: i64 = 100;
    let start_ms = now_ms() - 200 * HOUR_MS;
    let line = |step: usize| {
        let (x, y, tick, time_ms) =
            (step % 2 + step / 2 % 400, step / 800 % 400, 6 * step, start_ms + STEP_MS * step as i64);
        // It turns round at each edge, since a jump would end its leg.
        let [x, y] = [x, y].map(|it| it.abs_diff(200));
        format!(
            "{{\"playerId\":\"ada\",\"surface\":\"nauvis\",\"x\":{x},\"y\":{y},\"tick\":{tick},\"timeMs\":{time_ms}}}\n"
        )
    };
    let parameters = "?instance=long&backfill=long&verbatim=true";
    for first in (0..points).step_by(50_000) {
        post(system, parameters, String::from_iter((first..points.min(first + 50_000)).map(line))).await;
    }
    let end = json!({"type": "sessionEnd", "playerId": "ada", "timeMs": start_ms + STEP_MS * points as i64});
    post(system, parameters, end.to_string()).await;
    system.until_stored(points as u64).await;

    system.query.restart().await;
    let mut answer = http_client().get(format!("{}/v1/paths", system.query.url)).send().await.expect("an answer");
    let mut bytes = 0;
    while let Some(chunk) = answer.chunk().await.expect("all of it") {
        bytes += chunk.len();
    }
    assert!(answer.status() == 200 && bytes > 20 * points, "{answer:?} with {bytes} bytes");
    let figure = format!("Query's peak memory for a session of {points} points, in {} MB", round(bytes as f64 / 1e6));
    table.under(figure, usage::peak_mib(system.query.process.id()), LIMIT_MIB, "MiB");

    let mut downloads = JoinSet::new();
    for route in ["/v1/paths?split=true", "/v1/instances/long/surfaces/nauvis/positions"] {
        for mut connection in stall(system, route, 2).await {
            downloads.spawn(async move {
                while connection.read(&mut [0; 8192]).await.is_ok_and(|bytes| bytes > 0) {
                    sleep(Duration::from_millis(50)).await;
                }
            });
        }
    }
    let narrow = format!("/v1/paths?from={}&to={}", start_ms + 60_000, start_ms + 660_000);
    others(table, system, "Two slow downloads of paths, and two of `.positions`", &[&narrow, INSTANCES]).await;
}

/// A short session.
fn visit(instance: &str, surface: &str, time_ms: i64) -> [Value; 2] {
    [
        json!({"playerId": "ada", "instanceId": instance, "surface": surface, "x": 0, "y": 0, "timeMs": time_ms}),
        json!({"type": "sessionEnd", "playerId": "ada", "instanceId": instance, "timeMs": time_ms + 1}),
    ]
}

/// Posts events as a backfill, and waits until they are stored.
async fn play(system: &System, events: impl Iterator<Item = Value>) {
    let events = Vec::from_iter(events);
    let before = system.compacted("spoor_compactor_samples_simplified_total").await as usize;
    assert_eq!(post(system, &format!("?backfill={before}"), ndjson(&events)).await, events.len() as u64);
    system.until_stored((before + events.iter().filter(|event| event.get("type").is_none()).count()) as u64).await;
}

/// Returns how many events were accepted.
async fn post(system: &System, parameters: &str, body: impl Into<reqwest::Body>) -> u64 {
    static SEQUENCE: AtomicU64 = AtomicU64::new(1);
    let request = http_client().post(format!("{}/v1/events{parameters}", system.ingests[0].url)).body(body);
    let request = request.header("Spoor-Producer", "budget").header("Spoor-Sequence", SEQUENCE.fetch_add(1, Relaxed));
    eventually("ingest to take a request", async || {
        let answer = Answer::to(request.try_clone().expect("a body in memory")).await;
        if answer.status == 503 {
            sleep(Duration::from_millis(250)).await;
            return Err(format!("{answer:?}"));
        }
        Ok(answer.json(200)["accepted"].as_u64().expect("a count"))
    })
    .await
}

/// Readers that have asked, and take nothing of their answers.
async fn stall(system: &System, route: &str, count: usize) -> Vec<TcpStream> {
    let address = system.query.url.trim_start_matches("http://").parse().expect("an address");
    let mut stalled = Vec::new();
    for _ in 0..count {
        let socket = TcpSocket::new_v4().expect("a socket");
        socket.set_recv_buffer_size(4096).expect("a small buffer");
        let mut connection = socket.connect(address).await.expect("a connection");
        let request = format!("GET {route} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n");
        connection.write_all(request.as_bytes()).await.expect("a request");
        connection.readable().await.expect("the start of an answer");
        stalled.push(connection);
    }
    stalled
}

/// Tells how someone else is served meanwhile, and how much memory query has taken.
async fn others(table: &Table, system: &System, figure: &str, routes: &[&str]) {
    const QUESTIONS: usize = 20;
    let (client, mut served, mut slowest) = (http_client(), 0, Duration::ZERO);
    for route in routes.iter().cycle().take(QUESTIONS) {
        let started = Instant::now();
        let answer = Answer::try_to(client.get(format!("{}{route}", system.query.url))).await;
        served += usize::from(answer.is_ok_and(|answer| answer.status == 200));
        slowest = slowest.max(started.elapsed());
    }
    let measured = format!("{served} of {QUESTIONS}, the slowest in {} ms", round(slowest.as_secs_f64() * 1000.0));
    table.judge(format_args!("{figure}: others' questions that are answered"), measured, "all", served == QUESTIONS);
    table.under("Query's peak memory meanwhile", usage::peak_mib(system.query.process.id()), LIMIT_MIB, "MiB");
}

/// Query's CPU time for a question, once its caches are warm. A poll sends the answer's `ETag`.
async fn cost(table: &Table, system: &System, figure: &str, route: &str, is_poll: bool) {
    let client = http_client();
    until("a whole answer", async || get(&client, system, route).await.json(200)["partial"] == false).await;
    let mut request = client.get(format!("{}{route}", system.query.url));
    if is_poll {
        request = request.header("If-None-Match", get(&client, system, route).await.header("etag").expect("a tag"));
    }
    let ask = async || {
        let answer = Answer::to(request.try_clone().expect("no body")).await;
        assert_eq!(answer.status, if is_poll { 304 } else { 200 }, "{route}: {answer:?}");
    };
    // Polls share an answer for 2 s, which is cheaper still. So one renews it, and the others wait until it is older.
    for _ in 0..if is_poll { 2 } else { 0 } {
        sleep(Duration::from_millis(2100)).await;
        ask().await;
    }
    let (before, started, mut count) = (usage::cpu_seconds(system.query.process.id()), Instant::now(), 0);
    while started.elapsed() < Duration::from_millis(750) {
        ask().await;
        count += 1;
    }
    let each_ms = (usage::cpu_seconds(system.query.process.id()) - before) * 1000.0 / f64::from(count);
    table.row(figure, format_args!("{} CPU-ms", round(each_ms)));
}
