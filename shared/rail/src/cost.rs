//! What a line costs, and the least that the rest of one can cost. Both are whole numbers, so equal means equal.
//!
//! A line costs its length, and [`BEND`] for each sixteenth of a turn. By length alone, the best line between two
//! compass points is a snake, because a curve cuts its corner a little.

use std::ops::Add;

use crate::{Direction, RailEnd};

/// A line goes up to 8 tiles further to save a curve of 2.0, and 16 for a legacy one, which turns twice as far.
const BEND: Cost = Cost::tiles(8);

/// The least step along each direction from east to south-east, and its length. Legacy rails lack the middle one.
const STEPS: [([i64; 2], i64); 3] = [([1, 0], Cost::TILE), ([2, 1], 223_607), ([1, 1], 141_421)];

/// In place of a direction, where any will do.
const ANY: usize = 16;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost(pub i64);

impl Cost {
    pub const TILE: i64 = 100_000;

    pub const fn tiles(tiles: i64) -> Self {
        Self(tiles * Self::TILE)
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

/// The cost of a way over open ground, if rails could be of any length and bend on the spot.
///
/// No piece costs less than the estimate falls along it, which A* needs in order to be exact.
pub struct Estimate {
    /// For the first two of [`STEPS`] and the last two: the cost of a tile along the longer axis, and along the shorter.
    sides: [[i64; 2]; 2],
    /// The fewest sixteenths to turn when heading north, by the goal's [`bearing`] and the direction of arrival.
    turns: [[u8; ANY + 1]; 32],
}

impl Estimate {
    /// For rails that point in 8 or 16 directions.
    pub fn new(directions: u8) -> Self {
        let stride = usize::from(16 / directions);
        let steps = Vec::from_iter(STEPS.into_iter().step_by(stride));
        // The rates that price both steps exactly.
        let rates = |([a, b], first): ([i64; 2], i64), ([c, d], second): ([i64; 2], i64)| {
            [first * d - second * b, second * a - first * c]
        };
        Self { sides: [0, steps.len() - 2].map(|at| rates(steps[at], steps[at + 1])), turns: fewest_turns(stride) }
    }

    /// A curve is measured to its corner and on from there, so that only their bends tell two ways apart.
    pub fn of_piece(&self, from: RailEnd, to: RailEnd) -> Cost {
        let turn = (to.direction.sixteenths() + 16 - from.direction.sixteenths()) % 16;
        self.distance([from.x, from.y], [to.x, to.y]) + Cost(BEND.0 * i64::from(turn.min(16 - turn)))
    }

    /// The length of the shortest way that keeps to the rails' directions.
    #[inline]
    pub fn distance(&self, from: [i32; 2], to: [i32; 2]) -> Cost {
        let [x, y] = [0, 1].map(|axis| i64::from(from[axis].abs_diff(to[axis])));
        Cost(self.sides.iter().fold(0, |most, [long, short]| most.max(long * x.max(y) + short * x.min(y))))
    }

    /// The cost of the fewest bends that any line needs, however long it is.
    #[inline]
    pub fn bends(&self, from: RailEnd, to: [i32; 2], arrival: Option<Direction>) -> Cost {
        let heading = usize::from(from.direction.sixteenths());
        let bearing = bearing([to[0] - from.x, to[1] - from.y]).map_or(0, |bearing| (bearing + 32 - 2 * heading) % 32);
        let arrival = arrival.map_or(ANY, |arrival| (usize::from(arrival.sixteenths()) + 16 - heading) % 16);
        Cost(BEND.0 * i64::from(self.turns[bearing][arrival]))
    }
}

/// Twice the direction that a way lies in exactly, or the odd number between those of the two beside it.
#[inline]
fn bearing([x, y]: [i32; 2]) -> Option<usize> {
    let from_axis = |long: i32, short: i32| {
        [short > 0, 2 * short >= long, 2 * short > long, short == long].into_iter().map(usize::from).sum::<usize>()
    };
    let from_vertical = if x.abs() <= y.abs() { from_axis(y.abs(), x.abs()) } else { 8 - from_axis(x.abs(), y.abs()) };
    let from_north = if y < 0 { from_vertical } else { 16 - from_vertical };
    ([x, y] != [0, 0]).then_some(if x < 0 { 32 - from_north } else { from_north })
}

/// A line that swings so far left and right can reach the bearings between, or any if that is over half a turn.
fn fewest_turns(stride: usize) -> [[u8; ANY + 1]; 32] {
    let mut fewest = [[u8::MAX; ANY + 1]; 32];
    let swings = || (0..=16_i32).step_by(stride);
    for (left, right) in swings().flat_map(|left| swings().map(move |right| (-left, right))) {
        for bearing in if right - left > 8 { 0..=31 } else { 2 * left..=2 * right } {
            for last in (left..=right).step_by(stride) {
                let turns = right - left + (right - last - left).min(right + last - left);
                for arrival in [last.rem_euclid(16) as usize, ANY] {
                    let known = &mut fewest[bearing.rem_euclid(32) as usize][arrival];
                    *known = (*known).min(turns as u8);
                }
            }
        }
    }
    fewest
}
