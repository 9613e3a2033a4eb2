//! Divides `--memory-budget`: five eighths for the partitions, a quarter for rewriting segments, and an eighth for
//! unpacking what is written or asked for.

use std::{
    io,
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use spoor_runtime::Pool;
use spoor_store::Segment;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::upkeep::Upkeep;

/// A partition gets no more than its share among this many, even while its compactor owns fewer. Whoever takes it over
/// has to replay all that was buffered, and may own more.
const USUALLY_OWNED: u16 = 8;

/// Each thread has one segment unpacked at a time. The allocator keeps for a thread the most that it has used, so this
/// work stays on the same few.
pub static ENCODING: LazyLock<Pool> = LazyLock::new(|| Pool::new("encode", 2));
pub static REWRITING: LazyLock<Pool> = LazyLock::new(|| Pool::new("rewrite", 1));

/// What all partitions of one compactor share.
#[derive(Debug)]
pub struct Memory {
    pub owned: AtomicUsize,
    budget: usize,
    partitions: u16,
    /// In KiB.
    rewriting: Semaphore,
}

impl Memory {
    pub fn new(budget: usize, partitions: u16) -> Self {
        Self {
            owned: AtomicUsize::new(0),
            budget,
            partitions,
            rewriting: Semaphore::new(rewriting_kib(budget) as usize),
        }
    }

    /// What one partition may hold now.
    pub fn share(&self) -> usize {
        self.budget / 8 * 5 / self.owned.load(Relaxed).max(self.partitions.clamp(1, USUALLY_OWNED).into())
    }

    /// Waits for room to make its rewrites one after the other, and to keep their results. What needs more than all goes alone.
    pub async fn room_for(&self, upkeep: &Upkeep) -> Option<SemaphorePermit<'_>> {
        let (mut results, mut largest) = (0, upkeep.indexing.as_ref().map_or(0, |(_, step)| step.memory_bytes()));
        for (_, rewrite) in &upkeep.rewrites {
            let stored: u64 = rewrite.sources.iter().map(|it| it.bytes + it.positions_bytes).sum();
            let unpacked: u64 = rewrite.sources.iter().map(|it| unpacked_bytes(it)).sum();
            (results, largest) = (results + stored, largest.max(2 * stored + unpacked));
        }
        let kib = (results + largest).div_ceil(1024).min(rewriting_kib(self.budget).into());
        if kib == 0 { None } else { self.rewriting.acquire_many(kib as u32).await.ok() }
    }
}

fn rewriting_kib(budget: usize) -> u32 {
    (budget / 4 / 1024).clamp(1, 1 << 24) as u32
}

/// A point takes twice its bytes of `.positions`, which leaves out cameras.
fn unpacked_bytes(segment: &Segment) -> u64 {
    let of_paths = 2 * segment.positions_bytes.max(4 * segment.bytes) + 16 * u64::from(segment.head_bytes);
    segment.record_bytes.unwrap_or(of_paths)
}

/// Does heavy work on one of the pools above.
pub async fn on<T: Send + 'static>(pool: &Pool, work: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
    if cfg!(test) {
        // A simulation's clock jumps ahead unless the work is its own runtime's.
        return Ok(tokio::task::spawn_blocking(work).await?);
    }
    pool.run(work).await.map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shares_never_add_up_to_more_and_do_not_shrink_for_the_partitions_of_others() {
        let share = |partitions, owned| {
            let memory = Memory::new(128 << 20, partitions);
            memory.owned.store(owned, Relaxed);
            memory.share() >> 20
        };
        assert_eq!([share(1, 1), share(8, 8), share(8, 1), share(128, 2), share(128, 80)], [80, 10, 10, 10, 1]);
    }
}
