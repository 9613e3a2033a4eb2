//! What is known of one instance's sender. Replicas of ingest each see some of its requests, so every fact has its time,
//! and two pulses can be merged in any order.

use serde::{Deserialize, Serialize};
use spoor_model::{Heartbeat, InstanceName};

/// A sender that is refused tries again within a minute. After this long it has stopped trying.
const REFUSAL_LASTS_MS: i64 = 90_000;
/// A sender that has gone on for this long without repeating a measurement no longer gives it.
const MEASUREMENT_LASTS_MS: i64 = 5 * 60_000;

/// A value, after the time at which ingest learnt it. Of two from one millisecond, the greater wins.
type Latest<T> = Option<(i64, T)>;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Pulse {
    /// When its latest live event was accepted.
    pub heard_ms: Option<i64>,
    /// When its latest request was taken, even an empty one.
    pub taken_ms: Option<i64>,
    /// This and the next are put so that a last word wins a tie, since nothing follows that could put it right.
    has_stopped: Latest<bool>,
    /// Whether its last word on the matter was that nobody may be on.
    is_empty: Latest<bool>,
    /// A sender with a spool sends heartbeats even while nobody plays.
    has_spool: Latest<bool>,
    pub name: Latest<InstanceName>,
    pub online: Latest<u64>,
    pub spool_age_ms: Latest<u64>,
    /// How far its clock is ahead.
    pub skew_ms: Latest<i64>,
    pub version: Latest<String>,
    /// The sender's own count, which starts again with the sender, and since when it has stood there.
    dropped: Latest<(u64, i64)>,
    pub refusal: Option<Refusal>,
    /// When an event of it was last rejected.
    pub rejected_ms: Option<i64>,
    /// What all replicas have added up in NATS.
    shared: Counts,
    /// What has yet to be added to that.
    pub unshared: Counts,
    /// An admin has dismissed all that was known of it up to this time.
    pub dismissed_ms: Option<i64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Requests.
    pub refused: u64,
    /// Events.
    pub rejected: u64,
}

/// A request that was turned away. Anyone may have sent it, so what it says of its sender is kept apart.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Refusal {
    pub time_ms: i64,
    pub status: u16,
    pub version: Option<String>,
    pub spool_age_ms: Option<u64>,
}

/// What an instance's last events promised.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// It has sent nothing that tells, such as terrain alone.
    Unknown,
    /// More events.
    Expected,
    /// Nothing, since nobody is on and its sender is then quiet.
    Idle,
    Stopped,
}

impl Counts {
    fn with(self, other: Self, join: fn(u64, u64) -> u64) -> Self {
        Self { refused: join(self.refused, other.refused), rejected: join(self.rejected, other.rejected) }
    }
}

impl Refusal {
    /// Whether its sender may still be trying.
    pub fn is_recent(&self, now_ms: i64) -> bool {
        now_ms - self.time_ms < REFUSAL_LASTS_MS
    }

    /// Whether Spoor was at fault, and not the sender.
    pub fn is_outage(&self) -> bool {
        self.status == 429 || self.status >= 500
    }
}

impl Pulse {
    /// That of an instance of which nothing is known but when it was heard.
    pub fn heard_at(time_ms: i64) -> Self {
        Self { heard_ms: Some(time_ms), ..Self::default() }
    }

    #[inline]
    pub fn position(&mut self, time_ms: i64) {
        (self.has_stopped, self.is_empty) = (Some((time_ms, false)), Some((time_ms, false)));
    }

    /// That may have been the last player.
    pub fn session_end(&mut self, time_ms: i64) {
        self.is_empty = Some((time_ms, true));
    }

    pub fn stop(&mut self, time_ms: i64) {
        self.has_stopped = Some((time_ms, true));
    }

    pub fn heartbeat(&mut self, heartbeat: &Heartbeat, time_ms: i64) {
        fn set<T>(known: &mut Latest<T>, time_ms: i64, value: Option<T>) {
            *known = value.map(|value| (time_ms, value)).or(known.take());
        }
        self.has_stopped = Some((time_ms, false));
        self.is_empty = Some((time_ms, heartbeat.online == Some(0)));
        self.has_spool = Some((time_ms, heartbeat.spool_age_ms.is_some()));
        set(&mut self.name, time_ms, heartbeat.name.clone());
        set(&mut self.online, time_ms, heartbeat.online);
        set(&mut self.spool_age_ms, time_ms, heartbeat.spool_age_ms);
        set(&mut self.dropped, time_ms, heartbeat.dropped.map(|count| (count, time_ms)));
    }

