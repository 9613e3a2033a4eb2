//! What one sender's requests tell of its clock, and when that is certain enough to correct its events' times.
//!
//! A late event looks just like one from a slow clock. But a delay is never negative, and a backlog arrives faster
//! than it was played. So the evidence is the sender's own word for the time, or an offset that stays steady.

use spoor_bus::Correction;
use spoor_model::{Skew, Window};

/// Offsets that differ by no more than this are one, so that jitter changes no correction.
const JITTER_MS: i64 = 2000;
/// A smaller skew does no harm, and is left alone.
const HARMLESS_MS: i64 = 5000;
/// What a request may take to arrive, and a plain sender to pass an event on.
const DELAY_MS: i64 = 45_000;
/// A sender that keeps up has no more play than this in a request.
const BATCH_MS: i64 = 15_000;
/// An offset is steady once it has lasted this long.
const STEADY_MS: i64 = 1000;
/// A clock is wrong from the start, or by a step. An offset that has crept to where it is belongs to a sender that runs
/// fast or falls behind, and that may keep pace for a while by chance. So it counts only this long afterwards.
const CREPT_MS: i64 = 60_000;

/// Older events are taken for a replay: beyond summer time, or for a sender with an empty spool, beyond any zone.
const SLOWEST_MS: i64 = 65 * 60_000;
const SLOWEST_WITHOUT_SPOOL_MS: i64 = 15 * 3_600_000;

/// What one request shows of one instance.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Evidence {
    pub arrival_ms: i64,
    /// How far the clock in its header is ahead.
    pub stated_ms: Option<i64>,
    /// A hash of its producer.
    pub producer: Option<u64>,
    /// The times that the sender gave to its positions and heartbeats.
    pub span: Option<Window>,
    /// That of its last heartbeat with a time.
    pub spool_age_ms: Option<u64>,
    /// A hash of its first player, and whether it has the one whom the clock [follows](Clock::follows).
    pub player: Option<u64>,
    pub has_followed: bool,
}

/// One instance's clock.
#[derive(Debug, Default)]
pub(crate) struct Clock {
    pub correction: Correction,
    /// The sender's latest time that went with the correction.
    latest_ms: Option<i64>,
    run: Option<Run>,
    /// Its last heartbeat told of a backlog.
    is_behind: bool,
    /// When its offset last crept.
    crept_ms: Option<i64>,
}

/// Requests in a row whose offsets are about the same.
#[derive(Debug, Clone, Copy)]
struct Run {
    first: Reading,
    last: Reading,
    /// That of the request with the least delay.
    best_ms: i64,
    count: u32,
    /// Recordings of different players can share an age, so only one player's requests count.
    player: Option<u64>,
    has_empty_spool: bool,
}

#[derive(Debug, Clone, Copy)]
struct Reading {
    arrival_ms: i64,
    ahead_ms: i64,
}

impl Reading {
    fn sender_ms(self) -> i64 {
        self.arrival_ms + self.ahead_ms
    }
}

impl Run {
    fn lasted_ms(&self) -> i64 {
        self.last.arrival_ms - self.first.arrival_ms
    }

    /// Whether the two clocks have advanced alike, to one part in so many.
    fn keeps_pace(&self, parts: i64) -> bool {
        self.last.sender_ms() > self.first.sender_ms()
            && (self.last.ahead_ms - self.first.ahead_ms).abs() <= self.lasted_ms() / parts + 10
    }

    fn is_steady(&self) -> bool {
        self.count >= if self.has_empty_spool { 2 } else { 3 } && self.lasted_ms() >= STEADY_MS && self.keeps_pace(10)
    }
}

/// How to date one instance's events in one request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Ruling {
    /// What is known of the clock that dated them.
    pub skew: Option<Skew>,
    arrival_ms: i64,
    /// A clock that has just been set leaves events on both sides of the step. This is the other side's skew.
    other_ms: Option<i64>,
}

impl Ruling {
    /// The time by Spoor's clock. No correction moves an event into the future.
    pub fn date(&self, time_ms: i64) -> i64 {
        let dated_ms = time_ms - self.skew.filter(|skew| skew.is_corrected).map_or(0, |skew| skew.ahead_ms);
        let is_recent = |ms: &i64| (self.arrival_ms - BATCH_MS..=self.arrival_ms + JITTER_MS).contains(ms);
        match self.other_ms.map(|other_ms| time_ms - other_ms).filter(is_recent) {
            Some(other_ms) if !is_recent(&dated_ms) => other_ms,
            _ if dated_ms > self.arrival_ms + JITTER_MS => dated_ms.min(time_ms),
            _ => dated_ms,
        }
    }
}

