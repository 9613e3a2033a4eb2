//! Decides how long finished sessions and records wait for their commit, unless a flag does.
//!
//! S3 bills each commit, and while people play there is always something to store. Meanwhile it is safe in the stream,
//! and answers get it from the tail.

use std::time::Duration;

use tokio::time::Instant;

/// The wait while nobody is on, and for the first few commits in a row.
const SHORT_WAIT: Duration = Duration::from_secs(2);
const LONG_WAIT: Duration = Duration::from_secs(30);
const QUICK_COMMITS: u32 = 4;

#[derive(Debug)]
pub struct Pace {
    fixed: Option<Duration>,
    /// When the commits so far would have been over, had each waited long.
    earned: Instant,
}

impl Pace {
    pub fn new(fixed: Option<Duration>, now: Instant) -> Self {
        Self { fixed, earned: now }
    }

    pub fn committed(&mut self, now: Instant) {
        self.earned = self.earned.clamp(now, now + LONG_WAIT * (QUICK_COMMITS - 1)) + LONG_WAIT;
    }

    pub fn wait(&self, is_anyone_on: bool, now: Instant) -> Duration {
        let is_ahead = self.earned > now + LONG_WAIT * (QUICK_COMMITS - 1);
        self.fixed.unwrap_or(if is_anyone_on && is_ahead { LONG_WAIT } else { SHORT_WAIT })
    }
}
