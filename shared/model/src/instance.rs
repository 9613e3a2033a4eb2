//! What is known of an instance besides its players: its name, its worlds, and when it was reporting.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use serde::{Deserialize, Serialize};

use crate::{
    ActionTimes, Backfill, BackfillKey, Drops, InstanceName, Reporting, SentFile, Skew, Window, WorldLog,
    reporting::join,
};

/// Past these limits the shortest stretch and the oldest lead and backfill are forgotten.
const MAX_STRETCHES: usize = 1024;
const MAX_LEADS: usize = 64;
const MAX_BACKFILLS: usize = 4096;

/// Leads that differ by no more than this are one, since requests take more or less time to arrive.
const JITTER_MS: i64 = 1000;

/// Facts about one instance. A later log can be merged into an earlier one, so a commit holds only what is new.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InstanceLog {
    /// The latest display name, and when it was given.
    pub name: Option<(InstanceName, i64)>,
    /// When the last of the events in `reporting` was accepted, or for a backfill, when it happened.
    pub last_heard_ms: i64,
    /// Which world it ran when.
    pub worlds: WorldLog,
    /// The stretches that its heartbeats cover, in order. Version 0.1 and a repair also put sessions' times here.
    pub reporting: Vec<Window>,
    /// The stretches that its heartbeats alone cover.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub beating: Vec<Window>,
    /// Those of the heartbeats that are owed to no player.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unattended: Vec<Window>,
    /// Like `last_heard_ms`, for what is [apart from players](Self::apart_from_players).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_heard_ms: Option<i64>,
    /// When its clock was fast, in the order of acceptance.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leads: Vec<Lead>,
    /// When its clock was last measured, and how wrong it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skew: Option<(i64, Skew)>,
    /// What has been sent of it after the fact.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub backfills: BTreeMap<BackfillKey, Backfill>,
    /// What its heartbeats say of dropped events.
    #[serde(default, skip_serializing_if = "Drops::is_empty")]
    pub drops: Drops,
    /// When it was recording actions.
    #[serde(default, skip_serializing_if = "ActionTimes::is_empty")]
    pub actions: ActionTimes,
    /// The heartbeats of each backfill. They are kept apart, since they count only while their backfill does.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub backfilled_beats: BTreeMap<BackfillKey, InstanceLog>,
}

/// A time in which an instance's samples were dated later than they were accepted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Lead {
    /// When they were accepted.
    pub accepted: Window,
    /// By how much, at most.
    pub ahead_ms: i64,
}

impl InstanceLog {
    /// Notes a sign of life from `time_ms`, which may be owed to a player.
    pub fn heard(&mut self, time_ms: i64, heard_ms: i64) {
        self.last_heard_ms = self.last_heard_ms.max(heard_ms);
        self.reported(Window::at(time_ms));
    }

    /// Notes a heartbeat or a stop. It `is_attended` if it may have been sent only because someone was on.
    pub fn beat(&mut self, time_ms: i64, heard_ms: i64, is_attended: bool) {
        self.heard(time_ms, heard_ms);
        note(&mut self.beating, Window::at(time_ms));
        if !is_attended {
            note(&mut self.unattended, Window::at(time_ms));
        }
        self.heard_beat(time_ms, heard_ms);
    }

    /// The log for the heartbeats of live play, or of a backfill.
    pub fn beats_of(&mut self, backfill: Option<BackfillKey>) -> &mut Self {
        let Some(key) = backfill else { return self };
        let beats = &mut self.backfilled_beats;
        if beats.len() >= MAX_BACKFILLS && !beats.contains_key(&key) {
            let oldest = beats.iter().min_by_key(|(_, log)| log.last_heard_ms).map(|(key, _)| *key);
            oldest.and_then(|key| beats.remove(&key));
        }
        beats.entry(key).or_default()
    }

    /// Notes that the latest event of a request which was accepted at `accepted_ms` is dated `time_ms`.
    pub fn dated(&mut self, time_ms: i64, accepted_ms: i64) {
        if time_ms > accepted_ms {
            self.led(Lead { accepted: Window::at(accepted_ms), ahead_ms: time_ms - accepted_ms });
        }
    }

    /// No sample that was accepted up to `accepted_ms` is dated later than this.
    pub fn latest_date(&self, accepted_ms: i64) -> i64 {
        let begun = self.leads.iter().filter(|lead| lead.accepted.from_ms <= accepted_ms);
        begun.map(|lead| lead.accepted.to_ms.min(accepted_ms) + lead.ahead_ms).fold(accepted_ms, i64::max)
    }

