//! The wall clock. Cores take the time as an argument, and the code that feeds them gets it here.

use std::time::{SystemTime, UNIX_EPOCH};

/// Unix milliseconds, or 0 on a clock that is set before 1970.
pub fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as i64)
}
