//! Gives each moment to the first rival, in the order of precedence, that has it.

use std::collections::BTreeMap;

use spoor_model::{Point, Tick, Window};

use super::{AGREEMENT, ROUNDING_MS, Rival, STEP_MS, overlapping};
use crate::{End, Rules, leg};

/// What is chosen of one leg.
#[derive(Debug)]
pub(super) struct Stretch {
    /// Its rival's place in the order of precedence.
    pub rival: usize,
    pub leg: usize,
    pub points: Vec<Point>,
}

/// The times that are given away, by their first millisecond: the last one, and to whom.
type Taken = BTreeMap<i64, (i64, usize)>;

/// `rivals` are in the order of precedence. The stretches are in the order of time.
pub(super) fn stretches(rivals: &mut [Rival], reported: &[Option<End>], rules: &Rules) -> Vec<Stretch> {
    // Parts of one source show each other's holes, whichever has precedence.
    let pairs = overlapping(rivals);
    let reversed = pairs.iter().filter(|(a, b)| rivals[*a].outline.has_source_of(&rivals[*b].outline));
    let reversed: Vec<_> = reversed.map(|(a, b)| (*b, *a)).collect();
    for (winner, loser) in reversed.into_iter().chain(pairs) {
        // Version 0.1 ended its files' sessions like live ones, so only a backfill's ends are surely the game's.
        let end_ms = reported[loser].filter(|_| rivals[loser].outline.sent_ms.is_some()).map(|end| end.time_ms);
        let Ok([winner, loser]) = rivals.get_disjoint_mut([winner, loser]) else { continue };
        let is_replaced = winner.outline.sent_ms.is_some() && !winner.outline.has_source_of(&loser.outline);
        if !is_replaced && !loser.outline.verbatim && winner.competes_with(loser) {
            // A player who left and came back to the same place seems to have stood there, if the end went missing.
            let is_away = |a: &Point, b: &Point| {
                end_ms.is_some_and(|end_ms| (a.time_ms..b.time_ms - STEP_MS).contains(&end_ms))
                    && a.distance(b) <= AGREEMENT
            };
            let parts = winner
                .legs
                .iter()
                .flat_map(|points| points.chunk_by(|a, b| !is_away(a, b) && !is_bridge(a, b, loser, rules)));
            winner.legs = parts.map(<[Point]>::to_vec).collect();
        }
    }
    let (mut taken, mut stretches) = (Taken::new(), Vec::new());
    for (number, rival) in rivals.iter().enumerate() {
        let windows = rival.legs.iter().map(|points| leg::window(points));
        for (leg, (points, window)) in rival.legs.iter().zip(windows.clone()).enumerate() {
            let holders = holders(&taken, window).filter(|(_, holder)| rivals[*holder].competes_with(rival));
            let parts = free(window, holders).into_iter().map(|free| part(points, &free, rival, rivals));
            stretches.extend(parts.filter(|part| !part.is_empty()).map(|points| Stretch {
                rival: number,
                leg,
                points,
            }));
        }
        // A file fills the holes in live play, but not those in the file that replaces it.
        let claims = if rival.outline.sent_ms.is_some() { vec![rival.window()] } else { windows.collect() };
        for claim in claims {
            let free = free(claim, holders(&taken, claim));
            taken.extend(free.into_iter().map(|Free { window, .. }| (window.from_ms, (window.to_ms, number))));
        }
    }
    stretches.sort_by_key(|stretch| (stretch.points[0].time_ms, stretch.rival, stretch.leg));
    stretches
}

/// Whether the line from `a` to `b` only crosses a time without samples, which `other` has. A path does not say where
/// its samples were, but it would not pass a sample by more than ε. So `other` must leave the line, and meet its ends,
/// or one of them if it has only a part of a short line.
fn is_bridge(a: &Point, b: &Point, other: &Rival, rules: &Rules) -> bool {
    let line = Window { from_ms: a.time_ms + 1, to_ms: b.time_ms - 1 };
    let legs = &other.legs[other.legs.partition_point(|points| leg::window(points).to_ms < a.time_ms)..];
    let legs = &legs[..legs.partition_point(|points| points[0].time_ms <= b.time_ms)];
    let inside = legs.iter().flat_map(|points| &points[leg::reach(points, line)]);
    let inside = inside.filter(|point| line.covers(Window::at(point.time_ms)));
    let meets = |end: &Point, nearest: Option<&Point>| {
        let is_next = |point: &Point| (point.time_ms - end.time_ms).abs() <= STEP_MS.min((b.time_ms - a.time_ms) / 4);
        let there = legs.iter().flat_map(|points| [leg::at_time(points, end.time_ms), leg::at_tick(points, end.tick)]);
        nearest.is_some_and(is_next) || there.flatten().any(|there| there.distance(end) <= AGREEMENT)
    };
    let strays =
        |point: &Point| leg::at_time(&[*a, *b], point.time_ms).is_some_and(|on| on.distance(point) > AGREEMENT);
    let [meets_a, meets_b] = [meets(a, inside.clone().next()), meets(b, inside.clone().next_back())];
    let is_short = b.time_ms - a.time_ms <= rules.gap_ms;
    let lacks = |end: &Point| is_short && !legs.iter().any(|points| leg::at_time(points, end.time_ms).is_some());
    inside.clone().any(strays) && (meets_a && (meets_b || lacks(b)) || meets_b && lacks(a))
}