impl Clock {
    /// The player whose requests are being timed.
    pub fn follows(&self) -> Option<u64> {
        self.run?.player
    }

    /// Learns from a request, and says how to date it.
    pub fn judge(&mut self, evidence: &Evidence) -> Ruling {
        let before_ms = self.correction.ahead_ms;
        let skew = match (evidence.stated_ms, evidence.span) {
            (Some(ahead_ms), _) => Some(self.believe(evidence, ahead_ms)),
            (None, Some(span)) => self.infer(evidence, span),
            (None, None) => self.corrected(),
        };
        let (arrival_ms, ahead_ms) = (evidence.arrival_ms, self.correction.ahead_ms);
        if evidence.span.is_some()
            && skew.is_some_and(|skew| skew.is_corrected)
            && evidence.stated_ms.is_none()
            && evidence.producer.is_some_and(|producer| self.correction.producer != Some(producer))
        {
            self.decide(evidence, ahead_ms);
        }
        // Without a header, a slow clock that has been set shows by a date in the future, and a fast one by its step back.
        let has_stepped_back = evidence.stated_ms.is_none()
            && skew.is_some_and(|skew| skew.is_corrected && skew.ahead_ms > 0)
            && evidence.span.zip(self.latest_ms).is_some_and(|(span, latest)| span.from_ms < latest - ahead_ms / 2);
        let other_ms = if before_ms == ahead_ms { has_stepped_back.then_some(0) } else { Some(before_ms) };
        Ruling { skew, arrival_ms, other_ms }
    }

    /// A request that was held up on its way also states a time that is too early, so that alone proves nothing.
    fn believe(&mut self, evidence: &Evidence, ahead_ms: i64) -> Skew {
        let reading = Reading { arrival_ms: evidence.arrival_ms, ahead_ms };
        let cannot_be_delay = ahead_ms > self.correction.ahead_ms
            || match self.latest_ms {
                Some(latest_ms) => reading.sender_ms() < latest_ms - JITTER_MS,
                None => ahead_ms < self.correction.ahead_ms - DELAY_MS,
            };
        // Large requests can be slow one after the other.
        let keeps_up = evidence.span.is_some_and(|span| reading.sender_ms() - span.from_ms <= BATCH_MS);
        if cannot_be_delay {
            self.settle(evidence, ahead_ms, HARMLESS_MS);
        } else if keeps_up && let Some(run) = Some(self.note(reading, None, true)).filter(Run::is_steady) {
            self.settle(evidence, run.best_ms, HARMLESS_MS);
        }
        if (ahead_ms - self.correction.ahead_ms).abs() < HARMLESS_MS {
            self.latest_ms = Some(reading.sender_ms());
        }
        self.corrected().unwrap_or(Skew { ahead_ms: ahead_ms.max(-HARMLESS_MS), is_corrected: false })
    }

    fn infer(&mut self, evidence: &Evidence, span: Window) -> Option<Skew> {
        let Evidence { arrival_ms, producer, .. } = *evidence;
        let is_new = self.run.is_none() && self.latest_ms.is_none();
        let likely_ms = self.time(evidence, span, is_new);

        let ahead_ms = self.correction.ahead_ms;
        // Other events of the instance, such as old ones from another sender, keep their times.
        let is_present = |time_ms: i64| (-DELAY_MS..=JITTER_MS).contains(&(time_ms - ahead_ms - arrival_ms));
        let is_its_own = is_present(span.to_ms)
            || span.to_ms - ahead_ms > arrival_ms && is_present(span.from_ms)
            || producer.is_some() && producer == self.correction.producer;
        if is_its_own && let Some(corrected) = self.corrected() {
            self.latest_ms = self.latest_ms.max(Some(span.to_ms.min(arrival_ms + ahead_ms)));
            return Some(corrected);
        }
        likely_ms.map(|ahead_ms| Skew { ahead_ms, is_corrected: false })
    }

