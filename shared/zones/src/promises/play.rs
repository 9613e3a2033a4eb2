//! Random zones and random play. Places are in quarters of a tile, so that the brute force can work in whole numbers.

use std::sync::Arc;

use rand::{RngExt, rngs::SmallRng};
use spoor_datasets::DatasetRecord;
use spoor_model::{GameTime, Kind, Sample, Tick};

use crate::{
    Alert, Arrival, Definition, Judge, Subject, Zone,
    tests::{action, name},
};

pub const START_MS: i64 = 1_790_000_000_000;

#[derive(Debug, Clone)]
pub struct Drawn {
    pub name: String,
    pub instance: &'static str,
    pub surface: &'static str,
    pub edges: [i64; 4],
    pub on: Vec<&'static str>,
    pub min_count: i64,
    pub except: Option<&'static str>,
    pub cooldown_s: Option<i64>,
    pub since_ms: i64,
}

#[derive(Debug, Clone)]
pub struct Event {
    pub instance: &'static str,
    pub surface: &'static str,
    pub player: &'static str,
    pub kind: Kind,
    pub time_ms: i64,
    pub tick: i64,
    pub at: [i64; 2],
    pub what: What,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum What {
    Position,
    End,
    Action { word: &'static str, count: i64, area: Option<[i64; 4]> },
}

fn pick<T: Copy>(rng: &mut SmallRng, among: &[T]) -> T {
    among[rng.random_range(0..among.len())]
}

fn tiles(quarters: i64) -> f64 {
    quarters as f64 / 4.0
}

/// Slivers, rooms and whole continents, which overlap. Some are drawn while the play goes on.
pub fn zones(rng: &mut SmallRng, count: usize) -> Vec<Drawn> {
    let zone = |number| {
        let [left, top] = [(); 2].map(|()| rng.random_range(-160..120));
        let [width, height] = [(); 2].map(|()| pick(rng, &[1, 4, 20, 60, 150, 4_000_000]));
        let mut on = vec![pick(rng, &["enter", "enter", "camera", "removal"])];
        on.extend(["enter", "camera", "removal"].into_iter().filter(|_| rng.random_bool(0.5)));
        Drawn {
            name: format!("zone {number}"),
            instance: pick(rng, &["7", "7", "7", "8"]),
            surface: pick(rng, &["nauvis", "Nauvis", "nauvis", "gleba"]),
            edges: [left, top, left + width, top + height],
            on,
            min_count: pick(rng, &[1, 1, 5, 20]),
            except: pick(rng, &[None, None, Some("ADA")]),
            cooldown_s: pick(rng, &[None, None, Some(0), Some(5), Some(100)]),
            since_ms: START_MS + pick(rng, &[0, 0, 0, 20_000, 150_000]),
        }
    };
    (0..count).map(zone).collect()
}

/// In order of time. Plain play has jumps and holes, but no session ends.
pub fn play(rng: &mut SmallRng, is_plain: bool) -> Vec<Event> {
    let mut events = Vec::new();
    let (body, camera) = (Kind::Player, Kind::Camera);
    for (instance, player, kind) in [("7", "ada", body), ("7", "bo", body), ("7", "cy", camera), ("8", "Ada", body)] {
        let (time_ms, what) = (START_MS, What::Position);
        let mut now = Event { instance, surface: "nauvis", player, kind, time_ms, tick: 100_000, at: [0; 2], what };
        for _ in 0..150 {
            let (mut ticks, mut ms, mut stride) = (15, 250, pick(rng, &[0, 2, 9, 9, 9, 80]));
            match rng.random_range(0..if is_plain { 40 } else { 44 }) {
                0 => stride = 400,
                1 => ticks = 0,
                2 => (ticks, ms) = pick(rng, &[(900, 15_000), (901, 250), (15, 15_001), (1500, 25_000)]),
                3 => (ticks, ms) = (300, 5000),
                40 => (ticks, stride) = (-rng.random_range(1..600), 80),
                41 => now.surface = if now.surface == "nauvis" { "gleba" } else { "nauvis" },
                42 => (ticks, ms) = pick(rng, &[(3600, 60_000), (3600, 60_001)]),
                43 => events.push(Event { what: What::End, ..now.clone() }),
                _ => {}
            }
            (now.tick, now.time_ms) = (now.tick + ticks, now.time_ms + ms);
            now.at = now.at.map(|it| (it + rng.random_range(-stride..=stride)).clamp(-200, 200));
            events.push(now.clone());
            if rng.random_bool(0.25) {
                let [x, y] = now.at.map(|it| it + rng.random_range(-30..30));
                let area = rng.random_bool(0.5).then_some([x, y, x + 25, y + 10]);
                let word = pick(rng, &["mined", "deconstructed", "destroyed", "built"]);
                events.push(Event { what: What::Action { word, count: rng.random_range(1..8), area }, ..now.clone() });
            }
        }
    }
    events.sort_by_key(|event| event.time_ms);
    events
}

impl Drawn {
    pub fn zone(&self) -> Arc<Zone> {
        let definition = Definition {
            instance_id: self.instance.into(),
            surface: self.surface.into(),
            area: self.edges.map(tiles),
            on: self.on.iter().map(|word| word.to_string()).collect(),
            min_count: Some(self.min_count),
            except: self.except.into_iter().map(String::from).collect(),
            played_under: None,
            cooldown: self.cooldown_s.map(|seconds| format!("{seconds}s")),
        };
        Zone::new(name(&self.name), &definition, None, self.since_ms).unwrap().into()
    }
}

impl Event {
    pub fn sample(&self) -> Sample {
        let ([x, y], game_time) = (self.at.map(tiles), GameTime::Tick(Tick::saturating(self.tick as u64)));
        Sample { time_ms: self.time_ms, game_time, x, y }
    }

    pub fn give_to(&self, judge: &mut Judge, arrival: Arrival, out: &mut Vec<Alert>) {
        let (instance, surface, player) = (&name(self.instance), &name(self.surface), &name(self.player));
        match self.what {
            What::Position => {
                judge.position(Subject { instance, surface, player }, self.kind, &self.sample(), arrival, out);
            }
            What::End => judge.session_end(instance, player, self.kind, self.time_ms, arrival),
            What::Action { word, count, area } => {
                let place = (self.at.map(tiles), area.map(|edges| edges.map(tiles)));
                let record = DatasetRecord { player: Some(player.clone()), ..action(self.time_ms, word, count, place) };
                judge.record(instance, surface, &record, arrival, out);
            }
        }
    }
}
