//! Where a joint request falls on the beat. It has no I/O and no clock.
//!
//! The beat follows wall time, so that replicas agree on it without a word.

use std::time::Duration;

use spoor_api::events::BEAT_MS;

const BEAT: Duration = Duration::from_millis(BEAT_MS);
/// Senders aim this far before the beat, so that one which is a little late still meets the others.
const LEAD: Duration = Duration::from_millis(30);

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Beat {
    /// How long the request waits for the others.
    pub wait: Duration,
    /// How much later it should have come.
    pub next: Duration,
}

impl Beat {
    /// For a request that arrives at this Unix time. One that would wait longer than `window` does not wait at all.
    pub fn at(now: Duration, window: Duration) -> Self {
        let until_beat = |time: Duration| BEAT - Duration::from_nanos((time.as_nanos() % BEAT.as_nanos()) as u64);
        let wait = Some(until_beat(now)).filter(|wait| *wait <= window).unwrap_or_default();
        Self { wait, next: until_beat(now + LEAD.min(window)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sender_that_follows_the_advice_is_written_on_the_beat_and_nobody_waits_past_the_window() {
        for window in [0, 10, 100, 1000].map(Duration::from_millis) {
            for now in (1_790_000_000_000..).take(500).map(Duration::from_millis) {
                let Beat { wait, next } = Beat::at(now, window);
                assert!(wait <= window && next <= BEAT);
                let again = now + next + BEAT * 3;
                let wait = Beat::at(again, window).wait;
                assert_eq!((wait, (again + wait).as_millis() % BEAT.as_millis()), (LEAD.min(window), 0));
            }
        }
    }
}