    pub fn named(&mut self, name: &InstanceName, time_ms: i64) {
        if self.name.as_ref().is_none_or(|(_, since)| *since <= time_ms) {
            self.name = Some((name.clone(), time_ms));
        }
    }

    /// Adds all that `other` knows.
    pub fn absorb(&mut self, other: &Self) {
        self.last_heard_ms = self.last_heard_ms.max(other.last_heard_ms);
        other.name.iter().for_each(|(name, time_ms)| self.named(name, *time_ms));
        self.worlds.absorb(&other.worlds);
        self.skew = self.skew.max(other.skew);
        other.reporting.iter().for_each(|stretch| self.reported(*stretch));
        other.beating.iter().for_each(|stretch| note(&mut self.beating, *stretch));
        other.unattended.iter().for_each(|stretch| note(&mut self.unattended, *stretch));
        self.own_heard_ms = self.own_heard_ms.max(other.own_heard_ms);
        other.beating.last().into_iter().for_each(|last| self.heard_beat(last.to_ms, other.last_heard_ms));
        other.leads.iter().for_each(|lead| self.led(*lead));
        other.backfills.iter().for_each(|(key, backfill)| self.backfilled(*key, backfill));
        self.drops.absorb(&other.drops);
        self.actions.absorb(&other.actions);
        other.backfilled_beats.iter().for_each(|(key, beats)| self.beats_of(Some(*key)).absorb(beats));
    }

    /// Forgets what its events after a time have told, and when it recorded actions. Only the latest name is known, so
    /// that stays if there was a heartbeat by then.
    pub fn keep_until(&mut self, time_ms: i64) {
        for stretches in [&mut self.reporting, &mut self.beating, &mut self.unattended] {
            stretches.retain(|stretch| stretch.from_ms <= time_ms);
            stretches.iter_mut().for_each(|stretch| stretch.to_ms = stretch.to_ms.min(time_ms));
        }
        self.last_heard_ms = self.reporting.last().map_or(0, |last| last.to_ms);
        self.own_heard_ms = self.beating.iter().rfind(|stretch| self.is_own(**stretch)).map(|last| last.to_ms);
        self.worlds.keep_until(time_ms);
        self.drops.keep_until(time_ms);
        (self.skew, self.actions) = Default::default();
        self.backfilled_beats.values_mut().for_each(|beats| beats.keep_until(time_ms));
        if self.reporting.is_empty() && self.backfilled_beats.values().all(|beats| beats.reporting.is_empty()) {
            self.name = None;
        }
    }

    /// The latest time that it tells of, or at which anything that it tells was accepted.
    pub fn latest_ms(&self) -> i64 {
        let sent = self.backfills.values().map(|backfill| backfill.sent.to_ms.max(backfill.window.to_ms));
        let stretches = [self.reporting.last(), self.actions.sent().last(), self.leads.last().map(|it| &it.accepted)];
        let others = stretches.into_iter().flatten().map(|stretch| stretch.to_ms).chain(self.skew.map(|(ms, _)| ms));
        sent.chain(others).fold(self.last_heard_ms, i64::max)
    }

    /// Notes a request of a backfill.
    pub fn backfilled(&mut self, key: BackfillKey, backfill: &Backfill) {
        self.backfills.entry(key).and_modify(|known| known.absorb(backfill)).or_insert_with(|| backfill.clone());
        if self.backfills.len() > MAX_BACKFILLS {
            // One that is replaced would count again if it were forgotten.
            let replaced = self.replaced_backfills();
            let oldest = self.backfills.iter().min_by_key(|(key, known)| (replaced.contains(key), known.sent.to_ms));
            oldest.map(|(key, _)| *key).and_then(|key| self.backfills.remove(&key));
        }
    }

    /// The files that have been sent again with other flags or dates, such as the right zone. Nothing of them counts.
    pub fn replaced_backfills(&self) -> BTreeSet<BackfillKey> {
        let files = self.backfills.iter().filter_map(|(key, it)| Some((it.sent.to_ms, *key, SentFile::of(&it.id)?)));
        let mut files = Vec::from_iter(files);
        files.sort_by_key(|(sent_ms, key, _)| Reverse((*sent_ms, *key)));
        // Only files that share a hash are compared.
        let (mut later, mut replaced) = (BTreeMap::<_, Vec<SentFile>>::new(), BTreeSet::new());
        for (_, key, file) in files {
            let hashes =
                [Some(file.contents), file.likeness.map(|it| it.beginning), file.likeness.and_then(|it| it.ticks)];
            for hash in hashes.into_iter().flatten() {
                let kin = later.entry(hash).or_default();
                replaced.extend(kin.iter().any(|other| other.replaces(&file)).then_some(key));
                kin.push(file);
            }
        }
        replaced
    }