    /// Adds all that `other` knows.
    pub fn absorb(&mut self, other: &Self) {
        fn keep_greater<T: Ord + Clone>(own: &mut T, other: &T) {
            if *other > *own {
                own.clone_from(other);
            }
        }
        keep_greater(&mut self.heard_ms, &other.heard_ms);
        keep_greater(&mut self.taken_ms, &other.taken_ms);
        keep_greater(&mut self.has_stopped, &other.has_stopped);
        keep_greater(&mut self.is_empty, &other.is_empty);
        keep_greater(&mut self.has_spool, &other.has_spool);
        keep_greater(&mut self.name, &other.name);
        keep_greater(&mut self.online, &other.online);
        keep_greater(&mut self.spool_age_ms, &other.spool_age_ms);
        keep_greater(&mut self.skew_ms, &other.skew_ms);
        keep_greater(&mut self.version, &other.version);
        keep_greater(&mut self.refusal, &other.refusal);
        keep_greater(&mut self.rejected_ms, &other.rejected_ms);
        keep_greater(&mut self.dismissed_ms, &other.dismissed_ms);
        self.dropped = match (self.dropped, other.dropped) {
            (Some((own_ms, own)), Some((other_ms, other))) if own.0 == other.0 => {
                Some((own_ms.max(other_ms), own.min(other)))
            }
            (own, other) => own.max(other),
        };
        self.shared = self.shared.with(other.shared, u64::max);
        self.unshared = self.unshared.with(other.unshared, u64::saturating_add);
    }

    /// What goes into the bucket. NATS's files keep old entries, so that lacks the name, which an erasure may take.
    pub(super) fn to_share(&self) -> Self {
        Self { name: None, shared: self.counts(), unshared: Counts::default(), ..self.clone() }
    }

    /// Notes that the bucket has what this pulse was when it was `sent`.
    pub(super) fn settle(&mut self, sent: &Self) {
        self.shared = self.shared.with(sent.counts(), u64::max);
        self.unshared = self.unshared.with(sent.unshared, u64::saturating_sub);
    }

    pub fn counts(&self) -> Counts {
        self.shared.with(self.unshared, u64::saturating_add)
    }

    /// How many events its sender says that it has dropped, and when it first said so.
    pub fn dropped(&self) -> Option<(u64, i64)> {
        self.dropped.map(|(_, dropped)| dropped)
    }

    pub fn standing(&self) -> Standing {
        let is = |fact: Latest<bool>| fact.is_some_and(|(_, is_so)| is_so);
        match self.has_stopped {
            None => Standing::Unknown,
            Some((_, true)) => Standing::Stopped,
            Some(_) if is(self.is_empty) && !is(self.has_spool) => Standing::Idle,
            Some(_) => Standing::Expected,
        }
    }

    /// When it last said whether it runs. Terrain does not count, since that may have a sender of its own.
    pub fn reported_ms(&self) -> Option<i64> {
        self.has_stopped.map(|(time_ms, _)| time_ms)
    }

    /// One of its measurements, unless that is left over from an earlier sender.
    pub fn current<T>(&self, measurement: Latest<T>) -> Option<T> {
        measurement.filter(|(time_ms, _)| self.reported_ms() < Some(time_ms + MEASUREMENT_LASTS_MS)).map(|it| it.1)
    }

    /// The time of the latest that is known of it.
    pub fn latest_ms(&self) -> Option<i64> {
        self.heard_ms.max(self.refusal.as_ref().map(|refusal| refusal.time_ms))
    }

    /// The refusal of its latest request, while it may still be trying.
    pub fn refused(&self, now_ms: i64) -> Option<&Refusal> {
        let settled_ms = self.taken_ms.max(self.dismissed_ms);
        self.refusal.as_ref().filter(|refusal| Some(refusal.time_ms) > settled_ms && refusal.is_recent(now_ms))
    }

    /// Whether it has been heard, and not dismissed since.
    pub fn is_active(&self) -> bool {
        self.heard_ms > self.dismissed_ms
    }

