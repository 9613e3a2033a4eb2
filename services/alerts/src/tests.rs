//! A partition's owners, one after the other, over a stream in memory.

use std::sync::Arc;

use spoor_bus::{
    AlertsCheckpoint, Batch, BatchHeader, BatchWriter, PlayTimesQuestion, Read, StreamState, Watched,
    batch::BatchDecoder,
};
use spoor_model::{GameTime, Kind, Sample, Window};
use spoor_privacy::{Directive, Directives, Erasure, Mode, NameHash};
use spoor_zones::{Alert, Definition, WARM_UP_MS, Zone, ZoneName};

use crate::{
    owed::Undelivered,
    privacy::{Fired, may_send, may_store},
    watcher::Watcher,
};

const START_MS: i64 = 1_790_000_000_000;

#[derive(Default)]
struct World {
    /// Each message, with the time at which it was stored.
    stream: Vec<(Vec<Batch>, i64)>,
    purged: u64,
    elapsed_ms: i64,
    directives: Directives,
    played_under: Option<String>,
}

impl World {
    fn now_ms(&self) -> i64 {
        START_MS + self.elapsed_ms
    }

    fn append(&mut self, message: &[u8]) {
        self.stream.push((BatchDecoder::default().decode_all(message).unwrap(), self.now_ms()));
    }

    /// A second passes, and then the player is there. The zone is from -1 to 1.
    fn report(&mut self, player: &str, x: f64) {
        self.elapsed_ms += 1000;
        let time_ms = self.now_ms();
        let header =
            BatchHeader { accepted_ms: time_ms, backfill: None, verbatim: false, retry: None, skews: Vec::new() };
        let (mut writer, sample) =
            (BatchWriter::new(&header), Sample { time_ms, game_time: GameTime::Unknown, x, y: 0.0 });
        writer.position(0, "7", player, "nauvis", Kind::Player, &sample);
        self.append(&writer.finish().messages()[0]);
    }

    fn take_up(&self, checkpoint: Option<&AlertsCheckpoint>) -> Watcher {
        let mut watcher =
            Watcher::new(checkpoint, Watched { digest: 0, epoch: 1, after: 0 }, WARM_UP_MS, self.now_ms());
        let definition = Definition {
            instance_id: "7".into(),
            surface: "nauvis".into(),
            area: [-1.0, -1.0, 1.0, 1.0],
            on: vec!["enter".into()],
            min_count: None,
            except: Vec::new(),
            played_under: self.played_under.clone(),
            cooldown: None,
        };
        watcher.set_zones(vec![Arc::new(Zone::new(ZoneName::new("gate").unwrap(), &definition, None, 0).unwrap())]);
        let stream = StreamState { epoch: 1, first: self.purged + 1, ..StreamState::default() };
        watcher.read(Read::Opened { stream, restarted_at: checkpoint.is_none().then_some(1) }, self.now_ms());
        watcher
    }

    fn read(&self, watcher: &mut Watcher) {
        for (sequence, (batches, stored_ms)) in (1..).zip(&self.stream).skip(watcher.progress.next() as usize - 1) {
            let (stored_ns, batch) = (stored_ms * 1_000_000, Ok(batches.clone()));
            watcher.read(Read::Message { sequence, stored_ns, batch, caught_up: false }, self.now_ms());
        }
        watcher.read(Read::Idle, self.now_ms());
    }

    /// Reads to the end, and returns what is to be sent.
    fn judge(&self, watcher: &mut Watcher) -> Vec<Alert> {
        self.read(watcher);
        watcher.decide(&self.directives);
        watcher.take_outcome().alerts.into_iter().map(|fired| fired.alert).collect()
    }

    fn store(&mut self, watcher: &mut Watcher) {
        while let Some((parts, count)) = watcher.unstored(&self.directives) {
            self.append(&parts.messages()[0]);
            watcher.stored(count);
        }
    }

