//! The open sessions of a partition, and what each event does to them.

mod open;
mod output;

use std::{collections::BTreeMap, mem::take};

use foldhash::HashMap;
use open::{Arrival, Open};
use output::Output;
pub use output::Tally;
use spoor_bus::{Batch, BatchHeader, DatasetEvent, Detail, Event, Indexed, Mover};
use spoor_model::{Backfill, BackfillId, BackfillKey, InstanceId, InstanceLog, Kind, PlayerId, Surface, Window};
use spoor_paths::{EndReason, Filter, Rules, Session};
use spoor_privacy::Erasure;
use spoor_store::{OpenSession, StreamPlace};

use super::unwritten::Unwritten;

/// Past this many open sessions, those that have been silent longest time out early.
const MAX_OPEN: usize = 100_000;

/// What a session takes without any sample: its place in a table that is not full, its entry in the catalog, its name
/// there and in the reader, and its empty lists.
const SESSION_BYTES: usize = size_of::<(PlayerId, Open)>() * 3 / 2 + size_of::<OpenSession>() + 320;

/// Likewise a lane, with its names and its log.
const LANE_BYTES: usize = 2 * size_of::<(LaneKey, Lane)>() + 1024;

type LaneKey = (InstanceId, Option<BackfillId>);

/// One instance's live play, or one backfill of it. Nothing in a lane affects another.
#[derive(Debug, Default)]
struct Lane {
    /// Bodies and cameras, indexed by [`Kind`].
    open: [HashMap<PlayerId, Open>; 2],
    /// What has been learnt of the instance since the last draft, if it has sent anything.
    log: Option<InstanceLog>,
    /// Its last heartbeat counted nobody as online.
    is_empty: bool,
}

impl Lane {
    fn remove<F: Fn(&Open) -> bool + Copy>(&mut self, goes: F) -> impl Iterator<Item = Open> {
        self.open.iter_mut().flat_map(move |open| open.extract_if(move |_, open| goes(open))).map(|(_, open)| open)
    }
}

#[derive(Debug)]
pub struct Sessions {
    lanes: HashMap<LaneKey, Lane>,
    /// How many of them the last draft left. The others may be there only for their logs.
    lasting_lanes: usize,
    output: Output,
}

impl Sessions {
    /// The sessions that a commit lists, still without their unwritten samples.
    pub fn restore(listed: &[OpenSession], rules: Rules, now_ms: i64) -> Self {
        let mut lanes = HashMap::<_, Lane>::default();
        let output = Output {
            rules,
            unwritten: Unwritten::default(),
            tally: Tally::default(),
            open: listed.len(),
            buffered_bytes: 0,
            heard_since_ms: now_ms,
            accepted_since_ms: now_ms,
        };
        for OpenSession { session, instance, surface, backfill, verbatim, progress, first_unwritten } in listed {
            let first_unwritten = first_unwritten.map(|place| Arrival { place, accepted_ms: now_ms, corrected_ms: 0 });
            let restored = Session::new(session.clone(), *progress);
            let open = Open::new(restored, surface.clone(), *verbatim, first_unwritten, now_ms);
            let lane = lanes.entry((instance.clone(), backfill.clone())).or_default();
            // Version 0.1 may have left a session open for each spelling. All but the first then time out.
            let sessions = &mut lane.open[session.kind as usize];
            let is_apart = *verbatim || sessions.contains_key(&session.player);
            sessions.insert(key(&session.player, is_apart), open);
        }
        Self { lasting_lanes: lanes.len(), lanes, output }
    }

    /// Begins with what live heartbeats have told since that commit.
    pub fn restore_logs(&mut self, logs: BTreeMap<InstanceId, InstanceLog>) {
        for (instance, log) in logs {
            self.lanes.entry((instance, None)).or_default().log = Some(log);
        }
    }