    /// Times a request by its newest event. Returns the skew, if it is at least likely.
    fn time(&mut self, evidence: &Evidence, span: Window, is_new: bool) -> Option<i64> {
        let reading = Reading { arrival_ms: evidence.arrival_ms, ahead_ms: span.to_ms - evidence.arrival_ms };
        self.is_behind = evidence.spool_age_ms.map_or(self.is_behind, |age_ms| age_ms > JITTER_MS as u64);
        if self.is_behind {
            self.run = None;
            return None;
        }
        let is_of_others = evidence.player.is_some() && self.follows().is_some() && !evidence.has_followed;
        if is_of_others && self.run.is_some_and(|run| reading.arrival_ms - run.last.arrival_ms <= BATCH_MS) {
            return None;
        }
        self.run.take_if(|run| is_of_others || span.from_ms < run.last.sender_ms() - STEADY_MS);

        let has_empty_spool = evidence.spool_age_ms.is_some() && span.to_ms - span.from_ms <= BATCH_MS;
        let before = self.run;
        let run = self.note(reading, evidence.player, has_empty_spool);
        let is_no_step = |Run { last, .. }: Run| {
            (reading.ahead_ms - last.ahead_ms).abs() < HARMLESS_MS || span.from_ms - last.sender_ms() < HARMLESS_MS
        };
        if run.count == 1 && before.is_some_and(is_no_step) {
            self.crept_ms = Some(reading.arrival_ms);
        }
        let has_crept = !run.has_empty_spool && self.crept_ms.is_some_and(|ms| reading.arrival_ms - ms < CREPT_MS);
        if run.best_ms < -if run.has_empty_spool { SLOWEST_WITHOUT_SPOOL_MS } else { SLOWEST_MS } {
            return None;
        }
        // The first batch of an outage also says that the spool is empty, so one heartbeat proves only a fast clock.
        if run.is_steady() && !has_crept || is_new && has_empty_spool && reading.ahead_ms > DELAY_MS {
            self.settle(evidence, run.best_ms, if run.has_empty_spool { HARMLESS_MS } else { DELAY_MS });
        }
        (has_empty_spool || run.keeps_pace(4)).then_some(run.best_ms)
    }

    fn note(&mut self, reading: Reading, player: Option<u64>, has_empty_spool: bool) -> Run {
        let goes_on = |run: &Run| (reading.ahead_ms - run.first.ahead_ms).abs() <= JITTER_MS;
        let new = Run { first: reading, last: reading, best_ms: reading.ahead_ms, count: 0, player, has_empty_spool };
        let run = self.run.filter(goes_on).unwrap_or(new);
        *self.run.insert(Run {
            last: reading,
            best_ms: run.best_ms.max(reading.ahead_ms),
            count: run.count.saturating_add(1),
            player: run.player.or(player),
            has_empty_spool: run.has_empty_spool || has_empty_spool,
            ..run
        })
    }

    /// Takes a skew that is certain, but for a delay of less than `slack_ms`.
    fn settle(&mut self, evidence: &Evidence, ahead_ms: i64, slack_ms: i64) {
        let known_ms = self.correction.ahead_ms;
        let is_right = -slack_ms < ahead_ms && ahead_ms < HARMLESS_MS && (known_ms == 0 || ahead_ms > known_ms / 2);
        let wanted_ms = if is_right || ahead_ms.abs() < HARMLESS_MS { 0 } else { ahead_ms };
        if (ahead_ms - known_ms).abs() > JITTER_MS && wanted_ms != known_ms {
            self.decide(evidence, wanted_ms);
            self.latest_ms = None;
        }
    }

    fn decide(&mut self, evidence: &Evidence, ahead_ms: i64) {
        let decided_ms = evidence.arrival_ms.max(self.correction.decided_ms + 1);
        self.correction = Correction { decided_ms, ahead_ms, producer: evidence.producer };
    }

