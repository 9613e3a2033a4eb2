//! Crashes, retries and losses, against a partition's state with no I/O.

use proptest::{prelude::*, test_runner::RngSeed};
use spoor_bus::{Batch, BatchHeader, Event, Indexed, Mover, Retry};
use spoor_model::{GameTime, Kind, Partition, Sample, Tick};
use spoor_paths::{Piece, SessionId};
use spoor_privacy::Erasure;
use spoor_store::{Checkpoint, State};

use super::*;
use crate::upkeep::Findings;

/// A partition's state, with the stream and the store that outlive it.
struct Bench {
    state: PartitionState,
    stream: Vec<Batch>,
    epoch: u64,
    purged: u64,
    catalog: Catalog,
    stored: Vec<Piece>,
    now_ms: i64,
}

fn policy() -> Policy {
    Policy {
        rules: Rules::default(),
        flush_interval_ms: 0,
        piece_after_ms: 1_800_000,
        memory_bytes: 1 << 20,
        listed_whole: 0,
        upkeep: UpkeepPolicy {
            interval_ms: 60_000,
            grace_ms: 900_000,
            retention_ms: None,
            audit_retention_ms: None,
            sizes: crate::upkeep::Sizes::keeping_loose(crate::upkeep::Sizes::USUAL_LOOSE),
        },
    }
}

impl Bench {
    fn new() -> Self {
        let catalog = Catalog::empty(Partition::of("7", 1));
        let state = PartitionState::new(catalog.clone(), policy(), 0);
        let mut bench = Self { state, stream: Vec::new(), epoch: 1, purged: 0, catalog, stored: Vec::new(), now_ms: 0 };
        bench.restart();
        bench
    }

    fn restart(&mut self) {
        self.state = PartitionState::new(self.catalog.clone(), policy(), self.now_ms);
        let (first, last) = (self.purged + 1, self.stream.len() as u64);
        let seen = self.catalog.checkpoint();
        let restarted_at = if seen.epoch == self.epoch { (last < seen.applied).then_some(last + 1) } else { Some(1) };
        self.state.opened(
            &StreamState { epoch: self.epoch, first, last, ..StreamState::default() },
            restarted_at,
            self.now_ms,
        );
        for sequence in self.state.position() + 1..=last {
            self.state.apply(sequence, &self.stream[sequence as usize - 1..][..1], self.now_ms);
        }
    }

    fn publish(&mut self, mut batch: Batch) {
        batch.header.accepted_ms = self.now_ms;
        self.state.apply(self.stream.len() as u64 + 1, std::slice::from_ref(&batch), self.now_ms);
        self.stream.push(batch);
    }

    fn commit(&mut self, everything: bool) -> Option<Commit> {
        let Draft { commit, unwritten: pieces, .. } = self.state.draft(everything, 1, self.now_ms)?;
        self.stored.extend(pieces.pieces());
        self.state.committed(&commit, Findings::default());
        self.catalog.apply(&commit);
        self.purged = commit.checkpoint.resume - 1;
        Some(commit)
    }

    /// What a reader sees of each session: why it ended, and the tick and x of its points.
    fn sessions(&self) -> BTreeMap<SessionId, Seen> {
        let (uncommitted, _) = self.state.uncommitted(None, &Filter::ALL, spoor_bus::Detail::Track);
        let mut pieces = BTreeMap::<_, Vec<Piece>>::new();
        for piece in self.stored.iter().cloned().chain(uncommitted.pieces()) {
            pieces.entry(piece.session.id).or_default().push(piece);
        }
        let seen = |pieces: Vec<Piece>| {
            let ends = pieces.iter().filter_map(|piece| piece.end).map(|end| end.reason).collect();
            (ends, Piece::join(pieces).concat().iter().map(|point| (point.tick.get(), point.x)).collect())
        };
        pieces.into_iter().map(|(id, pieces)| (id, seen(pieces))).collect()
    }

    fn ends(&self) -> Vec<EndReason> {
        self.sessions().into_values().flat_map(|(ends, _)| ends).collect()
    }
}

type Seen = (Vec<EndReason>, Vec<(u64, f64)>);

fn mover(player: &str, surface: &str, kind: Kind) -> Mover {
    Mover { instance: "7".parse().unwrap(), player: player.parse().unwrap(), surface: surface.parse().unwrap(), kind }
}

