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
    let mut legs = Piece::join(pieces.iter().flat_map(|piece| piece.unpack().split(7)).rev().collect());
    legs.iter_mut().flatten().for_each(|point| *point = rules.grid().snap(*point));
    legs
}

/// A session as a compactor holds it.
fn played(samples: &[Sample]) -> Session {
    let mut session = session();
    for sample in samples {
        session.push(sample);
        session.simplify_ahead(&Rules::default());
    }
    session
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
    fn a_view_keeps_the_promise_and_owes_nothing_to_later_samples(samples in walks(), edges: [prop::sample::Index; 2]) {
        let (rules, mut edges) = (Rules::default(), edges.map(|edge| edge.index(samples.len())));
        edges.sort_unstable();
        let [from, to] = edges;
        let window = Window { from_ms: samples[from].time_ms, to_ms: samples[to].time_ms };
        let view = played(&samples).view(window, &rules).unwrap();
        let earlier = played(&samples[..=to]).view(window, &rules).unwrap();
        prop_assert_eq!(&view, &earlier);
        prop_assert_eq!(view.window(), window);
        let snapped = |leg: &Vec<Point>| Vec::from_iter(leg.iter().map(|point| view.grid.snap(*point)));
        let legs = Vec::from_iter(view.legs.iter().map(snapped));
        for sample in &samples[from..=to] {
            let found: Vec<_> = legs.iter().filter_map(|leg| leg::at_tick(leg, sample.game_time.earliest(0))).collect();
            prop_assert_eq!(found.len(), 1);
            prop_assert!((found[0].x - sample.x).hypot(found[0].y - sample.y) <= rules.epsilon);
        }
    }

    #[test]
    fn a_piece_is_the_same_whether_it_was_simplified_ahead_or_some_samples_came_late(
        samples in walks(),
        late: prop::sample::Index,
    ) {
        let (rules, mut shuffled) = (Rules::default(), samples.clone());
        shuffled[late.index(samples.len())..].rotate_left(1);
        let finished = |session: Session| session.finish(EndReason::Left, &rules).unwrap().unpack().legs;
        let mut lazy = session();
        samples.iter().for_each(|sample| lazy.push(sample));
        let legs = finished(lazy);
        prop_assert_eq!(played(&samples).view(Window::ALL, &rules).unwrap().legs, legs.clone());
        prop_assert_eq!(finished(played(&samples)), legs.clone());
        prop_assert_eq!(finished(played(&shuffled)), legs);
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
        let points = Piece::join(pieces.iter().map(PackedPiece::unpack).collect()).concat();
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
fn both_ends_of_a_hole_are_kept_wherever_it_lies() {
    for before in 1..300 {
        let steps = (0..=before).chain(before + 9..320);
        let samples: Vec<_> = steps.map(|i| sample(i as i64 * 250, i * 15, i as f64, 0.0)).collect();
        let places: Vec<_> = kept(&samples).iter().map(|point| point.x as u64).collect();
        assert_eq!(places, [0, before, before + 9, 319]);
    }
}

#[test]
fn a_walk_is_held_in_a_quarter_of_its_size_and_keeps_about_as_many_points_as_if_simplified_whole() {
    let (mut place, mut heading, rules) = ([0.0; 2], 0.0_f64, Rules::default());
    let step = |i: u64| {
        let roll = stable_hash(&[&i.to_le_bytes()]) % 64;
        heading = if roll < 8 { roll as f64 * std::f64::consts::FRAC_PI_4 } else { heading };
        place = [place[0] + heading.cos() * 2.25, place[1] + heading.sin() * 2.25];
        let [x, y] = place.map(|tiles: f64| (tiles * 256.0).round() / 256.0);
        sample(i as i64 * 250, i * 15, x, y)
    };
    let samples: Vec<_> = (0..5000).map(step).collect();
    let bytes = played(&samples).heap_bytes();
    assert!(bytes < samples.len() * size_of::<Point>() / 4, "{bytes}");
    let point = |it: &Sample| Point { time_ms: it.time_ms, tick: it.game_time.earliest(0), x: it.x, y: it.y };
    let whole = simplify(&Vec::from_iter(samples.iter().map(point)), &rules, rules.grid()).len();
    assert!(kept(&samples).len() <= whole + whole / 100, "{} and {whole}", kept(&samples).len());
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
