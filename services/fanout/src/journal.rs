//! Numbers the changes of the world, remembers recent departures, and tells each group of viewers what concerns it.
//!
//! Because changes are numbered, all that a viewer has to hold is the number that it has seen.

use std::collections::VecDeque;

use spoor_api::live::{Departure, Position};

use crate::groups::Groups;

/// A state of the world. Changes that are published together share one.
pub type Version = u64;

#[derive(Debug)]
pub struct Journal {
    pub groups: Groups,
    published: Version,
    /// Oldest first. A position is replaced by the next one, but a departure has to be kept.
    departures: VecDeque<(Version, Departure)>,
    max_departures: usize,
}

impl Journal {
    pub fn new(max_departures: usize) -> Self {
        Self { groups: Groups::default(), published: 0, departures: VecDeque::new(), max_departures }
    }

    /// The newest version that viewers may see.
    pub fn published(&self) -> Version {
        self.published
    }

    /// The version that is being written.
    pub fn draft(&self) -> Version {
        self.published + 1
    }

    /// Notes that a position is broadcast.
    pub fn moved(&mut self, position: &Position) {
        let Position { instance_id, surface, player_id, kind, .. } = position;
        let version = self.draft();
        self.groups.for_each_watching(instance_id, surface, player_id, *kind, |group| group.changed(version));
    }

    /// Notes that someone has gone.
    pub fn left(&mut self, departure: Departure) {
        let Departure { instance_id, surface, player_id, kind } = &departure;
        let version = self.draft();
        self.groups.for_each_watching(instance_id, surface, player_id, *kind, |group| {
            group.changed(version);
            group.last_departure = version;
        });
        self.departures.push_back((version, departure));

        if self.departures.len() > self.max_departures
            && let Some((version, oldest)) = self.departures.pop_front()
        {
            let Departure { instance_id, surface, player_id, kind } = &oldest;
            self.groups.for_each_watching(instance_id, surface, player_id, *kind, |group| group.forgotten = version);
        }
    }

    /// Closes the draft.
    pub fn publish(&mut self) {
        self.published += 1;
    }

    /// The departures after version `seen`.
    pub fn departures_since(&self, seen: Version) -> impl Iterator<Item = &Departure> {
        let first = self.departures.partition_point(|(version, _)| *version <= seen);
        self.departures.range(first..).map(|(_, departure)| departure)
    }
}