fn batch(movers: Vec<Mover>, events: impl IntoIterator<Item = Event>) -> Batch {
    let records = (0..).zip(events).map(|(index, event)| Indexed { index, event }).collect();
    Batch {
        header: BatchHeader { accepted_ms: 0, backfill: None, verbatim: false, retry: None, skews: Vec::new() },
        movers,
        records,
    }
}

/// A step of a zigzag, so that the simplifier keeps every sample.
fn zigzag(mover: usize, step: u64) -> Event {
    let game_time = GameTime::Tick(Tick::saturating(step * 15));
    Event::Position {
        mover,
        sample: Sample { time_ms: step as i64 * 250, game_time, x: (step % 2 * 9) as f64, y: 0.0 },
    }
}

fn walk(steps: std::ops::Range<u64>) -> Batch {
    batch(vec![mover("ada", "nauvis", Kind::Player)], steps.map(|step| zigzag(0, step)))
}

fn leave(player: &str, kind: Kind) -> Event {
    Event::SessionEnd { instance: "7".parse().unwrap(), player: player.parse().unwrap(), kind, time_ms: 0 }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(29), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn commits_crashes_and_retries_change_nothing_that_a_reader_sees(
        requests in prop::collection::vec((prop::collection::vec(0..24_usize, 1..6), 0..8_usize, 0..6_u8), 1..40),
    ) {
        let movers = [("ada", "nauvis", Kind::Player), ("ada", "gleba", Kind::Camera), ("bo", "nauvis", Kind::Player), ("bo", "gleba", Kind::Player)];
        let (mut calm, mut troubled) = (Bench::new(), Bench::new());
        let mut steps = [0; 3];
        for (sequence, (events, first_try, trouble)) in (0..).zip(requests) {
            let events = events.into_iter().map(|roll| {
                if roll == 23 {
                    return leave("ada", Kind::Player);
                }
                let (mover, walker) = if roll == 22 { (3, 2) } else { (roll % 3, roll % 3) };
                steps[walker] += 1;
                let mut event = zigzag(mover, steps[walker]);
                if let Event::Position { mover: 0, sample } = &mut event {
                    sample.game_time = GameTime::Second((steps[0] / 4) as u32);
                }
                event
            });
            let mut request = batch(movers.map(|(player, surface, kind)| mover(player, surface, kind)).into(), events);
            // Numbers come out of order, and the count starts again.
            let fingerprint = Some(spoor_model::Fingerprint { digest: sequence as u32, ..Default::default() });
            request.header.retry = Some(Retry { producer: "host".parse().unwrap(), sequence: sequence * 3 % 7, fingerprint });

            // A first try that got only so far, and then the whole request. The calm run is sent each event once.
            let (sent, rest) = request.records.split_at(first_try.min(request.records.len()));
            let unmarked = Batch { header: BatchHeader { retry: None, ..request.header.clone() }, ..request.clone() };
            calm.publish(Batch { records: sent.to_vec(), ..unmarked.clone() });
            calm.publish(Batch { records: rest.to_vec(), ..unmarked });
            troubled.publish(Batch { records: sent.to_vec(), ..request.clone() });
            if trouble % 3 > 0 {
                troubled.commit(trouble % 3 == 2);
            }
            if trouble >= 3 {
                troubled.restart();
            }
            troubled.publish(request);
            prop_assert_eq!(troubled.sessions(), calm.sessions());
        }
        prop_assert!(troubled.catalog.gaps.is_empty());
    }
}

#[test]
fn replay_does_not_repeat_or_undo_a_time_out() {
    let mut bench = Bench::new();
    let bo = |step| batch(vec![mover("bo", "nauvis", Kind::Player)], [zigzag(0, step)]);
    bench.publish(bo(0));
    bench.publish(walk(0..2));
    bench.now_ms = 60_000;
    bench.publish(bo(1));
    bench.state.time_out(1, bench.now_ms);
    assert_eq!(bench.ends(), [], "it has not been listening for long enough");
    bench.state.time_out(0, bench.now_ms);
    bench.publish(walk(2..4));
    assert_eq!(bench.commit(false).unwrap().checkpoint.resume, 1, "bo's session still needs the first message");

    let before = bench.sessions();
    bench.restart();
    assert_eq!((before.len(), bench.ends()), (3, vec![EndReason::Timeout]));
    assert_eq!(bench.sessions(), before);
}

