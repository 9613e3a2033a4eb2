//! What many open sessions cost the compactor and the store.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use futures_util::{StreamExt, stream};
use spoor_tests::{now_ms, until};

use crate::{
    game::{Game, Habit},
    history::{HOUR_MS, press_query},
    load::{self, IN_FLIGHT, Producer},
    setting,
    system::{Shape, System},
    table::{Table, round},
    usage,
};

/// 10,000 players for an hour of game time, played as fast as it is taken.
pub async fn hour(table: &Table) {
    let (players, minutes): (usize, usize) =
        (setting("SPOOR_BENCH_PLAYERS", 10_000), setting("SPOOR_BENCH_PLAY_MINUTES", 60));
    let system = System::start(Shape::USUAL).await;
    let (compactor, end_ms) = (system.compactors[0].process.id(), now_ms());
    let games = Game::cluster(players.div_ceil(50), 50, Habit::Playing, end_ms - minutes as i64 * 60_000);
    let (mut producers, before) = (Producer::all(&system, games), usage::cpu_seconds(compactor));
    load::flood(&mut producers, |game| game.time_ms >= end_ms).await;
    press_query(table, &system, end_ms - HOUR_MS).await;
    let samples = load::finish(&system, &mut producers).await;
    let figure =
        format!("Compactor's peak memory, with {players} sessions and {} million samples", samples / 1_000_000);
    table.under(figure, usage::peak_mib(compactor), 192.0, "MiB");
    let per_million = (usage::cpu_seconds(compactor) - before) * 1e6 / samples as f64;
    table.row("Compactor's CPU-s per million, with merging and those questions", round(per_million));
}

/// 40,000 players stay, while one in a thousand leaves and comes back for each commit.
pub async fn commits(table: &Table) {
    const ROUNDS: usize = 6;
    let players: usize = setting("SPOOR_BENCH_PLAYERS", 40_000);
    let system = System::start(Shape::USUAL).await;
    let mut producers = Producer::all(&system, Game::cluster(players.div_ceil(100), 100, Habit::Running, now_ms()));
    // A partition's first commit has to list everyone, so there one player leaves every instance.
    play_round(&system, &mut producers, |_| true).await;
    let first = sizes(system.folder.path());
    for round in 0..ROUNDS {
        play_round(&system, &mut producers, |id| (id + round).is_multiple_of(10)).await;
    }
    let mut later = sizes(system.folder.path());
    later.retain(|path, _| !first.contains_key(path));
    let sum = |files: &BTreeMap<PathBuf, u64>, extension: &str| {
        let sizes = files.iter().filter(|(path, _)| path.extension().is_some_and(|own| own == extension));
        sizes.fold((0.0, 0.0), |(count, kb), (_, bytes)| (count + 1.0, kb + *bytes as f64 / 1000.0))
    };
    let ((count, kb), segments_kb) = (sum(&later, "commit"), sum(&later, "track").1 + sum(&later, "positions").1);
    table.under(format_args!("A commit with {players} players online"), kb / count, 10.0, "kB");
    let measured = format!("{} kB of commits for {} kB of segments", round(kb), round(segments_kb));
    table.row(format_args!("All {count} commits"), measured);
    let whole_kb = sum(&first, "commit").1 / f64::from(Shape::USUAL.partitions);
    table.row("A partition's whole list, as in every 64th commit's snapshot", format_args!("{} kB", round(whole_kb)));
    let counted = system.compacted("spoor_compactor_buffered_bytes").await / f64::from(1 << 20);
    let resident = usage::resident_mib(system.compactors[0].process.id());
    table.row("Compactor's memory", format_args!("{} MiB, of which it counts {}", round(resident), round(counted)));
}

/// Everyone takes a step, a player leaves each of the chosen games, and that is committed.
async fn play_round(system: &System, producers: &mut [Producer], is_left: impl Fn(usize) -> bool) {
    let ended = async || system.compacted("spoor_compactor_sessions_ended_total").await;
    let expected = ended().await + producers.iter().filter(|producer| is_left(producer.game.id)).count() as f64;
    let step = |producer: &mut Producer| {
        let (id, time_ms) = (producer.game.id, now_ms());
        let mut body = producer.game.step_at(time_ms);
        if is_left(id) {
            let (who, when) = (format!(r#""playerId":"player{}""#, id * 1000), format!(r#""timeMs":{time_ms}"#));
            body.extend(format!(r#"{{"type":"sessionEnd","instanceId":"{id}",{who},{when}}}"#).bytes());
        }
        body
    };
    let posts = producers.iter_mut().map(async |producer| {
        let body = step(producer);
        producer.post(body).await;
    });
    stream::iter(posts).buffer_unordered(IN_FLIGHT).count().await;
    until("the sessions to end", async || ended().await >= expected).await;
    // A commit waits two seconds for other sessions.
    tokio::time::sleep(Duration::from_secs(3)).await;
}

fn sizes(folder: &Path) -> BTreeMap<PathBuf, u64> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).expect("the store's folder").flatten() {
        match entry.metadata() {
            Ok(metadata) if metadata.is_dir() => files.append(&mut sizes(&entry.path())),
            Ok(metadata) => _ = files.insert(entry.path(), metadata.len()),
            // It was half written, and has its own name now.
            Err(_) => {}
        }
    }
    files
}
