//! Memory that large answers share. Each reserves what it may need before it is worked out, and keeps what it is
//! until it has been sent.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::sleep,
};

/// Less is not reserved, so that a small question never waits for a large one. Turns bound what those take
/// while they are worked out, and the outbox afterwards.
const SMALL_BYTES: usize = 1 << 20;

/// How long a question waits for readers, if it may pass them, and how often it then looks whether only they are left.
const READERS_WAIT: Duration = Duration::from_secs(5);
const LOOK_AGAIN: Duration = Duration::from_millis(100);

pub struct Memory {
    bytes: usize,
    /// Three quarters of it.
    free: Arc<Semaphore>,
    /// Each who waits holds a clone.
    line: Arc<()>,
    /// Each question that is being worked out in `free` holds a clone.
    working: Arc<()>,
    /// The last quarter, for modest questions while the rest is taken. No reader ever holds any of it.
    spare: Arc<Semaphore>,
    /// One wide question at a time is worked out beside readers that keep `free` from it.
    beside: Arc<Semaphore>,
}

/// Gives its bytes back when it is dropped.
pub struct Reservation {
    permit: Option<OwnedSemaphorePermit>,
    line: Weak<()>,
    working: Option<Arc<()>>,
}

impl Memory {
    pub fn new(bytes: u32) -> Self {
        let bytes = bytes as usize;
        Self {
            bytes,
            free: Semaphore::new(bytes - bytes / 4).into(),
            line: Arc::default(),
            working: Arc::default(),
            spare: Semaphore::new(bytes / 4).into(),
            beside: Semaphore::new(1).into(),
        }
    }

    /// Waits in line, but a modest question only for others that are being worked out. Whoever asks for more than there
    /// is gets all of it.
    pub async fn reserve(&self, bytes: usize) -> Reservation {
        if bytes < SMALL_BYTES {
            return Reservation::brief(None);
        }
        let permits = bytes.min(self.bytes - self.bytes / 4) as u32;
        let lasting =
            |permit| Reservation { permit, line: Arc::downgrade(&self.line), working: Some(self.working.clone()) };
        if let Ok(permit) = self.free.clone().try_acquire_many_owned(permits) {
            return lasting(Some(permit));
        }
        if bytes <= self.bytes / 8 {
            return Reservation::brief(self.spare.clone().acquire_many_owned(permits).await.ok());
        }
        let _in_line = self.line.clone();
        lasting(self.free.clone().acquire_many_owned(permits).await.ok())
    }

    /// The same, but it waits for readers only for a while. Its answer may then have to fit the outbox.
    pub async fn reserve_past_readers(&self, bytes: usize) -> Reservation {
        let passing = async {
            sleep(READERS_WAIT).await;
            let permit = self.beside.clone().acquire_owned().await.ok();
            while Arc::strong_count(&self.working) > 1 {
                sleep(LOOK_AGAIN).await;
            }
            Reservation::brief(permit)
        };
        tokio::select! {
            biased;
            reservation = self.reserve(bytes) => reservation,
            reservation = passing, if bytes > self.bytes / 8 => reservation,
        }
    }
}

impl Reservation {
    /// One that ends when its answer has been worked out.
    fn brief(permit: Option<OwnedSemaphorePermit>) -> Self {
        Self { permit, line: Weak::new(), working: None }
    }

    /// Whether an answer may keep it for as long as its reader takes.
    pub fn may_last(&self) -> bool {
        self.line.strong_count() > 0
    }

    /// Whether anyone is waiting for the memory that this is a part of.
    pub fn is_wanted(&self) -> bool {
        self.line.strong_count() > 1
    }

    /// The answer has been worked out, and takes this much.
    pub fn shrink_to(&mut self, bytes: usize) {
        self.working = None;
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
        assert!(memory.reserve(3 << 20).now_or_never().is_some());
        assert!(memory.reserve(4 << 20).now_or_never().is_none());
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

    #[tokio::test(start_paused = true)]
    async fn wide_questions_pass_slow_readers_one_at_a_time_and_never_pass_work() {
        let memory = Memory::new(64 << 20);
        let wide = async || tokio::time::timeout(2 * READERS_WAIT, memory.reserve_past_readers(40 << 20)).await.ok();
        let mut slow = wide().await.unwrap();
        assert!(wide().await.is_none());

        slow.shrink_to(30 << 20);
        let passing = wide().await.unwrap();
        assert!(!passing.may_last() && wide().await.is_none());
        drop(passing);
        assert!(wide().await.is_some());
    }
}