    /// Whether nothing of it has ever been taken, so that it may be anyone's invention.
    pub fn is_stranger(&self) -> bool {
        self.heard_ms.is_none() && self.dismissed_ms.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Step = fn(&mut Pulse, i64);

    fn beat(online: u64, spool_age_ms: Option<u64>, dropped: Option<u64>) -> Heartbeat {
        let (instance, name, online) = ("7".parse().unwrap(), "Main".parse().ok(), Some(online));
        Heartbeat { instance, time_ms: 0, name, world: None, online, spool_age_ms, dropped, actions: false }
    }

    /// Each step is a request to a replica of its own, and they are merged in both orders.
    fn after(steps: &[Step]) -> Pulse {
        let request = |(step, time_ms): (&Step, i64)| {
            let mut pulse = Pulse::heard_at(time_ms);
            step(&mut pulse, time_ms);
            pulse
        };
        let requests = Vec::from_iter(steps.iter().zip(1..).map(request));
        let (mut forwards, mut backwards) = (Pulse::default(), Pulse::default());
        requests.iter().for_each(|pulse| forwards.absorb(pulse));
        requests.iter().rev().for_each(|pulse| backwards.absorb(pulse));
        assert_eq!(forwards, backwards);
        forwards
    }

    #[test]
    fn a_stop_holds_until_the_instance_runs_again() {
        assert_eq!(after(&[Pulse::position]).standing(), Standing::Expected);
        assert_eq!(after(&[Pulse::position, Pulse::stop, Pulse::session_end]).standing(), Standing::Stopped);
        assert_eq!(after(&[Pulse::stop, Pulse::position]).standing(), Standing::Expected);
    }

    #[test]
    fn a_last_word_wins_over_a_request_of_the_same_millisecond() {
        let position: Step = |pulse, _| pulse.position(1);
        assert_eq!(after(&[position, |pulse, _| pulse.stop(1)]).standing(), Standing::Stopped);
        assert_eq!(after(&[position, |pulse, _| pulse.session_end(1)]).standing(), Standing::Idle);
    }

    #[test]
    fn a_measurement_lapses_once_the_instance_has_long_gone_on_without_it() {
        let behind: Step = |pulse, time_ms| pulse.heartbeat(&beat(1, Some(90_000), None), time_ms);
        let much_later: Step = |pulse, time_ms| pulse.position(time_ms + MEASUREMENT_LASTS_MS);
        let pulses = [after(&[behind, Pulse::position]), after(&[behind, much_later])];
        assert_eq!(pulses.map(|pulse| pulse.current(pulse.spool_age_ms)), [Some(90_000), None]);
    }

    #[test]
    fn an_empty_server_may_be_quiet_unless_its_sender_has_a_spool() {
        let plain: Step = |pulse, time_ms| pulse.heartbeat(&beat(0, None, None), time_ms);
        let spooling: Step = |pulse, time_ms| pulse.heartbeat(&beat(0, Some(40), None), time_ms);
        assert_eq!(after(&[Pulse::position, plain]).standing(), Standing::Idle);
        assert_eq!(after(&[plain, Pulse::position, Pulse::session_end]).standing(), Standing::Idle);
        assert_eq!(after(&[spooling, Pulse::position, Pulse::session_end]).standing(), Standing::Expected);
    }

    #[test]
    fn a_drop_is_dated_by_the_first_heartbeat_that_counts_it() {
        let none: Step = |pulse, time_ms| pulse.heartbeat(&beat(1, None, Some(0)), time_ms);
        let five: Step = |pulse, time_ms| pulse.heartbeat(&beat(1, None, Some(5)), time_ms);
        assert_eq!(after(&[none, five, five, Pulse::position]).dropped(), Some((5, 2)));
    }

    #[test]
    fn replicas_add_up_their_counts_once_and_share_no_name() {
        let refused = |refused| Pulse { unshared: Counts { refused, rejected: 0 }, ..Pulse::default() };
        let (mut replicas, mut bucket) = ([refused(2), refused(3)], Pulse::default());
        replicas[0].heartbeat(&beat(1, None, None), 1);
        for turn in 0..4 {
            let replica = &mut replicas[turn % 2];
            replica.absorb(&bucket);
            let sent = replica.clone();
            bucket = sent.to_share();
            replica.settle(&sent);
        }
        assert_eq!([&replicas[0], &replicas[1], &bucket].map(|pulse| pulse.counts().refused), [5; 3]);
        assert_eq!((replicas[0].name.is_some(), bucket.name), (true, None));
    }
}