#[test]
fn cameras_and_backfills_leave_the_ordinary_session_alone() {
    let mut bench = Bench::new();
    bench.publish(walk(100..102));
    let mut past = walk(0..2);
    past.header.backfill = Some("file".parse().unwrap());
    past.records
        .push(Indexed { index: 2, event: Event::InstanceStop { instance: "7".parse().unwrap(), time_ms: 500 } });
    bench.publish(past);
    bench.publish(batch(vec![mover("ada", "gleba", Kind::Camera)], [zigzag(0, 0), leave("ada", Kind::Camera)]));
    assert_eq!((bench.sessions().len(), bench.ends().len(), bench.state.open_sessions()), (3, 2, 1));
}

#[test]
fn a_verbatim_session_keeps_every_sample_across_a_restart_and_clamps_no_clock() {
    let stand = |times: &[i64]| {
        let sample = |time_ms| Sample { time_ms, game_time: GameTime::Tick(Tick::default()), x: 1.0, y: 1.0 };
        let events = times.iter().map(|time_ms| Event::Position { mover: 0, sample: sample(*time_ms) });
        let mut batch = batch(vec![mover("ada", "nauvis", Kind::Player)], events);
        (batch.header.backfill, batch.header.verbatim) = ("file".parse().ok(), true);
        batch
    };
    let mut bench = Bench::new();
    bench.publish(stand(&[0, 250, 500]));
    bench.commit(true);
    bench.restart();
    bench.publish(stand(&[750, 1000, 1250, 1249]));
    let mut seen: Vec<_> = bench.sessions().into_values().map(|(ends, points)| (ends, points.len())).collect();
    seen.sort_by_key(|(_, points)| *points);
    assert_eq!(seen, [(vec![], 1), (vec![EndReason::ClockStep], 6)]);
}

#[test]
fn a_session_is_written_as_a_piece_after_half_an_hour_or_when_memory_is_short() {
    let mut bench = Bench::new();
    bench.publish(walk(0..10));
    bench.now_ms = 1_799_999;
    assert_eq!(bench.commit(false).unwrap().checkpoint.resume, 1);
    bench.now_ms += 1;
    assert_eq!(bench.commit(false).unwrap().checkpoint.resume, 2);

    bench.publish(walk(10..40_000));
    assert_eq!(bench.commit(false).unwrap().checkpoint.resume, 3);
    assert!(bench.state.buffered_bytes() < 1000);
    assert_eq!(bench.sessions().into_values().map(|(_, points)| points.len()).collect::<Vec<_>>(), [40_000]);
}

/// One step of each of these players.
fn crowd(players: std::ops::Range<usize>, step: u64) -> Batch {
    let movers: Vec<_> = players.map(|n| mover(&format!("player{n}"), "nauvis", Kind::Player)).collect();
    let events: Vec<_> = (0..movers.len()).map(|mover| zigzag(mover, step)).collect();
    batch(movers, events)
}

#[test]
fn a_commit_lists_only_the_sessions_that_began_or_ended_and_a_restart_finds_them_all() {
    let mut bench = Bench::new();
    bench.publish(crowd(0..100, 0));
    for n in 0..4 {
        bench.publish(crowd(n..101 + n, 1 + n as u64));
        bench.publish(batch(Vec::new(), [leave(&format!("player{n}"), Kind::Player)]));
        let Checkpoint { open, ended, .. } = bench.commit(false).unwrap().checkpoint;
        assert_eq!((open.len(), ended.map(|ended| ended.len())), if n == 0 { (100, None) } else { (1, Some(1)) });
        let before = bench.sessions();
        bench.restart();
        assert_eq!((bench.state.open_sessions(), bench.sessions()), (100, before));
    }
}

#[test]
fn a_commit_lists_every_session_while_a_second_reading_would_repeat_an_import() {
    let is_whole_without = |bench: &mut Bench, player: &str| {
        bench.publish(batch(Vec::new(), [leave(player, Kind::Player)]));
        bench.commit(false).unwrap().checkpoint.ended.is_none()
    };
    let mut bench = Bench::new();
    bench.publish(crowd(0..100, 0));
    assert!(is_whole_without(&mut bench, "player0") && !is_whole_without(&mut bench, "player1"));

    let mut import = walk(0..4);
    (import.header.backfill, import.header.verbatim) = ("file".parse().ok(), true);
    bench.publish(import);
    assert!(is_whole_without(&mut bench, "player2"));
    bench.restart();
    assert!(is_whole_without(&mut bench, "player3"));
    bench.commit(true);
    assert!(!is_whole_without(&mut bench, "player4"));
}