    /// Replay: gives the restored sessions back their samples, and decides nothing.
    pub fn refill(&mut self, start: StreamPlace, batch: &Batch, records: &[Indexed], stored: &[u32]) {
        let apart = Vec::from_iter(batch.movers.iter().map(|mover| mover.player.apart()));
        for record in records.iter().filter(|record| stored.binary_search(&record.index).is_err()) {
            let arrival = arrival(start, batch, record, corrected_ms(batch, record.instance(&batch.movers)));
            if let Event::Position { mover, sample } = &record.event
                && let Mover { instance, player, kind, .. } = &batch.movers[*mover]
                && let Some(lane) = self.lanes.get_mut(&(instance.clone(), batch.header.backfill.clone()))
                && let sessions = &mut lane.open[*kind as usize]
                && let key = Some(&apart[*mover]).filter(|key| sessions.contains_key(key)).unwrap_or(player)
                && let Some(open) = sessions.get_mut(key)
                && open.first_unwritten.is_some_and(|first| first.place <= arrival.place)
            {
                open.follow_correction(sample, arrival);
                self.output.buffer(open, sample, arrival);
            }
        }
    }

    /// Acts on events that are read for the first time. `start` is the place of the batch's event 0. The positions
    /// whose indexes are in `stored` are only passed, and end the session that has led up to them.
    pub fn apply(
        &mut self,
        epoch: u64,
        start: StreamPlace,
        batch: &Batch,
        records: &[Indexed],
        stored: &[u32],
        now_ms: i64,
    ) {
        self.output.tally.duplicates += (batch.records.len() - records.len() + stored.len()) as u64;
        let BatchHeader { accepted_ms, backfill, .. } = &batch.header;
        let apart = Vec::from_iter(batch.movers.iter().filter(|_| batch.header.verbatim).map(|it| it.player.apart()));
        let key_of = |mover: usize| apart.get(mover).unwrap_or(&batch.movers[mover].player);
        // A sender speaks for one instance as a rule, so this looks up one lane for the whole batch.
        for run in runs(batch, records) {
            // Alerts and the audit log's entries have none. Nor do erasures, which the partition's state sees to.
            let Some(instance) = run[0].instance(&batch.movers) else {
                for record in run {
                    if let Event::Dataset(event) = &record.event {
                        self.output.unwritten.add_record(DatasetEvent::clone(event));
                    }
                }
                continue;
            };
            let lane = self.lanes.entry((instance.clone(), backfill.clone())).or_default();
            let mut log = lane.log.take().unwrap_or_default();
            log.skew = log.skew.max(batch.header.skew(instance).map(|skew| (*accepted_ms, skew)));
            log.dated(run.iter().map(Indexed::time_ms).max().unwrap_or_default(), *accepted_ms);
            let corrected_ms = corrected_ms(batch, Some(instance));
            for record in run {
                let time_ms = record.time_ms();
                let heard_ms = if backfill.is_some() { time_ms } else { *accepted_ms };
                match &record.event {
                    Event::Position { mover, .. } if stored.binary_search(&record.index).is_ok() => {
                        let (Mover { kind, surface, .. }, player) = (&batch.movers[*mover], key_of(*mover));
                        let sessions = &mut lane.open[*kind as usize];
                        if sessions.get(player).is_some_and(|open| open.session.window().to_ms < time_ms)
                            && let Some(open) = sessions.remove(player)
                        {
                            let reason =
                                if open.surface == *surface { EndReason::Erased } else { EndReason::SurfaceChange };
                            self.output.end(instance, open, reason);
                        }
                    }
                    Event::Position { mover, sample } => {
                        let key = key_of(*mover);
                        let (mover, arrival) = (&batch.movers[*mover], arrival(start, batch, record, corrected_ms));
                        let begin =
                            |output: &mut Output| output.begin(epoch, arrival.place, mover, sample, &batch.header);
                        let sessions = &mut lane.open[mover.kind as usize];
                        let Some(open) = sessions.get_mut(key) else {
                            let open = sessions.entry(key.clone()).or_insert(begin(&mut self.output));
                            self.output.push(instance, open, sample, arrival, now_ms);
                            continue;
                        };
                        open.follow_correction(sample, arrival);
                        let rules = open.rules(&self.output.rules);
                        if let Some(reason) = open.session.ends_before(sample, open.surface == mover.surface, &rules) {
                            let ended = std::mem::replace(open, begin(&mut self.output));
                            self.output.end(instance, ended, reason);
                        }
                        self.output.push(instance, open, sample, arrival, now_ms);
                    }
                    Event::SessionEnd { player, kind, .. } => {
                        for kind in [*kind, Kind::Camera] {
                            let sessions = &mut lane.open[kind as usize];
                            if let Some((player, open)) = sessions.remove_entry(&key(player, batch.header.verbatim)) {
                                let next = self.output.end_at(instance, open, EndReason::Left, time_ms, *accepted_ms);
                                sessions.extend(next.map(|next| (player, next)));
                            }
                        }
                    }
                    Event::InstanceStop { .. } => {
                        // A file may end with a stop and still be one player's track.
                        if backfill.is_none() {
                            log.beat(time_ms, heard_ms, false);
                        }
                        for sessions in &mut lane.open {
                            for (player, open) in take(sessions) {
                                let next =
                                    self.output.end_at(instance, open, EndReason::InstanceStop, time_ms, *accepted_ms);
                                sessions.extend(next.map(|next| (player, next)));
                            }
                        }
                    }
                    Event::Heartbeat(heartbeat) => {
                        // The first that counts nobody may be owed to the last player's leaving.
                        let was_empty = std::mem::replace(&mut lane.is_empty, heartbeat.online == Some(0));
                        let beats = log.beats_of(backfill.as_ref().map(|id| BackfillKey::of(id, instance)));
                        beats.beat(time_ms, heard_ms, heartbeat.online.is_some() && !(was_empty && lane.is_empty));
                        beats.actions.told(time_ms, heartbeat.actions);
                        beats.drops.counted(
                            time_ms,
                            heartbeat.dropped.unwrap_or(0),
                            heartbeat.spool_age_ms.unwrap_or(0),
                        );
                        heartbeat.name.iter().for_each(|name| log.named(name, time_ms));
                        match &heartbeat.world {
                            Some(world) if backfill.is_some() => log.worlds.told(world, Window::at(time_ms)),
                            Some(world) => log.worlds.played(world, time_ms),
                            None => {}
                        }
                    }
                    Event::Dataset(_) if stored.binary_search(&record.index).is_ok() => {}
                    Event::Dataset(event) => {
                        // A file may hold one player of many, so only its heartbeats say that it has everyone's.
                        if event.dataset == spoor_datasets::actions::DATASET && backfill.is_none() {
                            log.actions.acted(time_ms);
                        }
                        self.output.unwritten.add_record(DatasetEvent::clone(event));
                    }
                    Event::Erase(_) => {}
                }
            }
            lane.log = Some(log);
        }
        if self.len() > MAX_OPEN {
            let mut heard: Vec<_> = self.all().map(|(_, open)| open.heard_ms).collect();
            self.end_silent_since(*heard.select_nth_unstable(MAX_OPEN / 4).1);
        }
    }

