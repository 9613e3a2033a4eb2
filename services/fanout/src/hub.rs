//! Makes the frames for viewers. Viewers pull: each asks for one frame that takes it from the version it has seen
//! to the present. Nothing is queued for a viewer, so a slow one costs no memory and gets fewer, newer frames.

use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::{
    config::Config,
    frame::{Encoded, FrameWriter},
    freshness::Staleness,
    groups::{Interest, Lockstep, Version},
    journal::Journal,
    online::Online,
};

/// The frames that a group keeps in one lockstep: one for the viewers in step, and a few for those who are behind.
const FRAMES_PER_LOCKSTEP: usize = 4;

/// All that is kept for one viewer.
#[derive(Debug)]
pub struct Subscription {
    interest: Interest,
    /// `None` until the snapshot.
    seen: Option<Version>,
    last_change: watch::Receiver<Version>,
}

impl Subscription {
    pub fn interest(&self) -> &Interest {
        &self.interest
    }

    /// Waits until [`Hub::next_frame`] has something new. It is safe to cancel.
    pub async fn behind(&mut self) {
        if let Some(seen) = self.seen {
            // The sender is in the group, which lasts as long as its subscriptions.
            let _ = self.last_change.wait_for(|changed| *changed > seen).await;
        }
    }
}

#[derive(Debug)]
pub struct Hub {
    online: Online,
    journal: Journal,
    staleness: Staleness,
    frame_interval: Duration,
}

impl Hub {
    pub fn new(config: Config) -> Self {
        Self {
            online: Online::new(config),
            journal: Journal::new(config.max_departures),
            staleness: Staleness::default(),
            frame_interval: config.frame_interval,
        }
    }

    /// Changes who is online. Viewers see all that `change` does at once.
    pub fn change<T>(&mut self, change: impl FnOnce(&mut Online, &mut Journal) -> T) -> T {
        let result = change(&mut self.online, &mut self.journal);
        self.journal.publish();
        result
    }

    /// Says in every frame from now on what is stale. Viewers for whom that changes get a frame even if nobody moves.
    pub fn set_staleness(&mut self, staleness: Staleness) {
        if staleness != self.staleness {
            let differs = |interest: &Interest| staleness.since_ms(interest) != self.staleness.since_ms(interest);
            self.journal.groups.wake(self.journal.draft(), differs);
            self.journal.publish();
            self.staleness = staleness;
        }
    }

    /// Adds a viewer, whose first frame is a snapshot.
    pub fn join(&mut self, interest: Interest) -> Subscription {
        Subscription { last_change: self.journal.groups.join(&interest), seen: None, interest }
    }

    /// Removes a viewer. Its subscription must not be used again.
    pub fn leave(&mut self, subscription: &Subscription) {
        self.journal.groups.leave(&subscription.interest);
    }

    /// The frame that brings a viewer up to date, unless there is nothing to tell.
    pub fn next_frame(&mut self, subscription: &mut Subscription, now: Instant, now_ms: i64) -> Option<Encoded> {
        let published = self.journal.published;
        let group = self.journal.groups.get_mut(&subscription.interest)?;
        let Some(seen) = subscription.seen.filter(|seen| *seen >= group.forgotten) else {
            subscription.seen = Some(published);
            return Some(self.snapshot(&subscription.interest, now_ms));
        };
        if group.last_change <= seen {
            return None;
        }

        let lockstep = group
            .lockstep
            .as_ref()
            .filter(|lockstep| lockstep.version > seen && now < lockstep.started + self.frame_interval);
        if let Some(lockstep) = lockstep
            && let Some((_, shared)) = lockstep.updates.iter().find(|(from, _)| *from == seen)
        {
            subscription.seen = Some(lockstep.version);
            return Some(shared.clone());
        }

        // A new frame holds the present, which may be ahead of the lockstep. The next frame then repeats a position,
        // which does no harm, but it must not repeat a departure.
        let last_departure = group.last_departure;
        let joins_lockstep = lockstep.is_some_and(|lockstep| lockstep.version >= last_departure);
        let mut lockstep = match group.lockstep.take() {
            Some(lockstep) if joins_lockstep => lockstep,
            _ => Lockstep { version: published, started: now, updates: Vec::new() },
        };
        let update = self.update(&subscription.interest, seen, last_departure, now_ms);
        subscription.seen = Some(lockstep.version);
        if lockstep.updates.len() == FRAMES_PER_LOCKSTEP {
            lockstep.updates.remove(0);
        }
        lockstep.updates.push((seen, update.clone()));
        self.journal.groups.get_mut(&subscription.interest)?.lockstep = Some(lockstep);
        Some(update)
    }

    fn snapshot(&mut self, interest: &Interest, now_ms: i64) -> Encoded {
        let mut frame = FrameWriter::new("snapshot", now_ms, self.staleness.since_ms(interest));
        self.online.for_each_matching(interest, |presence| frame.position(presence.json()));
        frame.finish([])
    }

    fn update(&mut self, interest: &Interest, seen: Version, last_departure: Version, now_ms: i64) -> Encoded {
        let mut frame = FrameWriter::new("update", now_ms, self.staleness.since_ms(interest));
        self.online.for_each_matching(interest, |presence| {
            if presence.version() > seen {
                frame.position(presence.json());
            }
        });
        if last_departure <= seen {
            return frame.finish([]);
        }
        frame.finish(self.journal.departures_since(seen, interest))
    }
}

#[cfg(test)]
mod tests;
