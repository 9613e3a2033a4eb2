//! An owner's decisions, with the test as its stream, its store and its clock.

use std::time::Duration;

use spoor_bus::{Batch, BusError, Event};
use spoor_model::Window;
use spoor_privacy::{Directive, Erasure, NameHash};
use spoor_store::StoreError;

use super::*;
use crate::simulation::{batch, mover, partition, zigzag};

struct Bench {
    owner: Owner,
    now: Now,
    directives: Directives,
    last: u64,
}

fn stream(bytes: u64) -> StreamState {
    StreamState { epoch: 1, first: 1, last: 0, bytes, max_bytes: 1 << 30, ..StreamState::default() }
}

fn purges(actions: &[Action]) -> Vec<u64> {
    actions.iter().filter_map(|it| if let Action::Purge(purge) = it { Some(purge.stored.last) } else { None }).collect()
}

impl Bench {
    fn new(config: &Config) -> Self {
        let now = Now { unix_ms: 1000, instant: Instant::now() };
        let owner = Owner::new(Catalog::empty(partition()), config, 1, || 9, now);
        let mut bench = Self { owner, now, directives: Directives::default(), last: 0 };
        bench.give(Input::Read(Read::Opened { stream: stream(0), restarted_at: Some(1) }));
        bench
    }

    fn give(&mut self, input: Input) -> Vec<Action> {
        self.owner.handle(input, Some(&self.directives), self.now).unwrap();
        std::iter::from_fn(|| self.owner.poll()).collect()
    }

    fn tick_after(&mut self, ms: u64) -> Vec<Action> {
        self.now = Now { unix_ms: self.now.unix_ms + ms as i64, instant: self.now.instant + Duration::from_millis(ms) };
        self.give(Input::Tick(None))
    }

    /// Reads a quiet stream for so many seconds.
    fn listen(&mut self, seconds: u64) {
        for _ in 0..seconds {
            self.give(Input::Read(Read::Idle));
            self.tick_after(1000);
        }
    }

    fn read(&mut self, batch: Result<Vec<Batch>, DecodeError>) -> Vec<Action> {
        assert!(self.owner.can_read());
        self.last += 1;
        self.give(Input::Read(Read::Message { sequence: self.last, stored_ns: 0, batch, caught_up: true }))
    }

    fn play(&mut self) -> Vec<Action> {
        let now_ms = self.now.unix_ms;
        self.read(Ok(vec![batch(now_ms, &[mover("ada", "nauvis")], vec![zigzag(0, now_ms, self.last)])]))
    }

    fn commit(&mut self) -> Vec<Action> {
        let commit = self.owner.writing().expect("a draft").commit.clone();
        self.give(Input::Committed(commit.into(), Findings::default()))
    }

    fn store(&mut self) -> Vec<Action> {
        self.play();
        self.give(Input::Flush);
        self.commit()
    }

    /// An erasure is ordered, and a moment passes.
    fn erase(&mut self) -> Erasure {
        let (number, ordered_ms, player) = (self.directives.count + 1, self.now.unix_ms, Some(NameHash::of("bo")));
        let erasure = Erasure { number, ordered_ms, player, instance: None, surface: None, window: Window::ALL };
        self.directives.apply(Directive::Erase(erasure.clone()));
        self.now.unix_ms += 1;
        erasure
    }
}

#[test]
fn a_freeze_or_an_outage_of_nats_does_not_count_as_the_players_silence() {
    let breaks: [fn(&mut Bench) -> Vec<Action>; 2] = [
        |bench| bench.tick_after(61_000),
        |bench| bench.give(Input::Read(Read::Unavailable(BusError::Unavailable("away".into())))),
    ];
    for interrupt in breaks {
        let mut bench = Bench::new(&Config::default());
        bench.play();
        bench.listen(50);
        interrupt(&mut bench);
        bench.listen(59);
        assert_eq!(bench.owner.state().open_sessions(), 1);
        bench.listen(3);
        assert_eq!(bench.owner.state().open_sessions(), 0);
    }
}

