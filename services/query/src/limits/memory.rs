//! Memory that large answers share. Each reserves what it may need before it is worked out, and keeps what it is
//! until it has been sent.

use std::sync::{Arc, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Less is not reserved, so that a small question never waits for a large one. Turns bound what those take
/// while they are worked out, and the outbox afterwards.
const SMALL_BYTES: usize = 1 << 20;

pub struct Memory {
    bytes: usize,
    free: Arc<Semaphore>,
    /// Each who waits holds a clone.
    line: Arc<()>,
}

/// Gives its bytes back when it is dropped.
pub struct Reservation {
    permit: Option<OwnedSemaphorePermit>,
    line: Weak<()>,
}

impl Memory {
    pub fn new(bytes: u32) -> Self {
        Self { bytes: bytes as usize, free: Arc::new(Semaphore::new(bytes as usize)), line: Arc::default() }
    }

    /// Waits in line. Whoever asks for more than there is gets all of it.
    pub async fn reserve(&self, bytes: usize) -> Reservation {
        if bytes < SMALL_BYTES {
            return Reservation { permit: None, line: Weak::new() };
        }
        let in_line = self.line.clone();
        let permit = self.free.clone().acquire_many_owned(bytes.min(self.bytes) as u32).await.ok();
        Reservation { permit, line: Arc::downgrade(&in_line) }
    }
}

impl Reservation {
    /// Whether an answer may keep it for as long as its reader takes.
    pub fn may_last(&self) -> bool {
        self.line.strong_count() > 0
    }

    /// Whether anyone is waiting for the memory that this is a part of.
    pub fn is_wanted(&self) -> bool {
        self.line.strong_count() > 1
    }

    pub fn shrink_to(&mut self, bytes: usize) {
        if let Some(permit) = &mut self.permit {
            drop(permit.split(permit.num_permits().saturating_sub(bytes)));
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn large_reservations_wait_for_each_other_and_small_ones_never_wait() {
        let memory = Memory::new(8 << 20);
        let mut all = memory.reserve(usize::MAX).now_or_never().unwrap();
        assert!(memory.reserve(SMALL_BYTES).now_or_never().is_none());
        assert!(memory.reserve(SMALL_BYTES - 1).now_or_never().is_some());

        all.shrink_to(3 << 20);
        assert!(memory.reserve(5 << 20).now_or_never().is_some());
        assert!(memory.reserve(6 << 20).now_or_never().is_none());
        drop(all);
        assert!(memory.reserve(8 << 20).now_or_never().is_some());
    }
}
