//! A week of a growing factory: the room that its history takes, and the time that a tile of its past takes.

mod growth;
mod land;
mod minimap;
mod plot;
mod requests;

use std::{
    cell::Cell,
    env, fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::json;
use spoor_tests::{
    Answer, Api, PATIENCE, command, ndjson, now_ms,
    terrain::{Picture, surface},
};
use tokio::{sync::mpsc, time::sleep};

use self::{
    growth::{Growth, MINUTE_MS, WEEK_MINUTES},
    requests::{INSTANCE, WORLD, Written},
};
use crate::{
    game::{Game, Habit},
    history::get,
    live::Crowd,
    load::{self, Producer},
    setting,
    system::{Shape, System},
    table::{Table, percentile, round},
    usage,
};

const CHUNKS: usize = 20_000;
const VIEWERS: usize = 1000;
/// Of the whole week. A shorter run asks for fewer.
const COLD_TILES: usize = 300;

/// A week passes in minutes, so upkeep has to hurry too.
const UPKEEP: &[&str] = &["--upkeep-interval=2s", "--deletion-grace=2s"];

/// Once the store has not changed for this long, which is more than a round's interval, nothing is left to do.
const AT_REST: Duration = Duration::from_secs(15);

pub async fn week(table: &Table) {
    let minutes = setting("SPOOR_BENCH_MINUTES", WEEK_MINUTES as usize) as i64;
    let chunks = setting("SPOOR_BENCH_CHUNKS", CHUNKS);
    assert!(chunks >= 100 && minutes > 0, "the week needs at least 100 chunks and a minute");
    let kept = env::var_os("SPOOR_BENCH_KEEP").map(PathBuf::from);
    assert!(!kept.iter().any(|folder| folder.join("store").exists()), "SPOOR_BENCH_KEEP has a store already");

    let growth = Growth::new(chunks);
    let start_ms = now_ms() - growth.time_ms() - minutes * MINUTE_MS;
    let mut system = System::start(Shape { compactor_flags: UPKEEP, ..Shape::USUAL }).await;
    name_the_world(&system, start_ms).await;
    let written = play(table, &system, growth, start_ms, minutes).await;

    let stored = until_at_rest(&system).await;
    let each = |bytes: u64| {
        format!("{} MB, or {} bytes a chunk", round(bytes as f64 / 1e6), round(bytes as f64 / written.chunks as f64))
    };
    table.row(
        "Tiles that a change recolours",
        round(written.recolored as f64 / (written.chunks - chunks as u64) as f64),
    );
    table.row("In the minimap plugin's format", each(written.minimap_bytes));
    table.row("Stored, with every level and what is blocked", each(stored));
    table.at_least("Smaller than the plugin's by", written.minimap_bytes as f64 / stored as f64, 3.0);
    table.row("Written on the way", each(system.compacted("spoor_terrain_written_bytes_total").await as u64));
    table.under("The compactor's peak memory", usage::peak_mib(system.compactors[0].process.id()), 512.0, "MiB");

    let count = (COLD_TILES * minutes as usize / WEEK_MINUTES as usize).max(20);
    cold_tiles(table, &mut system, &written, count).await;
    check(table, &system, &written).await;
    if let Some(folder) = kept {
        system.compactors[0].process.terminate().await.success();
        fs::create_dir_all(&folder).expect("a folder for SPOOR_BENCH_KEEP");
        let copied = command("cp").arg("-R").arg(system.folder.path()).arg(folder.join("store")).status();
        assert!(copied.expect("cp").success(), "the store could not be kept");
    }
}

/// The heartbeats are a backfill, since live ones from a week ago would look like a slow clock.
async fn name_the_world(system: &System, start_ms: i64) {
    let beat = |time_ms| json!({"type": "heartbeat", "instanceId": INSTANCE, "worldId": WORLD, "timeMs": time_ms});
    let beats = Vec::from_iter((start_ms..now_ms()).step_by(MINUTE_MS as usize / 2).map(beat));
    Answer::to(api(system).events().query(&[("backfill", "week")]).body(ndjson(&beats))).await.json(200);
}

fn api(system: &System) -> Api {
    Api::new(&system.ingests[0].url, &system.fanout.url, &system.query.url)
}

/// Posts the week as fast as it is taken, while a crowd watches its players live.
async fn play(table: &Table, system: &System, growth: Growth, start_ms: i64, minutes: i64) -> Written {
    let mut crowd = Crowd::gather(system, VIEWERS).await;
    load::play(&mut crowd.producers, 10).await;
    table.row("From POST to frame before the week, p99", format_args!("{} ms", percentile(&mut crowd.delays(), 0.99)));

    let (started, is_stored) = (Instant::now(), Cell::new(false));
    let chart = async {
        let mut mapper = Producer::all(system, vec![Game::new(1000, 0, Habit::Running, 0)]).remove(0);
        let (sender, mut bodies) = mpsc::channel(4);
        let writer = std::thread::spawn(move || requests::write(growth, start_ms, minutes, &sender));
        while let Some(body) = bodies.recv().await {
            mapper.post(body).await;
        }
        let written = writer.join().expect("no panic");
        until_folded(system, written.chunks).await;
        is_stored.set(true);
        written
    };
    let (written, ()) = tokio::join!(chart, load::play_while(&mut crowd.producers, || !is_stored.get()));
    let figure = format!("{} chunks of {minutes} minutes, from the first POST until all are stored", written.chunks);
    table.row(figure, format_args!("{} s", round(started.elapsed().as_secs_f64())));
    crowd.report(table).await;
    load::finish(system, &mut crowd.producers).await;
    written
}

async fn until_folded(system: &System, chunks: u64) {
    let (mut folded, mut since) = (0, Instant::now());
    while folded < chunks {
        sleep(Duration::from_millis(250)).await;
        let now = system.compacted("spoor_terrain_chunks_folded_total").await as u64;
        if std::mem::replace(&mut folded, now) != now {
            since = Instant::now();
        }
        assert!(since.elapsed() < 4 * PATIENCE, "the compactor has stopped at {folded} chunks of {chunks}");
    }
}

/// Returns the bytes of all terrain in the store.
async fn until_at_rest(system: &System) -> u64 {
    let (mut stored, mut since) = (0, Instant::now());
    while since.elapsed() < AT_REST {
        let now = bytes_below(&system.folder.path().join("terrain"));
        if std::mem::replace(&mut stored, now) != now {
            since = Instant::now();
        }
        sleep(Duration::from_millis(500)).await;
    }
    stored
}

fn bytes_below(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| bytes_below(&entry.path())).sum(),
        Err(_) => fs::metadata(path).map_or(0, |file| file.len()),
    }
}