    /// Notes a request of a backfill. One that only repeats counts too, since the backfill that was sent last wins.
    pub fn note_backfill(&mut self, batch: &Batch) {
        let BatchHeader { accepted_ms, backfill: Some(id), verbatim, .. } = &batch.header else { return };
        for run in runs(batch, &batch.records) {
            let Some(instance) = run[0].instance(&batch.movers) else { continue };
            let window = run.iter().map(|record| Window::at(record.time_ms())).fold(Window::NEVER, Window::union);
            let backfill = Backfill { id: id.clone(), sent: Window::at(*accepted_ms), window, verbatim: *verbatim };
            let lane = self.lanes.entry((instance.clone(), Some(id.clone()))).or_default();
            lane.log.get_or_insert_default().backfilled(BackfillKey::of(id, instance), &backfill);
        }
    }

    /// Times out the sessions of which nothing was read after `deadline_ms`.
    pub fn end_silent_since(&mut self, deadline_ms: i64) {
        if self.output.heard_since_ms <= deadline_ms {
            self.end_where(EndReason::Timeout, |open| open.heard_ms <= deadline_ms);
            self.output.heard_since_ms = self.all().map(|(_, open)| open.heard_ms).min().unwrap_or(i64::MAX);
        }
    }

    /// Ends the sessions that an erasure touches, and cuts all others, so that the next commit needs nothing before
    /// this point of the stream.
    pub fn close_for(&mut self, erasure: &Erasure) {
        for ((instance, _), lane) in &mut self.lanes {
            let touched = |open: &Open| {
                erasure.has_place(instance, &open.surface) && open.session.info().is_touched_by(erasure, i64::MAX)
            };
            lane.remove(touched).for_each(|open| self.output.end(instance, open, EndReason::Erased));
            if erasure.whole_instance() == Some(instance) {
                lane.log = None;
            }
        }
        self.cut_accepted_before(i64::MAX, i64::MAX);
    }

