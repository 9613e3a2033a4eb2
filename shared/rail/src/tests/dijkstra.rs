//! The plainest search there is, as the measure of the planner: one direction, no estimate, no bitmaps and no cache.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap},
};

use crate::{cost::Cost, *};

/// `is_blocked` must shut the start in, or the goal must be within reach.
pub fn cheapest(ends: Ends, is_blocked: impl Fn([i32; 2]) -> bool) -> Option<Line> {
    let (geometry, arrivals) = (ends.geometry, Vec::from_iter(ends.arrivals()));
    let mut came_by: HashMap<RailEnd, Option<(RailEnd, Move)>> = HashMap::new();
    let mut open = BinaryHeap::from([Reverse((Cost::default(), ends.start(), None))]);
    while let Some(Reverse((cost, at, by))) = open.pop() {
        if came_by.contains_key(&at) {
            continue;
        }
        came_by.insert(at, by);
        if arrivals.contains(&at) {
            let steps = std::iter::successors(by, |(before, _)| came_by[before]);
            let mut moves = Vec::from_iter(steps.map(|(_, turn)| turn));
            moves.reverse();
            return Some(Line { geometry, start: ends.start(), moves });
        }
        for piece in geometry.pieces_from(at).filter(|piece| !piece.tiles(at).any(&is_blocked)) {
            open.push(Reverse((cost + piece.cost, piece.end(at), Some((at, piece.turn)))));
        }
    }
    None
}