#[test]
fn a_damaged_message_is_passed_and_one_from_a_newer_spoor_halts_the_reading() {
    let mut bench = Bench::new(&Config::default());
    bench.read(Err(DecodeError::damaged("torn")));
    bench.play();
    let actions = bench.read(Err(DecodeError::newer_version(9, 1)));
    assert!(matches!(&actions[..], [Action::Report(Err(reason))] if reason.contains("message 3")));
    assert!(!bench.owner.can_read() && bench.owner.is_behind(bench.now.unix_ms));
    bench.give(Input::Flush);
    let commit = &bench.owner.writing().unwrap().commit;
    assert_eq!((commit.checkpoint.applied, commit.gaps.len()), (2, 1));
}

#[test]
fn a_purge_waits_for_its_delay_runs_alone_and_is_tried_again() {
    let mut bench = Bench::new(&Config::default());
    bench.store();
    bench.store();
    assert_eq!(purges(&bench.tick_after(64_999)), [0; 0]);
    assert_eq!(purges(&bench.tick_after(1)), [2]);
    assert_eq!(purges(&bench.tick_after(1)), [0; 0]);
    bench.give(Input::Purged(Err(StoreError::Refused("not now".into()).into())));
    assert_eq!(purges(&bench.tick_after(1)), [2]);
    bench.give(Input::Purged(Ok(())));
    assert_eq!(purges(&bench.tick_after(1)), [0; 0]);
}

#[test]
fn a_purge_that_spared_messages_is_tried_again_and_spares_none_of_a_stream_that_is_half_full() {
    let urgencies = |actions: Vec<Action>| {
        Vec::from_iter(
            actions.iter().filter_map(|it| if let Action::Purge(it) = it { Some(it.is_urgent) } else { None }),
        )
    };
    let mut bench = Bench::new(&Config::default());
    bench.play();
    bench.store();
    assert_eq!(urgencies(bench.tick_after(65_000)), [false]);
    bench.give(Input::Spared);
    assert_eq!(urgencies(bench.tick_after(4999)), [false; 0]);
    assert_eq!(urgencies(bench.tick_after(1)), [false]);
    bench.give(Input::Spared);
    assert_eq!(urgencies(bench.give(Input::Tick(Some(stream(1 << 29))))), [true]);
}

#[test]
fn a_stream_that_is_half_full_is_stored_and_purged_at_once() {
    let mut bench = Bench::new(&Config::default());
    bench.play();
    assert!(bench.give(Input::Tick(Some(stream(0)))).is_empty());
    bench.give(Input::Tick(Some(stream(1 << 29))));
    bench.commit();
    assert_eq!(purges(&bench.give(Input::Tick(Some(stream(1 << 29))))), [1]);
}

#[test]
fn reading_waits_while_memory_is_full_and_the_store_is_slow() {
    // A straight line leaves nearly nothing to write, so the next commit is due by the time that memory is full. Of a
    // zigzag every sample is kept, and the commit that is being written takes room from those that follow.
    for is_straight in [true, false] {
        let mut bench = Bench::new(&Config { memory_budget: 1 << 16, ..Config::default() });
        while bench.owner.can_read() {
            assert!(bench.last < 10_000);
            let step = zigzag(0, 1000, if is_straight { 2 * bench.last } else { bench.last });
            bench.read(Ok(vec![batch(1000, &[mover("ada", "nauvis")], vec![step])]));
        }
        assert!(bench.owner.memory_bytes() < 1 << 16);
        assert_eq!(matches!(bench.commit()[..], [Action::Write(_)]), is_straight);
        assert!(bench.owner.can_read());
    }
}

#[test]
fn a_message_from_after_an_erasure_is_held_until_the_erasure_is_in_a_draft() {
    let mut bench = Bench::new(&Config::default());
    bench.play();
    bench.give(Input::Flush);
    bench.erase();
    bench.play();
    assert_eq!((bench.owner.can_read(), bench.owner.state().position()), (false, 1));
    bench.commit();
    let commit = &bench.owner.writing().unwrap().commit;
    assert_eq!((commit.erasures.len(), commit.checkpoint.applied), (1, 1));
    assert_eq!((bench.owner.can_read(), bench.owner.state().position()), (true, 2));
}