    pub fn reported(&mut self, stretch: Window) {
        note(&mut self.reporting, stretch);
    }

    /// All that the log knows of when it was reporting.
    pub fn reporting(&self) -> Reporting {
        Reporting { stretches: self.reporting.clone(), last_heard_ms: self.last_heard_ms }
    }

    /// The part of that which tells nothing of when anyone was on. Some senders beat only while someone is, so a
    /// stretch of heartbeats counts only if it has one from an empty server.
    pub fn apart_from_players(&self) -> Reporting {
        let stretches = self.beating.iter().filter(|stretch| self.is_own(**stretch)).copied().collect();
        Reporting { stretches, last_heard_ms: self.own_heard_ms.unwrap_or_default() }
    }

    fn is_own(&self, stretch: Window) -> bool {
        let first = self.unattended.partition_point(|empty| empty.to_ms < stretch.from_ms);
        self.unattended.get(first).is_some_and(|empty| empty.overlaps(stretch))
    }

    fn heard_beat(&mut self, time_ms: i64, heard_ms: i64) {
        if self.beating.iter().rfind(|stretch| stretch.from_ms <= time_ms).is_some_and(|last| self.is_own(*last)) {
            self.own_heard_ms = self.own_heard_ms.max(Some(heard_ms));
        }
    }

    fn led(&mut self, lead: Lead) {
        let is_same = |last: &&mut Lead| (lead.ahead_ms - last.ahead_ms).abs() <= JITTER_MS;
        if let Some(last) = self.leads.last_mut().filter(is_same) {
            *last = Lead { accepted: last.accepted.union(lead.accepted), ahead_ms: last.ahead_ms.max(lead.ahead_ms) };
        } else {
            self.leads.push(lead);
            self.leads.drain(..self.leads.len().saturating_sub(MAX_LEADS));
        }
    }
}

/// To forget a silence would claim that it was reporting when it was not, so a full list forgets a stretch.
pub(crate) fn note(stretches: &mut Vec<Window>, stretch: Window) {
    join(stretches, stretch);
    if stretches.len() > MAX_STRETCHES
        && let Some(shortest) = (0..MAX_STRETCHES).min_by_key(|&i| stretches[i].to_ms - stretches[i].from_ms)
    {
        stretches.remove(shortest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::WorldId;

    #[test]
    fn a_late_event_can_close_a_silence() {
        let mut log = InstanceLog::default();
        [0, 10_000, 120_000, 500_000].into_iter().for_each(|time_ms| log.heard(time_ms, time_ms));
        assert_eq!(log.reporting.len(), 3);
        log.heard(65_000, 65_000);
        assert_eq!(log.reporting, [Window { from_ms: 0, to_ms: 120_000 }, Window::at(500_000)]);
        assert_eq!(log.last_heard_ms, 500_000);
    }

    #[test]
    fn only_heartbeats_that_go_on_with_nobody_online_are_apart_from_players() {
        let mut log = InstanceLog::default();
        log.reported(Window { from_ms: 0, to_ms: 90_000 });
        [(100_000, true), (110_000, false), (120_000, true), (500_000, true)]
            .into_iter()
            .for_each(|(time_ms, is_attended)| log.beat(time_ms, time_ms + 7, is_attended));
        let stretches = vec![Window { from_ms: 100_000, to_ms: 120_000 }];
        assert_eq!(log.apart_from_players(), Reporting { stretches, last_heard_ms: 120_007 });
        assert_eq!(log.reporting().last_heard_ms, 500_007);
    }

    #[test]
    fn a_fast_clock_is_known_for_each_time_of_acceptance() {
        let mut log = InstanceLog::default();
        (10..20).for_each(|second| log.dated(second * 1000 + 600_000, second * 1000));
        log.dated(30_000, 30_000);
        assert_eq!([9_000, 15_000, 40_000, 700_000].map(|ms| log.latest_date(ms)), [9_000, 615_000, 619_000, 700_000]);
    }

    #[test]
    fn the_past_adds_worlds_and_leaves_the_name() {
        let (mut now, mut past) = (InstanceLog::default(), InstanceLog::default());
        let (old, new): (WorldId, WorldId) = ("old".parse().unwrap(), "new".parse().unwrap());
        now.named(&"Server 12".parse().unwrap(), 900);
        now.worlds.played(&new, 900);
        past.named(&"Test".parse().unwrap(), 100);
        past.worlds.played(&old, 100);
        past.worlds.played(&old, 200);
        past.worlds.played(&new, 500);
        now.absorb(&past);
        assert_eq!(now.name.unwrap().0.as_str(), "Server 12");
        assert_eq!(now.worlds.timeline(), [(old, 100), (new, 500)]);
    }
}
