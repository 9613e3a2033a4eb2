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
    /// A quarter as much again, for modest questions while the rest is taken. No reader ever holds any of it.
    spare: Arc<Semaphore>,
}

/// Gives its bytes back when it is dropped.
pub struct Reservation {
    permit: Option<OwnedSemaphorePermit>,
    line: Weak<()>,
}

impl Memory {
    pub fn new(bytes: u32) -> Self {
        let bytes = bytes as usize;
        Self {
            bytes,
            free: Semaphore::new(bytes).into(),
            line: Arc::default(),
            spare: Semaphore::new(bytes / 4).into(),
        }
    }

    /// Waits in line, but a modest question only for others that are being worked out. Whoever asks for more than there
    /// is gets all of it.
    pub async fn reserve(&self, bytes: usize) -> Reservation {
        if bytes < SMALL_BYTES {
            return Reservation { permit: None, line: Weak::new() };
        }
        let permits = bytes.min(self.bytes) as u32;
        if let Ok(permit) = self.free.clone().try_acquire_many_owned(permits) {
            return Reservation { permit: Some(permit), line: Arc::downgrade(&self.line) };
        }
        if bytes <= self.bytes / 8 {
            return Reservation {
                permit: self.spare.clone().acquire_many_owned(permits).await.ok(),
                line: Weak::new(),
            };
        }
        let in_line = self.line.clone();
        let permit = self.free.clone().acquire_many_owned(permits).await.ok();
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
        assert!(memory.reserve(2 << 20).now_or_never().is_none());
        assert!(memory.reserve(SMALL_BYTES - 1).now_or_never().is_some());

        all.shrink_to(3 << 20);
        assert!(memory.reserve(5 << 20).now_or_never().is_some());
        assert!(memory.reserve(6 << 20).now_or_never().is_none());
        drop(all);
        assert!(memory.reserve(8 << 20).now_or_never().is_some());
    }

    #[test]
    fn a_modest_question_passes_slow_readers_and_those_who_wait_for_them() {
        let memory = Memory::new(64 << 20);
        let slow = memory.reserve(40 << 20).now_or_never().unwrap();
        let mut waiting = Box::pin(memory.reserve(40 << 20));
        assert!(waiting.as_mut().now_or_never().is_none() && slow.may_last());

        let modest = [(); 2].map(|()| memory.reserve(8 << 20).now_or_never().unwrap());
        assert!(!modest[0].may_last() && memory.reserve(SMALL_BYTES).now_or_never().is_none());
        drop(modest);
        assert!(memory.reserve(8 << 20).now_or_never().is_some());
    }
}
