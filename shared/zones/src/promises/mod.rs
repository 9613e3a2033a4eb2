//! What the judge promises of any play and any zones. `SPOOR_SEEDS=0..5000` tries more of them.

mod brute_force;
mod play;

use std::collections::{BTreeMap, BTreeSet};

use brute_force::Fired;
use play::{Drawn, Event, START_MS, What};
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use spoor_paths::{EndReason, Piece, Rules, Session, SessionId, SessionInfo};

use crate::{Alert, Arrival, Judge, Trigger, tests::name};

fn seeds() -> impl Iterator<Item = (u64, SmallRng)> {
    let seeds = std::env::var("SPOOR_SEEDS").unwrap_or("0..24".into());
    let (first, beyond) = seeds.split_once("..").expect("SPOOR_SEEDS is a range, such as 0..5000");
    (first.parse().unwrap()..beyond.parse().unwrap()).map(|seed| (seed, SmallRng::seed_from_u64(seed)))
}

/// Each event is accepted as it happens, and each zone is set as it is saved. The first `replayed` events are a replay.
fn judged(zones: &[Drawn], events: &[Event], (replayed, stored): (usize, &[Alert])) -> Vec<Alert> {
    let (mut judge, mut alerts, mut known, mut accepted_ms) = (Judge::new(Rules::default()), Vec::new(), 0, 0);
    for (number, event) in events.iter().enumerate() {
        accepted_ms = event.time_ms.max(accepted_ms);
        let saved = Vec::from_iter(zones.iter().filter(|zone| zone.since_ms <= accepted_ms));
        if std::mem::replace(&mut known, saved.len()) != saved.len() {
            judge.set_zones(saved.into_iter().map(Drawn::zone));
            stored.iter().for_each(|alert| judge.remember(alert));
        }
        event.give_to(&mut judge, Arrival { accepted_ms, is_replay: number < replayed }, &mut alerts);
    }
    alerts
}

fn live(zones: &[Drawn], events: &[Event]) -> Vec<Alert> {
    judged(zones, events, (0, &[]))
}

fn brief(alerts: &[Alert]) -> Vec<Fired> {
    let brief =
        |it: &Alert| (it.zone.to_string(), it.trigger.as_str(), it.player.folded().into(), it.time_ms, it.count);
    let mut all = Vec::from_iter(alerts.iter().map(brief));
    all.sort();
    all
}

fn assert_same(seed: u64, found: &[Fired], expected: &[Fired]) {
    let only = |one: &[Fired], other: &[Fired]| Vec::from_iter(one.iter().filter(|it| !other.contains(it)).cloned());
    assert!(found == expected, "seed {seed}: extra {:?}, missing {:?}", only(found, expected), only(expected, found));
}

#[test]
fn the_judge_equals_brute_force() {
    let mut counts = BTreeMap::<_, usize>::new();
    for (seed, mut rng) in seeds() {
        let zones = play::zones(&mut rng, [1, 3, 12, 100][seed as usize % 4]);
        let events = play::play(&mut rng, false);
        let alerts = live(&zones, &events);
        assert_same(seed, &brief(&alerts), &brute_force::alerts(&zones, &events));
        assert_eq!(BTreeSet::from_iter(alerts.iter().map(|alert| alert.id)).len(), alerts.len(), "seed {seed}");
        alerts.iter().for_each(|alert| *counts.entry(alert.trigger).or_default() += 1);
    }
    let is_thorough = Trigger::ALL.iter().all(|trigger| counts.get(trigger) > Some(&100));
    assert!(is_thorough || std::env::var_os("SPOOR_SEEDS").is_some(), "too little fired: {counts:?}");
}

#[test]
fn a_new_owner_goes_on_with_the_very_alerts_that_the_old_one_would_have_given() {
    for (seed, mut rng) in seeds() {
        let (zones, events) = (play::zones(&mut rng, 12), play::play(&mut rng, false));
        let cut = rng.random_range(0..events.len());
        let stored = live(&zones, &events[..cut]);
        let later = judged(&zones, &events, (cut, &stored));
        assert_eq!([stored, later].concat(), live(&zones, &events), "seed {seed}");
    }
}