/// Asks for tiles of every level that the map has, each of a query that has just been started.
async fn cold_tiles(table: &Table, system: &mut System, written: &Written, count: usize) {
    let mut random = StdRng::seed_from_u64(1);
    let reach = written.land.iter().map(|[x, y]| x.abs().max(y.abs())).max().expect("some land");
    let levels = (reach as u32 / 8 + 1).next_power_of_two().ilog2() as usize + 1;
    let (mut times, mut most_requests) = (vec![Vec::new(); levels], 0.0);
    for z in (0..levels).cycle().take(count) {
        let [x, y] = written.land.choose(&mut random).expect("some land").map(|chunks| chunks >> (3 + z));
        let time_ms = random.random_range(written.changing.clone());
        let route = format!("{}/tiles/{z}/{x}/{y}.png?time={time_ms}", surface(INSTANCE, "nauvis"));
        let (ms, mut requests) = cold_tile(system, &route).await;
        times[z].push(ms);
        // Query also polls the store by itself, which can only add to the count.
        for _ in 0..2 {
            if requests > most_requests {
                requests = requests.min(cold_tile(system, &route).await.1);
            }
        }
        most_requests = requests.max(most_requests);
    }
    let each = times.iter_mut().map(|times| round(percentile(times, 0.95))).collect::<Vec<_>>().join(", ");
    table.row("A cold tile of each level from 0 up, p95", format_args!("{each} ms"));
    let figure = format!("A cold tile, p95 of {count} at random levels and times");
    table.under(figure, percentile(&mut times.concat(), 0.95), 15.0, "ms");
    table.judge("The most requests to the store for one", most_requests, "at most 4", most_requests <= 4.0);
}

/// Its milliseconds and its requests to the store. As the map does, it first asks what terrain there is.
async fn cold_tile(system: &mut System, route: &str) -> (f64, f64) {
    system.query.restart().await;
    let client = spoor_tests::http_client();
    get(&client, system, &format!("{}/terrain", surface(INSTANCE, "nauvis"))).await;
    let before = system.query.metric("spoor_store_requests_total").await;
    let started = Instant::now();
    let answer = get(&client, system, route).await;
    let ms = started.elapsed().as_secs_f64() * 1000.0;
    let requests = system.query.metric("spoor_store_requests_total").await - before;
    assert!(Picture::of(&answer).charted() > 0, "{route} is empty");
    (ms, requests)
}

/// The figures count only if the past is right.
async fn check(table: &Table, system: &System, written: &Written) {
    let api = api(system);
    for ([x, y], time_ms, colors) in &written.probes {
        let route = format!("{}/tiles/0/{}/{}.png?time={time_ms}", surface(INSTANCE, "nauvis"), x >> 3, y >> 3);
        let (picture, [left, top]) = (Picture::of(&api.get(&route).await), [x, y].map(|at| (at & 7) as usize * 32));
        let is_right = |tile: usize| picture.at(left + tile % 32, top + tile / 32) == Some(colors[tile]);
        assert!((0..1024).all(is_right), "{route} does not show the chunk that was sent for {x}, {y}");
    }
    let figure = format!("Query's peak memory, after {} more tiles", written.probes.len());
    table.under(figure, usage::peak_mib(system.query.process.id()), 256.0, "MiB");
}
