//! The promises of sessions and simplification, checked from the outside on chosen and on seeded random walks.

use proptest::{prelude::*, test_runner::RngSeed};
use spoor_model::*;

use crate::*;

fn session() -> Session {
    let info = SessionInfo {
        id: SessionId(1),
        player: "ada".parse().unwrap(),
        kind: Kind::Player,
        start_ms: 0,
        backfill: None,
    };
    Session::new(info, None)
}

fn sample(time_ms: i64, tick: u64, x: f64, y: f64) -> Sample {
    Sample { time_ms, game_time: GameTime::Tick(Tick::saturating(tick)), x, y }
}

/// The path as a reader gets it, when a piece is cut after every `cut_every` samples.
fn stored(samples: &[Sample], cut_every: usize, rules: &Rules) -> Vec<Vec<Point>> {
    let mut session = session();
    let mut pieces = Vec::new();
    for chunk in samples.chunks(cut_every) {
        if session.buffered() > 0 {
            pieces.extend(session.cut(rules));
        }
        chunk.iter().for_each(|sample| session.push(sample));
    }
    pieces.extend(session.finish(EndReason::Left, rules));
    let mut legs = Piece::join(pieces.iter().flat_map(|piece| piece.split(7)).rev().collect());
    legs.iter_mut().flatten().for_each(|point| *point = rules.grid().snap(*point));
    legs
}

fn kept(samples: &[Sample]) -> Vec<Point> {
    stored(samples, usize::MAX, &Rules::default()).concat()
}

