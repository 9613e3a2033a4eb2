//! Numbers the changes to who is online, remembers recent departures, and tells each group of viewers what concerns it.
//!
//! Because changes are numbered, all that a viewer has to hold is the number that it has seen.

use std::collections::VecDeque;

use crate::{
    frame::Form,
    groups::Groups,
    subject::{Subject, Version},
};

#[derive(Debug)]
pub struct Journal {
    pub groups: Groups,
    /// The newest version that viewers may see.
    pub published: Version,
    /// Oldest first. A position is replaced by the next one, but a departure has to be kept.
    departures: VecDeque<(Version, Subject)>,
    /// How many came before those.
    dropped: u64,
    max_departures: usize,
}

impl Journal {
    pub fn new(max_departures: usize) -> Self {
        Self { groups: Groups::default(), published: 0, departures: VecDeque::new(), dropped: 0, max_departures }
    }

    /// The version that is being written.
    pub fn draft(&self) -> Version {
        self.published + 1
    }

    pub fn arrived(&mut self, subject: &Subject) {
        let version = self.draft();
        self.groups.for_each_watching(subject, |group| group.changed(version));
    }

    pub fn moved(&mut self, subject: &Subject) {
        let version = self.draft();
        self.groups.for_each_watching(subject, |group| {
            if group.interest.form != Form::Roster {
                group.changed(version);
            }
        });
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
            self.dropped += 1;
            self.groups.for_each_watching(&oldest, |group| group.forgotten = version);
        }
    }

    /// Forgets every departure and frame, and has all viewers take a new snapshot. Unlike a departure, that takes a
    /// player off the map without naming them.
    pub fn start_over(&mut self) {
        self.dropped += self.departures.len() as u64;
        self.departures.clear();
        self.groups.start_over(self.draft());
    }

    /// Closes the draft.
    pub fn publish(&mut self) {
        self.published += 1;
    }

    /// The departures after version `from` and up to `to`, each with its place. They begin `after` such a place.
    pub fn departures(&self, from: Version, to: Version, after: Option<u64>) -> impl Iterator<Item = (u64, &Subject)> {
        let [first, end] = [from, to].map(|limit| self.departures.partition_point(|(version, _)| *version <= limit));
        let told = after.map_or(0, |place| (place + 1).saturating_sub(self.dropped) as usize);
        (first.max(told)..end).map(|index| (self.dropped + index as u64, &self.departures[index].1))
    }
}
