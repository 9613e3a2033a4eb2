//! The memory for the segments that questions have found in pages and in the index.

use std::sync::Arc;

use axum::http::StatusCode;
use parking_lot::Mutex;
use spoor_runtime::Problem;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// What one view may list at least. At about 400 bytes each, that is 40 MB.
const MOST_LISTED: usize = 100_000;

/// A view lists this many without asking, so that large questions never keep a small one out.
const FREE: usize = 4096;

/// What the views of a replica share.
pub struct Room {
    most: usize,
    free: Arc<Semaphore>,
}

/// The share of one view.
pub struct Claim {
    most: usize,
    room: Arc<Semaphore>,
    count: usize,
    held: Vec<OwnedSemaphorePermit>,
}

impl Room {
    /// For questions that may read the indexes of so many segments.
    pub fn new(max_segments: u64) -> Self {
        let most = MOST_LISTED.max(max_segments as usize);
        // The search for rivals lists a view's segments a second time.
        Self { most, free: Arc::new(Semaphore::new(2 * most)) }
    }

    pub fn claim(&self) -> Mutex<Claim> {
        Mutex::new(Claim { most: self.most, room: self.free.clone(), count: 0, held: Vec::new() })
    }
}

impl Claim {
    /// Refuses at once if so many more could not be added.
    pub fn foresee(&self, more: usize) -> Result<(), Problem> {
        if self.count + more <= self.most {
            return Ok(());
        }
        let detail = format_args!(
            "the question is too large: it spans over {} segments; narrow `from` and `to`, or give an `instance` or a `player`",
            self.most
        );
        Err(Problem::new(StatusCode::UNPROCESSABLE_ENTITY, detail))
    }

    pub fn add(&mut self, more: usize) -> Result<(), Problem> {
        self.foresee(more)?;
        let needed = (self.count + more).saturating_sub(self.count.max(FREE));
        self.count += more;
        if needed > 0 {
            let busy =
                |_| Problem::unavailable("too many large questions are being answered: try again, or ask about less");
            self.held.push(self.room.clone().try_acquire_many_owned(needed as u32).map_err(busy)?);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_views_share_the_room_and_leave_small_ones_theirs() {
        let room = Room::new(1);
        let status = |claim: &Mutex<Claim>, count| claim.lock().add(count).err().map(|problem| problem.status.as_u16());
        let large = [room.claim(), room.claim()];
        assert_eq!(large.each_ref().map(|claim| status(claim, MOST_LISTED)), [None, None]);
        assert_eq!(status(&large[0], 1), Some(422));
        assert_eq!([MOST_LISTED, FREE].map(|count| status(&room.claim(), count)), [Some(503), None]);
        drop(large);
        assert_eq!(status(&room.claim(), MOST_LISTED), None);
    }
}
