//! What an open map receives, and what it costs fanout to keep.

use std::{collections::BTreeMap, sync::LazyLock, time::Duration};

use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use spoor_tests::{Answer, http_client, now_ms};
use tokio::time::sleep;

use crate::{
    audience::{self, Audience},
    game::{Game, Habit},
    load::{self, Producer, STEP},
    setting,
    system::{Shape, System},
    table::{Table, round},
    usage,
};

/// All that a live map of instance 1 asks for. A test in a browser holds the real page to it.
#[derive(Deserialize)]
pub struct Traffic {
    pub socket: String,
    pub watch: Value,
    /// The least milliseconds between two requests.
    polls: BTreeMap<String, f64>,
}

pub static TRAFFIC: LazyLock<Traffic> =
    LazyLock::new(|| serde_json::from_str(include_str!("../web/page-traffic.json")).expect("the page's traffic"));

const SECONDS: u64 = 10;
/// Programs that ask for the whole cluster in JSON, and then do not read.
const STALLED: usize = 100;

pub async fn page(table: &Table) {
    let (system, mut producers) = cluster(20, 20).await;
    let audience = Audience::watch(audience::open_maps(&system.fanout.url, [1].into_iter()).await);
    load::play(&mut producers, SECONDS).await;
    sleep(STEP).await;
    let socket = audience.take().bytes as f64 / SECONDS as f64;
    let polls: f64 =
        join_all(TRAFFIC.polls.iter().map(|(path, gap_ms)| poll(&system, path, *gap_ms))).await.iter().sum();
    table.under("What the page receives, with 400 players on 20 instances", (socket + polls) / 1000.0, 3.0, "kB/s");
    table.row("Of that, the socket and the polls", format_args!("{} and {} B/s", round(socket), round(polls)));
    memory(table, &system, &mut producers, 400).await;
    drop(system);

    let players: usize = setting("SPOOR_BENCH_ONLINE", 40_000);
    let (system, mut producers) = cluster(players.div_ceil(100), 100).await;
    let before = usage::cpu_seconds(system.fanout.process.id());
    load::play(&mut producers, 3).await;
    let cores = (usage::cpu_seconds(system.fanout.process.id()) - before) / 3.0;
    table.row(format_args!("Fanout's cores without viewers, at {players} players"), round(cores));
    let _maps = memory(table, &system, &mut producers, players).await;

    // The first to read everyone has fanout keep each position as JSON, which all the others share.
    drop(audience::connect(&system.fanout.url, [String::new()].into_iter(), None).await);
    let before = usage::resident_mib(system.fanout.process.id());
    let _stalled = join_all((0..STALLED).map(|_| audience::open(&system.fanout.url, "/v1/live", Some(4096)))).await;
    sleep(Duration::from_secs(2)).await;
    let each = (usage::resident_mib(system.fanout.process.id()) - before) * 1024.0 / STALLED as f64;
    table
        .row("Fanout's memory for each program that stalls in a snapshot of them", format_args!("{} KiB", round(each)));
}

/// Each game has a name and a world, and everyone is online.
async fn cluster(games: usize, players_each: usize) -> (System, Vec<Producer>) {
    let system = System::start(Shape::USUAL).await;
    let mut producers = Producer::all(&system, Game::cluster(games, players_each, Habit::Playing, now_ms()));
    join_all(producers.iter_mut().map(async |producer| {
        let id = producer.game.id;
        let (name, world) = (format!("Factory server {id}"), format!("{id:016x}"));
        let heartbeat =
            json!({"type": "heartbeat", "instanceId": id.to_string(), "instanceName": name, "worldId": world});
        producer.post(heartbeat.to_string().into()).await;
    }))
    .await;
    load::play(&mut producers, 2).await;
    let online = async || system.fanout.metric("spoor_fanout_players_online").await == (games * players_each) as f64;
    spoor_tests::until("everyone to be online", online).await;
    (system, producers)
}

/// Bytes a second, with the answers' heads and without compression.
async fn poll(system: &System, path: &str, gap_ms: f64) -> f64 {
    let answer =
        Answer::to(http_client().get(format!("{}{path}", system.query.url)).header("accept-encoding", "identity"))
            .await;
    assert_eq!(answer.status, 200, "{path}");
    let headers: usize = answer.headers.iter().map(|(name, value)| name.as_str().len() + value.len() + 4).sum();
    ("HTTP/1.1 200 OK\r\n\r\n".len() + headers + answer.body.len()) as f64 * 1000.0 / gap_ms
}

/// Maps of all the games open at once, and then watch the play.
async fn memory(table: &Table, system: &System, producers: &mut [Producer], players: usize) -> Audience {
    let (viewers, games): (usize, _) = (setting("SPOOR_BENCH_VIEWERS", 2000), producers.len());
    usage::forget_peak(system.fanout.process.id());
    let before = usage::resident_mib(system.fanout.process.id());
    let maps = audience::open_maps(&system.fanout.url, (0..viewers).map(|viewer| 1 + viewer % games)).await;
    let audience = Audience::watch(maps);
    load::play(producers, 3).await;
    let online = system.fanout.metric("spoor_fanout_players_online").await;
    assert!(online >= players as f64, "players timed out while the maps were opening");
    let each = (usage::peak_mib(system.fanout.process.id()) - before) * 1024.0 / viewers as f64;
    table.under(
        format_args!("Fanout's peak memory for each of {viewers} maps, at {players} players"),
        each,
        16.0,
        "KiB",
    );
    audience
}
