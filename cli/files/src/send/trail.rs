//! As much of one player's rows as it takes to recognise the same play in what a server has, by its ticks.

use spoor_api::history::SessionPath;
use spoor_model::{Tick, Window};

use super::candidate::distance;

/// The most steps that are kept of one player. Beyond it they are thinned out evenly.
const MAX_STEPS: usize = 4096;
/// How far a stored path, which is simplified, may be from a row of the same play, in tiles.
const AGREEMENT: f64 = 1.0;
/// How far a player has to go in step with a stored path for that to be no chance, in tiles.
const PROOF: f64 = 4.0;
/// The server puts clocks in step that differ by no more.
pub const SLACK_MS: i64 = 15_000;
/// A row may be this far from the same row in a stored path, by either clock.
pub const BLUR_MS: i64 = 1000;

/// A moment of play.
#[derive(Debug, Clone, Copy)]
pub struct Step {
    pub time_ms: i64,
    pub tick: Tick,
    pub place: [f64; 2],
}

/// A time that the file gives, and how much later the server has that moment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pin {
    pub time_ms: i64,
    pub lag_ms: i64,
}

/// Rows without a reload or a long silence between them.
#[derive(Debug)]
struct Stay {
    first: Step,
    last: Step,
    /// Some of those in which the player has moved.
    moves: Vec<Step>,
}

#[derive(Debug, Default)]
pub struct Trail {
    stays: Vec<Stay>,
    /// In how many rows the player has moved.
    pub moves: u64,
    kept: usize,
    thinnings: u32,
}

impl Trail {
    pub fn add(&mut self, step: Step) {
        let goes_on = |it: &&mut Stay| step.tick >= it.last.tick && step.time_ms - it.last.time_ms <= 4 * SLACK_MS;
        let Some(stay) = self.stays.last_mut().filter(goes_on) else {
            return self.stays.push(Stay { first: step, last: step, moves: Vec::new() });
        };
        // Of the rows that share a whole second, only the first is at its tick.
        let has_moved = step.tick > stay.last.tick && step.place != stay.last.place;
        stay.last = step;
        self.moves += u64::from(has_moved);
        if has_moved && self.moves.trailing_zeros() >= self.thinnings {
            stay.moves.push(step);
            self.kept += 1;
        }
        if self.kept > MAX_STEPS {
            let mut keeps = [true, false].into_iter().cycle();
            self.stays.iter_mut().for_each(|stay| stay.moves.retain(|_| keeps.next() == Some(true)));
            (self.kept, self.thinnings) = (self.kept.div_ceil(2), self.thinnings + 1);
        }
    }

    pub fn window(&self) -> Window {
        let ends = self.stays.iter().flat_map(|stay| [stay.first, stay.last]);
        ends.map(|step| Window::at(step.time_ms)).fold(Window::NEVER, Window::union)
    }

    /// The first and last moment of each stretch in which the session has the same moves at the same ticks.
    pub fn matches(&self, session: &SessionPath) -> Vec<[Pin; 2]> {
        let legs = legs(session);
        let of_stay = |stay: &Stay| {
            let (mut common, mut agreed) = (0, Vec::new());
            for leg in &legs {
                let ahead = &stay.moves[stay.moves.partition_point(|step| step.tick < leg[0].tick)..];
                for own in ahead.iter().take_while(|step| step.tick <= leg[leg.len() - 1].tick) {
                    let stored = at(leg, own.tick.get() as i64, |step| step.tick.get() as i64);
                    common += 1;
                    if distance(stored.place, own.place) <= AGREEMENT {
                        agreed.push((own.place, Pin { time_ms: own.time_ms, lag_ms: stored.time_ms - own.time_ms }));
                    }
                }
            }
            let (first, last) = (agreed.first()?, agreed.last()?);
            let goes_far = agreed.iter().any(|(place, _)| distance(*place, first.0) >= PROOF);
            (goes_far && agreed.len() >= 3 && 10 * agreed.len() >= 9 * common).then_some([first.1, last.1])
        };
        self.stays.iter().filter_map(of_stay).collect()
    }

    /// A time at which the session has other play, if the rows are sent at the times that `moved` gives for theirs.
    pub fn clash_ms(&self, session: &SessionPath, moved: impl Fn(i64) -> i64) -> Option<i64> {
        let legs = legs(session);
        let (start, end) = (*legs.first()?.first()?, *legs.last()?.last()?);
        let is_near = |a: Tick, b: Tick, by_ms| a.millis_since(b).abs() <= by_ms;
        let has_ticks = !is_near(start.tick, Tick::from_wall_time(start.time_ms), 86_400_000);
        let clash = |stay: &Stay, leg: &[Step]| {
            let rows = [&[stay.first], &stay.moves[..], &[stay.last]].concat();
            let own = Vec::from_iter(rows.into_iter().map(|step| Step { time_ms: moved(step.time_ms), ..step }));
            let from_ms = own[0].time_ms.max(leg[0].time_ms);
            let to_ms = own[own.len() - 1].time_ms.min(leg[leg.len() - 1].time_ms);
            let [own, stored] = [&own[..], leg].map(|it| at(it, from_ms.midpoint(to_ms), |step| step.time_ms));
            let shares_ticks = stay.first.tick < end.tick && start.tick < stay.last.tick;
            let is_copy = is_near(stay.first.tick, start.tick, BLUR_MS) && is_near(stay.last.tick, end.tick, BLUR_MS);
            let is_same = match has_ticks {
                true => is_copy || shares_ticks && is_near(own.tick, stored.tick, SLACK_MS),
                false => distance(own.place, stored.place) <= 10.0 * PROOF,
            };
            (!is_same && to_ms - from_ms > BLUR_MS).then_some(from_ms)
        };
        let meets = |stay: &Stay, leg: &[Step]| {
            moved(stay.first.time_ms) < leg[leg.len() - 1].time_ms && leg[0].time_ms < moved(stay.last.time_ms)
        };
        let pairs = self.stays.iter().flat_map(|stay| legs.iter().map(move |leg| (stay, leg)));
        pairs.filter(|(stay, leg)| meets(stay, leg)).find_map(|(stay, leg)| clash(stay, leg))
    }
}

/// None is empty.
fn legs(session: &SessionPath) -> Vec<Vec<Step>> {
    let step = |&(time_ms, tick, x, y): &_| Step { time_ms, tick: Tick::saturating(tick), place: [x, y] };
    session.legs.iter().filter(|leg| !leg.is_empty()).map(|leg| leg.iter().map(step).collect()).collect()
}

/// The moment of a leg at which `clock` reads `wanted`, or the nearer end.
fn at(leg: &[Step], wanted: i64, clock: impl Fn(&Step) -> i64) -> Step {
    let next = leg.partition_point(|step| clock(step) < wanted);
    let (before, after) = (leg[next.saturating_sub(1)], leg[next.min(leg.len() - 1)]);
    let share = (wanted - clock(&before)) as f64 / (clock(&after) - clock(&before)).max(1) as f64;
    let between = |from: f64, to: f64| from + (to - from) * share;
    Step {
        time_ms: between(before.time_ms as f64, after.time_ms as f64).round() as i64,
        tick: Tick::saturating(between(before.tick.get() as f64, after.tick.get() as f64).round() as u64),
        place: [0, 1].map(|axis| between(before.place[axis], after.place[axis])),
    }
}