    fn checkpoint(&self, watcher: &mut Watcher, waiting: &[Alert]) -> AlertsCheckpoint {
        assert!(watcher.has_checkpoint());
        watcher.owed.searched(true, self.now_ms());
        let listed = |it: &Alert| (it.id, Undelivered { time_ms: it.time_ms, accepted_ms: it.time_ms });
        watcher.checkpoint(&Vec::from_iter(waiting.iter().map(listed)), 0, self.now_ms())
    }
}

fn recall(watcher: &mut Watcher, stored: &[Alert]) -> Vec<Alert> {
    stored.iter().for_each(|alert| watcher.found(Fired::stored(alert.clone()), false));
    watcher.take_outcome().alerts.into_iter().map(|fired| fired.alert).collect()
}

#[test]
fn wherever_an_owner_ends_its_successor_sends_the_same_alert_once_unless_it_was_delivered() {
    let mut world = World::default();
    world.report("ada", -20.0);
    let mut first = world.take_up(None);
    assert_eq!(world.judge(&mut first), []);
    let before = world.checkpoint(&mut first, &[]);
    world.report("ada", 20.0);
    let fired = world.judge(&mut first);
    assert_eq!((fired.len(), first.has_checkpoint()), (1, false));
    assert_eq!(world.judge(&mut world.take_up(Some(&before))), fired, "it is judged again");

    world.store(&mut first);
    let mut second = world.take_up(Some(&before));
    assert_eq!(recall(&mut second, &fired), []);
    assert_eq!(world.judge(&mut second), fired, "it is read after the checkpoint");

    assert_eq!(world.judge(&mut first), []);
    let (waiting, delivered) = (world.checkpoint(&mut first, &fired), world.checkpoint(&mut first, &[]));
    assert_eq!(world.judge(&mut world.take_up(Some(&waiting))), fired, "it is listed, and still in the stream");
    assert_eq!(world.judge(&mut world.take_up(Some(&delivered))), []);

    world.purged = 3;
    assert_eq!(recall(&mut world.take_up(Some(&waiting)), &fired), fired, "it is listed, and in the store");
    assert_eq!(recall(&mut world.take_up(Some(&delivered)), &fired), []);
    assert_eq!(recall(&mut world.take_up(None), &fired), fired, "the checkpoint is lost");
    let mut late = world.take_up(Some(&before));
    assert_eq!((late.take_outcome().missed, recall(&mut late, &fired)), (2, fired), "the messages are lost");
}

#[test]
fn what_is_owed_stays_in_the_checkpoint_until_query_has_answered_in_full() {
    let world = World::default();
    let undelivered = vec![("00000000000000ff".to_owned(), START_MS - 9)];
    let left = AlertsCheckpoint { epoch: 1, undelivered, doubtful_since_ms: Some(START_MS), ..Default::default() };
    let mut watcher = world.take_up(Some(&left));
    watcher.owed.searched(false, START_MS);
    assert_eq!(watcher.checkpoint(&[], 0, START_MS), AlertsCheckpoint { resume: 1, ..left });
    assert!(!watcher.owed.is_due(START_MS) && watcher.owed.is_due(START_MS + 1000));
    assert_eq!(world.checkpoint(&mut watcher, &[]), AlertsCheckpoint { epoch: 1, resume: 1, ..Default::default() });
}

#[test]
fn cooldowns_are_asked_for_again_after_a_partial_answer_although_nothing_is_owed() {
    let mut watcher = World::default().take_up(Some(&AlertsCheckpoint { epoch: 1, ..Default::default() }));
    watcher.owed.searched(false, START_MS);
    assert!(watcher.owed.is_due(START_MS + 1000));
    watcher.owed.searched(true, START_MS + 1000);
    assert!(!watcher.owed.is_due(START_MS + 3_600_000));
}