#[test]
fn a_rinse_counts_only_for_the_erasures_that_were_purged_before_it() {
    let mut bench = Bench::new(&Config::default());
    for number in 1..=2 {
        let erasure = bench.erase();
        bench.read(Ok(vec![batch(erasure.ordered_ms, &[], vec![Event::Erase(erasure.into())])]));
        bench.commit();
        bench.give(Input::Rinsed { commit: 1 });
        assert!(bench.owner.state().wants_purge());
        assert_eq!(purges(&bench.give(Input::Tick(None))), [number]);
        assert!(matches!(bench.give(Input::Purged(Ok(())))[..], [Action::Rinse { .. }]));
        if bench.owner.writing().is_some() {
            bench.commit();
        }
    }
    bench.give(Input::Rinsed { commit: bench.owner.rinsing.unwrap() });
    assert!(!bench.owner.state().wants_purge());
}

#[test]
fn padding_has_the_open_sessions_written_so_that_it_can_be_purged() {
    let mut bench = Bench::new(&Config::default());
    bench.play();
    bench.read(Ok(Vec::new()));
    bench.tick_after(1);
    assert_eq!(bench.owner.writing().unwrap().commit.checkpoint.resume, 3);
}

#[test]
fn a_snapshot_that_falls_due_while_another_runs_follows_a_later_commit() {
    let mut bench = Bench::new(&Config { snapshot_every: 2, ..Config::default() });
    let snapshots = |bench: &mut Bench| matches!(bench.store()[..], [Action::Snapshot(_)]);
    assert_eq!([(); 4].map(|()| snapshots(&mut bench)), [false, true, false, false]);
    bench.give(Input::Snapshotted);
    assert!(snapshots(&mut bench));
}

#[test]
fn heartbeats_that_say_nothing_new_are_committed_twice_a_day_and_a_new_name_or_world_in_five_minutes() {
    let mut bench = Bench::new(&Config::default());
    let mut minutes_to_commit = |name: &str, world: &str| {
        let minutes = (1..=1000).find(|_| {
            let (time_ms, name, world) = (bench.now.unix_ms, name.parse().ok(), world.parse().ok());
            let Event::Heartbeat(plain) = crate::simulation::year::heartbeat(time_ms) else { unreachable!() };
            let beat = Event::Heartbeat(spoor_bus::Heartbeat { name, world, ..*plain }.into());
            bench.read(Ok(vec![batch(time_ms, &[], vec![beat])]));
            bench.tick_after(60_000);
            bench.owner.writing().is_some()
        });
        bench.commit();
        minutes
    };
    let beats = [("Main", "a"), ("Main", "a"), ("Other", "a"), ("Other", "b"), ("Other", "b")];
    assert_eq!(beats.map(|(name, world)| minutes_to_commit(name, world)), [5, 720, 5, 5, 720].map(Some));
}

#[test]
fn steady_play_is_committed_twice_a_minute_and_its_end_at_once() {
    let mut bench = Bench::new(&Config::default());
    let visit = |bench: &mut Bench, player: &str| {
        let (now_ms, mover) = (bench.now.unix_ms, mover(player, "nauvis"));
        let events = vec![zigzag(0, now_ms, 0), crate::simulation::leave(&mover, now_ms)];
        bench.read(Ok(vec![batch(now_ms, &[mover], events)]));
    };
    let mut committed = Vec::new();
    for second in 1..=200 {
        let now_ms = bench.now.unix_ms;
        bench.read(Ok(vec![batch(now_ms, &[mover("ada", "nauvis")], vec![zigzag(0, now_ms, 0)])]));
        visit(&mut bench, &format!("visitor-{second}"));
        bench.tick_after(1000);
        if bench.owner.writing().is_some() {
            committed.push(second);
            bench.commit();
        }
    }
    assert_eq!(committed, [3, 6, 9, 12, 33, 63, 93, 123, 153, 183]);
    visit(&mut bench, "ada");
    bench.tick_after(500);
    assert!(bench.owner.writing().is_some());
}
