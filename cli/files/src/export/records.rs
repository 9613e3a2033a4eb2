//! A session as records of `.positions`, from which import builds the same session and legs again.
//!
//! Whole seconds can hide a jump, or make one of a fast ride, so each point is first read as import will read it.

use spoor_api::history::SessionPath;
use spoor_model::{Point, Tick};
use spoor_paths::{Rules, leg, positions::Record};

use crate::fill;
use crate::seconds::{Clocks, SAMPLES_PER_SECOND};

#[derive(Clone, Copy)]
struct Reading {
    clocks: Clocks,
    last: Option<Point>,
}

impl Reading {
    fn read(&mut self, point: Point) -> Point {
        let (time_ms, tick) = self.clocks.date((point.time_ms / 1000) as u32, point.tick.second());
        let [x, y] = point.tile().map(f64::from);
        *self.last.insert(Point { time_ms, tick, x, y })
    }

    fn would_break_at(mut self, point: Point) -> bool {
        let is_two = |pair: [Point; 2]| {
            pair[1].tick < pair[0].tick || leg::split(&pair, &Rules::default().verbatim()).count() == 2
        };
        self.last.is_some_and(|last| is_two([last, self.read(point)]))
    }
}

pub fn of(session: &SessionPath, player_id: u16) -> Vec<Record<'_>> {
    let Some(mut last) = session.legs.iter().flat_map(|leg| fill::points(leg)).next() else { return Vec::new() };
    let start = Record::SessionStart { t_ms: last.time_ms as u32, player_id, name: session.player_id.as_str() };
    let (mut records, mut reading) =
        (vec![start], Reading { clocks: Clocks::starting(last.time_ms as u32), last: None });
    for leg in &session.legs {
        for (index, (point, _)) in fill::unbroken(leg, Rules::default().verbatim()).enumerate() {
            let mut before = Vec::new();
            match (index, reading.would_break_at(point)) {
                (0, false) if point.tile() != last.tile() => {
                    records.push(start);
                    reading.clocks.jump();
                    before.extend(
                        (point.tick.second() > last.tick.second()).then_some(Point { tick: last.tick, ..point }),
                    );
                }
                (1.., true) => {
                    let ticks = point.tick.get().saturating_sub(last.tick.get());
                    before.extend(fill::between(last, point, ticks.div_ceil(Tick::PER_SECOND / SAMPLES_PER_SECOND)));
                }
                _ => {}
            }
            for point in before.into_iter().chain([point]) {
                reading.read(point);
                records.push(Record::position(&point, player_id));
            }
            last = point;
        }
    }
    records.push(Record::SessionEnd { t_ms: last.time_ms as u32, player_id });
    records
}
