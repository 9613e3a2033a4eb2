//! Deliveries of known play, and the sessions that they must amount to.

use std::ops::Range;

use proptest::{prelude::*, test_runner::RngSeed};
use spoor_model::{BackfillKey, GameTime, Kind, Sample, Tick};

use super::*;
use crate::{Session, SessionId, leg};

const START_MS: i64 = 1_790_000_000_000;

#[derive(Debug, Clone, Copy)]
enum Event {
    At(&'static str, Sample),
    Left(i64),
}

/// One lane of a compactor.
#[derive(Default)]
struct Lane {
    file: Option<u64>,
    open: Option<(&'static str, Session)>,
    ended: Vec<(&'static str, Piece)>,
}

impl Lane {
    fn take(&mut self, events: &[Event]) {
        let rules = Rules::default();
        for event in events {
            match (*event, &mut self.open) {
                (Event::At(surface, sample), open) => {
                    let reason = open.as_ref().and_then(|(on, open)| open.ends_before(&sample, *on == surface, &rules));
                    reason.into_iter().for_each(|reason| self.end(reason));
                    let id = SessionId(self.file.unwrap_or_default() << 32 | self.ended.len() as u64);
                    let backfill = self.file.map(|file| BackfillKey(file.try_into().unwrap()));
                    let (player, start_ms) = ("ada".parse().unwrap(), sample.time_ms);
                    let info = SessionInfo { id, player, kind: Kind::Player, start_ms, backfill };
                    self.open.get_or_insert((surface, Session::new(info, None))).1.push(&sample);
                }
                (Event::Left(time_ms), Some((surface, open)))
                    if open.window().to_ms - time_ms > rules.clock_step_ms =>
                {
                    let ended = open.divide(time_ms).and_then(|ended| ended.finish(EndReason::Left, &rules));
                    self.ended.extend(ended.map(|piece| (*surface, piece.unpack())));
                }
                (Event::Left(time_ms), Some((_, open))) if time_ms - open.window().to_ms > rules.timeout_ms => {
                    self.end(EndReason::Timeout);
                }
                (Event::Left(_), _) => self.end(EndReason::Left),
            }
        }
    }

    fn end(&mut self, reason: EndReason) {
        let ended =
            self.open.take().map(|(surface, open)| (surface, open.finish(reason, &Rules::default()).unwrap().unpack()));
        self.ended.extend(ended);
    }
}

/// What query shows after these batches. Those that are `true` are files, and the others live posts.
fn told(deliveries: &[(bool, &[Event])]) -> Vec<(Surface, Piece)> {
    let (rules, mut lanes) = (Rules::default(), vec![Lane::default()]);
    for (number, (is_file, events)) in (1..).zip(deliveries) {
        if *is_file {
            let mut lane = Lane { file: Some(number), ..Lane::default() };
            lane.take(events);
            lane.end(EndReason::Left);
            lanes.push(lane);
        } else {
            lanes[0].take(events);
        }
    }
    lanes[0].end(EndReason::Timeout);
    let mut stored: Vec<_> = lanes.into_iter().flat_map(|lane| lane.ended).collect();
    stored.sort_by_key(|(_, piece)| (piece.session.start_ms, piece.window().to_ms));
    let rival = |(surface, piece): &(&str, Piece)| {
        let sent_ms = piece.session.backfill.map(|key| key.0.get() as i64);
        let (session, surface, last_ms) = (piece.session.clone(), surface.parse().unwrap(), piece.window().to_ms);
        let legs = piece.legs.iter().map(|leg| leg.iter().map(|point| piece.grid.snap(*point)).collect()).collect();
        Rival { outline: Outline { session, surface, last_ms, end: piece.end, sent_ms, verbatim: false }, legs }
    };
    let rivals: Vec<_> = stored.iter().map(rival).collect();
    let runs = rivalries(&Vec::from_iter(rivals.iter().map(|rival| rival.outline.clone())), &rules);
    let alone = (0..rivals.len()).filter(|place| !runs.iter().any(|run| run.contains(place)));
    let alone = alone.map(|place| {
        (rivals[place].outline.surface.clone(), Piece { legs: rivals[place].legs.clone(), ..stored[place].1.clone() })
    });
    let mut told: Vec<_> =
        alone.chain(runs.iter().flat_map(|run| reconcile(rivals[run.clone()].to_vec(), &rules))).collect();
    told.sort_by_key(|(_, piece)| piece.session.start_ms);
    told
}

/// Each session's surface, start, end, reason and number of legs, and the tiles travelled.
fn story(told: &[(Surface, Piece)]) -> (Vec<String>, f64) {
    let line = |(surface, piece): &(Surface, Piece)| {
        let (End { time_ms, reason }, legs) = (piece.end.unwrap(), piece.legs.len());
        format!("{surface} {}..{} {} {legs}", piece.session.start_ms - START_MS, time_ms - START_MS, reason.as_str())
    };
    (told.iter().map(line).collect(), told.iter().flat_map(|(_, piece)| &piece.legs).map(|it| leg::length(it)).sum())
}

/// Four samples a second, over some seconds of the play.
fn walk(seconds: Range<i64>, place: impl Fn(f64) -> (f64, f64)) -> Vec<Event> {
    let sample = |n: i64| {
        let (x, y) = place(n as f64 / 4.0);
        let game_time = GameTime::Tick(Tick::saturating(n as u64 * 15));
        Event::At("nauvis", Sample { time_ms: START_MS + n * 250, game_time, x, y })
    };
    (seconds.start * 4..=seconds.end * 4).map(sample).collect()
}

fn changed(events: &[Event], change: impl Fn(&mut Sample)) -> Vec<Event> {
    let mut events = events.to_vec();
    for event in &mut events {
        if let Event::At(_, sample) = event {
            change(sample);
        }
    }
    events
}

fn east(second: f64) -> (f64, f64) {
    (2.0 * second, 0.0)
}

fn assert_story(deliveries: &[(bool, &[Event])], sessions: &[&str], tiles: f64) {
    let (lines, length) = story(&told(deliveries));
    assert_eq!(lines, sessions);
    assert!((length - tiles).abs() < 0.5, "{length} tiles");
}

#[test]
fn a_log_fills_what_live_play_missed_whichever_clocks_it_has() {
    let (live, log) = (walk(0..40, east), walk(0..60, east));
    let late = changed(&log, |sample| sample.time_ms += 4000);
    let without_ticks = changed(&log, |sample| sample.game_time = GameTime::Unknown);
    for log in [log, late, without_ticks] {
        assert_story(&[(false, &live), (true, &log)], &["nauvis 0..60000 left 1"], 120.0);
    }
}

#[test]
fn files_that_name_no_backfill_count_once_too() {
    let standing = |_| (5.0, 5.0);
    for (place, tiles) in [(east as fn(f64) -> (f64, f64), 120.0), (standing, 0.0)] {
        let stored = |id, seconds: Range<i64>| {
            let mut lane = Lane::default();
            lane.take(&walk(seconds, place));
            lane.end(EndReason::Left);
            let Piece { session, end, legs, .. } = lane.ended.remove(0).1;
            let (session, last_ms) = (SessionInfo { id: SessionId(id), ..session }, end.unwrap().time_ms);
            let surface = "nauvis".parse().unwrap();
            Rival { outline: Outline { session, surface, last_ms, end, sent_ms: None, verbatim: false }, legs }
        };
        for (one, other) in [(0..40, 0..60), (0..60, 0..40), (10..40, 0..60), (0..40, 20..60), (0..60, 0..60)] {
            let (sessions, length) = story(&reconcile(vec![stored(1, one), stored(2, other)], &Rules::default()));
            assert_eq!((sessions, length.round()), (vec!["nauvis 0..60000 left 1".to_owned()], tiles));
        }
    }
}

#[test]
fn a_correction_replaces_the_earlier_file_but_not_live_play() {
    let right = walk(0..60, east);
    let spike = walk(0..60, |second| (2.0 * second, if second == 30.0 { 50.0 } else { 0.0 }));
    assert_story(&[(true, &spike), (true, &right)], &["nauvis 0..60000 left 1"], 120.0);
    let elsewhere = walk(20..40, |second| (500.0, second));
    assert_story(&[(false, &right), (true, &elsewhere)], &["nauvis 0..60000 timeout 1"], 120.0);
}

#[test]
fn a_batch_that_is_newest_first_or_repeated_counts_once_with_or_without_ticks() {
    let with_ticks = walk(0..10, east);
    for mut batch in [changed(&with_ticks, |sample| sample.game_time = GameTime::Unknown), with_ticks] {
        assert_story(&[(false, &batch), (false, &batch), (false, &batch[38..])], &["nauvis 0..10000 timeout 1"], 20.0);
        batch.reverse();
        assert_story(&[(false, &batch)], &["nauvis 0..10000 timeout 1"], 20.0);
    }
}

#[test]
fn play_after_a_clock_was_set_back_is_new() {
    let after = changed(&walk(21..40, east), |sample| sample.time_ms -= 10_000);
    let sessions = ["nauvis 0..20000 clockStep 1", "nauvis 11000..30000 timeout 1"];
    assert_story(&[(false, &walk(0..20, east)), (false, &after)], &sessions, 78.0);
}

/// A few sessions of walking, turning and standing, with jitter and freezes of the wall clock.
fn plays() -> impl Strategy<Value = Vec<Event>> {
    let freeze_ms = prop_oneof![9 => Just(0), 1 => Just(1500)];
    let course = (1..16, prop::sample::select(vec![0.0, 2.25, 2.25, 3.6, 7.5]), 0..8, freeze_ms);
    let session = (prop::collection::vec(course, 4..24), 0..3, 20..90_i64);
    prop::collection::vec(session, 1..4).prop_map(|sessions| {
        let (mut events, mut surfaces) = (Vec::new(), ["nauvis", "gleba"]);
        let (mut time_ms, mut tick, mut x, mut y) = (START_MS, 1000, 0.0, 0.0);
        for (left, (courses, end, away_s)) in sessions.into_iter().enumerate().rev() {
            for (steps, speed, heading, freeze_ms) in courses {
                time_ms += freeze_ms;
                for _ in 0..steps {
                    let angle = f64::from(heading) * std::f64::consts::FRAC_PI_4;
                    (x, y) = (x + speed * angle.cos(), y + speed * angle.sin());
                    (time_ms, tick) = (time_ms + 233 + events.len() as i64 * 13 % 35, tick + 15);
                    let game_time = GameTime::Tick(Tick::saturating(tick));
                    events.push(Event::At(surfaces[0], Sample { time_ms, game_time, x, y }));
                }
            }
            let away_s = match if left == 0 { 0 } else { end } {
                0 => {
                    events.push(Event::Left(time_ms));
                    away_s
                }
                1 => away_s + 41,
                _ => {
                    surfaces.reverse();
                    0
                }
            };
            (time_ms, tick) = (time_ms + away_s * 1000, tick + away_s as u64 * 60);
        }
        events
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(16), failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn any_mix_of_posts_and_files_amounts_to_one_delivery_in_order(
        play in plays(),
        // A batch's length, how it goes, how far a file reaches beyond it, and when it and its repeat come.
        batches in prop::collection::vec((8..60_usize, 0..10, 0..80_usize, 0..80_usize, any::<[u8; 2]>()), 150),
        files in prop::sample::select(vec![0, 3, 10]),
        is_shuffled: bool,
    ) {
        let (mut deliveries, mut start) = (Vec::new(), 0);
        for (length, way, before, after, [first, again]) in batches {
            if start < play.len() {
                let (is_file, end) = (way < files, play.len().min(start + length));
                let [before, after] = [before, after].map(|reach| if is_file { reach.saturating_sub(20) } else { 0 });
                // An end that comes without a sample of its session ends nothing.
                let end = play.len().min(end + after);
                let end = end + usize::from(matches!(play.get(end), Some(Event::Left(_))));
                let range = start.saturating_sub(before)..end;
                deliveries.push((if is_shuffled { first } else { 0 }, is_file, range.clone()));
                deliveries.extend((again < 40).then(|| (again * 6, is_file, range)));
                start = if is_file { start + length } else { end };
            }
        }
        deliveries.sort_by_key(|(when, ..)| *when);
        let batches: Vec<_> = deliveries.iter().map(|(_, is_file, range)| (*is_file, &play[range.clone()])).collect();
        let told = told(&batches);
        let ((sessions, tiles), (true_sessions, true_tiles)) = (story(&told), story(&self::told(&[(false, &play)])));
        prop_assert_eq!(sessions, true_sessions);
        prop_assert!((tiles - true_tiles).abs() <= 1.0 + true_tiles / 200.0, "{tiles} tiles, not {true_tiles}");
        let ticks = told.iter().flat_map(|(_, piece)| piece.points()).map(|point| point.tick.get());
        prop_assert!(ticks.clone().all(|tick| tick % 15 == 1000 % 15), "a point is no sample");
        prop_assert!(ticks.is_sorted_by(|a, b| a < b), "a point is there twice");
        for event in &play {
            let Event::At(_, Sample { game_time: GameTime::Tick(tick), x, y, .. }) = *event else { continue };
            let at = told.iter().flat_map(|(_, piece)| &piece.legs).find_map(|points| leg::at_tick(points, tick));
            prop_assert!(at.is_some_and(|at| (at.x - x).hypot(at.y - y) <= 0.15), "{at:?} is not {x}, {y}");
        }
    }
}
