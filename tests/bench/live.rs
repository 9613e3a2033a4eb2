//! The cost and the delay of showing positions live.

use std::iter::repeat_n;

use spoor_tests::now_ms;
use tokio::time::sleep;

use crate::{
    audience::{self, Audience, Socket},
    baseline,
    game::{Game, Habit, STEP_MS},
    load::{self, Producer, STEP},
    system::{Cpu, Shape, System},
    table::{Table, percentile},
    usage,
};

const SECONDS: u64 = 20;

pub async fn viewers(table: &Table) {
    let tenth = cost_of_a_position(100).await;
    table.row("100 viewers of 100 players, CPU-µs per position delivered", tenth);
    let whole = cost_of_a_position(1000).await;
    table.row("1,000 viewers of 100 players, CPU-µs per position delivered", whole);
    baseline::VIEWERS.compare(table, whole.total(), 100.0);
}

async fn cost_of_a_position(viewers: usize) -> Cpu {
    let system = System::start(Shape::USUAL).await;
    let mut producers = Producer::all(&system, Game::cluster(1, 100, Habit::Running, now_ms()));
    let audience = Audience::watch(audience::open_maps(&system.fanout.url, repeat_n(1, viewers)).await);
    let before = system.cpu();
    load::play(&mut producers, SECONDS).await;
    sleep(STEP).await;
    (system.cpu() - before).per_million(audience.take().positions)
}

pub async fn crowd(table: &Table) {
    let system = System::start(Shape::USUAL).await;
    let idle_mib = usage::resident_mib(system.fanout.process.id());
    let mut crowd = Crowd::gather(&system, Crowd::VIEWERS).await;
    let before = system.cpu();
    load::play(&mut crowd.producers, SECONDS).await;
    let cores = (system.cpu() - before).per_million(SECONDS * 1_000_000);
    crowd.report(table).await;
    let each = (usage::peak_mib(system.fanout.process.id()) - idle_mib) * 1024.0 / Crowd::VIEWERS as f64;
    table.under("Fanout's peak memory for each viewer", each, 16.0, "KiB");
    table.row("Cores in use", cores);
}

/// A large event: 160 instances with 400 players who never stand still, and those who watch them.
pub struct Crowd {
    pub producers: Vec<Producer>,
    healthy: Audience,
    stalled: Vec<Socket>,
    viewers: usize,
}

impl Crowd {
    const GAMES: usize = 160;
    pub const VIEWERS: usize = 10_000;

    /// One viewer in twenty is stalled.
    pub async fn gather(system: &System, viewers: usize) -> Self {
        let stalled = viewers / 20;
        let games = (1..=Self::GAMES).map(|id| Game::new(id, 2 + id % 2, Habit::Running, now_ms())).collect();
        let mut producers = Producer::all(system, games);
        let games = (0..viewers - stalled).map(|viewer| 1 + viewer % Self::GAMES);
        let healthy = Audience::watch(audience::open_maps(&system.fanout.url, games).await);
        // They ask for the whole cluster in JSON, which fills the buffers between them and fanout within a second.
        let filters = repeat_n(String::new(), stalled);
        let stalled = audience::connect(&system.fanout.url, filters, Some(4096)).await;
        // The first seconds open the producers' connections.
        load::play(&mut producers, 2).await;
        healthy.take();
        Self { producers, healthy, stalled, viewers }
    }

    /// From POST to frame in milliseconds, since the last call.
    pub fn delays(&self) -> Vec<f64> {
        self.healthy.take().delays
    }

    /// A viewer has kept up if it has its game's last post one step after the end.
    pub async fn report(&self, table: &Table) {
        sleep(STEP).await;
        let last_post_ms = |viewer: usize| self.producers[viewer % Self::GAMES].game.time_ms - STEP_MS;
        let kept_up = self.healthy.count(|viewer, received| received.newest_ms == last_post_ms(viewer));
        let healthy = self.viewers - self.stalled.len();
        let figure = format!("Healthy viewers that keep up, beside {} stalled ones", self.stalled.len());
        table.judge(figure, format_args!("{kept_up} of {healthy}"), "all", kept_up == healthy);
        let mut delays = self.delays();
        table.row("From POST to frame, median", format_args!("{} ms", percentile(&mut delays, 0.5)));
        table.under("From POST to frame, p99", percentile(&mut delays, 0.99), 250.0, "ms");
    }
}
