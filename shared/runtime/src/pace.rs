//! Tells a slow upload from one that has stalled or only trickles. It has no clock.

use std::time::Duration;

use tokio::time::Instant;

/// How far a body lags behind the least speed. Being ahead earns nothing, so a stall counts from its start.
#[derive(Debug, Clone, Copy)]
pub struct Pace {
    /// The body lags by the time since then.
    pub behind_since: Instant,
}

impl Pace {
    /// The least speed: 64 kbit/s, at which the largest body takes 17 minutes.
    pub const BYTES_PER_SECOND: u32 = 8 << 10;

    pub fn new(now: Instant) -> Self {
        Self { behind_since: now }
    }

    pub fn advance(&mut self, bytes: usize, now: Instant) {
        let earned = Duration::from_secs(bytes as u64) / Self::BYTES_PER_SECOND;
        self.behind_since = now.min(self.behind_since + earned);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The lag, in whole seconds, after a second for each of these amounts.
    fn lag(amounts: impl IntoIterator<Item = usize>) -> u64 {
        let mut now = Instant::now();
        let mut pace = Pace::new(now);
        for bytes in amounts {
            now += Duration::from_secs(1);
            pace.advance(bytes, now);
        }
        (now - pace.behind_since).as_secs()
    }

    #[test]
    fn a_slow_body_keeps_up_however_long_it_takes_and_makes_up_for_a_pause() {
        assert_eq!(lag([8 << 10; 1024]), 0);
        assert_eq!(lag([0; 20].into_iter().chain([16 << 10; 20])), 0);
    }

    #[test]
    fn a_fast_start_excuses_neither_a_stall_nor_a_trickle() {
        assert_eq!(lag([8 << 20].into_iter().chain([0; 30])), 30);
        assert_eq!(lag([8 << 20].into_iter().chain([1; 31])), 30);
        assert_eq!(lag([4 << 10; 60]), 30);
    }
}
