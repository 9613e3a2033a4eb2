//! All that the owner of a partition decides. What its reader says and the time go in, and alerts come out.
//!
//! An alert is written into the stream that it came from, and no checkpoint passes its event before that. So a successor
//! meets it in one of three ways: it judges the event again, it reads the alert after the checkpoint, or the checkpoint
//! lists it as [`Owed`].

use std::{collections::VecDeque, mem::take, sync::Arc};

use foldhash::HashSet;
use spoor_bus::{
    AlertsCheckpoint, Batch, BatchHeader, BatchWriter, DatasetEvent, Event, Marks, Mover, Parts, PlayTimesQuestion,
    Read, StoredAlertsQuestion, Watched,
};
use spoor_datasets::{actions, alerts};
use spoor_model::{InstanceId, InstanceName, wire::DecodeError};
use spoor_paths::Rules;
use spoor_privacy::Directives;
use spoor_zones::{Alert, AlertId, Arrival, Judge, Subject, Trigger, Zone};

use crate::{
    owed::{Owed, Undelivered},
    played::PlayTimes,
    privacy::{Fired, may_store},
    progress::Progress,
};

/// Reading waits while this many alerts wait for room in the stream.
const MAX_UNSTORED: usize = 10_000;

/// The alerts of this long share one write, except that the first does not wait.
const STORE_EVERY_MS: i64 = 250;

/// At least this many alerts are known to have been sent, and at most twice as many.
const MAX_SENT: usize = 32_768;

/// Cooldowns are looked for this much further back than they last, for the events that wait in the stream.
const BACKLOG_MS: i64 = 3_600_000;

/// One question about play times names at most this many.
const MAX_ASKED: usize = 1000;

/// What has come of the inputs since it was last taken.
#[derive(Debug, Default)]
pub struct Outcome {
    /// For the webhooks.
    pub alerts: Vec<Fired>,
    /// The triggers of those that are new.
    pub fired: Vec<Trigger>,
    /// Messages that were purged unread, or are damaged.
    pub missed: u64,
    /// The display names that heartbeats have given.
    pub named: Vec<(InstanceId, InstanceName)>,
}

pub struct Watcher {
    judge: Judge,
    zones: Vec<Arc<Zone>>,
    marks: Marks,
    pub progress: Progress,
    pub owed: Owed,
    played: PlayTimes,
    /// They wait for play times.
    candidates: VecDeque<Fired>,
    /// They wait for their place in the stream.
    unstored: VecDeque<Fired>,
    stored_ms: i64,
    /// The recent ones, and those before them.
    sent: [HashSet<AlertId>; 2],
    outcome: Outcome,
    /// It has met a message from a newer Spoor, which it must neither skip nor guess at.
    is_halted: bool,
}

impl Watcher {
    pub fn new(checkpoint: Option<&AlertsCheckpoint>, watched: Watched, warm_up_ms: i64, now_ms: i64) -> Self {
        Self {
            judge: Judge::new(Rules::default()),
            zones: Vec::new(),
            marks: Marks::default(),
            progress: Progress::new(checkpoint.unwrap_or(&AlertsCheckpoint::default()), watched, warm_up_ms, now_ms),
            owed: Owed::new(checkpoint, now_ms),
            played: PlayTimes::default(),
            candidates: VecDeque::new(),
            unstored: VecDeque::new(),
            stored_ms: 0,
            sent: Default::default(),
            outcome: Outcome::default(),
            is_halted: false,
        }
    }

    pub fn set_zones(&mut self, zones: Vec<Arc<Zone>>) {
        self.judge.set_zones(zones.iter().cloned());
        self.zones = zones;
    }

    pub fn can_read(&self) -> bool {
        !self.is_halted && self.unstored.len() < MAX_UNSTORED
    }

    pub fn take_outcome(&mut self) -> Outcome {
        take(&mut self.outcome)
    }

