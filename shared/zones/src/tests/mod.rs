//! Single cases, each of one rule.

mod entries;
mod removals;
mod validation;

use std::{fmt::Debug, str::FromStr, sync::Arc};

use serde_json::{Value, json};
use spoor_datasets::{DatasetRecord, actions::DATASET};
use spoor_model::{GameTime, Kind, Sample, Tick};
use spoor_paths::Rules;

use crate::{Alert, Arrival, Judge, Subject, Zone, ZoneError};

pub fn name<T: FromStr<Err: Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

/// One of ada's, at a point and perhaps in an area.
pub fn action(time_ms: i64, word: &str, count: i64, ([x, y], area): ([f64; 2], Option<[f64; 4]>)) -> DatasetRecord {
    let event = json!({"action": word, "count": count, "x": x, "y": y, "area": area});
    let parsed = DATASET.read(event.to_string().as_bytes()).unwrap();
    let (location, payload, player) = (parsed.location, parsed.payload.into(), Some(name("ada")));
    DatasetRecord { time_ms, tick: None, location, player, other: None, payload, delivery: Default::default() }
}

/// The strip from x = 0 to 10, with some of its fields replaced.
fn reactor(changes: Value) -> Result<Zone, ZoneError> {
    let mut fields =
        json!({"instanceId": "7", "surface": "nauvis", "area": [0, -50, 10, 50], "on": ["enter", "camera", "removal"]});
    changes.as_object().unwrap().iter().for_each(|(field, value)| fields[field] = value.clone());
    Zone::new(name("reactor"), &serde_json::from_value(fields).unwrap(), None, 0)
}

/// A judge of the reactor, and what it has found of ada.
struct Watch {
    judge: Judge,
    alerts: Vec<Alert>,
    /// Events are accepted as they happen, but not before this.
    now_ms: i64,
    is_replay: bool,
    kind: Kind,
    surface: &'static str,
}

impl Watch {
    fn new(changes: Value) -> Self {
        let mut judge = Judge::new(Rules::default());
        judge.set_zones([Arc::new(reactor(changes).unwrap())]);
        Self { judge, alerts: Vec::new(), now_ms: 0, is_replay: false, kind: Kind::Player, surface: "nauvis" }
    }

    fn arrival(&mut self, time_ms: i64) -> Arrival {
        self.now_ms = self.now_ms.max(time_ms);
        Arrival { accepted_ms: self.now_ms, is_replay: self.is_replay }
    }

    fn sample(&mut self, time_ms: i64, game_time: GameTime, x: f64) {
        let who = Subject { instance: &name("7"), surface: &name(self.surface), player: &name("ada") };
        let (sample, arrival) = (Sample { time_ms, game_time, x, y: 0.0 }, self.arrival(time_ms));
        self.judge.position(who, self.kind, &sample, arrival, &mut self.alerts);
    }

    /// Samples by their second and their x.
    fn walk(&mut self, path: impl IntoIterator<Item = (i64, i32)>) -> &mut Self {
        for (second, x) in path {
            self.sample(second * 1000, GameTime::Tick(Tick::from_second(second as u32)), x.into());
        }
        self
    }

    fn act(&mut self, record: &DatasetRecord) {
        let arrival = self.arrival(record.time_ms);
        self.judge.record(&name("7"), &name(self.surface), record, arrival, &mut self.alerts);
    }

    fn times(&self) -> Vec<i64> {
        self.alerts.iter().map(|alert| alert.time_ms).collect()
    }
}