    pub fn end_all(&mut self, reason: EndReason) {
        self.end_where(reason, |_| true);
    }

    /// Writes as pieces the sessions that have been buffering since `time_ms` or before.
    pub fn cut_accepted_before(&mut self, time_ms: i64, now_ms: i64) {
        for ((instance, _), lane) in &mut self.lanes {
            for open in lane.open.iter_mut().flat_map(HashMap::values_mut) {
                if open.first_unwritten.is_some_and(|first| first.accepted_ms <= time_ms) {
                    open.stop_waiting(now_ms);
                    self.output.cut(instance, open);
                }
            }
        }
    }

    /// Whether an unwritten sample was accepted at `time_ms` or before.
    pub fn has_buffered_since(&mut self, time_ms: i64) -> bool {
        if self.output.accepted_since_ms <= time_ms {
            let accepted = self.all().filter_map(|(_, open)| open.first_unwritten).map(|first| first.accepted_ms);
            self.output.accepted_since_ms = accepted.min().unwrap_or(i64::MAX);
        }
        self.output.accepted_since_ms <= time_ms
    }

    /// What a commit lists.
    pub fn checkpoint(&self) -> Vec<OpenSession> {
        let listed = self.all().map(|((instance, backfill), open)| OpenSession {
            session: open.session.info().clone(),
            instance: instance.clone(),
            surface: open.surface.clone(),
            backfill: backfill.clone(),
            verbatim: open.verbatim,
            progress: open.session.progress(),
            first_unwritten: open.first_unwritten.map(|first| first.place),
        });
        let mut open = Vec::with_capacity(self.len());
        open.extend(listed);
        open
    }

    /// Adds what is here of `filter` to an answer.
    pub fn view(
        &self,
        filter: &Filter,
        detail: Detail,
        answer: &mut Unwritten,
        logs: &mut BTreeMap<InstanceId, InstanceLog>,
    ) {
        answer.copy_from(&self.output.unwritten, filter, detail);
        let has_sessions = !matches!(detail, Detail::Records(_)) && filter.window != Window::NEVER;
        let is_asked = |instance: &InstanceId| filter.instance.as_ref().is_none_or(|wanted| wanted == instance);
        for ((instance, _), lane) in self.lanes.iter().filter(|((instance, _), _)| is_asked(instance)) {
            lane.log.iter().for_each(|log| logs.entry(instance.clone()).or_default().absorb(log));
            for open @ Open { session, surface, .. } in
                lane.open.iter().filter(|_| has_sessions).flat_map(HashMap::values)
            {
                if filter.has_place(instance, surface)
                    && filter.has_mover(session.info())
                    && filter.window.overlaps(session.window())
                {
                    let rules = open.rules(&self.output.rules);
                    if detail == Detail::Track {
                        answer.add_view(instance, surface, session, filter.window, rules);
                    } else if let Some(piece) = session.outline(&rules) {
                        answer.add_outline(instance, surface, piece);
                    }
                }
            }
        }
    }

