//! Waiting for conditions, so that no test depends on how fast the machine is.

use std::time::{Duration, Instant};

/// How long anything may take. It only turns a hang into a failure, so it is generous.
pub const PATIENCE: Duration = Duration::from_secs(45);

/// Tries until `attempt` gives a value. Its last error explains a failure.
pub async fn eventually<T>(what: &str, mut attempt: impl AsyncFnMut() -> Result<T, String>) -> T {
    let started = Instant::now();
    loop {
        match attempt().await {
            Ok(value) => return value,
            Err(reason) => assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}: {reason}"),
        }
        // Backing off keeps a long wait from taking the CPU away from what it is waiting for.
        tokio::time::sleep((started.elapsed() / 8).clamp(Duration::from_millis(10), Duration::from_millis(250))).await;
    }
}

/// Tries until `condition` holds.
pub async fn until(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    eventually(what, async || condition().await.then_some(()).ok_or_else(|| "it never happened".to_owned())).await;
}
