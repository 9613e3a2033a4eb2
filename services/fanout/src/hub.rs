//! Makes the frames for viewers. Viewers pull: each asks for one frame that takes it from the version it has seen
//! to the present. Nothing is queued for a viewer, so a slow one costs no memory and gets fewer, newer frames.
//!
//! A large frame is made a part at a time, as the viewer takes it. Later parts then hold a later present than the version
//! that the frame leads to. That does no harm, since the next frame tells of all that changed after that version.

use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::{
    config::Config,
    frame::{Cursor, Part, PartWriter},
    freshness::Staleness,
    groups::Interest,
    journal::Journal,
    online::Online,
    subject::Version,
};

/// All that is kept for one viewer.
#[derive(Debug)]
pub struct Subscription {
    interest: Interest,
    /// `None` until the snapshot.
    seen: Option<Version>,
    /// The version that the frame under way leads to, and where it goes on.
    unfinished: Option<(Version, Cursor)>,
    last_change: watch::Receiver<Version>,
}

impl Subscription {
    pub fn interest(&self) -> &Interest {
        &self.interest
    }

    /// Waits until [`Hub::next_part`] has something new. It is safe to cancel.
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
        Subscription { last_change: self.journal.groups.join(&interest), seen: None, unfinished: None, interest }
    }

    /// Removes a viewer. Its subscription must not be used again.
    pub fn leave(&mut self, subscription: &Subscription) {
        self.journal.groups.leave(&subscription.interest);
    }

    /// The next part of the frame that brings a viewer up to date, unless there is nothing to tell.
    pub fn next_part(&mut self, subscription: &mut Subscription, now: Instant, now_ms: i64) -> Option<Part> {
        let Subscription { interest, seen, unfinished, .. } = subscription;
        let published = self.journal.published;
        let group = self.journal.groups.get_mut(interest)?;
        let lacks_departures = seen.is_some_and(|seen| seen < group.forgotten);
        if lacks_departures && unfinished.is_none() {
            *seen = None;
        }
        let (to, cursor) = match (unfinished.take(), *seen) {
            (Some(unfinished), _) => unfinished,
            (None, None) => (published, Cursor::Start),
            (None, Some(seen)) if group.last_change <= seen => return None,
            (None, Some(seen)) => (group.step(seen, published, now, self.frame_interval), Cursor::Start),
        };
        let departed = seen.filter(|seen| group.last_departure > *seen).map(|seen| (seen, to));
        let part = match seen.and_then(|seen| group.shared(seen, to, &cursor)) {
            Some(part) => part,
            None => {
                let part = self.write(interest, *seen, departed, &cursor, now_ms);
                if let Some(seen) = *seen {
                    self.journal.groups.get_mut(interest)?.share(seen, to, cursor, &part);
                }
                part
            }
        };
        match &part.next {
            Some(next) => *unfinished = Some((to, next.clone())),
            // They were forgotten while the update was under way, so a snapshot has to follow it.
            None if lacks_departures && seen.is_some() => *seen = None,
            None => *seen = Some(to),
        }
        Some(part)
    }

    /// `departed` has the versions between which to look for departures, if there may be any.
    fn write(
        &mut self,
        interest: &Interest,
        seen: Option<Version>,
        departed: Option<(Version, Version)>,
        cursor: &Cursor,
        now_ms: i64,
    ) -> Part {
        let mut part = PartWriter::new(interest.form, seen, cursor, now_ms, self.staleness.since_ms(interest));
        let (after_player, after_departure) = match cursor {
            Cursor::Start => (None, None),
            Cursor::After(instance, player) => (Some((instance, player)), None),
            Cursor::AfterDeparture(place) => (None, Some(*place)),
        };
        if after_departure.is_none() {
            let last = self.online.for_each_matching(interest, seen, after_player, |presence| {
                part.presence(presence);
                part.has_room()
            });
            if let Some((instance, player)) = last {
                return part.finish(Some(Cursor::After(instance, player)));
            }
        }
        let departures = departed.into_iter().flat_map(|(from, to)| self.journal.departures(from, to, after_departure));
        for (place, subject) in departures.filter(|(_, subject)| interest.includes(subject)) {
            part.departure(subject);
            if !part.has_room() {
                return part.finish(Some(Cursor::AfterDeparture(place)));
            }
        }
        part.finish(None)
    }
}

#[cfg(test)]
mod tests;
