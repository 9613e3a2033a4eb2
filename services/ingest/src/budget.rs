//! The memory that requests in flight share. The less a request can hold others up, the more of it is open to it.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use axum::http::StatusCode;
use metrics::{Counter, counter};
use spoor_api::events::MAX_BODY_BYTES;
use spoor_runtime::Problem;

/// What a request costs besides its body.
const REQUEST_BYTES: usize = 16 << 10;
/// A game's live posts are far below this, and a backfill's are above.
const SMALL_BYTES: usize = 1 << 20;

pub(crate) struct Budget {
    bytes: usize,
    held: AtomicUsize,
    shed_for_memory: Counter,
    shed_terrain: Counter,
    shed_stalled: Counter,
}

/// One request's part of the [`Budget`], given back when dropped.
pub(crate) struct Share {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Budget {
    /// Never so small that the largest request could not pass on its own.
    pub fn new(bytes: usize) -> Arc<Self> {
        let help = "Requests that got 429 for want of memory, or 408 for stalling meanwhile, by reason.";
        let shed = |reason| counter!(description: help, "spoor_ingest_shed_requests_total", "reason" => reason);
        let [shed_for_memory, shed_terrain, shed_stalled] = ["memory", "terrain", "stalled"].map(shed);
        let bytes = bytes.max(3 * MAX_BODY_BYTES);
        Arc::new(Self { bytes, held: AtomicUsize::new(0), shed_for_memory, shed_terrain, shed_stalled })
    }

    pub fn share(self: &Arc<Self>) -> Share {
        Share { budget: Arc::clone(self), bytes: 0 }
    }

    /// Whether over half is held.
    pub fn is_crowded(&self) -> bool {
        self.held.load(Relaxed) > self.bytes / 2
    }

    /// Refuses terrain while other requests hold half the budget, so that however long it waits, positions find room.
    pub fn admit_terrain(&self, share: &Share) -> Result<(), Problem> {
        if self.held.load(Relaxed) - share.bytes <= self.bytes / 2 {
            return Ok(());
        }
        self.shed_terrain.increment(1);
        Err(busy())
    }

    /// Counts a request that found no room, and gives its answer.
    pub fn refuse(&self) -> Problem {
        self.shed_for_memory.increment(1);
        busy()
    }

    /// Counts an upload that has to let go of its share, and gives its answer.
    pub fn give_up(&self) -> Problem {
        self.shed_stalled.increment(1);
        let detail = "the body stalled while other requests needed its memory; none of it was taken, so send it again";
        Problem::new(StatusCode::REQUEST_TIMEOUT, detail)
    }
}

impl Share {
    /// Makes the share cover `bytes` of a body that may yet stall, so the last eighth is closed to it.
    pub fn grow_arriving(&mut self, bytes: usize) -> bool {
        self.grow(bytes, 7)
    }

    /// Makes the share cover `bytes` of a request that has all arrived.
    pub fn grow_to(&mut self, bytes: usize) -> Result<(), Problem> {
        if self.grow(bytes, 8) { Ok(()) } else { Err(self.budget.refuse()) }
    }

    /// The last quarter is for small requests.
    fn grow(&mut self, bytes: usize, eighths_if_small: usize) -> bool {
        let Budget { bytes: all, held, .. } = &*self.budget;
        let ceiling = all / 8 * if bytes <= SMALL_BYTES { eighths_if_small } else { 6 };
        let more = (REQUEST_BYTES + bytes).saturating_sub(self.bytes);
        let fits =
            more == 0 || held.try_update(Relaxed, Relaxed, |it| Some(it + more).filter(|it| *it <= ceiling)).is_ok();
        if fits {
            self.bytes += more;
        }
        fits
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.budget.held.fetch_sub(self.bytes, Relaxed);
    }
}

fn busy() -> Problem {
    Problem::new(StatusCode::TOO_MANY_REQUESTS, "too many events are in flight; try again")
}

#[cfg(test)]
pub(crate) mod tests {
    use std::iter;

    use super::*;

    /// As many uploads of this size as there is room for.
    pub fn fill(budget: &Arc<Budget>, bytes: usize) -> Vec<Share> {
        let one = || {
            let mut share = budget.share();
            share.grow_arriving(bytes).then_some(share)
        };
        iter::from_fn(one).collect()
    }

    #[test]
    fn large_requests_leave_room_for_small_ones_and_arriving_ones_for_those_that_are_whole() {
        let budget = Budget::new(128 << 20);
        let large = [fill(&budget, MAX_BODY_BYTES), fill(&budget, SMALL_BYTES + 1)];
        assert_eq!(large[0].len(), 11);
        let small = [fill(&budget, SMALL_BYTES), fill(&budget, 0)];
        assert!(small[0].len() >= 15);

        let mut whole = budget.share();
        assert_eq!(whole.grow_to(SMALL_BYTES), Ok(()));
        // As when a small body inflates.
        assert_eq!(whole.grow_to(MAX_BODY_BYTES), Err(busy()));
        drop((large, small, whole));
        assert_eq!(budget.held.load(Relaxed), 0);
    }

    #[test]
    fn terrain_is_refused_while_there_is_still_room_for_positions() {
        let budget = Budget::new(0);
        let admitted = |bytes| {
            let mut share = budget.share();
            share.grow_to(bytes).unwrap();
            budget.admit_terrain(&share).map(|()| share)
        };
        let held = [admitted(MAX_BODY_BYTES).unwrap(), admitted(MAX_BODY_BYTES / 2).unwrap()];
        assert_eq!(admitted(1).err(), Some(busy()));
        assert!(budget.share().grow_to(MAX_BODY_BYTES / 2).is_ok());
        drop(held);
        assert!(admitted(1).is_ok());
    }
}