    fn corrected(&self) -> Option<Skew> {
        let ahead_ms = self.correction.ahead_ms;
        (ahead_ms != 0).then_some(Skew { ahead_ms, is_corrected: true })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEN_MINUTES: i64 = 600_000;

    /// A request of ada's with one event.
    fn plain(arrival_ms: i64, time_ms: i64) -> Evidence {
        let span = Some(Window::at(time_ms));
        Evidence { arrival_ms, span, player: Some(1), has_followed: true, producer: Some(7), ..Evidence::default() }
    }

    fn stating(arrival_ms: i64, stated_ms: i64, time_ms: i64) -> Evidence {
        Evidence { stated_ms: Some(stated_ms), ..plain(arrival_ms, time_ms) }
    }

    fn beating(arrival_ms: i64, time_ms: i64, spool_age_ms: u64) -> Evidence {
        Evidence { spool_age_ms: Some(spool_age_ms), ..plain(arrival_ms, time_ms) }
    }

    /// What is taken off each request's newest event.
    fn taken(clock: &mut Clock, requests: impl IntoIterator<Item = Evidence>) -> Vec<i64> {
        let take = |request: Evidence| request.span.map(|span| span.to_ms - clock.judge(&request).date(span.to_ms));
        requests.into_iter().filter_map(take).collect()
    }

    /// Two requests a second, every other one with more delay.
    fn steadily(from_ms: i64, ahead_ms: i64) -> impl Iterator<Item = Evidence> {
        (0..5).map(move |n| plain(from_ms + n * 500 + n % 2 * 40, from_ms + n * 500 + ahead_ms))
    }

    #[test]
    fn a_steady_offset_is_corrected_by_one_amount_until_the_clock_is_set() {
        for ahead_ms in [-TEN_MINUTES, -90_000, 20_000, TEN_MINUTES] {
            let clock = &mut Clock::default();
            assert_eq!(taken(clock, steadily(0, ahead_ms)), [0, 0, ahead_ms, ahead_ms, ahead_ms]);
            assert_eq!(taken(clock, steadily(2500, 0)), [0; 5], "{ahead_ms}");
            assert_eq!(clock.correction.ahead_ms, 0);
        }
    }

    #[test]
    fn a_slow_clock_is_likely_from_the_second_request_or_the_first_heartbeat() {
        let likely = Some(Skew { ahead_ms: -90_000, is_corrected: false });
        let clock = &mut Clock::default();
        assert_eq!(Vec::from_iter(steadily(0, -90_000).take(2).map(|it| clock.judge(&it).skew)), [None, likely]);
        assert_eq!(Clock::default().judge(&beating(0, -90_000, 0)).skew, likely);
    }

    #[test]
    fn what_is_only_late_or_early_keeps_its_times() {
        let of = |player, request| Evidence { player: Some(player), has_followed: player == 0, ..request };
        let whole_track = |n| Evidence { span: Some(Window { from_ms: n, to_ms: n + 30_000 }), ..plain(n, 0) };
        let cases: [(_, Vec<_>); 9] = [
            ("a lag", steadily(0, -20_000).collect()),
            ("yesterday, replayed", steadily(0, -86_400_000).collect()),
            ("a backlog", (0..99).map(|n| plain(n * 50, n * 250 - TEN_MINUTES)).collect()),
            ("a spool", (0..9).map(|n| beating(n * 9900, n * 10_000 - TEN_MINUTES, n as u64 * 10_000)).collect()),
            (
                "a fast sender that slows down",
                (0..40).map(|n| plain(n * 100 + (n - 20).max(0) * 650, n * 750)).collect(),
            ),
            ("one stray sample", vec![plain(0, 0), plain(500, 2 * TEN_MINUTES), plain(1000, 1000)]),
            ("tracks into the future", (0..9).map(|n| whole_track(n * 1000)).collect()),
            ("recordings of an age", (0..9).map(|n| of(n as u64, plain(n * 1000, n * 1000 - TEN_MINUTES))).collect()),
            ("a request held up", vec![stating(0, 0, 0), stating(90_250, -90_000, 250), stating(90_300, 0, 500)]),
        ];
        for (case, requests) in cases {
            assert!(taken(&mut Clock::default(), requests).iter().all(|ms| *ms == 0), "{case}");
        }
    }

    #[test]
    fn a_wrong_clocks_spool_is_corrected_and_another_senders_old_events_are_not() {
        for ahead_ms in [-TEN_MINUTES, TEN_MINUTES] {
            let clock = &mut Clock::default();
            taken(clock, steadily(0, ahead_ms));
            let old = Evidence { producer: None, ..plain(3000, -3 * TEN_MINUTES) };
            assert_eq!(taken(clock, [old]), [0]);
            let spool = (0..20).map(|n| plain(2 * TEN_MINUTES + n, 3000 + n * 60_000 + ahead_ms));
            assert_eq!(taken(clock, spool), [ahead_ms; 20]);
        }
    }

    #[test]
    fn a_stated_clock_is_corrected_at_once_and_on_each_side_of_a_step() {
        for ahead_ms in [-86_400_000, -90_000, TEN_MINUTES] {
            let clock = &mut Clock::default();
            let requests =
                [stating(0, ahead_ms, ahead_ms - 3 * TEN_MINUTES), stating(300, ahead_ms - 50, ahead_ms + 250)];
            assert_eq!(taken(clock, requests), [ahead_ms; 2]);
            let ruling = clock.judge(&stating(600, 0, 550));
            assert_eq!([ahead_ms + 400, 550].map(|time_ms| ruling.date(time_ms)), [400, 550]);
            let ruling = clock.judge(&stating(900, ahead_ms, ahead_ms + 850));
            assert_eq!([700, ahead_ms + 850].map(|time_ms| ruling.date(time_ms)), [700, 850]);
        }
    }

    #[test]
    fn heartbeats_with_an_empty_spool_prove_a_skew_sooner() {
        let beats = |ahead_ms| [0, 10_000].map(|ms| beating(ms, ms + ahead_ms, 0));
        assert_eq!(taken(&mut Clock::default(), beats(-20_000)), [0, -20_000]);
        assert_eq!(taken(&mut Clock::default(), beats(TEN_MINUTES)), [TEN_MINUTES; 2]);
    }
}