    /// What each lane has learnt of its instance since the last draft.
    pub fn logs(&self) -> impl Iterator<Item = (&InstanceId, &InstanceLog)> {
        self.lanes.iter().filter_map(|((instance, _), lane)| Some((instance, lane.log.as_ref()?)))
    }

    /// Where anything is open or unwritten, some of them often.
    pub fn places(&self) -> impl Iterator<Item = (&InstanceId, &Surface)> {
        self.all().map(|((instance, _), open)| (instance, &open.surface)).chain(self.output.unwritten.places())
    }

    pub fn take_instances(&mut self) -> BTreeMap<InstanceId, InstanceLog> {
        let mut logs = BTreeMap::new();
        self.copy_instances(&mut logs);
        self.lanes.retain(|(_, backfill), lane| {
            lane.log = None;
            lane.open.iter_mut().for_each(|open| open.shrink_to(2 * open.len()));
            lane.open.iter().any(|open| !open.is_empty()) || lane.is_empty && backfill.is_none()
        });
        self.lanes.shrink_to(2 * self.lanes.len());
        self.lasting_lanes = self.lanes.len();
        logs
    }

    pub fn has_unwritten(&self) -> bool {
        !self.output.unwritten.is_empty()
    }

    pub fn take_unwritten(&mut self) -> Unwritten {
        take(&mut self.output.unwritten)
    }

    pub fn take_tally(&mut self) -> Tally {
        take(&mut self.output.tally)
    }

    pub fn len(&self) -> usize {
        self.output.open
    }

    /// What a commit can free.
    pub fn buffered_bytes(&self) -> usize {
        let new_lanes = self.lanes.len().saturating_sub(self.lasting_lanes);
        self.output.buffered_bytes + self.output.unwritten.bytes + new_lanes * LANE_BYTES
    }

    /// What it cannot.
    pub fn lasting_bytes(&self) -> usize {
        self.len() * SESSION_BYTES + self.lasting_lanes * LANE_BYTES
    }

    fn all(&self) -> impl Iterator<Item = (&LaneKey, &Open)> {
        self.lanes
            .iter()
            .flat_map(|(key, lane)| lane.open.iter().flat_map(HashMap::values).map(move |open| (key, open)))
    }

    fn copy_instances(&self, logs: &mut BTreeMap<InstanceId, InstanceLog>) {
        self.logs().for_each(|(instance, log)| logs.entry(instance.clone()).or_default().absorb(log));
    }

    fn end_where(&mut self, reason: EndReason, ends: impl Fn(&Open) -> bool) {
        for ((instance, _), lane) in &mut self.lanes {
            lane.remove(&ends).for_each(|open| self.output.end(instance, open, reason));
        }
    }
}

/// What a player's open session is found by. A verbatim backfill keeps spellings apart, to come out as it went in.
fn key(player: &PlayerId, is_apart: bool) -> PlayerId {
    if is_apart { player.apart() } else { player.clone() }
}

/// Divides records of a batch where their instance changes.
fn runs<'a>(batch: &'a Batch, records: &'a [Indexed]) -> impl Iterator<Item = &'a [Indexed]> {
    let is_one = batch.movers.windows(2).all(|pair| pair[0].instance == pair[1].instance);
    records.chunk_by(move |a, b| {
        is_one && matches!((&a.event, &b.event), (Event::Position { .. }, Event::Position { .. }))
            || a.instance(&batch.movers) == b.instance(&batch.movers)
    })
}

/// What ingest took off the times of an instance's events.
fn corrected_ms(batch: &Batch, instance: Option<&InstanceId>) -> i64 {
    let skew = instance.and_then(|instance| batch.header.skew(instance));
    skew.filter(|skew| skew.is_corrected).map_or(0, |skew| skew.ahead_ms)
}

fn arrival(start: StreamPlace, batch: &Batch, record: &Indexed, corrected_ms: i64) -> Arrival {
    let place = StreamPlace { index: start.index.saturating_add(record.index), ..start };
    Arrival { place, accepted_ms: batch.header.accepted_ms, corrected_ms }
}
