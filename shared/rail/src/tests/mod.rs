//! The planner's promises, by example and on random maps.

mod dijkstra;
mod ends;
mod examples;
mod geometry;
mod lakes;
mod properties;

use crate::*;

const LIMITS: Limits = Limits { nodes: 1_000_000, bytes: 64 << 20 };

fn modern() -> &'static Geometry {
    Geometry::named("2.0").unwrap()
}

fn legacy() -> &'static Geometry {
    Geometry::named("legacy").unwrap()
}

/// Both are written as on the command line. A goal without a direction is free.
fn ends(geometry: &'static Geometry, from: &str, to: &str) -> Ends {
    let read = |text: &str| {
        let parts = Vec::from_iter(text.split(','));
        ([parts[0].parse().unwrap(), parts[1].parse().unwrap()], parts.get(2).map(|name| name.parse().unwrap()))
    };
    let ((from, heading), (to, arrival)) = (read(from), read(to));
    Ends::snap(geometry, from, heading.unwrap(), to, arrival.map_or(Mode::Free, Mode::Ghost)).unwrap()
}

fn finish(planner: &mut Planner) -> Result<Line, NoLine> {
    loop {
        match planner.step(Budget::default()) {
            Progress::Searching => {}
            Progress::Needs(patch) => panic!("all the ground is known, yet {patch:?} was asked for"),
            Progress::Done(outcome) => return outcome,
        }
    }
}

/// Tells it of each patch when it asks, as a server does.
fn finish_learning(planner: &mut Planner, is_blocked: impl Fn([i32; 2]) -> bool) -> Result<Line, NoLine> {
    loop {
        match planner.step(Budget::default()) {
            Progress::Searching => {}
            Progress::Needs(id) => {
                let row = |y| (0..64).fold(0, |row, x| row << 1 | u64::from(is_blocked([id.x * 64 + x, y])));
                planner.learn(id, &std::array::from_fn(|y| row(id.y * 64 + y as i32)));
            }
            Progress::Done(outcome) => return outcome,
        }
    }
}

fn plan(ends: Ends, ground: Ground) -> Result<Line, NoLine> {
    finish(&mut Planner::new(ends, ground, LIMITS))
}

fn letters(line: &Line) -> String {
    line.moves().iter().map(|turn| turn.letter()).collect()
}
