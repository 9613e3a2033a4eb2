//! The wall clock. Cores take the time as an argument, and the code that feeds them gets it here.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};

/// Unix milliseconds, or 0 on a clock that is set before 1970.
pub fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as i64)
}

/// When the wall clock next shows a multiple of `period`. Waking costs more than most of what a timer does, and timers
/// that keep to these beats share their wake-ups.
pub fn next_beat(period: Duration) -> Instant {
    let (now, wall) = (Instant::now(), SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default());
    now + period - Duration::from_nanos((wall.as_nanos() % period.as_nanos().max(1)) as u64)
}

/// Ticks on each [beat](next_beat).
pub fn beats(period: Duration) -> Interval {
    let mut beats = interval_at(next_beat(period), period);
    beats.set_missed_tick_behavior(MissedTickBehavior::Skip);
    beats
}
