//! The time and the memory that questions about a large past take.

use std::time::Instant;

use futures_util::future::join_all;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use reqwest::Client;
use spoor_tests::{Answer, http_client, now_ms};

use crate::{
    baseline,
    game::{Game, Habit},
    load::{self, Producer},
    system::{Shape, System},
    table::{Table, percentile, round},
    usage,
};

pub const HOUR_MS: i64 = 3_600_000;

/// Far enough back for the longest past that is played.
const PAST_MS: i64 = 200 * HOUR_MS;

pub async fn timeline(table: &Table) {
    let mut system = System::start(Shape::USUAL).await;
    let start_ms = now_ms() - PAST_MS;
    let mut producers = Producer::all(&system, Game::cluster(1, 100, Habit::Playing, start_ms));
    let (from_ms, to_ms) = (start_ms + 6 * HOUR_MS, start_ms + 7 * HOUR_MS);
    load::flood(&mut producers, |game| game.time_ms >= from_ms).await;
    let before = load::samples(&producers);
    load::flood(&mut producers, |game| game.time_ms >= to_ms).await;
    let in_window = load::samples(&producers) - before;
    load::flood(&mut producers, |game| game.samples >= 10_000_000).await;
    load::finish(&system, &mut producers).await;

    let place = "instance=1&surface=nauvis";
    let window = format!("{place}&from={from_ms}&to={to_ms}");
    let open = async |system: &System, encoding| {
        let (client, activity) = (http_client(), format!("/v1/activity?{place}&from={start_ms}"));
        let started = Instant::now();
        // As the map does, it asks for the paths and the time axis together, once it knows the instances.
        let instances = get(&client, system, "/v1/instances").await;
        let (paths, activity) =
            tokio::join!(paths(&client, system, &window, encoding), get(&client, system, &activity));
        let bytes = instances.body.len() + paths + activity.body.len();
        (started.elapsed().as_secs_f64() * 1000.0, bytes)
    };
    let mut slowest_ms: f64 = 0.0;
    for encoding in ["gzip", "zstd"] {
        let (mut cold, mut warm, mut bytes) = (Vec::new(), Vec::new(), 0);
        for _ in 0..5 {
            system.query.restart().await;
            cold.push(open(&system, encoding).await.0);
            let again = open(&system, encoding).await;
            warm.push(again.0);
            bytes = again.1;
        }
        let [cold, warm] = [cold, warm].map(|mut times| percentile(&mut times, 0.5));
        let figure = format!("An hour of {in_window} samples out of 10 million, with {encoding}");
        table.row(figure, format_args!("{} ms just after a start, {} ms again", round(cold), round(warm)));
        let each = bytes as f64 / in_window as f64;
        table.under(format_args!("On the wire with {encoding}, for each sample"), each, 1.5, "bytes");
        slowest_ms = slowest_ms.max(cold);
    }
    drop(system);
    baseline::TIMELINE.compare(table, slowest_ms / 1000.0, 100.0);
}

/// Fetches every page of binary paths as the map does, and tells their size on the wire.
pub async fn paths(client: &Client, system: &System, filter: &str, encoding: &str) -> usize {
    let (mut bytes, mut cursor) = (0, String::new());
    loop {
        let request = client.get(format!("{}/v1/paths?{filter}{cursor}", system.query.url));
        let request = request.header("Accept", "application/vnd.spoor.paths").header("Accept-Encoding", encoding);
        let answer = Answer::to(request).await;
        assert_eq!(answer.header("content-type"), Some("application/vnd.spoor.paths"), "{answer:?}");
        bytes += answer.body.len();
        match answer.header("Spoor-Next") {
            Some(next) => cursor = format!("&cursor={next}"),
            None => return bytes,
        }
    }
}

/// The size of a large event: 160 instances, 400 players and 56 million samples, on S3.
pub async fn archive(table: &Table) {
    const GAMES: usize = 160;
    let mut system = System::start(Shape { s3: true, ..Shape::USUAL }).await;
    let start_ms = now_ms() - PAST_MS;
    let games = (1..=GAMES).map(|id| Game::new(id, 2 + id % 2, Habit::Playing, start_ms)).collect();
    let mut producers = Producer::all(&system, games);
    load::flood(&mut producers, |game| game.samples >= 56_000_000 / GAMES as u64).await;
    load::finish(&system, &mut producers).await;
    table.row("Segments", system.compacted("spoor_compactor_segments{").await);

    system.query.restart().await;
    let (client, mut random) = (http_client(), StdRng::seed_from_u64(1));
    for warm in [false, true] {
        let (mut times, mut visits) = (Vec::new(), 0);
        let before = system.query.metric("spoor_store_requests_total").await;
        for instance in 1..=GAMES {
            let [x, y] = [(); 2].map(|()| random.random_range(-300..300));
            let route = format!("/v1/near?instance={instance}&surface=nauvis&x={x}&y={y}&radius=32");
            let started = Instant::now();
            let answer = get(&client, &system, &route).await;
            times.push(started.elapsed().as_secs_f64() * 1000.0);
            visits += answer.json(200)["visits"].as_array().map_or(0, Vec::len);
        }
        let requests = (system.query.metric("spoor_store_requests_total").await - before) / GAMES as f64;
        let (figure, p95) = ("`/v1/near` over all time, p95", percentile(&mut times, 0.95));
        let state = if warm { "warm" } else { "cold" };
        if warm {
            table.under(format_args!("{figure}, {state}"), p95, 100.0, "ms");
        } else {
            table.row(format_args!("{figure}, {state}"), format_args!("{} ms", round(p95)));
        }
        let measured = format!("{} S3 requests, {} visits", round(requests), visits / GAMES);
        table.row(format_args!("Each {state} question"), measured);
    }
    press_query(table, &system, start_ms).await;
}

/// Asks the widest question of each kind, all at once and several times over.
pub async fn press_query(table: &Table, system: &System, start_ms: i64) {
    let client = http_client();
    let routes = [
        "/v1/paths".to_owned(),
        "/v1/paths?instance=1".to_owned(),
        "/v1/players".to_owned(),
        "/v1/instances".to_owned(),
        format!("/v1/activity?from={start_ms}"),
        format!("/v1/at?time={}", start_ms + HOUR_MS - 1000),
        "/v1/heatmap?instance=1&surface=nauvis".to_owned(),
        "/v1/near?instance=1&surface=nauvis&x=0&y=0&radius=100".to_owned(),
        "/v1/instances/1/surfaces/nauvis/positions".to_owned(),
    ];
    join_all(routes.iter().cycle().take(4 * routes.len()).map(|route| get(&client, system, route))).await;
    let figure = format!("Query's peak memory, with {} wide questions at once", 4 * routes.len());
    table.under(figure, usage::peak_mib(system.query.process.id()), 256.0, "MiB");
}

pub async fn get(client: &Client, system: &System, route: &str) -> Answer {
    let answer = Answer::to(client.get(format!("{}{route}", system.query.url))).await;
    assert_eq!(answer.status, 200, "{route}: {answer:?}");
    answer
}
