//! The instances of one partition, as an operator sees them: which have gone quiet, and what their senders report.

use foldhash::HashMap;
use spoor_bus::{Event, Heartbeat, Indexed, Mover};
use spoor_model::{InstanceId, Skew};

/// Each instance becomes series of metrics, which last as long as the process. Later ones are not watched.
const MAX_INSTANCES: usize = 512;
/// An instance that has been silent this long was retired without a word.
const FORGET_AFTER_MS: i64 = 24 * 3_600_000;

#[derive(Debug, Default)]
pub struct InstanceMonitor {
    instances: HashMap<InstanceId, LastHeard>,
    /// Everything that was accepted up to this time has been heard.
    until_ms: i64,
}

#[derive(Debug, Default)]
struct LastHeard {
    heard_ms: i64,
    /// Its last event promised more.
    expected: bool,
    /// Known for a sender with a spool, which sends heartbeats even while nobody plays.
    spool_age_ms: Option<u64>,
    /// The sender's own count, which starts again with the sender.
    last_dropped: Option<u64>,
    dropped: u64,
    skew_ms: i64,
}

/// How one instance is doing. Its ages and its skew are 0 while nothing is expected of it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct InstanceStatus {
    pub silence_ms: i64,
    pub spool_age_ms: u64,
    /// How far its sender's clock is ahead.
    pub skew_ms: i64,
    /// Events that its sender has dropped since its first heartbeat here.
    pub dropped: u64,
}

impl InstanceMonitor {
    /// Takes the events of a batch, however late they are. Returns how many came from instances that found no room.
    pub fn hear(&mut self, records: &[Indexed], movers: &[Mover], heard_ms: i64) -> u64 {
        let mut unwatched = 0;
        // A sender speaks for one instance as a rule, so this looks up one entry for the whole batch.
        for run in records.chunk_by(|a, b| a.instance(movers) == b.instance(movers)) {
            let Some(instance) = run[0].instance(movers) else { continue };
            if self.instances.len() >= MAX_INSTANCES && !self.instances.contains_key(instance) {
                unwatched += run.len() as u64;
                continue;
            }
            let entry = self.instances.entry(instance.clone()).or_default();
            entry.heard_ms = heard_ms;
            run.iter().for_each(|record| entry.take(&record.event));
        }
        unwatched
    }

    /// Takes what a batch says of the clocks of instances that have been heard.
    pub fn measure(&mut self, skews: &[(InstanceId, Skew)]) {
        for (instance, skew) in skews {
            self.instances.get_mut(instance).into_iter().for_each(|entry| entry.skew_ms = skew.ahead_ms);
        }
    }

    pub fn heard_until(&mut self, until_ms: i64) {
        self.until_ms = until_ms;
    }

    pub fn statuses(&self) -> impl Iterator<Item = (&InstanceId, InstanceStatus)> {
        self.instances.iter().map(|(instance, entry)| (instance, entry.status(self.until_ms)))
    }
}

impl LastHeard {
    fn take(&mut self, event: &Event) {
        self.expected = match event {
            Event::Position { .. } => true,
            Event::Erase(_) | Event::Dataset(_) => self.expected,
            Event::InstanceStop { .. } => false,
            // That may have been the last player, and other senders then have nothing to say.
            Event::SessionEnd { .. } => self.expected && self.spool_age_ms.is_some(),
            Event::Heartbeat(heartbeat) => {
                self.take_report(heartbeat);
                self.spool_age_ms.is_some() || heartbeat.online != Some(0)
            }
        };
    }

    fn take_report(&mut self, heartbeat: &Heartbeat) {
        self.spool_age_ms = heartbeat.spool_age_ms.or(self.spool_age_ms);
        // The first count is only a baseline, or each new fanout would report old drops again.
        if let Some(count) = heartbeat.dropped
            && let Some(before) = self.last_dropped.replace(count)
        {
            self.dropped = self.dropped.saturating_add(count.checked_sub(before).unwrap_or(count));
        }
    }