#[test]
fn events_that_are_sent_again_fire_nothing_more() {
    for (seed, mut rng) in seeds() {
        let (mut zones, events) = (play::zones(&mut rng, 6), play::play(&mut rng, true));
        zones.iter_mut().for_each(|zone| zone.since_ms = START_MS);
        let mut repeated = Vec::new();
        for request in events.chunks(rng.random_range(1..60)) {
            (0..rng.random_range(1..=2)).for_each(|_| repeated.extend_from_slice(request));
        }
        assert_same(seed, &brief(&live(&zones, &repeated)), &brief(&live(&zones, &events)));
    }
}

#[test]
fn a_sample_that_is_overtaken_hides_no_entry() {
    for (seed, mut rng) in seeds() {
        let (mut zones, mut events) = (play::zones(&mut rng, 12), play::play(&mut rng, true));
        zones.iter_mut().for_each(|zone| (zone.since_ms, zone.cooldown_s) = (START_MS, Some(86_400)));
        events.retain(|event| event.player == "bo" && event.what == What::Position);
        let zones_of = |alerts: Vec<Alert>| Vec::from_iter(brief(&alerts).into_iter().map(|(zone, ..)| zone));
        let expected = zones_of(live(&zones, &events));
        events.chunks_mut(2).filter(|_| rng.random()).for_each(<[_]>::reverse);
        let found = zones_of(live(&zones, &events));
        let is_once = found.is_sorted_by(|a, b| a < b);
        assert!(is_once && expected.iter().all(|it| found.contains(it)), "seed {seed}: {found:?}, not {expected:?}");
    }
}

/// One mover's play as a compactor that keeps every sample would store it, with each piece's surface.
fn stored(events: &[&Event]) -> Vec<(&'static str, Piece)> {
    let rules = Rules { keep_all: true, ..Rules::default() };
    let (mut pieces, mut open) = (Vec::new(), None::<(&str, Session)>);
    for event in events {
        let reason = open.as_ref().and_then(|(surface, session)| match event.what {
            What::End => Some(EndReason::Left),
            _ => session.ends_before(&event.sample(), *surface == event.surface, &rules),
        });
        if let Some(reason) = reason {
            pieces.extend(open.take().map(|(surface, session)| (surface, session.finish(reason, &rules))));
        }
        if event.what == What::Position {
            let (player, kind, start_ms) = (name(event.player), event.kind, event.time_ms);
            let info = SessionInfo { id: SessionId(0), player, kind, start_ms, backfill: None };
            open.get_or_insert((event.surface, Session::new(info, None))).1.push(&event.sample());
        }
    }
    pieces.extend(open.map(|(surface, mut session)| (surface, session.cut(&rules))));
    let parts = |(surface, piece): (_, Option<spoor_paths::PackedPiece>)| {
        piece.unwrap().unpack().split(7).into_iter().map(move |part| (surface, part))
    };
    pieces.into_iter().flat_map(parts).collect()
}

#[test]
fn stored_paths_fire_what_their_samples_fired() {
    for (seed, mut rng) in seeds() {
        let (mut zones, mut events) = (play::zones(&mut rng, 6), play::play(&mut rng, false));
        zones.iter_mut().for_each(|zone| zone.since_ms = START_MS);
        events.retain(|event| event.instance == "7" && !matches!(event.what, What::Action { .. }));
        let of = |player| stored(&Vec::from_iter(events.iter().filter(|event| event.player == player)));
        let (pieces, mut alerts) = (["ada", "bo", "cy"].map(of).concat(), Vec::new());
        for zone in zones.iter().map(Drawn::zone) {
            let mut judge = Judge::new(Rules::default());
            judge.set_zones([zone.clone()]);
            for (surface, piece) in &pieces {
                let legs = piece.legs.iter().map(|leg| zone.area.thin(leg)).collect();
                judge.piece(&name("7"), &name(surface), &Piece { legs, ..piece.clone() }, &mut alerts);
            }
        }
        assert_same(seed, &brief(&alerts), &brief(&live(&zones, &events)));
    }
}