    pub fn read(&mut self, read: Read, now_ms: i64) {
        let judged = self.progress.judged();
        let (missed, is_cut) = match read {
            Read::Opened { stream, restarted_at } => {
                (self.progress.opened(&stream, restarted_at), restarted_at.is_some())
            }
            Read::Message { sequence, batch: Err(error @ DecodeError::Newer { .. }), .. } => {
                tracing::error!(sequence, %error, "zones are not watched beyond a message that cannot be read");
                self.is_halted = true;
                return;
            }
            Read::Message { sequence, stored_ns, batch, caught_up } => {
                let missed = self.progress.pass_up_to(sequence - 1);
                let live = || batch.iter().flatten().filter(|batch| batch.header.backfill.is_none());
                let is_replay = self.progress.read(sequence, stored_ns, live().any(has_play));
                live().for_each(|batch| self.apply(batch, is_replay));
                if caught_up {
                    self.progress.heard_until(now_ms);
                }
                (missed + u64::from(batch.is_err() && !is_replay), false)
            }
            Read::Idle => return self.progress.heard_until(now_ms),
            Read::Unavailable(_) => return,
        };
        self.outcome.missed += missed;
        if missed > 0 || is_cut {
            self.owed.doubt(judged.stored_ns / 1_000_000, now_ms);
        }
    }

    fn apply(&mut self, batch: &Batch, is_replay: bool) {
        let (accepted_ms, mut alerts) = (batch.header.accepted_ms, Vec::new());
        let arrival = Arrival { accepted_ms, is_replay };
        for record in &*batch.unseen(self.marks.admit(batch)) {
            match &record.event {
                Event::Position { mover, sample } => {
                    let Mover { instance, player, surface, kind } = &batch.movers[*mover];
                    self.judge.position(Subject { instance, surface, player }, *kind, sample, arrival, &mut alerts);
                }
                Event::SessionEnd { instance, player, kind, time_ms } => {
                    self.judge.session_end(instance, player, *kind, *time_ms, arrival);
                }
                Event::InstanceStop { instance, time_ms } => self.judge.instance_stop(instance, *time_ms, arrival),
                Event::Dataset(event) => {
                    let DatasetEvent { dataset, instance, surface, record } = &**event;
                    if *dataset == actions::DATASET {
                        self.judge.record(instance, surface, record, arrival, &mut alerts);
                    } else if *dataset == alerts::DATASET
                        && let Ok(alert) = Alert::of(instance.clone(), surface.clone(), record)
                    {
                        self.found(Fired { alert, accepted_ms }, !is_replay);
                    }
                }
                // Somebody may have played for less than was thought.
                Event::Erase(_) => self.played = PlayTimes::default(),
                Event::Heartbeat(beat) => {
                    self.outcome.named.extend(beat.name.clone().map(|name| (beat.instance.clone(), name)));
                }
            }
        }
        self.candidates.extend(alerts.into_iter().map(|alert| Fired { alert, accepted_ms }));
    }

    /// The first page of the stored alerts that are owed, or whose cooldowns may still run.
    pub fn stored_alerts_question(&self, now_ms: i64) -> StoredAlertsQuestion {
        let mut instances = Vec::from_iter(self.zones.iter().map(|zone| zone.instance.clone()));
        instances.sort();
        instances.dedup();
        let cooldowns = self.zones.iter().flat_map(|zone| Trigger::ALL.map(|trigger| zone.cooldown_ms(trigger)));
        let from_ms = now_ms - BACKLOG_MS - cooldowns.max().unwrap_or(0);
        StoredAlertsQuestion {
            instances,
            from_ms: self.owed.earliest_ms().map_or(from_ms, |it| it.min(from_ms)),
            cursor: None,
        }
    }

    /// Takes an alert that is stored already.
    pub fn found(&mut self, fired: Fired, is_after_checkpoint: bool) {
        self.judge.remember(&fired.alert);
        if (self.owed.claim(&fired) || is_after_checkpoint) && self.is_unsent(fired.alert.id) {
            self.outcome.alerts.push(fired);
        }
    }

    /// What to ask before [`Self::decide`].
    pub fn play_times_question(&self, now_ms: i64) -> Option<PlayTimesQuestion> {
        let is_open = |alert: &&Alert| {
            let zone = self.judge.zone(&alert.zone).filter(|zone| zone.played_under_ms().is_some());
            zone.is_some_and(|zone| !zone.spares(self.played.at_least(&alert.player)))
        };
        let open = self.candidates.iter().take(MAX_ASKED).map(|fired| &fired.alert).filter(is_open);
        let players = Vec::from_iter(open.map(|alert| (alert.player.clone(), alert.time_ms)));
        (!players.is_empty() && self.played.may_ask(now_ms)).then_some(PlayTimesQuestion { players })
    }