    fn status(&self, until_ms: i64) -> InstanceStatus {
        let silence_ms = until_ms.saturating_sub(self.heard_ms).max(0);
        if self.expected && silence_ms < FORGET_AFTER_MS {
            InstanceStatus {
                silence_ms,
                spool_age_ms: self.spool_age_ms.unwrap_or(0),
                skew_ms: self.skew_ms,
                dropped: self.dropped,
            }
        } else {
            InstanceStatus { dropped: self.dropped, ..InstanceStatus::default() }
        }
    }
}

#[cfg(test)]
mod tests {
    use spoor_model::{GameTime, Kind, Sample};

    use super::*;

    fn position() -> Event {
        Event::Position { mover: 0, sample: Sample { time_ms: 0, game_time: GameTime::Unknown, x: 0.0, y: 0.0 } }
    }

    fn end() -> Event {
        let (instance, player) = ("7".parse().unwrap(), "ada".parse().unwrap());
        Event::SessionEnd { instance, player, kind: Kind::Player, time_ms: 0 }
    }

    fn stop(instance: &str) -> Event {
        Event::InstanceStop { instance: instance.parse().unwrap(), time_ms: 0 }
    }

    fn heartbeat(online: u64, spool_age_ms: Option<u64>, dropped: Option<u64>) -> Event {
        let (instance, online) = ("7".parse().unwrap(), Some(online));
        let heartbeat =
            Heartbeat { instance, time_ms: 0, name: None, world: None, online, spool_age_ms, dropped, actions: false };
        Event::Heartbeat(Box::new(heartbeat))
    }

    fn hear(monitor: &mut InstanceMonitor, events: impl IntoIterator<Item = Event>) -> u64 {
        let (instance, player, surface) = ("7".parse().unwrap(), "ada".parse().unwrap(), "nauvis".parse().unwrap());
        let records: Vec<_> = events.into_iter().zip(0..).map(|(event, index)| Indexed { index, event }).collect();
        monitor.hear(&records, &[Mover { instance, player, surface, kind: Kind::Player }], 0)
    }

    fn status_at(until_ms: i64, events: impl IntoIterator<Item = Event>) -> InstanceStatus {
        let mut monitor = InstanceMonitor::default();
        hear(&mut monitor, events);
        monitor.heard_until(until_ms);
        monitor.statuses().find(|(instance, _)| instance.as_str() == "7").unwrap().1
    }

    #[test]
    fn an_instance_is_silent_unless_it_said_that_it_stopped_and_for_a_day_at_most() {
        assert_eq!(status_at(9_000, [position(), stop("8")]).silence_ms, 9_000);
        assert_eq!(status_at(9_000, [heartbeat(1, Some(5), None), stop("7"), end()]), InstanceStatus::default());
        assert_eq!(status_at(9_000, [stop("7"), position()]).silence_ms, 9_000);
        assert_eq!(status_at(FORGET_AFTER_MS, [position()]).silence_ms, 0);
    }

    #[test]
    fn an_empty_server_may_be_quiet_unless_its_sender_has_a_spool() {
        assert_eq!(status_at(9_000, [heartbeat(1, None, None), position(), end()]).silence_ms, 0);
        assert_eq!(status_at(9_000, [position(), heartbeat(0, None, None)]).silence_ms, 0);
        let spooling = status_at(9_000, [heartbeat(0, Some(40), None), position(), end()]);
        assert_eq!((spooling.silence_ms, spooling.spool_age_ms), (9_000, 40));
    }

    #[test]
    fn drops_count_from_the_first_heartbeat_and_across_a_restart_of_the_sender() {
        let counts = [Some(100), Some(103), None, Some(103), Some(2)];
        assert_eq!(status_at(0, counts.map(|dropped| heartbeat(1, None, dropped))).dropped, 5);
    }

    #[test]
    fn instances_past_the_limit_are_counted_and_not_kept() {
        let mut monitor = InstanceMonitor::default();
        assert_eq!(hear(&mut monitor, (0..MAX_INSTANCES + 3).map(|number| stop(&number.to_string()))), 3);
        assert_eq!((hear(&mut monitor, [position()]), monitor.statuses().count()), (0, MAX_INSTANCES));
    }
}
