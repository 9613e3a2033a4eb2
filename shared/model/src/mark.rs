//! What is remembered of a producer, so that what it sends again can be told from what is new, and for how long.

use std::{borrow::Cow, collections::BTreeMap};

use serde::{Deserialize, Serialize};

use crate::ProducerId;

/// Retries are promised to be safe for a week.
const LIFETIME_MS: i64 = 8 * 24 * 3_600_000;

/// A commit lists every mark that has changed, so each keeps only so many digests and ranges.
const MAX_DIGESTS: usize = 32;
const MAX_RANGES: usize = 16;

/// The digests of a count's first requests stay, since a count that starts again meets those.
const FIRST_DIGESTS: usize = 4;

/// The clocks of two ingests may differ by this much. It is less than the time for which one waits for NATS.
const CLOCKS_DIFFER_MS: i64 = 2000;

/// An event's place among those of its producer. Marks compare by sequence, then by index.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mark {
    /// The request's `Spoor-Sequence`.
    pub sequence: u64,
    /// The event's index in the request.
    pub index: u32,
}

/// What is the same each time that a request is sent, whenever it arrives.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Fingerprint {
    /// Of its body, and of the parameters that say where that belongs.
    pub digest: u32,
    /// How far its sender's clocks had come.
    pub reach: Reach,
    /// Whether its sender gave every event a wall time.
    pub is_dated: bool,
}

/// The latest wall time and the latest tick that a sender has given, or 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reach {
    pub time_ms: i64,
    pub tick: u64,
}

impl Reach {
    /// The later on each clock.
    pub fn union(self, other: Self) -> Self {
        Self { time_ms: self.time_ms.max(other.time_ms), tick: self.tick.max(other.tick) }
    }

    /// All that can be assumed of requests that have no fingerprint.
    fn unknown(accepted_ms: i64) -> Self {
        Self { time_ms: accepted_ms, tick: u64::MAX }
    }
}

/// A producer's mark in one partition, and what decides how long it is kept.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProducerMark {
    /// The highest event that was taken since its count began.
    pub mark: Mark,
    /// When the latest was accepted.
    pub accepted_ms: i64,
    /// A recording may be sent again at any time, so its mark does not expire.
    pub backfill: bool,
    /// Without it, everything up to `mark` was taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taken: Option<Taken>,
}

/// Which requests of a producer were taken.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Taken {
    /// Their numbers since the count began, in order. The first range may also hold numbers that never came.
    ranges: Vec<(u64, u64)>,
    /// Of them all.
    reach: Reach,
    /// The sequence, digest and last index of the count's first requests, and of its latest.
    requests: Vec<(u64, u32, u32)>,
}

/// A batch of a request that may have been sent before.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Attempt {
    /// Its last event.
    pub last: Mark,
    /// Without one, a number always stands for the same events, though more may follow them.
    pub fingerprint: Option<Fingerprint>,
    /// When ingest accepted it.
    pub accepted_ms: i64,
    /// Whether it belongs to a backfill.
    pub backfill: bool,
}

/// What a mark says of an [`Attempt`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Novelty {
    /// It is new.
    New,
    /// It is new, and a request with a higher number has overtaken it.
    Late,
    /// It is new, and its producer has begun to count again.
    Restart,
    /// Its events up to this index were taken before.
    Repeats(u32),
    /// It is too old to tell whether it is a retry. It is dated, so what is counted once on reading can be kept.
    Doubtful,
}

impl Attempt {
    /// Compares it with what is `known` of its producer.
    pub fn novelty(&self, known: Option<&ProducerMark>) -> Novelty {
        let Some(known) = known else { return Novelty::New };
        let sequence = self.last.sequence;
        let taken = known.taken.as_ref().map_or_else(|| Cow::Owned(known.assumed()), Cow::Borrowed);
        if let Some(place) = taken.place_of(self) {
            return Novelty::Repeats(taken.requests[place].2);
        }
        let is_ahead = self.fingerprint.is_some_and(|it| taken.reach.union(it.reach) != taken.reach);
        if !taken.ranges.iter().any(|(from, to)| (from..=to).contains(&&sequence)) {
            let is_lowest = taken.ranges.first().is_some_and(|(lowest, _)| sequence < *lowest);
            return match self.fingerprint {
                Some(_) if is_lowest && taken.requests.len() == MAX_DIGESTS => Novelty::Restart,
                _ if is_ahead || sequence > known.mark.sequence => Novelty::New,
                _ => Novelty::Late,
            };
        }
        // It was held up on its way from ingest, and its retry came first. A new count would have been accepted later.
        let was_overtaken =
            sequence < known.mark.sequence && self.accepted_ms.saturating_add(CLOCKS_DIFFER_MS) < known.accepted_ms;
        match self.fingerprint {
            Some(_) if is_ahead || taken.requests.iter().any(|request| request.0 == sequence) => Novelty::Restart,
            Some(_) if was_overtaken => Novelty::Repeats(u32::MAX),
            Some(Fingerprint { is_dated: true, .. }) if known.taken.is_some() && sequence < known.mark.sequence => {
                Novelty::Doubtful
            }
            _ if sequence == known.mark.sequence => Novelty::Repeats(known.mark.index),
            _ => Novelty::Repeats(u32::MAX),
        }
    }