#[test]
fn sessions_that_take_more_than_the_budget_by_themselves_do_not_keep_commits_coming() {
    let mut bench = Bench::new();
    (0..2).for_each(|step| bench.publish(crowd(0..5000, step)));
    assert!(bench.state.pressed());
    bench.commit(false);
    bench.publish(crowd(0..100, 2));
    assert!(bench.state.memory_bytes() > 4 * policy().memory_bytes && bench.commit(false).is_none());
}

#[test]
fn a_gap_is_recorded_once_and_passed() {
    let mut bench = Bench::new();
    (0..3).for_each(|step| bench.publish(walk(step..step + 1)));
    bench.now_ms = beats::CHECKPOINT_EVERY_MS;
    bench.commit(false);
    bench.purged = 2;
    for _ in 0..2 {
        bench.restart();
        bench.commit(false);
    }
    assert_eq!(bench.catalog.gaps.iter().map(|gap| (gap.first, gap.last)).collect::<Vec<_>>(), [(1, Some(2))]);
    assert_eq!(bench.sessions().into_values().collect::<Vec<_>>(), [(vec![], vec![(30, 0.0)])]);
}

#[test]
fn a_stream_that_starts_over_or_loses_its_end_is_read_from_there() {
    for (epoch, surviving) in [(2, 0), (1, 2)] {
        let mut bench = Bench::new();
        bench.publish(walk(0..2));
        bench.commit(true);
        (2..5).for_each(|step| bench.publish(walk(step..step + 1)));
        bench.now_ms = beats::CHECKPOINT_EVERY_MS;
        bench.commit(false);

        (bench.epoch, bench.purged) = (epoch, 0);
        bench.stream.truncate(surviving);
        bench.restart();
        bench.publish(walk(5..8));
        bench.commit(false);
        bench.restart();
        let mut lengths: Vec<_> =
            bench.sessions().into_values().map(|(ends, points)| (ends.len(), points.len())).collect();
        lengths.sort_unstable();
        assert_eq!(lengths, [(0, 3), (1, 2 + surviving / 2)]);
        assert_eq!(bench.catalog.gaps.len(), 1);
    }
}

#[test]
fn a_second_that_never_ends_does_not_pin_the_stream() {
    let mut bench = Bench::new();
    let sample = Sample { time_ms: 0, game_time: GameTime::Second(5), x: 0.0, y: 0.0 };
    bench.publish(batch(vec![mover("ada", "nauvis", Kind::Player)], [Event::Position { mover: 0, sample }]));
    assert_eq!(bench.commit(true).unwrap().checkpoint.resume, 1);
    bench.now_ms = 3001;
    assert_eq!(bench.commit(true).unwrap().checkpoint.resume, 2);
}

#[test]
fn an_erasure_that_comes_after_later_play_reaches_as_far_as_the_clock_was_ahead() {
    let mut bench = Bench::new();
    let header = BatchHeader { accepted_ms: 0, backfill: None, verbatim: false, retry: None, skews: Vec::new() };
    let (instance, player, surface) = ("7".parse().unwrap(), "ada".parse().unwrap(), "nauvis".parse().unwrap());
    let movers = vec![Mover { instance, player, surface, kind: Kind::Player }];
    let batch =
        |event| Batch { header: header.clone(), movers: movers.clone(), records: vec![Indexed { index: 0, event }] };
    for second in 1..20 {
        bench.now_ms = second * 1000;
        let sample = Sample { time_ms: bench.now_ms + 600_000, game_time: GameTime::Unknown, x: 0.0, y: 0.0 };
        bench.publish(batch(Event::Position { mover: 0, sample }));
        if second == 15 {
            bench.commit(true);
            bench.restart();
        }
    }
    let player = Some(spoor_privacy::NameHash::of("ada"));
    let erasure = Erasure { number: 1, ordered_ms: 10_500, player, instance: None, surface: None, window: Window::ALL };
    bench.publish(batch(Event::Erase(erasure.into())));
    assert_eq!(bench.commit(false).unwrap().erasures[&1].erasure.window.to_ms, 610_500);
}

#[test]
fn two_spellings_share_a_session_unless_they_are_verbatim() {
    for (verbatim, sessions) in [(false, 1), (true, 2)] {
        let movers = ["Ada", "ada"].map(|player| mover(player, "nauvis", Kind::Player)).into();
        let (mut bench, mut both) = (Bench::new(), batch(movers, (0..4).map(|step| zigzag(step as usize % 2, step))));
        both.header.verbatim = verbatim;
        bench.publish(both);
        let before = bench.sessions();
        bench.commit(false);
        bench.restart();
        assert_eq!((before.len(), bench.sessions()), (sessions, before));
    }
}

