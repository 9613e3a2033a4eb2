//! The cost of an event, from its request to the store.

use std::time::Instant;

use futures_util::{StreamExt, future::join_all};
use serde_json::Value;
use spoor_tests::now_ms;

use crate::{
    audience, baseline, floor,
    game::{Game, Habit, STEP_MS},
    hosts::Hosts,
    load::{self, EVENTS_PER_REQUEST, IN_FLIGHT, Producer},
    setting,
    system::{Cpu, Shape, System},
    table::{Table, percentile, round},
};

const SAMPLES_PER_GAME: u64 = 150_000;

struct Flooded {
    system: System,
    samples: u64,
    per_million: Cpu,
    /// Until all is stored, on a machine that also makes the load.
    per_second: f64,
}

/// Games of 100 players. Their clocks begin now and run ahead, so that fanout takes every event for live.
async fn flooded(shape: Shape, games: usize) -> Flooded {
    let system = System::start(shape).await;
    let mut producers = Producer::all(&system, Game::cluster(games, 100, Habit::Playing, now_ms()));
    let (before, started) = (system.cpu(), Instant::now());
    load::flood(&mut producers, |game| game.samples >= SAMPLES_PER_GAME).await;
    let samples = load::finish(&system, &mut producers).await;
    let per_second = samples as f64 / started.elapsed().as_secs_f64();
    assert_eq!(system.fanout.metric("spoor_fanout_skipped_events_total").await, 0.0);
    Flooded { per_million: (system.cpu() - before).per_million(samples), system, samples, per_second }
}

pub async fn flood(table: &Table) {
    let Flooded { system, samples, per_million: small, .. } = flooded(Shape::USUAL, 32).await;
    let bytes = system.stream_bytes().await / (samples / EVENTS_PER_REQUEST) as usize;
    drop(system);
    table.row("4.8 million events, CPU-s per million", small);

    let body = Game::new(1, 100, Habit::Playing, now_ms()).positions(EVENTS_PER_REQUEST);
    table.row("Floor: parsing the JSON, CPU-s per million", round(floor::json(&body)));
    let each = (samples / EVENTS_PER_REQUEST) as u32 / IN_FLIGHT as u32;
    let publishing = floor::publishes(IN_FLIGHT as u32, each, bytes).await;
    table.row("Floor: publishing the same bytes, CPU-s per million", round(publishing * 1e6 / samples as f64));
    baseline::FLOOD.compare(table, small.total(), 25.0);
}

pub async fn steady(table: &Table) {
    let (hosts, seconds): (usize, usize) = (setting("SPOOR_BENCH_HOSTS", 5), setting("SPOOR_BENCH_STEADY_SECONDS", 30));
    let cluster = || Game::cluster(50, 10, Habit::Running, now_ms());

    let system = System::start(Shape::USUAL).await;
    let (mut games, senders) = (cluster(), Hosts::start(&system, hosts).await);
    let before = system.cpu();
    senders.play(&mut games, seconds * 4).await;
    let samples = games.iter().map(|game| game.samples).sum();
    system.until_stored(samples).await;
    let per_million = (system.cpu() - before).per_million(samples);
    table.row(
        format_args!("2,000 events/s from 50 instances on {hosts} hosts of our plugin, CPU-s per million"),
        per_million,
    );
    let [mut from_post, mut from_game] = delays(&system, hosts, &mut games, seconds).await;
    table.under("From POST to frame, p99", percentile(&mut from_post, 0.99), 250.0, "ms");
    let [median, p99] = [0.5, 0.99].map(|share| percentile(&mut from_game, share));
    table.row("From the game's round to frame", format_args!("{median} ms median, {p99} ms p99"));
    drop(system);

    let system = System::start(Shape::USUAL).await;
    let (mut producers, before) = (Producer::all(&system, cluster()), system.cpu());
    load::play(&mut producers, seconds.div_ceil(2) as u64).await;
    let samples = load::finish(&system, &mut producers).await;
    table.row("The same as a plain POST from each instance", (system.cpu() - before).per_million(samples));
    baseline::STEADY.compare(table, per_million.total(), 4.0);
}

/// Plays on with one viewer, and gives each position's milliseconds until its frame: from its post, and from its round.
async fn delays(system: &System, hosts: usize, games: &mut [Game], steps: usize) -> [Vec<f64>; 2] {
    let senders = Hosts::start(system, hosts).await;
    let mut socket = audience::connect(&system.fanout.url, [String::new()].into_iter(), None).await.remove(0);
    // A host that has just started has yet to load its HTTP client, and to learn the beat.
    const WARM_UP_STEPS: usize = 8;
    let (mut frames, warm_ms) = (Vec::new(), now_ms() + WARM_UP_STEPS as i64 * STEP_MS);
    let watching = async {
        while let Some(Ok(frame)) = socket.next().await {
            frames.push((now_ms(), frame.into_data()));
        }
    };
    let posts = tokio::select! {
        posts = senders.play(games, WARM_UP_STEPS + steps) => posts,
        () = watching => panic!("the live socket closed"),
    };
    let (mut from_post, mut from_game) = (Vec::new(), Vec::new());
    for (shown_ms, frame) in frames {
        let frame: Value = serde_json::from_slice(&frame).unwrap_or_default();
        for position in frame["positions"].as_array().into_iter().flatten() {
            let time_ms = position["timeMs"].as_i64().expect("a time");
            if time_ms < warm_ms {
                continue;
            }
            let post = posts.iter().find(|(id, last_ms, _)| *last_ms >= time_ms && position["instanceId"] == **id);
            from_post.push((shown_ms - post.expect("the post of a position").2) as f64);
            from_game.push((shown_ms - time_ms) as f64);
        }
    }
    [from_post, from_game]
}

pub async fn scale(table: &Table) {
    table.row(
        "Ten times the instances and events of `flood`, CPU-s per million",
        flooded(Shape::USUAL, 320).await.per_million,
    );
    for (name, shape) in [
        ("1 partition", Shape { partitions: 1, ..Shape::USUAL }),
        ("8 partitions", Shape::USUAL),
        ("32 partitions", Shape { partitions: 32, ..Shape::USUAL }),
        ("8 partitions, 2 ingests and 2 compactors", Shape { replicas: 2, ..Shape::USUAL }),
        ("8 partitions, 4 ingests and 4 compactors", Shape { replicas: 4, ..Shape::USUAL }),
        ("8 partitions with 3 copies each", Shape { three_nats: true, ..Shape::USUAL }),
    ] {
        let Flooded { system, samples, per_million, per_second } = flooded(shape, 64).await;
        let taken = system.compactors.iter().map(|compactor| compactor.metric("spoor_compactor_samples_total"));
        let busiest = join_all(taken).await.into_iter().fold(0.0, f64::max) / samples as f64;
        let (millions, percent) = (round(per_second / 1e6), busiest * 100.0);
        table.row(name, format_args!("{millions} million events/s; the busiest compactor has {percent:.0}%"));
        table.row(format_args!("{name}, CPU-s per million"), per_million);
    }
}