/// The times that overlap `window` and are given away, in order.
fn holders(taken: &Taken, window: Window) -> impl Iterator<Item = (Window, usize)> {
    let first = taken.range(..=window.from_ms).next_back().map_or(window.from_ms, |(from_ms, _)| *from_ms);
    let all = taken.range(first..=window.to_ms).map(|(&from_ms, &(to_ms, holder))| (Window { from_ms, to_ms }, holder));
    all.filter(move |(held, _)| held.overlaps(window))
}

/// A time that nobody holds, and the holders that it lies between.
struct Free {
    window: Window,
    between: [Option<usize>; 2],
}

fn free(window: Window, holders: impl Iterator<Item = (Window, usize)>) -> Vec<Free> {
    let (mut free, mut from_ms, mut before) = (Vec::new(), window.from_ms, None);
    for (held, holder) in holders {
        free.push(Free { window: Window { from_ms, to_ms: held.from_ms - 1 }, between: [before, Some(holder)] });
        (from_ms, before) = (held.to_ms + 1, Some(holder));
    }
    free.push(Free { window: Window { from_ms, ..window }, between: [before, None] });
    free.retain(|free| free.window.from_ms <= free.window.to_ms);
    free
}

/// What counts of one of `rival`'s legs in a free time.
fn part(points: &[Point], free: &Free, rival: &Rival, rivals: &[Rival]) -> Vec<Point> {
    let [before, after] = free.between.map(|holder| holder.map(|holder| &rivals[holder]));
    let Window { from_ms, to_ms } = free.window;
    if rival.outline.verbatim && before.or(after).is_some() && to_ms - from_ms < ROUNDING_MS {
        return Vec::new();
    }
    // Beside a late part of its own source, a line is what bridged that part. It counts only if it goes on for long.
    let is_own = |holder: &&Rival| holder.outline.has_source_of(&rival.outline);
    let own = &points[points.partition_point(|point| point.time_ms < from_ms)..];
    let own = &own[..own.partition_point(|point| point.time_ms <= to_ms)];
    let (first_ms, last_ms) =
        own.first().zip(own.last()).map_or((to_ms + 1, from_ms - 1), |(a, b)| (a.time_ms, b.time_ms));
    let skips_start = before.filter(is_own).is_some() && first_ms - from_ms <= STEP_MS;
    let skips_end = after.filter(is_own).is_some() && to_ms - last_ms <= STEP_MS;
    let window = Window {
        from_ms: if skips_start { first_ms } else { from_ms },
        to_ms: if skips_end { last_ms } else { to_ms },
    };
    let Some(mut part) = (window.from_ms <= window.to_ms).then(|| leg::part(points, window)).flatten() else {
        return Vec::new();
    };

    // Where the two agree, it takes over at the sample next to the holder's. A path is exact only by tick, so that is
    // found by tick.
    let held = |holder: Option<&Rival>, time_ms: i64| {
        let held = holder?.legs.iter().find_map(|points| leg::at_time(points, time_ms))?;
        leg::at_tick(points, held.tick).filter(|own| own.distance(&held) <= AGREEMENT).map(|_| held.tick.get())
    };
    let (since, until) = (held(before, from_ms - 1), held(after, to_ms + 1));
    let step = part_step(own, [since, until], points[0].tick.get());
    let at = |tick: u64| {
        let point = leg::at_tick(points, Tick::saturating(tick))?;
        Some(Point { time_ms: point.time_ms.clamp(window.from_ms, window.to_ms), ..point })
    };
    let moves = |from: u64, to: Option<u64>| !at(from).zip(to.and_then(at)).is_some_and(|(a, b)| a.same_place(&b));
    if let Some(since) = since.filter(|_| part[0].time_ms < first_ms.min(window.to_ms + 1)) {
        part.remove(0);
        let next = if own.is_empty() { until } else { None }.or(part.first().map(|next| next.tick.get()));
        let is_needed = |point: &Point| next.is_some_and(|next| point.tick.get() < next) && moves(since, next);
        part.splice(..0, at(since + step).filter(is_needed));
    }
    if let Some(until) = until.filter(|_| part.last().is_some_and(|last| last.time_ms > last_ms)) {
        part.pop();
        let previous = part.last().map(|previous| previous.tick.get()).or(since);
        let is_needed = |point: &Point| previous.is_some_and(|it| it < point.tick.get()) && moves(until, previous);
        part.extend(at(until.saturating_sub(step)).filter(is_needed));
    }
    part
}

/// The ticks between samples: the game's usual 15, or as much of that as all of these ticks keep to.
fn part_step(own: &[Point], held: [Option<u64>; 2], first: u64) -> u64 {
    let ticks = own.iter().map(|point| point.tick.get()).chain(held.into_iter().flatten());
    [15, 5, 3].into_iter().find(|step| ticks.clone().all(|tick| tick % step == first % step)).unwrap_or(1)
}