#[test]
fn a_known_veteran_is_spared_when_an_answer_about_others_fills_the_table() {
    let mut world = World { played_under: Some("2h".into()), ..World::default() };
    let mut watcher = world.take_up(None);
    world.report("ada", 0.0);
    world.read(&mut watcher);
    for names in [vec!["ada".to_owned()], Vec::from_iter((0..20_000).map(|number| format!("other{number}")))] {
        let players = Vec::from_iter(names.iter().map(|name| (name.parse().unwrap(), START_MS)));
        watcher.play_times(PlayTimesQuestion { players }, Some(vec![7_200_000; names.len()]), START_MS);
    }
    assert_eq!(world.judge(&mut watcher), []);
}

#[test]
fn a_checkpoint_keeps_a_minute_of_play_so_that_whoever_stands_inside_does_not_enter_again() {
    let mut world = World::default();
    let mut watcher = world.take_up(None);
    (0..100).for_each(|_| world.report("ada", 0.0));
    assert_eq!(world.judge(&mut watcher).len(), 1);
    watcher.stored(1);
    let checkpoint = world.checkpoint(&mut watcher, &[]);
    assert_eq!((checkpoint.resume, checkpoint.judged), (39, 100));
    world.purged = 38;
    world.report("ada", 0.0);
    assert_eq!(world.judge(&mut world.take_up(Some(&checkpoint))), []);

    world.elapsed_ms += WARM_UP_MS + 2000;
    world.read(&mut watcher);
    assert!(watcher.progress.is_due(0, 0, world.now_ms()));
    assert_eq!(world.checkpoint(&mut watcher, &[]).resume, 102);
    assert!(!watcher.progress.is_due(0, 0, world.now_ms() + 3_600_000), "a quiet stream takes no write");
}

#[test]
fn a_veteran_is_looked_up_once_and_without_an_answer_everybody_fires() {
    let mut world = World { played_under: Some("2h".into()), ..World::default() };
    let mut watcher = world.take_up(None);
    let mut cross = |player, answer: Option<i64>| {
        [-20.0, 20.0, 1e6].into_iter().for_each(|x| world.report(player, x));
        world.read(&mut watcher);
        let question = watcher.play_times_question(world.now_ms());
        let is_asked = question.is_some();
        question.into_iter().for_each(|it| watcher.play_times(it, answer.map(|ms| vec![ms]), world.now_ms()));
        (is_asked, world.judge(&mut watcher).len())
    };
    assert_eq!([cross("ada", Some(7_200_000)), cross("ada", None)], [(true, 0), (false, 0)]);
    assert_eq!(
        [cross("bo", Some(7_199_999)), cross("bo", None), cross("cy", None)],
        [(true, 1), (true, 1), (false, 1)]
    );
}

#[test]
fn a_hidden_players_alert_is_only_stored_and_an_untracked_or_erased_ones_not_even_that() {
    let mut world = World::default();
    world.report("Ada", 0.0);
    let (alert, now_ms) = (world.judge(&mut world.take_up(None)).remove(0), world.now_ms());
    let under = |directive| {
        let mut directives = Directives::default();
        directives.apply(directive);
        (may_store(&alert, now_ms, &directives), may_send(&alert, now_ms, &directives))
    };
    let mode = |mode| Directive::Privacy { player: NameHash::of("ada"), mode };
    assert_eq!([under(mode(Mode::Hidden)), under(mode(Mode::Untracked))], [(true, false), (false, false)]);
    let erase = |player: Option<&str>, instance: &str, ordered_ms| {
        let (player, instance) = (player.map(NameHash::of), instance.parse().ok());
        under(Directive::Erase(Erasure { number: 1, ordered_ms, player, instance, surface: None, window: Window::ALL }))
    };
    assert_eq!([erase(Some("ada"), "7", now_ms), erase(None, "7", now_ms)], [(false, false); 2]);
    assert_eq!(
        [erase(Some("bo"), "7", now_ms), erase(None, "8", now_ms), erase(None, "7", now_ms - 1)],
        [(true, true); 3]
    );
}