    /// Whether there is anything to [note](Self::note).
    pub fn changes_mark(&self, novelty: Novelty) -> bool {
        match novelty {
            Novelty::New | Novelty::Late | Novelty::Restart => true,
            Novelty::Repeats(index) => index < self.last.index,
            Novelty::Doubtful => false,
        }
    }

    /// The producer's mark once this has been taken.
    pub fn note(&self, known: Option<ProducerMark>) -> ProducerMark {
        let (novelty, Mark { sequence, index }) = (self.novelty(known.as_ref()), self.last);
        let (mut mark, mut taken) = match known {
            Some(known) if !self.changes_mark(novelty) => return known,
            Some(mut known) => (known.mark, known.taken.take().unwrap_or_else(|| known.assumed())),
            None => (self.last, Taken::default()),
        };
        if novelty == Novelty::Restart {
            (mark, taken) = (self.last, Taken::default());
        }
        if let Some(place) = taken.place_of(self) {
            taken.requests[place].2 = index;
        } else if self.fingerprint.is_some() || novelty == Novelty::Late {
            // The others need no entry, since the mark itself has the index of the highest.
            taken.requests.push((sequence, self.fingerprint.unwrap_or_default().digest, index));
            if taken.requests.len() > MAX_DIGESTS {
                taken.requests.remove(FIRST_DIGESTS);
            }
        }
        taken.include(sequence);
        taken.reach = taken.reach.union(self.fingerprint.map_or(Reach::unknown(self.accepted_ms), |it| it.reach));
        let Self { last, accepted_ms, backfill, .. } = *self;
        ProducerMark { mark: mark.max(last), accepted_ms, backfill, taken: Some(taken) }
    }
}

impl ProducerMark {
    fn assumed(&self) -> Taken {
        Taken { ranges: vec![(0, self.mark.sequence)], reach: Reach::unknown(self.accepted_ms), ..Taken::default() }
    }
}

impl Taken {
    fn place_of(&self, attempt: &Attempt) -> Option<usize> {
        self.requests.iter().position(|(sequence, digest, _)| {
            *sequence == attempt.last.sequence && attempt.fingerprint.is_none_or(|it| it.digest == *digest)
        })
    }

    fn include(&mut self, sequence: u64) {
        self.ranges.insert(self.ranges.partition_point(|(from, _)| *from < sequence), (sequence, sequence));
        self.ranges.dedup_by(|next, range| {
            let touches = next.0 <= range.1.saturating_add(1);
            range.1 = if touches { range.1.max(next.1) } else { range.1 };
            touches
        });
        if self.ranges.len() > MAX_RANGES {
            self.ranges[0].1 = self.ranges.remove(1).1;
        }
    }
}

/// Drops the marks that have expired, and past `limit` those that were used longest ago, those of backfills last.
/// Age counts back from `newest_ms`, when the latest event was accepted. By the wall clock, a reader that was away for
/// a week would forget marks while their retries still wait in the stream.
pub fn forget_old_marks(marks: &mut BTreeMap<ProducerId, ProducerMark>, newest_ms: i64, limit: usize) {
    marks.retain(|_, mark| mark.backfill || newest_ms.saturating_sub(mark.accepted_ms) < LIFETIME_MS);
    if marks.len() > limit {
        let mut ranks: Vec<_> = marks.values().map(|mark| (mark.backfill, mark.accepted_ms)).collect();
        let oldest_kept = *ranks.select_nth_unstable(marks.len() - limit).1;
        marks.retain(|_, mark| (mark.backfill, mark.accepted_ms) >= oldest_kept);
    }
}

#[cfg(test)]
mod tests {
    use super::{Novelty::*, *};

    const ALL: Novelty = Repeats(u32::MAX);

    /// A request of ten events, with no clock of its own.
    fn undated(sequence: u64, digest: u32) -> Attempt {
        let fingerprint = Some(Fingerprint { digest, ..Fingerprint::default() });
        Attempt { last: Mark { sequence, index: 9 }, fingerprint, accepted_ms: 0, backfill: false }
    }