#[test]
fn retention_forgets_the_worlds_and_then_the_instance_of_which_nothing_is_left() {
    const DAY_MS: i64 = 86_400_000;
    let mut bench = Bench::new();
    for (day, world) in [(1, "a"), (2, "b"), (3, "c"), (4, "d"), (30, "e")] {
        bench.now_ms = day * DAY_MS;
        let (instance, world, time_ms) = ("7".parse().unwrap(), world.parse().ok(), bench.now_ms);
        let (name, online, spool_age_ms, dropped, actions) = Default::default();
        let beat = spoor_bus::Heartbeat { instance, time_ms, name, world, online, spool_age_ms, dropped, actions };
        bench.publish(batch(Vec::new(), [Event::Heartbeat(beat.into())]));
    }
    bench.commit(true).unwrap();
    bench.state.policy.upkeep.retention_ms = Some(DAY_MS);
    let worlds_on = |bench: &mut Bench, day: i64| {
        bench.now_ms = day * DAY_MS;
        bench.commit(false);
        let timeline = bench.catalog.instances().next()?.1.worlds.timeline();
        Some(String::from_iter(timeline.iter().map(|(world, _)| world.as_str())))
    };
    assert_eq!(worlds_on(&mut bench, 31).unwrap(), "abcde", "while its terrain is unknown");

    bench.state.sheets = Some(Sheets::default());
    let (instance, surface) = ("7".parse().unwrap(), "nauvis".parse().unwrap());
    bench.state.catalog.losses.push(spoor_store::Loss::during((None, instance, surface), Window::at(3 * DAY_MS)));
    assert_eq!(worlds_on(&mut bench, 32).unwrap(), "bcde", "while something of the third may be left");
    bench.state.catalog.losses.clear();
    assert_eq!(worlds_on(&mut bench, 33).unwrap(), "cde");
    let number = bench.catalog.number();
    assert_eq!((worlds_on(&mut bench, 37).unwrap(), bench.catalog.number()), ("cde".into(), number));
    assert_eq!(bench.state.census(None).0.len(), 1);

    assert_eq!(worlds_on(&mut bench, 39), None);
    assert!(bench.state.census(None).0.is_empty());
}

#[test]
fn retention_keeps_the_worlds_and_the_instance_of_history_that_is_only_in_a_page() {
    const DAY_MS: i64 = 86_400_000;
    let mut bench = Bench::new();
    for (day, world) in [(1, "a"), (2, "b"), (3, "c"), (4, "d")] {
        bench.now_ms = day * DAY_MS;
        let (instance, world, time_ms) = ("7".parse().unwrap(), world.parse().ok(), bench.now_ms);
        let (name, online, spool_age_ms, dropped, actions) = Default::default();
        let beat = spoor_bus::Heartbeat { instance, time_ms, name, world, online, spool_age_ms, dropped, actions };
        bench.publish(batch(Vec::new(), [Event::Heartbeat(beat.into())]));
    }
    let (mover, start_ms) = (crate::simulation::mover("ada", "nauvis"), 3 * DAY_MS);
    bench.publish(batch(vec![mover.clone()], [crate::simulation::zigzag(0, start_ms, 0)]));
    bench.publish(batch(Vec::new(), [crate::simulation::leave(&mover, start_ms)]));
    bench.commit(true).unwrap();

    let mut paging = bench.catalog.unchanged(bench.catalog.link().next(2, 2));
    let contents = spoor_store::Contents::Paths(&mover.instance, &mover.surface, &bench.stored);
    let segment = spoor_store::NewSegment::add_to(&mut paging.clone(), contents).unwrap().segment;
    spoor_store::Page::add_to(&mut paging, &[segment]).unwrap();
    bench.state.catalog.apply(&paging);
    (bench.state.policy.upkeep.retention_ms, bench.state.sheets) = (Some(DAY_MS), Some(Sheets::default()));
    let instance = mover.instance;
    assert_eq!(bench.state.forgotten(40 * DAY_MS), [(instance.clone(), Some(start_ms))].into());

    let mut expiry = bench.state.catalog.unchanged(paging.link.next(3, 2));
    expiry.paging.retired.push(paging.paging.pages[0].part());
    bench.state.catalog.apply(&expiry);
    assert_eq!(bench.state.forgotten(41 * DAY_MS), [(instance, None)].into());
}
