//! The room that a month of a large cluster's actions takes, and the time and memory of questions about them.

use std::{
    fs,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, future::join_all, stream};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use spoor_tests::{Answer, http_client, now_ms};

use crate::{
    builders::Builders,
    game::{Game, Habit},
    history::{HOUR_MS, get},
    load::{EVENTS_PER_REQUEST, IN_FLIGHT, Producer},
    setting,
    system::{Shape, System},
    table::{Table, percentile, round},
    usage,
};

const ACTIONS: u64 = 50_000_000;

/// A smaller run has fewer instances, so that its segments are as large.
const MOST_EACH: u64 = ACTIONS / 160;

/// Of each kind.
const QUESTIONS: usize = 160;

/// A month passes in minutes, so upkeep has to hurry too.
const UPKEEP: &[&str] = &["--upkeep-interval=2s", "--deletion-grace=2s"];

/// Once the compactor has made no commit for this long, it has nothing left to store, merge or delete.
const AT_REST: Duration = Duration::from_secs(7);

pub async fn actions(table: &Table) {
    let wanted = setting("SPOOR_BENCH_ACTIONS", ACTIONS);
    let instances = wanted.div_ceil(MOST_EACH) as usize;
    let each = wanted.div_ceil(instances as u64);
    let mut system = System::start(Shape { compactor_flags: UPKEEP, ..Shape::USUAL }).await;
    let mut games = Vec::from_iter((1..=instances).map(|id| Builders::new(id, each, now_ms())));
    let (total, started, cpu) = (each * instances as u64, Instant::now(), system.cpu());
    flood(&system, &mut games, each).await;
    until_at_rest(&system).await;
    let seconds = round((started.elapsed() - AT_REST).as_secs_f64());
    table.row(format_args!("{total} actions on {instances} instances, stored and merged"), format_args!("{seconds} s"));
    table.row("CPU for each, in µs", (system.cpu() - cpu).per_million(total));
    table.row("Segments", system.compacted("spoor_compactor_segments{").await);
    table.under("Stored, for each action", stored_bytes(&system) as f64 / total as f64, 12.0, "bytes");
    table.under("Compactor's peak memory", usage::peak_mib(system.compactors[0].process.id()), 512.0, "MiB");

    system.query.restart().await;
    let mut random = StdRng::seed_from_u64(1);
    let count = QUESTIONS.min(4 * instances);
    let places = (1..=instances).cycle().take(count).map(|instance| {
        let [x, y] = [(); 2].map(|()| random.random_range(-300..300));
        format!("/v1/incident?instance={instance}&surface=nauvis&x={x}&y={y}&radius=32")
    });
    time(table, &system, "`/v1/incident` for one place over all time", "players", &Vec::from_iter(places)).await;
    for (route, list) in [("incident", "players"), ("actions", "actions")] {
        let last_day =
            |game: &Builders| format!("/v1/{route}?player={}&from={}", game.player(), game.time_ms() - 24 * HOUR_MS);
        let figure = format!("`/v1/{route}` for one player's last day across the cluster");
        time(table, &system, &figure, list, &Vec::from_iter(games.iter().cycle().take(count).map(last_day))).await;
    }
    press_query(table, &system, instances, each).await;
}

/// Each game posts a request in turn, so that all are written side by side as in play.
async fn flood(system: &System, games: &mut [Builders], each: u64) {
    let mut producers = Producer::all(system, Game::cluster(games.len(), 0, Habit::Playing, 0));
    while games[0].written < each {
        let post = async |(producer, game): (&mut Producer, &mut Builders)| {
            producer.post(game.actions(EVENTS_PER_REQUEST.min(each - game.written))).await;
        };
        stream::iter(producers.iter_mut().zip(&mut *games)).map(post).buffer_unordered(IN_FLIGHT).count().await;
    }
}

async fn until_at_rest(system: &System) {
    let (mut commits, mut since) = (0.0, Instant::now());
    while since.elapsed() < AT_REST || system.compacted("spoor_compactor_uncommitted_batches").await > 0.0 {
        let now = system.compacted("spoor_compactor_commits_total").await;
        if std::mem::replace(&mut commits, now) != now {
            since = Instant::now();
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

fn stored_bytes(system: &System) -> u64 {
    let places = fs::read_dir(system.folder.path().join("minimap_player_positions")).expect("a store").flatten();
    let objects = places.flat_map(|place| fs::read_dir(place.path()).expect("a folder").flatten());
    objects.map(|object| object.metadata().expect("an object").len()).sum()
}

/// Asks each question twice, the second time after all the others.
async fn time(table: &Table, system: &System, figure: &str, list: &str, routes: &[String]) {
    let client = http_client();
    for warm in [false, true] {
        let (mut times, mut rows) = (Vec::new(), 0);
        for route in routes {
            let started = Instant::now();
            let answer = get(&client, system, route).await;
            times.push(started.elapsed().as_secs_f64() * 1000.0);
            let answer = answer.json(200);
            assert_eq!(answer["partial"], false, "{route}");
            rows += answer[list].as_array().expect("a list").len();
        }
        let p95 = percentile(&mut times, 0.95);
        if warm {
            table.under(format_args!("{figure}, with {} {list}, p95 warm", rows / routes.len()), p95, 100.0, "ms");
        } else {
            table.row(format_args!("{figure}, p95 the first time"), format_args!("{} ms", round(p95)));
        }
    }
}

/// Asks the widest question of each kind, all at once and several times over. The count shows that nothing was lost.
async fn press_query(table: &Table, system: &System, instances: usize, each: u64) {
    let client = http_client();
    let routes = (1..=instances.min(4)).flat_map(|instance| {
        [
            "/v1/actions?limit=10000".to_owned(),
            "/v1/instances".to_owned(),
            format!("/v1/incident?instance={instance}&limit=20"),
            format!("/v1/actions?instance={instance}&minCount=1000"),
            format!("/v1/heatmap?instance={instance}&surface=nauvis&of=removals"),
            format!("/v1/activity?instance={instance}&surface=nauvis&of=removals"),
        ]
    });
    let routes = Vec::from_iter(routes);
    join_all(routes.iter().map(|route| get(&client, system, route))).await;
    let counted = Answer::to(client.delete(format!("{}/v1/instances/{instances}?dryRun=true", system.query.url))).await;
    assert_eq!(counted.json(200)["records"], each, "the store has other actions than were posted");
    let figure = format!("Query's peak memory, with {} wide questions at once", routes.len());
    table.under(figure, usage::peak_mib(system.query.process.id()), 256.0, "MiB");
}