    fn dated(sequence: u64, time_ms: i64) -> Attempt {
        let reach = Reach { time_ms, tick: 0 };
        Attempt {
            fingerprint: Some(Fingerprint { digest: time_ms as u32, reach, is_dated: true }),
            ..undated(sequence, 0)
        }
    }

    fn send(known: &mut Option<ProducerMark>, attempts: impl IntoIterator<Item = Attempt>) -> Vec<Novelty> {
        let send = |attempt: Attempt| {
            let novelty = attempt.novelty(known.as_ref());
            *known = Some(attempt.note(known.take()));
            novelty
        };
        attempts.into_iter().map(send).collect()
    }

    #[test]
    fn a_late_request_is_taken_once() {
        let known = &mut None;
        assert_eq!(send(known, [1, 3, 2, 2, 0].map(|n| undated(n, 0))), [New, New, Late, Repeats(9), Late]);
        send(known, (5..500).map(|n| undated(n, 0)));
        assert_eq!(send(known, [4, 4, 5].map(|n| undated(n, 0))), [Late, Repeats(9), ALL]);
    }

    #[test]
    fn a_count_that_starts_again_is_taken_and_a_replay_is_not() {
        for (count, step) in [(1, 1), (3, 1), (500, 1), (500, 70)] {
            let known = &mut None;
            for digest in 0..3 {
                let run = || (1..=count).map(|n| undated(n * step, digest));
                assert!(send(known, run()).iter().all(|novelty| matches!(novelty, New | Restart)), "{count} {step}");
                assert!(send(known, run().chain(run().rev())).iter().all(|novelty| matches!(novelty, Repeats(9..))));
            }
            let taken = known.take().unwrap().taken.unwrap();
            assert!(taken.requests.len() <= MAX_DIGESTS && taken.ranges.len() <= MAX_RANGES);
        }
    }

    #[test]
    fn a_new_count_may_hold_the_same_requests_as_the_last() {
        let requests = [(1, 0), (2, 9), (1, 7), (2, 9), (2, 9), (1, 0)].map(|(n, digest)| undated(n, digest));
        assert_eq!(send(&mut None, requests), [New, New, Restart, New, Repeats(9), Restart]);
    }

    #[test]
    fn where_digests_are_forgotten_the_senders_clocks_decide() {
        let known = &mut None;
        send(known, (1..500).map(|n| dated(n, n as i64)));
        assert_eq!(send(known, [dated(50, 50), dated(50, 600), dated(51, 51)]), [Doubtful, Restart, New]);

        let known = &mut None;
        send(known, (1..500).map(|n| dated(n * 10, n as i64)));
        assert_eq!(send(known, [dated(505, 50), undated(500, 50), dated(4985, 498)]), [Doubtful, ALL, Late]);
        assert_eq!(send(known, [undated(0, 0), undated(500, 0)]), [Restart, New]);
    }

    #[test]
    fn a_copy_that_was_held_up_after_ingest_is_a_retry_however_many_have_overtaken_it() {
        let accepted = |n: u64, accepted_ms| Attempt { accepted_ms, ..dated(n, n as i64) };
        let known = &mut None;
        send(known, (1..200).map(|n| accepted(n, n as i64 * 250)));
        assert_eq!(send(known, [accepted(50, 9_500), accepted(50, 50_000)]), [ALL, Doubtful]);
    }

    #[test]
    fn without_a_fingerprint_a_request_may_grow() {
        let up_to = |sequence, index| Attempt { last: Mark { sequence, index }, fingerprint: None, ..undated(0, 0) };
        let requests = [up_to(1, 4), up_to(1, 9), up_to(3, 0), up_to(2, 4), up_to(2, 9), up_to(1, 9)];
        assert_eq!(send(&mut None, requests), [New, Repeats(4), New, Late, Repeats(4), ALL]);
    }

    #[test]
    fn a_bare_mark_stands_for_all_before_it() {
        let known = &mut Some(ProducerMark { taken: None, accepted_ms: 100, ..undated(5, 0).note(None) });
        assert_eq!(send(known, [dated(2, 90), undated(5, 0), dated(1, 101)]), [ALL, Repeats(9), Restart]);
    }

    #[test]
    fn past_the_limit_the_stalest_marks_go_and_those_of_backfills_last() {
        let used = |accepted_ms, backfill| Attempt { accepted_ms, backfill, ..undated(1, 0) }.note(None);
        let marks = [("file", used(1, true)), ("stale", used(2, false)), ("fresh", used(3, false))];
        let mut marks = BTreeMap::from(marks.map(|(producer, mark)| (producer.parse().unwrap(), mark)));
        forget_old_marks(&mut marks, 3, 2);
        assert_eq!(Vec::from_iter(marks.keys().map(ProducerId::as_str)), ["file", "fresh"]);
    }
}
