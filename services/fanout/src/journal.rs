//! Numbers the changes to who is online, remembers recent departures, and tells each group of viewers what concerns it.
//!
//! Because changes are numbered, all that a viewer has to hold is the number that it has seen.

use std::collections::VecDeque;

use spoor_api::live::Departure;

use crate::groups::{Groups, Interest, Subject, Version};

#[derive(Debug)]
pub struct Journal {
    pub groups: Groups,
    /// The newest version that viewers may see.
    pub published: Version,
    /// Oldest first. A position is replaced by the next one, but a departure has to be kept.
    departures: VecDeque<(Version, Subject)>,
    max_departures: usize,
}

impl Journal {
    pub fn new(max_departures: usize) -> Self {
        Self { groups: Groups::default(), published: 0, departures: VecDeque::new(), max_departures }
    }

    /// The version that is being written.
    pub fn draft(&self) -> Version {
        self.published + 1
    }

    pub fn moved(&mut self, subject: &Subject) {
        let version = self.draft();
        self.groups.for_each_watching(subject, |group| group.changed(version));
    }

    pub fn left(&mut self, subject: Subject) {
        let version = self.draft();
        self.groups.for_each_watching(&subject, |group| {
            group.changed(version);
            group.last_departure = version;
        });
        self.departures.push_back((version, subject));
        if self.departures.len() > self.max_departures
            && let Some((version, oldest)) = self.departures.pop_front()
        {
            self.groups.for_each_watching(&oldest, |group| group.forgotten = version);
        }
    }

    /// Forgets every departure and frame, and has all viewers take a new snapshot. Unlike a departure, that takes a
    /// player off the map without naming them.
    pub fn start_over(&mut self) {
        self.departures.clear();
        self.groups.start_over(self.draft());
    }

    /// Closes the draft.
    pub fn publish(&mut self) {
        self.published += 1;
    }

    /// The departures after version `seen` that are of interest.
    pub fn departures_since(&self, seen: Version, interest: &Interest) -> impl Iterator<Item = &Departure> {
        let first = self.departures.partition_point(|(version, _)| *version <= seen);
        self.departures.range(first..).filter(|(_, gone)| interest.includes(gone)).map(|(_, gone)| &gone.who)
    }
}
