//! Viewers with the same filter form a group. A change wakes only the groups that it concerns.

use std::time::Instant;

use foldhash::HashMap;
use spoor_api::live::Filter;
use spoor_track::{InstanceId, Kind, PlayerId, Surface};
use tokio::sync::watch;

use crate::{frame::Encoded, journal::Version};

/// What the viewers of one filter share.
#[derive(Debug)]
pub struct Group {
    filter: Filter,
    viewers: usize,
    /// The version of the last change that matched. Viewers wait on `signal`, which holds the same.
    last_change: Version,
    signal: watch::Sender<Version>,
    /// The version of the last departure that matched.
    pub last_departure: Version,
    /// The version of the last matching departure that the journal no longer has.
    pub forgotten: Version,
    pub round: Option<Round>,
}

/// For one frame interval, every viewer of a group is brought to the same version. That keeps them in step, so
/// that they all need the same frame in the next round too.
#[derive(Debug)]
pub struct Round {
    pub version: Version,
    pub started: Instant,
    /// The frames made so far, by the version that they start from.
    pub updates: Vec<(Version, Encoded)>,
}

impl Group {
    /// Wakes the viewers, once a version.
    pub fn changed(&mut self, version: Version) {
        if self.last_change != version {
            self.last_change = version;
            self.signal.send_replace(version);
        }
    }

    pub fn last_change(&self) -> Version {
        self.last_change
    }
}

/// All groups, each filed under the narrowest field of its filter.
#[derive(Debug, Default)]
pub struct Groups {
    shelves: [HashMap<Box<str>, Vec<Group>>; 4],
}

/// The shelf and the name that a filter is filed under.
fn address(filter: &Filter) -> (usize, &str) {
    match filter {
        Filter { player: Some(player), .. } => (0, player.as_str()),
        Filter { instance: Some(instance), .. } => (1, instance.as_str()),
        Filter { surface: Some(surface), .. } => (2, surface.as_str()),
        _ => (3, ""),
    }
}

impl Groups {
    /// Adds a viewer, and gives it the version of the group's last change to wait on.
    pub fn join(&mut self, filter: &Filter) -> watch::Receiver<Version> {
        if let Some(group) = self.get_mut(filter) {
            group.viewers += 1;
            return group.signal.subscribe();
        }
        let (signal, receiver) = watch::channel(0);
        let (shelf, name) = address(filter);
        self.shelves[shelf].entry(name.into()).or_default().push(Group {
            filter: filter.clone(),
            viewers: 1,
            last_change: 0,
            signal,
            last_departure: 0,
            forgotten: 0,
            round: None,
        });
        receiver
    }

    /// Removes a viewer, and the group with its last one.
    pub fn leave(&mut self, filter: &Filter) {
        let (shelf, name) = address(filter);
        let Some(groups) = self.shelves[shelf].get_mut(name) else { return };
        groups.retain_mut(|group| {
            group.viewers -= usize::from(group.filter == *filter);
            group.viewers > 0
        });
        if groups.is_empty() {
            self.shelves[shelf].remove(name);
        }
    }

    pub fn get_mut(&mut self, filter: &Filter) -> Option<&mut Group> {
        let (shelf, name) = address(filter);
        self.shelves[shelf].get_mut(name)?.iter_mut().find(|group| group.filter == *filter)
    }

    /// Visits the groups that want to hear of this player or camera on this surface.
    pub fn for_each_watching(
        &mut self,
        instance: &InstanceId,
        surface: &Surface,
        player: &PlayerId,
        kind: Kind,
        visit: impl FnMut(&mut Group),
    ) {
        self.shelves
            .iter_mut()
            .zip([player.as_str(), instance.as_str(), surface.as_str(), ""])
            .filter_map(|(shelf, name)| shelf.get_mut(name))
            .flatten()
            .filter(|group| group.filter.matches(instance, surface, player, kind))
            .for_each(visit);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_goes_with_its_last_viewer_and_leaves_nothing_behind() {
        let mut groups = Groups::default();
        let instance = Filter { instance: Some("7".parse().unwrap()), ..Filter::default() };
        let surface = Filter { surface: Some("nauvis".parse().unwrap()), ..instance.clone() };
        for filter in [&instance, &instance, &surface] {
            groups.join(filter);
        }
        groups.leave(&instance);
        groups.leave(&surface);
        assert!(groups.get_mut(&instance).is_some());
        assert!(groups.get_mut(&surface).is_none());
        groups.leave(&instance);
        assert!(groups.shelves.iter().all(HashMap::is_empty));
    }
}