/// Walking, standing, creeping, turning and jumping, with jitter and freezes of the wall clock.
fn walks() -> impl Strategy<Value = Vec<Sample>> {
    let speed = prop_oneof![Just(0.0), 0.0..0.002, 0.1..0.4, 1.0..1.4, Just(9.0)];
    let freeze = prop_oneof![4 => Just(0), 1 => 0..3000_i64];
    let stretch = (1..60_u64, speed, 0.0..6.3_f64, prop_oneof![Just(0.0), -0.2..0.2], freeze, 0..200_i64);
    (-8e6..8e6_f64, prop::collection::vec(stretch, 1..12)).prop_map(|(origin, stretches)| {
        let (mut time_ms, mut tick, mut x, mut y) = (1_790_000_000_000, 1000, origin, -origin / 3.0);
        let mut samples = Vec::new();
        for (steps, speed, mut angle, turn, freeze, jitter) in stretches {
            time_ms += freeze;
            for step in 0..steps {
                (time_ms, tick, angle) = (time_ms + 250, tick + 15, angle + turn);
                (x, y) = (x + 15.0 * speed * angle.cos(), y + 15.0 * speed * angle.sin());
                samples.push(sample(time_ms + jitter * (step as i64 * 7 % 5) / 4, tick, x, y));
            }
        }
        samples
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_sample_is_within_epsilon_and_a_moving_one_within_the_clock_bound(
        samples in walks(),
        cut_every in 1..400_usize,
        epsilon in prop_oneof![Just(0.15), 0.001..3.0],
    ) {
        let legs = stored(&samples, cut_every, &Rules { epsilon, ..Rules::default() });
        for (index, sample) in samples.iter().enumerate() {
            let tick = sample.game_time.earliest(0);
            let found: Vec<_> = legs.iter().filter_map(|leg| leg::at_tick(leg, tick)).collect();
            prop_assert_eq!(found.len(), 1);
            prop_assert!((found[0].x - sample.x).hypot(found[0].y - sample.y) <= epsilon);
            let neighbours = &samples[index.saturating_sub(1)..(index + 2).min(samples.len())];
            if neighbours.iter().any(|other| (other.x, other.y) != (sample.x, sample.y)) {
                prop_assert!((found[0].time_ms - sample.time_ms).abs() <= 250);
            }
        }
    }

    #[test]
    fn pieces_share_their_boundary_and_break_no_leg(samples in walks(), cut_every in 1..100_usize) {
        let rules = Rules::default();
        let ends = |legs: &[Vec<Point>]| legs.iter().map(|leg| (leg[0], leg[leg.len() - 1])).collect::<Vec<_>>();
        let in_pieces = stored(&samples, cut_every, &rules);
        prop_assert_eq!(ends(&in_pieces), ends(&stored(&samples, usize::MAX, &rules)));
        prop_assert!(in_pieces.concat().windows(2).all(|pair| pair[0].tick < pair[1].tick));
    }

    #[test]
    fn neither_clock_runs_backwards_whatever_is_pushed(
        steps in prop::collection::vec((0..3_u8, -300..600_i64, 0..40_u64, any::<bool>()), 1..200),
    ) {
        let (mut session, mut pieces, rules) = (session(), Vec::new(), Rules::default());
        let (mut time_ms, mut tick) = (100_000, 1_000_000);
        for (x, (clock, millis, ticks, cut)) in steps.into_iter().enumerate() {
            (time_ms, tick) = (time_ms + millis / 100 * 100, tick + ticks);
            let exact = Tick::saturating(tick);
            let game_time = [GameTime::Tick(exact), GameTime::Second(exact.second()), GameTime::Unknown][usize::from(clock)];
            session.push(&Sample { time_ms, game_time, x: (x * x % 7) as f64, y: 0.0 });
            prop_assert!(session.view(Window::at(time_ms - 500), &rules).is_some());
            pieces.extend(cut.then(|| session.cut(&rules)).flatten());
        }
        pieces.extend(session.finish(EndReason::Left, &rules));
        let points = Piece::join(pieces).concat();
        prop_assert!(points.windows(2).all(|pair| pair[0].tick <= pair[1].tick && pair[0].time_ms <= pair[1].time_ms));
    }
}

#[test]
fn a_stop_on_a_straight_line_keeps_only_its_arrival_and_departure() {
    let x = |step: u64| step.min(100) as f64 + step.saturating_sub(500) as f64;
    let jitter = |step: u64| if (101..500).contains(&step) { step as i64 % 2 * 240 } else { 0 };
    let samples: Vec<_> = (0..=600).map(|i| sample(i as i64 * 250 + jitter(i), i * 15, x(i), 0.0)).collect();
    assert_eq!(kept(&samples).iter().map(|point| point.tick.get() / 15).collect::<Vec<_>>(), [0, 100, 500, 600]);
}

#[test]
fn a_freeze_in_mid_walk_keeps_its_points() {
    let samples: Vec<_> =
        (0..=100).map(|i| sample(i as i64 * 250 + if i > 40 { 3000 } else { 0 }, i * 15, i as f64, 0.0)).collect();
    assert_eq!(kept(&samples).iter().map(|point| point.x).collect::<Vec<_>>(), [0.0, 40.0, 41.0, 100.0]);
}

/// Classic RDP would recurse as deep as these are long, and take hours.
#[test]
fn a_long_zigzag_and_a_long_spiral_are_simplified() {
    let count = 200_000;
    let zigzag: Vec<_> = (0..count).map(|i| sample(i as i64 * 250, i * 15, i as f64, (i % 2) as f64)).collect();
    let rules = Rules::default();
    let simplified = |samples: &[Sample]| {
        let mut session = session();
        samples.iter().for_each(|sample| session.push(sample));
        session.finish(EndReason::Left, &rules).unwrap().point_count()
    };
    assert_eq!(simplified(&zigzag), zigzag.len());
    let around = |i: u64| ((i as f64).sin() * (1.0 + i as f64 * 1e-4), (i as f64).cos() * (1.0 + i as f64 * 1e-4));
    let spiral: Vec<_> = (0..count).map(|i| sample(i as i64 * 250, i * 15, around(i).0, around(i).1)).collect();
    assert_eq!(simplified(&spiral), spiral.len());
}

#[test]
fn samples_of_one_whole_second_are_spread_over_it_even_across_a_cut() {
    let seconds = [7, 7, 7, 7, 8, 8, 8, 9];
    let samples: Vec<_> = (seconds.into_iter().enumerate())
        .map(|(i, second)| Sample {
            time_ms: i64::from(second) * 1000,
            game_time: GameTime::Second(second),
            x: (i % 2 * 5) as f64,
            y: 0.0,
        })
        .collect();
    for cut_every in 1..=8 {
        let clocks: Vec<_> =
            stored(&samples, cut_every, &Rules::default()).concat().iter().map(|p| (p.tick.get(), p.time_ms)).collect();
        let expected =
            [(420, 7000), (435, 7250), (450, 7500), (465, 7750), (480, 8000), (500, 8333), (520, 8666), (540, 9000)];
        assert_eq!(clocks, expected);
    }
}

#[test]
fn each_kind_of_break_ends_a_session_with_its_own_reason() {
    let mut session = session();
    session.push(&sample(100_000, 630, 0.0, 0.0));
    let ends = |next: Sample, same_surface| session.ends_before(&next, same_surface, &Rules::default());
    assert_eq!(ends(sample(160_000, 700, 0.0, 0.0), true), None);
    assert_eq!(ends(sample(160_001, 700, 0.0, 0.0), true), Some(EndReason::Timeout));
    assert_eq!(ends(sample(100_250, 629, 0.0, 0.0), true), Some(EndReason::Rewind));
    assert_eq!(ends(sample(100_250, 645, 0.0, 0.0), false), Some(EndReason::SurfaceChange));
    assert_eq!(ends(sample(98_000, 645, 0.0, 0.0), true), None);
    assert_eq!(ends(sample(97_999, 645, 0.0, 0.0), true), Some(EndReason::ClockStep));
    assert_eq!(ends(Sample { game_time: GameTime::Second(10), ..sample(100_250, 0, 0.0, 0.0) }, true), None);
    assert_eq!(ends(Sample { game_time: GameTime::Unknown, ..sample(99_000, 0, 0.0, 0.0) }, true), None);
}