    /// Without an answer they count as newcomers, since a false alarm is better than a missed one.
    pub fn play_times(&mut self, question: PlayTimesQuestion, answer: Option<Vec<i64>>, now_ms: i64) {
        match answer {
            Some(times) => self.played.learn(question.players.into_iter().map(|(player, _)| player).zip(times)),
            None => self.played.failed(now_ms),
        }
    }

    pub fn has_candidates(&self) -> bool {
        !self.candidates.is_empty()
    }

    /// Fires or drops the candidates that one question about play times covers.
    pub fn decide(&mut self, directives: &Directives) {
        for fired in Vec::from_iter(self.candidates.drain(..MAX_ASKED.min(self.candidates.len()))) {
            let Fired { alert, accepted_ms } = &fired;
            let is_spared =
                self.judge.zone(&alert.zone).is_none_or(|zone| zone.spares(self.played.at_least(&alert.player)));
            if !is_spared && may_store(alert, *accepted_ms, directives) && self.is_unsent(alert.id) {
                self.outcome.fired.push(alert.trigger);
                self.outcome.alerts.push(fired.clone());
                self.unstored.push_back(fired);
            }
        }
        self.played.make_room();
    }

    /// Whether to write [what is unstored](Self::unstored) now. It counts as tried.
    pub fn starts_storing(&mut self, now_ms: i64) -> bool {
        let is_due = !self.unstored.is_empty() && !(0..STORE_EVERY_MS).contains(&(now_ms - self.stored_ms));
        if is_due {
            self.stored_ms = now_ms;
        }
        is_due
    }

    /// The next batch for the stream, and how many alerts it has. It is dated as their events were accepted, so that the
    /// compactor drops what an erasure has overtaken.
    pub fn unstored(&mut self, directives: &Directives) -> Option<(Parts, usize)> {
        self.unstored.retain(|Fired { alert, accepted_ms }| may_store(alert, *accepted_ms, directives));
        let accepted_ms = self.unstored.front()?.accepted_ms;
        let header = BatchHeader { accepted_ms, backfill: None, verbatim: false, retry: None, skews: Vec::new() };
        let (mut writer, mut count) = (BatchWriter::new(&header), 0);
        let is_alike = |fired: &&Fired| {
            let is_between = |ordered_ms| (accepted_ms <= ordered_ms) != (fired.accepted_ms <= ordered_ms);
            !directives.erasures.iter().any(|erasure| is_between(erasure.ordered_ms))
        };
        for Fired { alert, .. } in self.unstored.iter().take_while(is_alike) {
            writer.record(count, alerts::DATASET, alert.instance.as_str(), alert.surface.as_str(), &alert.record());
            count += 1;
        }
        Some((writer.finish(), count as usize))
    }

    pub fn stored(&mut self, count: usize) {
        self.unstored.drain(..count);
    }

    /// Whether all that has fired is in the stream, and has been taken for the webhooks.
    pub fn has_checkpoint(&self) -> bool {
        let is_settled = self.candidates.is_empty() && self.unstored.is_empty() && self.outcome.alerts.is_empty();
        is_settled && self.progress.has_checkpoint()
    }

    pub fn checkpoint(&mut self, waiting: &[(AlertId, Undelivered)], changes: u64, now_ms: i64) -> AlertsCheckpoint {
        let mut checkpoint = self.progress.checkpoint(changes, now_ms);
        self.owed.hand_on(waiting, &mut checkpoint);
        checkpoint
    }

    /// It counts as sent from now on.
    fn is_unsent(&mut self, id: AlertId) -> bool {
        if self.sent[0].len() >= MAX_SENT {
            self.sent[1] = take(&mut self.sent[0]);
        }
        !self.sent[1].contains(&id) && self.sent[0].insert(id)
    }
}

fn has_play(batch: &Batch) -> bool {
    batch.records.iter().any(|record| match &record.event {
        Event::Position { .. } | Event::SessionEnd { .. } | Event::InstanceStop { .. } => true,
        Event::Dataset(event) => [actions::DATASET, alerts::DATASET].contains(&event.dataset),
        Event::Heartbeat(_) | Event::Erase(_) => false,
    })
}
