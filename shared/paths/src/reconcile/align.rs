//! Puts the clocks of rivals in step, where one of them lacks a clock or had to guess it.

use foldhash::HashMap;
use spoor_model::{Point, Tick};

use super::{AGREEMENT, Rival, overlapping};
use crate::{Rules, leg};

/// `rivals` are in the order of precedence.
pub(super) fn clocks(rivals: &mut [Rival], rules: &Rules) {
    // A log without wall times is dated by when it was saved, which is a little off.
    let mut is_aligned = vec![false; rivals.len()];
    for (winner, loser) in overlapping(rivals) {
        let lag_ms = lag_ms(&rivals[winner], &rivals[loser], rules).filter(|lag_ms| lag_ms.abs() <= rules.gap_ms);
        if let Some(lag_ms) = lag_ms.filter(|_| !std::mem::replace(&mut is_aligned[loser], true)) {
            let loser = &mut rivals[loser];
            loser.legs.iter_mut().flatten().for_each(|point| point.time_ms += lag_ms);
            loser.outline.session.start_ms += lag_ms;
        }
    }
    // Ticks must not run backwards along a session, so those that only follow wall time move to the game's.
    if let Some(game) = rivals.iter().find(|rival| rival.has_ticks()).map(Rival::first) {
        let lead = Tick::from_wall_time(game.time_ms).get().saturating_sub(game.tick.get());
        for rival in rivals.iter_mut().filter(|rival| !rival.has_ticks()) {
            let moved = |point: &mut Point| point.tick = Tick::saturating(point.tick.get().saturating_sub(lead));
            rival.legs.iter_mut().flatten().for_each(moved);
        }
    }
}

/// How much later `winner` dates the ticks that both have, if they agree on where the player was at them.
fn lag_ms(winner: &Rival, loser: &Rival, rules: &Rules) -> Option<i64> {
    let (first, last) = (winner.first().tick.max(loser.first().tick), winner.last().tick.min(loser.last().tick));
    let both_at = |tick| {
        let [one, other] = [winner, loser].map(|rival| rival.legs.iter().find_map(|points| leg::at_tick(points, tick)));
        one.zip(other).filter(|(one, other)| one.distance(other) <= AGREEMENT)
    };
    let ends = [both_at(first)?, both_at(last)?];
    if first >= last || !winner.has_ticks() || !winner.competes_with(loser) {
        return None;
    }
    // What the loser adds lies before or after the winner, so that is the end at which they have to meet.
    let adds_later = loser.last().tick > winner.last().tick;
    // Wall time is exact at a kept point, roughly right between two while the player moves, and unknown in a stand.
    let times: HashMap<_, _> = winner.legs.iter().flatten().map(|point| (point.tick, point.time_ms)).collect();
    let mut exact = loser.legs.iter().flatten().filter_map(|point| Some(times.get(&point.tick)? - point.time_ms));
    let [early, late] = ends.map(|(one, other)| one.time_ms - other.time_ms);
    let is_sure = early.abs().min(late.abs()) > 2 * rules.clock_tolerance_ms && !ends[0].0.same_place(&ends[1].0);
    let rough = is_sure.then_some(if adds_later { late } else { early });
    if adds_later { exact.next_back() } else { exact.next() }.or(rough)
}
