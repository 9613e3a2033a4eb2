//! The rules of `docs/zones.md`, for one zone and one player at a time. It shares no code with the judge.

use spoor_model::Kind;

use super::play::{Drawn, Event, What};

/// An alert's zone, trigger, player, time and count.
pub type Fired = (String, &'static str, String, i64, Option<u32>);

pub fn alerts(zones: &[Drawn], events: &[Event]) -> Vec<Fired> {
    let mut all = Vec::new();
    for zone in zones {
        for player in ["ada", "bo", "cy"].into_iter().filter(|it| zone.except != Some(&it.to_uppercase())) {
            let is_theirs = |it: &&Event| it.instance == zone.instance && it.player.to_lowercase() == player;
            let theirs = Vec::from_iter(events.iter().filter(is_theirs));
            let mut fired = removals(zone, &theirs);
            for time_ms in entries(zone, &theirs) {
                let trigger = if theirs[0].kind == Kind::Camera { "camera" } else { "enter" };
                let cooldown_ms = (zone.cooldown_s.unwrap_or(0) * 1000).max(1);
                if fired.iter().all(|(other, at_ms, _)| *other != trigger || time_ms - at_ms >= cooldown_ms) {
                    fired.push((trigger, time_ms, None));
                }
            }
            fired.retain(|(trigger, ..)| zone.on.contains(trigger));
            all.extend(fired.into_iter().map(|(on, ms, count)| (zone.name.clone(), on, player.into(), ms, count)));
        }
    }
    all.sort();
    all
}

fn is_within(zone: &Drawn, event: &Event, quarters: i64) -> bool {
    let ([left, top, right, bottom], [x, y]) = (zone.edges, event.at);
    event.surface == zone.surface.to_lowercase()
        && (left - quarters..=right + quarters).contains(&x)
        && (top - quarters..=bottom + quarters).contains(&y)
}

fn entries(zone: &Drawn, events: &[&Event]) -> Vec<i64> {
    let (mut times, mut previous, mut is_in) = (Vec::new(), None::<&Event>, false);
    for &event in events {
        match event.what {
            What::Action { .. } => continue,
            What::End => previous = None,
            What::Position => {
                let before = previous.filter(|it| it.surface == event.surface && event.time_ms - it.time_ms <= 60_000);
                is_in &= before.is_some();
                if event.time_ms < zone.since_ms {
                    is_in = is_within(zone, event, 0);
                } else if !is_in {
                    let entry = first_touch(zone, before.filter(|it| is_one_leg(it, event)).unwrap_or(event), event);
                    times.extend(entry);
                    is_in = entry.is_some();
                }
                is_in &= is_within(zone, event, 16);
                previous = Some(event);
            }
        }
    }
    times
}

fn is_one_leg(a: &Event, b: &Event) -> bool {
    let (ticks, squared) = (b.tick - a.tick, (b.at[0] - a.at[0]).pow(2) + (b.at[1] - a.at[1]).pow(2));
    let is_hole = (b.time_ms - a.time_ms > 15_000 || ticks > 900) && squared > 0;
    ticks >= 0 && squared * 60 * 60 <= (250 * 4 * ticks).pow(2) && !is_hole
}

/// Tries the start, and each moment at which the way meets the line of an edge.
fn first_touch(zone: &Drawn, a: &Event, b: &Event) -> Option<i64> {
    let way = [b.at[0] - a.at[0], b.at[1] - a.at[1]];
    let meetings =
        (0..4).map(|side| ((zone.edges[side] - a.at[side % 2]) * way[side % 2].signum(), way[side % 2].abs()));
    let is_inside = |&(part, whole): &(i64, i64)| {
        let has = |axis: usize| {
            (zone.edges[axis] * whole..=zone.edges[axis + 2] * whole).contains(&(a.at[axis] * whole + way[axis] * part))
        };
        whole > 0 && (0..=whole).contains(&part) && has(0) && has(1) && b.surface == zone.surface.to_lowercase()
    };
    let time =
        |(part, whole)| a.time_ms + ((b.time_ms - a.time_ms) as f64 * (part as f64 / whole as f64)).round() as i64;
    meetings.chain([(0, 1)]).filter(is_inside).map(time).min()
}

fn removals(zone: &Drawn, events: &[&Event]) -> Vec<(&'static str, i64, Option<u32>)> {
    let (mut fired, mut untold) = (Vec::new(), Vec::new());
    let [left, top, right, bottom] = zone.edges;
    for event in events.iter().filter(|it| it.time_ms >= zone.since_ms && it.surface == zone.surface.to_lowercase()) {
        let What::Action { word, count, area } = event.what else { continue };
        let overlaps = area.is_some_and(|[l, t, r, b]| l.max(left) <= r.min(right) && t.max(top) <= b.min(bottom));
        if word != "built" && (overlaps || is_within(zone, event, 0)) {
            untold.push((event.time_ms, count));
            let sum: i64 = untold.iter().filter(|(ms, _)| event.time_ms - ms <= 60_000).map(|(_, count)| count).sum();
            let cooldown_ms = zone.cooldown_s.unwrap_or(60) * 1000;
            if sum >= zone.min_count && fired.iter().all(|(_, ms, _)| event.time_ms - ms >= cooldown_ms) {
                fired.push(("removal", event.time_ms, Some(sum as u32)));
                untold.clear();
            }
        }
    }
    fired
}
