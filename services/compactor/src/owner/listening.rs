//! Tells the players' silence from the owner's own deafness. A session times out only if its events would have been
//! read had there been any.

/// An owner that may not have read what was accepted this long ago is behind.
const BEHIND_MS: i64 = 2000;

#[derive(Debug)]
pub struct Listening {
    /// How long a session may be silent.
    timeout_ms: i64,
    /// Everything that was accepted before this has been read. It is 0 until the stream has said anything.
    pub fresh_ms: i64,
    is_caught_up: bool,
    /// Since when the stream has been read without a break.
    since_ms: Option<i64>,
}

impl Listening {
    pub fn new(timeout_ms: i64) -> Self {
        Self { timeout_ms, fresh_ms: 0, is_caught_up: false, since_ms: None }
    }

    pub fn lag_ms(&self, now_ms: i64) -> i64 {
        if self.fresh_ms == 0 { 0 } else { now_ms - self.fresh_ms }
    }

    pub fn is_behind(&self, now_ms: i64) -> bool {
        now_ms - self.fresh_ms > BEHIND_MS
    }

    pub fn read(&mut self, accepted_ms: i64) {
        self.fresh_ms = self.fresh_ms.max(accepted_ms);
    }

    /// The reader has said whether more is waiting. True if this ends a break.
    pub fn heard(&mut self, is_caught_up: bool, now_ms: i64) -> bool {
        self.is_caught_up = is_caught_up;
        let ends_break = is_caught_up && self.since_ms.is_none();
        if is_caught_up {
            self.fresh_ms = now_ms;
            self.since_ms.get_or_insert(now_ms);
        }
        ends_break
    }

    pub fn interrupt(&mut self) {
        self.since_ms = None;
    }

    /// Since when any event would have been read, unless some may be waiting now.
    pub fn unbroken_since(&mut self, now_ms: i64) -> Option<i64> {
        if self.lag_ms(now_ms) > self.timeout_ms.max(BEHIND_MS) {
            // This process was frozen, or the clock was set forward.
            self.interrupt();
        }
        self.since_ms.filter(|_| self.is_caught_up && !self.is_behind(now_ms))
    }
}
